import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.metrics import structural_similarity

from tussock.learning.catalogue import FUSIONS
from tussock.networks.catalogue import NetworkSpec
from tussock.networks.fusion.loss import chroma, fusion_loss, fusion_terms, ms_ssim
from tussock.networks.fusion.networks import FUSED


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def everywhere(images):
    return torch.ones_like(images[:, 0], dtype=torch.bool)


@pytest.mark.parametrize("name", FUSIONS)
@pytest.mark.parametrize(("bands", "width"), [(10, 64), (1, 4), (13, 8)])
def test_a_network_keeps_the_shape_and_range_and_starts_near_its_input(name, bands, width):
    options = {"width": width, "colour": bands >= 3}
    spec = NetworkSpec(architecture=name, bands=(bands,), classes=0, options=options)
    network, stack = spec.build(pretrained=False), torch.rand(1, bands, 20, 28)
    with torch.no_grad():
        assert (network(stack)[FUSED] - stack).abs().mean() < 0.06
        for parameter in network.parameters():
            parameter.normal_(0, 0.1)
        fused = network(stack)[FUSED]
    assert fused.shape == stack.shape
    assert 0 <= fused.min() <= fused.max() <= 1


def test_the_identity_leaves_only_total_variation():
    stack = torch.rand(1, 4, 176, 176)
    terms = fusion_terms(stack, stack, everywhere(stack), colour=True)
    assert terms.pop("tv").item() == pytest.approx(2 / 3, abs=0.01)
    assert [term.item() for term in terms.values()] == pytest.approx([0] * 5, abs=1e-5)


def test_each_term_and_their_sum_against_other_libraries():
    fused = torch.rand(1, 4, 20, 21)
    stack = (fused + 0.2 * torch.randn_like(fused)).clamp(0, 1)
    y, x = (each[0].double().numpy() for each in (fused, stack))
    lab = rgb2lab(y[:3], channel_axis=0) - rgb2lab(x[:3], channel_axis=0)
    sobels = [ndimage.sobel(band, axis, mode="mirror") / 8 for band in y - x for axis in (0, 1)]
    expected = [
        np.abs(y - x).mean(),
        1 - ssim(y, x, channel_axis=0),
        np.abs(sobels).mean(),
        np.abs(np.diff(y, axis=1)).mean() + np.abs(np.diff(y, axis=2)).mean(),
        np.abs(lab[1:]).mean() / 128,
        np.abs(np.tensordot([0.299, 0.587, 0.114], (y - x)[:3], 1)).mean(),
    ]
    terms = fusion_terms(fused, stack, everywhere(stack), colour=True)
    assert [term.item() for term in terms.values()] == pytest.approx(expected, abs=1e-4)
    total = fusion_loss(fused, stack, everywhere(stack), colour=True).item()
    assert total == pytest.approx(np.dot([0.5, 1, 0.2, 0.02, 0.5, 0.5], expected), abs=1e-4)


def ssim(first, second, **options):
    return structural_similarity(
        first, second, data_range=1, gaussian_weights=True, use_sample_covariance=False, **options
    )


def test_brightness_counts_only_at_the_fifth_scale():
    dark, light = torch.full((1, 1, 176, 176), 0.2), torch.full((1, 1, 176, 176), 0.6)
    expected = ((2 * 0.2 * 0.6 + 1e-4) / (0.2**2 + 0.6**2 + 1e-4)) ** 0.1333
    assert ms_ssim(dark, light).item() == pytest.approx(expected, abs=1e-3)


def test_grey_has_no_chroma():
    assert chroma(torch.full((1, 3, 1, 1), 0.5)).abs().max() < 0.01


@pytest.mark.parametrize(("own", "other"), [(0.0, 0.0), (0.5, 0.5), (0.0, 1.0), (1.0, 0.0)])
def test_gradients_stay_finite_on_black_and_constant_images(own, other):
    fused = torch.full((1, 3, 176, 176), own, requires_grad=True)
    stack = torch.full_like(fused, other)
    fusion_loss(fused, stack, everywhere(stack), colour=True).backward()
    assert fused.grad.isfinite().all()


@pytest.mark.parametrize("columns", [0, 9])
def test_pixels_off_the_ground_cannot_change_the_loss(columns):
    fused, stack = torch.rand(2, 1, 3, 24, 24)
    valid = everywhere(stack) & (torch.arange(24) < columns)
    others = (each.where(valid, torch.rand_like(each)) for each in (fused, stack))
    loss = fusion_loss(fused, stack, valid, colour=True)
    assert loss.isfinite()
    assert fusion_loss(*others, valid, colour=True) == loss
