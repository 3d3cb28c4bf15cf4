"""Tiny encoders stand in for the pretrained ones, and PyTorch for OpenVINO, which starts slowly."""

import pytest
import torch
from stored_files import _eager
from timm.models.vision_transformer import VisionTransformer
from torch import nn

from tussock.learning.neural.compact import linear
from tussock.models.network.predictor import NetworkPredictor
from tussock.networks import compact, frozen


class TinyResnet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1, self.bn1, self.act1 = nn.Conv2d(3, 64, 1, 2), nn.Identity(), nn.ReLU()
        self.maxpool, self.layer1 = nn.AvgPool2d(2), nn.Identity()
        self.layer2 = nn.Conv2d(64, 128, 1, 2)
        self.layer3 = nn.Sequential(nn.Conv2d(128, 256, 1, 2), nn.ReLU())

    def forward(self, picture):
        middle = self.layer2(self.maxpool(self.act1(self.conv1(picture))))
        return middle, self.layer3(middle)


def tiny_encoder(name, bands, *, pretrained, img_size=None, **options):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        if name == frozen.DINOV2:
            return VisionTransformer(
                img_size, 14, embed_dim=384, depth=1, num_heads=6, mlp_ratio=0.1
            )
        return TinyResnet()


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    for module in (compact, frozen):
        monkeypatch.setattr(module, "create_encoder", tiny_encoder)
    linear._encoded_tiles.cache_clear()


@pytest.fixture(autouse=True)
def eager(monkeypatch, request):
    if "openvino" not in request.fixturenames:
        monkeypatch.setattr(NetworkPredictor, "runner", _eager)


@pytest.fixture
def openvino():
    """Ask for it to map as the product does."""


@pytest.fixture
def clock(monkeypatch):
    """Time passes only by `clock.now`, and by `clock.step` in each training step."""
    from types import SimpleNamespace

    from tussock.training import budget, checkpoint, loop, optimising
    from tussock.workflows import train
    from tussock.workflows.steps import fitting

    clock = SimpleNamespace(now=0.0, step=1.0, monotonic=lambda: clock.now)
    for module in (budget, checkpoint, loop, train, fitting):
        monkeypatch.setattr(module, "time", clock)
    step = optimising.Optimiser.step

    def timed(*arguments):
        clock.now += clock.step
        return step(*arguments)

    monkeypatch.setattr(optimising.Optimiser, "step", timed)
    return clock
