"""Winograd's convolution in mapping, against eager PyTorch."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from tussock.models.network.fast_convolution import Convolution
from tussock.models.network.openvino_runtime import OpenVinoRuntime
from tussock.models.network.rewriting import rewrite
from tussock.models.predictor import PROBABILITIES
from tussock.networks.network import LOGITS, Network
from tussock.winograd.suiting import suits

pytestmark = pytest.mark.skipif(not suits((16, 16, 3, 3), 1e6), reason="it is for x86 processors")


@pytest.fixture(autouse=True)
def narrow_layers_count(monkeypatch):
    monkeypatch.setattr("tussock.models.network.rewriting._WIDE", 16)


class Tangle(Network):
    """Everything that is rewritten, beside things that only look like it."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        plain = partial(nn.Conv2d, kernel_size=3, padding=1)
        self.first, self.down = plain(2, 16), plain(16, 16, stride=2)
        self.twin, self.other_twin, self.low = plain(16, 16), plain(16, 16), plain(16, 32)
        self.wide, self.grouped = plain(16, 16, padding=2, dilation=2), plain(32, 32, groups=2)
        self.joined, self.last = plain(96, 32, bias=False), plain(32, 3)
        self.precise = plain(16, 16).double()

    def forward(self, image):
        first = self.precise(self.first(image).double()).float().relu()
        state = functional.hardtanh(self.twin(first) + first, 0, 0.5)
        low = self.low(self.down(state)).relu()
        larger = [functional.interpolate(low, None, 2.0, mode) for mode in ("nearest", "bilinear")]
        parts = [state, self.wide(self.other_twin(first)), *larger]
        state = self.joined(torch.cat(parts, 1))
        state = state + state.mean((2, 3), keepdim=True) + self.grouped(state)
        return {LOGITS: 20 * self.last(state + torch.cat([state[..., 1:], state[..., :1]], -1))}


def runtime(side):
    return OpenVinoRuntime(Tangle, [PROBABILITIES], [(1, 2, side, side)], f"tangle {side}")


@pytest.mark.parametrize(
    ("side", "shapes"), [(64, [(64, 64)] * 11), (-64, [(64, 64), (38, 102), (6, 2), (64, 64)])]
)
def test_the_rewritten_graph_gives_the_same_probabilities(side, shapes, monkeypatch):
    def noted(graph):
        made = rewrite(graph)
        weights.extend(map(weakref.ref, made))
        return made

    monkeypatch.setattr("tussock.models.network.openvino_runtime.rewrite", noted)
    random, own, weights = np.random.default_rng(0), runtime(side), []
    tiles = [[random.normal(size=(1, 2, *shape)).astype("float32")] for shape in shapes]
    run = own.prepared("winograd")
    with ThreadPoolExecutor(2) as pool, torch.no_grad():
        found = run.many(tiles) if side > 0 else pool.map(run, tiles)
        for (tile,), outputs in zip(tiles, found, strict=True):
            expected = Tangle()(torch.from_numpy(tile))[LOGITS].softmax(1)[0]
            np.testing.assert_allclose(outputs[PROBABILITIES], expected, atol=2e-5)
    del own, run, found
    gc.collect()
    assert [each() for each in weights] == [None] * 4


@pytest.fixture
def operations(monkeypatch):
    """Every one that is made, and the threads that call on them."""
    made, threads = [], set()

    def note(name):
        def noted(operation, *arguments, plain=getattr(Convolution, name)):  # noqa: B008
            threads.add(threading.current_thread())
            if name == "__init__":
                made.append(operation)
            return plain(operation, *arguments)

        monkeypatch.setattr(Convolution, name, noted)

    for name in ("__init__", "validate_and_infer_types", "evaluate"):
        note(name)
    monkeypatch.setattr("tussock.models.network.openvino_runtime.thread_count", lambda: 1)
    return made, threads


def test_neither_changing_sizes_nor_finished_graphs_hold_memory(operations):
    (made, _), run, counts = operations, runtime(-64).prepared("winograd"), []
    for side in range(8, 48, 2):
        run([np.zeros((1, 2, side, side), "float32")])
        counts.append(len(made))
    assert counts[-1] == counts[0] > 0
    del run
    gc.collect()
    assert not any(operation.inputs() for operation in made)


def test_ctrl_c_cannot_land_inside_openvino(operations):
    runtime(-64).prepared("winograd")([np.zeros((1, 2, 8, 8), "float32")])
    _, threads = operations
    assert threads and threading.main_thread() not in threads


def test_only_a_job_that_repays_loading_it_is_rewritten(monkeypatch):
    monkeypatch.setattr(OpenVinoRuntime, "_abilities", ["FP32"])
    monkeypatch.setattr("tussock.models.network.openvino_runtime.core_count", lambda: 1)
    for side in (64, -64):
        chosen = map(runtime(side).full_precision, (10**5, 10**8, 10**8), (1, 1, 5000))
        assert list(chosen) == ["float32", "winograd", "winograd" if side > 0 else "float32"]
