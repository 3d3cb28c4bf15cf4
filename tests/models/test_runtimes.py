"""Batches in both runtimes. The GPU's runs on the CPU device, with its memory limit simulated."""

import numpy as np
import pytest
import torch

from tussock.errors import TussockError
from tussock.models.network.openvino_runtime import OpenVinoRuntime
from tussock.models.network.torch_runtime import TorchRuntime
from tussock.models.predictor import PROBABILITIES
from tussock.networks.network import LOGITS, Network

NAMES = [PROBABILITIES]
TILES = [[x] for x in np.random.default_rng(0).normal(size=(21, 1, 2, 64, 64)).astype("float32")]


class Pooling(Network):
    """Its device has memory for `room` tiles."""

    def __init__(self, room=1000):
        super().__init__()
        torch.manual_seed(0)
        self.room, self.batches, self.conv = room, [], torch.nn.Conv2d(2, 3, 3, padding=1)

    def forward(self, image):
        self.batches.append(len(image))
        if len(image) > self.room:
            raise torch.OutOfMemoryError
        return {LOGITS: self.conv(image + 20 * image.mean((2, 3), keepdim=True))}


def eager(tiles):
    with torch.no_grad():
        return np.concatenate([Pooling()(torch.from_numpy(x))[LOGITS].softmax(1) for (x,) in tiles])


def stack(outputs):
    return np.stack([tile[PROBABILITIES] for tile in outputs])


def test_openvino_gives_a_tile_the_same_outputs_in_any_batch():
    run = OpenVinoRuntime(Pooling, NAMES, [(1, 2, 64, 64)], "pooling").prepared("float32")
    together = stack(run.many(TILES))
    assert run.size > 1
    np.testing.assert_allclose(together, eager(TILES), atol=1e-5)
    np.testing.assert_array_equal(stack(run.many(TILES[:2:-1])), together[:2:-1])
    np.testing.assert_array_equal(stack(run.many(TILES[5:6])), together[5:6])
    np.testing.assert_allclose(run(TILES[5])[PROBABILITIES], together[5], atol=1e-6)


def test_a_batch_that_does_not_fit_is_halved_for_good():
    network = Pooling(room=6)
    run = TorchRuntime(network, NAMES, "cpu", 64).prepared("float32")
    np.testing.assert_allclose(stack(run.many(TILES)), eager(TILES), atol=1e-6)
    run.many(TILES[:7])
    assert network.batches == [21, 10, 5, 5, 5, 5, 1, 5, 2]


def test_no_room_for_one_tile_names_the_remedy():
    with pytest.raises(TussockError, match="TUSSOCK_DEVICE=cpu"):
        TorchRuntime(Pooling(room=0), NAMES, "cpu", 64).prepared("float32").many(TILES)


def test_half_precision_repeats_only_a_tile_that_overflows():
    network, tiles = Pooling(), [TILES[0], [1e6 * TILES[1][0]], TILES[2]]
    found = stack(TorchRuntime(network, NAMES, "cpu", 64).prepared("float16").many(tiles))
    errors = np.abs(found - eager(tiles)).max((1, 2, 3))
    assert network.batches == [3, 1]
    assert errors[1] < 1e-6 < errors[0] and errors.max() < 0.01


def test_a_calibration_travels_to_a_machine_with_an_empty_cache(tmp_path, monkeypatch, capsys):
    def runtime(machine, *calibration):
        monkeypatch.setenv("TUSSOCK_CACHE", str(tmp_path / machine))
        return OpenVinoRuntime(Pooling, NAMES, [(1, 2, 64, 64)], "pooling", calibration)

    client = runtime("client")
    with pytest.raises(TussockError, match="left the cache"):
        client.prepared("int8")
    client.calibrate("int8", TILES[:4])
    expected = stack(client.prepared("int8").many(TILES))
    assert 1e-5 < np.abs(expected - eager(TILES)).mean() < 0.05
    assert not capsys.readouterr().out  # which would spoil --json
    worker = runtime("worker", *client.calibration())
    np.testing.assert_array_equal(stack(worker.prepared("int8").many(TILES)), expected)
