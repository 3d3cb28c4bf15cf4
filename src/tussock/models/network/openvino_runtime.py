"""Networks on a CPU, through OpenVINO.

The converted network is cached, so that later runs load neither PyTorch nor the converter.
"""

import queue
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import openvino

from tussock.models.network.converting import Maker, blank_inputs, convert, quantise, write_graph
from tussock.models.network.runtime import Inputs, Run
from tussock.models.predictor import Precision, Tile
from tussock.storage.cache import cache_folder, cached_file, trim_cache
from tussock.storage.fingerprint import fingerprint
from tussock.tiling.threads import thread_count

if TYPE_CHECKING:
    from tussock.networks.network import Network

_HINTS = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "int8": "f32"}
# Each stream holds a tile's intermediates; beyond this, more cores share a stream.
_MOST_STREAMS = 4
# Quantising takes about 15 s and saves a third to a half of the time.
_QUANTISING_PAYS_SECONDS = 45
_CACHED_BYTES = 2 << 30


class OpenVinoRuntime:
    def __init__(
        self,
        build: Callable[[], "Network"],
        names: Sequence[str],
        shapes: Sequence[tuple[int, ...]],
        digest: str,
    ) -> None:
        self._build, self._names, self._shapes = build, names, shapes
        self._key = fingerprint(digest, openvino.__version__)
        self._runs: dict[Precision, Run] = {}

    @cached_property
    def _core(self) -> openvino.Core:
        return openvino.Core()

    def reduced_precisions(self, float32_seconds: float) -> list[Precision]:
        abilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        halves = {"BF16": "bfloat16", "FP16": "float16"}
        found = [cast(Precision, name) for ability, name in halves.items() if ability in abilities]
        quantised = (cache_folder() / self._name("int8")).exists()
        if "INT8" in abilities and (quantised or float32_seconds > _QUANTISING_PAYS_SECONDS):
            return [*found[:1], "int8"]
        return found[:1]

    def calibrate(self, precision: Precision, samples: Sequence[Inputs]) -> None:
        if precision == "int8":
            self._cached("int8", partial(quantise, self._graph("float32"), samples))

    def prepared(self, precision: Precision) -> Run:
        if precision not in self._runs:
            self._runs[precision] = self._compile(precision)
        return self._runs[precision]

    def _compile(self, precision: Precision) -> Run:
        streams = min(thread_count(), _MOST_STREAMS)
        settings = {
            "INFERENCE_PRECISION_HINT": _HINTS[precision],
            "PERFORMANCE_HINT": "THROUGHPUT",
            "NUM_STREAMS": streams,
            "ENABLE_CPU_PINNING": False,
        }
        graph = self._core.read_model(self._graph(precision))
        compiled = self._core.compile_model(graph, "CPU", settings)
        idle: queue.SimpleQueue[openvino.InferRequest] = queue.SimpleQueue()
        for _ in range(streams):
            idle.put(compiled.create_infer_request())

        def run(inputs: Inputs) -> Tile:
            request = idle.get()
            try:
                results = request.infer(list(inputs), share_inputs=True)
            finally:
                idle.put(request)
            return {name: results[number][0] for number, name in enumerate(self._names)}

        # OpenVINO's bindings set themselves up in the first call, and deadlock if two threads
        # make it together.
        run(blank_inputs(self._shapes))
        return run

    def _name(self, arithmetic: str) -> str:
        return f"networks/{self._key}.{arithmetic}.xml"

    def _graph(self, precision: Precision) -> Path:
        if precision == "int8":
            return cache_folder() / self._name("int8")
        return self._cached("float32", partial(convert, self._build, self._names, self._shapes))

    def _cached(self, arithmetic: str, make: Maker) -> Path:
        # The weights take their final name first; the graph beside them marks both whole.
        weights = (cache_folder() / self._name(arithmetic)).with_suffix(".bin")

        def write(graph: Path) -> None:
            trim_cache("networks", _CACHED_BYTES)
            write_graph(make, graph, weights)

        return cached_file(self._name(arithmetic), write)
