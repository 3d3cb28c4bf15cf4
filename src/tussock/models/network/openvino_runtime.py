"""Networks on a CPU, through OpenVINO.

The converted network is cached, so that later runs load neither PyTorch nor the converter.
"""

import importlib
import queue
import threading
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, cast

import openvino

from tussock.errors import TussockError
from tussock.models.batching import Batched
from tussock.models.network.converting import (
    batch_shape,
    blank_inputs,
    convert,
    quantise,
    write_graph,
)
from tussock.models.network.rewriting import rewrite, suited_work
from tussock.models.network.runtime import Inputs, Run, stacked, tiles_in, unstacked
from tussock.models.predictor import Precision, Tile
from tussock.storage.cache import cache_folder, cached_file
from tussock.storage.fingerprint import fingerprint
from tussock.tiling.threads import core_count, thread_count

if TYPE_CHECKING:
    from tussock.networks.network import Network

_HINTS = {"float16": "f16", "bfloat16": "bf16"}
# Each stream holds a tile's intermediates; beyond this, more cores share a stream.
_MOST_STREAMS = 4
# Quantising takes about 15 s and saves a third to a half of the time.
_QUANTISING_PAYS_SECONDS = 45
# Without instructions for bytes, it saves only a fifth of Winograd's time.
_SLOW_QUANTISING_PAYS_SECONDS = 90
# Loading Winograd's kernels takes 0.7 s, which so many multiply-accumulates on each core repay.
_REWRITING_PAYS = 55e9
_LEAST_REWRITTEN_WINDOW = 512  # on smaller ones, calling the kernels costs what they save
# On small tiles, fetching the weights takes as long as the arithmetic. A batch fetches them once.
_BATCH_PIXELS = 8 * 64**2

_Infer = Callable[[Sequence[Inputs]], list[Tile]]
_compiling = threading.Lock()


class OpenVinoRuntime:
    def __init__(
        self,
        build: Callable[[], "Network"],
        names: Sequence[str],
        shapes: Sequence[tuple[int, ...]],
        digest: str,
        calibration: tuple[bytes, ...] = (),
    ) -> None:
        self._build, self._names, self._shapes = build, names, shapes
        self._batch = tiles_in(_BATCH_PIXELS, max(shapes[0][-1], 0))
        self._key = fingerprint(digest, openvino.__version__, self._batch)
        # One that was given must not be mistaken for this machine's own.
        self._given, marks = calibration, [zlib.crc32(part) for part in calibration]
        self._int8 = f"{fingerprint(self._key, marks) if marks else self._key}.int8"
        # Graphs compile and run only here. Ctrl-C reaches the main thread alone, and crashes
        # OpenVINO if that thread is inside an operation written in Python.
        self._pool = ThreadPoolExecutor(thread_count())
        self._infers: dict[tuple[Precision, int], _Infer] = {}

    @cached_property
    def _core(self) -> openvino.Core:
        return openvino.Core()

    @cached_property
    def _abilities(self) -> list[str]:
        return self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")

    def full_precision(self, pixels: int, scenes: int) -> Precision:
        # bfloat16 is faster still, and Winograd's kernels use only one core for each stream.
        if "BF16" in self._abilities or core_count() > 2 * thread_count():
            return "float32"
        if self._shapes[0][-1] < 0 and pixels / scenes < _LEAST_REWRITTEN_WINDOW**2:
            return "float32"
        shapes = [tuple(side if side > 0 else -8 * side for side in each) for each in self._shapes]
        # Each core's, less those whose gain goes in checking the rewritten graph.
        batches = pixels / (self._batch * shapes[0][-1] ** 2) / thread_count() - 3
        work = batches * suited_work(self._read("float32", shapes, self._batch))
        if work < _REWRITING_PAYS:
            return "float32"
        # They load while the caller reads its samples and runs the plain graph.
        self._pool.submit(importlib.import_module, "tussock.models.network.fast_convolution")
        return "winograd"

    def reduced_precisions(self, full: Precision, seconds: float) -> list[Precision]:
        halves = {"BF16": "bfloat16", "FP16": "float16"}
        found = [cast(Precision, name) for key, name in halves.items() if key in self._abilities]
        is_slow = full == "winograd" and not _has_byte_products()
        pays = seconds > (_SLOW_QUANTISING_PAYS_SECONDS if is_slow else _QUANTISING_PAYS_SECONDS)
        if "INT8" in self._abilities and (pays or _files(self._int8)[0].exists()):
            return [*found[:1], "int8"]
        return found[:1]

    def calibrate(self, precision: Precision, samples: Sequence[Inputs]) -> None:
        if precision == "int8":
            make = partial(quantise, self._graph("float32"), samples)
            _cached(self._int8, partial(write_graph, make))

    def calibration(self) -> tuple[bytes, ...]:
        files = _files(self._int8)
        return tuple(file.read_bytes() for file in files) if files[0].exists() else self._given

    def prepared(self, precision: Precision) -> Run:
        if not any(known == precision for known, _ in tuple(self._infers)):
            self._graph(precision)  # converts now, and compiles on first use

        # Winograd's filters are four times as large, and so need a larger batch.
        size = self._batch * (2 if precision == "winograd" and self._batch > 1 else 1)

        def many(tiles: Sequence[Inputs]) -> list[Tile]:
            # Across the streams, so that a survey of one chunk still keeps every core busy.
            infer = self._compiled(precision, size)
            batches = (tiles[start : start + size] for start in range(0, len(tiles), size))
            return list(chain.from_iterable(self._pool.map(infer, batches)))

        def one(inputs: Inputs) -> Tile:
            return self._pool.submit(self._compiled(precision, 1), [inputs]).result()[0]

        return Batched(one, many, size * _streams(precision))

    def _compiled(self, precision: Precision, batch: int) -> _Infer:
        with _compiling:
            if (precision, batch) not in self._infers:
                # Those that were only tried would hold their intermediates for the whole run.
                self._infers = {key: own for key, own in self._infers.items() if precision in key}
                compiling = self._pool.submit(self._compile, precision, batch)
                self._infers[precision, batch] = compiling.result()
            return self._infers[precision, batch]

    def _compile(self, precision: Precision, batch: int) -> _Infer:
        settings = {
            "INFERENCE_PRECISION_HINT": _HINTS.get(precision, "f32"),
            "PERFORMANCE_HINT": "THROUGHPUT",
            "NUM_STREAMS": _streams(precision),
            "ENABLE_CPU_PINNING": False,
        }
        graph = self._read(precision, self._shapes, batch)
        weights = rewrite(graph) if precision == "winograd" else []
        kinds = {operation.get_type_name() for operation in graph.get_ops()}
        if {"GroupNormalization", "ScaledDotProductAttention"} <= kinds:
            settings["SNIPPETS_MODE"] = "DISABLE"  # fusing TransUNet's kernels crashes OpenVINO
        compiled = self._core.compile_model(graph, "CPU", settings)
        idle: queue.SimpleQueue[openvino.InferRequest] = queue.SimpleQueue()
        for _ in range(_streams(precision)):
            idle.put(compiled.create_infer_request())
        names = self._names  # holding `self` would keep all this until a search for cycles

        def infer(tiles: Sequence[Inputs], _kept: object = weights) -> list[Tile]:
            # A short batch is filled up, since other kernels would round differently.
            inputs = stacked([*tiles, *[tiles[0]] * (batch - len(tiles))])
            request = idle.get()
            try:
                results = request.infer(inputs, share_inputs=True, share_outputs=True)
                return unstacked(names, results.to_tuple(), len(tiles))
            finally:
                idle.put(request)

        # OpenVINO's bindings set themselves up in the first call, and deadlock if two threads
        # make it together.
        infer([blank_inputs(self._shapes)])
        return infer

    def _read(
        self, precision: Precision, shapes: Sequence[tuple[int, ...]], batch: int
    ) -> openvino.Model:
        graph = self._core.read_model(self._graph(precision))
        graph.reshape({n: batch_shape(shape, batch) for n, shape in enumerate(shapes)})
        return graph

    def _graph(self, precision: Precision) -> Path:
        if precision != "int8":
            make = partial(convert, self._build, self._names, self._shapes, self._batch > 1)
            return _cached(f"{self._key}.float32", partial(write_graph, make))
        return _cached(self._int8, self._write_given)

    def _write_given(self, *files: Path) -> None:
        if not self._given:
            raise TussockError(
                "This run began in 8-bit integers, and their calibration has left the cache. Add "
                "--precision float32, or choose another -o, to map afresh."
            )
        for file, content in zip(files, self._given, strict=True):
            file.write_bytes(content)


def _streams(precision: Precision) -> int:
    return thread_count() if precision == "winograd" else min(thread_count(), _MOST_STREAMS)


def _has_byte_products() -> bool:
    from llvmlite.binding import get_host_cpu_features

    return any(get_host_cpu_features().get(name) for name in ("avxvnni", "avx512vnni"))


def _files(name: str) -> tuple[Path, Path]:
    """The graph and its weights."""
    folder = cache_folder() / "networks"
    return folder / f"{name}.xml", folder / f"{name}.bin"


def _cached(name: str, write: Callable[[Path, Path], None]) -> Path:
    def build(graph: Path) -> None:
        # The weights take their final name first; the graph beside them marks both whole.
        write(graph, _files(name)[1])

    return cached_file(f"networks/{name}.xml", build)
