"""Networks on a CPU, through OpenVINO.

The converted network is cached, so that later runs load neither PyTorch nor the converter.
"""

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
from tussock.models.network.runtime import Inputs, Run, stacked, tiles_in, unstacked
from tussock.models.predictor import Precision, Tile
from tussock.storage.cache import cache_folder, cached_file
from tussock.storage.fingerprint import fingerprint
from tussock.tiling.threads import thread_count

if TYPE_CHECKING:
    from tussock.networks.network import Network

_HINTS = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "int8": "f32"}
# Each stream holds a tile's intermediates; beyond this, more cores share a stream.
_MOST_STREAMS = 4
# Quantising takes about 15 s and saves a third to a half of the time.
_QUANTISING_PAYS_SECONDS = 45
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
        self._streams = min(thread_count(), _MOST_STREAMS)
        self._pool = ThreadPoolExecutor(self._streams)
        self._infers: dict[tuple[Precision, int], _Infer] = {}

    @cached_property
    def _core(self) -> openvino.Core:
        return openvino.Core()

    def reduced_precisions(self, float32_seconds: float) -> list[Precision]:
        abilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        halves = {"BF16": "bfloat16", "FP16": "float16"}
        found = [cast(Precision, name) for ability, name in halves.items() if ability in abilities]
        quantised = _files(self._int8)[0].exists()
        if "INT8" in abilities and (quantised or float32_seconds > _QUANTISING_PAYS_SECONDS):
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

        def many(tiles: Sequence[Inputs]) -> list[Tile]:
            # Across the streams, so that a survey of one chunk still keeps every core busy.
            size, infer = self._batch, self._compiled(precision, self._batch)
            batches = (tiles[start : start + size] for start in range(0, len(tiles), size))
            return list(chain.from_iterable(self._pool.map(infer, batches)))

        def one(inputs: Inputs) -> Tile:
            return self._compiled(precision, 1)([inputs])[0]

        return Batched(one, many, self._batch * self._streams)

    def _compiled(self, precision: Precision, batch: int) -> _Infer:
        with _compiling:
            if (precision, batch) not in self._infers:
                self._infers[precision, batch] = self._compile(precision, batch)
        return self._infers[precision, batch]

    def _compile(self, precision: Precision, batch: int) -> _Infer:
        settings = {
            "INFERENCE_PRECISION_HINT": _HINTS[precision],
            "PERFORMANCE_HINT": "THROUGHPUT",
            "NUM_STREAMS": self._streams,
            "ENABLE_CPU_PINNING": False,
        }
        graph = self._core.read_model(self._graph(precision))
        graph.reshape({n: batch_shape(shape, batch) for n, shape in enumerate(self._shapes)})
        kinds = {operation.get_type_name() for operation in graph.get_ops()}
        if {"GroupNormalization", "ScaledDotProductAttention"} <= kinds:
            settings["SNIPPETS_MODE"] = "DISABLE"  # fusing TransUNet's kernels crashes OpenVINO
        compiled = self._core.compile_model(graph, "CPU", settings)
        idle: queue.SimpleQueue[openvino.InferRequest] = queue.SimpleQueue()
        for _ in range(self._streams):
            idle.put(compiled.create_infer_request())

        def infer(tiles: Sequence[Inputs]) -> list[Tile]:
            # A short batch is filled up, since other kernels would round differently.
            inputs = stacked([*tiles, *[tiles[0]] * (batch - len(tiles))])
            request = idle.get()
            try:
                results = request.infer(inputs, share_inputs=True, share_outputs=True)
                return unstacked(self._names, results.to_tuple(), len(tiles))
            finally:
                idle.put(request)

        # OpenVINO's bindings set themselves up in the first call, and deadlock if two threads
        # make it together.
        infer([blank_inputs(self._shapes)])
        return infer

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


def _files(name: str) -> tuple[Path, Path]:
    """The graph and its weights."""
    folder = cache_folder() / "networks"
    return folder / f"{name}.xml", folder / f"{name}.bin"


def _cached(name: str, write: Callable[[Path, Path], None]) -> Path:
    def build(graph: Path) -> None:
        # The weights take their final name first; the graph beside them marks both whole.
        write(graph, _files(name)[1])

    return cached_file(f"networks/{name}.xml", build)
