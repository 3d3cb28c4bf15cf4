"""AFDFNet and its comparison networks, against sizes summed by layer and independent formulas."""

import math

import pytest
import torch
from torch.nn import functional

from tussock.arrays import UNLABELLED
from tussock.learning.neural.wetland import HeadsLoss
from tussock.networks.catalogue import NetworkSpec
from tussock.networks.losses import PixelLoss, boundary_loss
from tussock.networks.network import LOGITS
from tussock.networks.wetland.afdfnet import AUXILIARY
from tussock.networks.wetland.enhancement import Enhancement, LargeKernels, OctaveConv
from tussock.networks.wetland.mcca import BOUNDARY, Body
from tussock.training.patches import Batch

BASELINE = {"large_kernel": False, "frequency": False, "auxiliary": False}


def built(architecture="afdfnet", **options):
    spec = NetworkSpec(architecture=architecture, bands=(3,), classes=6, options=options)
    return spec.build(pretrained=False)


def size(module):
    return sum(parameter.numel() for parameter in module.parameters())


def recorded(modules):
    outputs = []
    for module in modules:
        module.register_forward_hook(lambda _, inputs, output: outputs.append(output))
    return outputs


def paper_loss(outputs, labels):
    return HeadsLoss(PixelLoss())(outputs, Batch((), labels, labels != UNLABELLED)).item()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def shapes_only():
    with torch.device("meta"):
        yield


@pytest.mark.parametrize(
    ("architecture", "options", "parameters"),
    [
        ("afdfnet", {}, 30_907_236),
        ("afdfnet", BASELINE, 25_329_990),
        ("unet", {"transposed": True}, 31_037_958),
        ("deeplabv3", {}, 39_635_014),
        ("segformer", {}, 24_723_654),
        ("dlinknet", {}, 31_097_574),
        ("transunet", {}, 105_322_726),
        ("mcca", {}, 42_488_656),
    ],
)
def test_sizes_and_shapes(shapes_only, architecture, options, parameters):
    network = built(architecture, **options).eval()
    explained = recorded([network.get_submodule(network.explained_layer)])
    outputs = network(torch.zeros(1, 3, 256, 256))
    assert size(network) == parameters
    assert {name: value.shape for name, value in outputs.items()} == {LOGITS: (1, 6, 256, 256)}
    assert [features.ndim for features in explained] == [4]


def test_the_encoder_and_the_grids_of_its_levels(shapes_only):
    network = built().eval()
    pairs = recorded(level[1].frequency.octave for level in network.levels)
    enhanced = recorded(network.levels)
    network(torch.zeros(1, 3, 256, 256))
    assert size(network.encoder) == 23_508_032
    assert [x.shape[1:] for x in enhanced] == [(128, side, side) for side in (64, 32, 16, 8)]
    assert [low.shape[1:] for _, low in pairs] == [(64, side, side) for side in (32, 16, 8, 4)]


@pytest.mark.parametrize(
    ("large_kernel", "frequency", "sizes"),
    [
        (True, True, (1_213_126, 180_992)),
        (True, False, (1_213_126, 180_124)),
        (False, True, (1_213_212, 180_992)),
    ],
)
def test_a_branch_that_is_off_gives_way_to_its_size(shapes_only, large_kernel, frequency, sizes):
    module = built(large_kernel=large_kernel, frequency=frequency).levels[0][1]
    assert (size(module.large_kernel), size(module.frequency)) == sizes


def test_the_masks_are_independent_shares_of_the_two_kernels():
    branch = LargeKernels(8)
    parts = recorded([branch.five, branch.seven, branch.masks])
    output = branch(torch.randn(2, 8, 9, 9))
    five, seven, masks = parts
    assert masks.min() > 0 and masks.max() < 1
    assert (masks.sum(1) - 1).abs().max() > 0.1
    expected = torch.einsum("kbchw,bkhw->bchw", torch.stack([five, seven]), masks)
    torch.testing.assert_close(output, expected)


def test_the_branches_are_added():
    module, features = Enhancement(8, large_kernel=True, frequency=True), torch.randn(2, 8, 4, 4)
    parts = recorded([module.large_kernel, module.frequency])
    torch.testing.assert_close(module(features), sum(parts))


def test_the_octave_paths_cost_one_convolution_and_cross_over():
    assert size(OctaveConv(64)) == 9 * 128**2 == 147_456
    octave, high, low = OctaveConv(4), torch.randn(1, 4, 8, 8), torch.randn(1, 4, 4, 4)
    from_low = octave.low_to_high(low).repeat_interleave(2, 2).repeat_interleave(2, 3)
    from_high = octave.high_to_low(high.reshape(1, 4, 4, 2, 4, 2).mean((3, 5)))
    assert from_low.any() and from_high.any()
    torch.testing.assert_close(octave(0 * high, low)[0], from_low)
    torch.testing.assert_close(octave(high, 0 * low)[1], from_high)


def test_uniform_logits_cost_ln_6_for_each_head():
    labels, logits = torch.randint(6, (2, 8, 8)), torch.zeros(2, 6, 8, 8)
    assert paper_loss({LOGITS: logits}, labels) == pytest.approx(1.791759, abs=1e-6)
    both = {LOGITS: logits, AUXILIARY: logits}
    assert paper_loss(both, labels) == pytest.approx(3.583519, abs=1e-6)
    with_boundary = {LOGITS: logits, BOUNDARY: logits[:, :1]}
    assert paper_loss(with_boundary, labels) == pytest.approx(math.log(6) + math.log(2))


@pytest.mark.parametrize("certainty", [-50, 0, 3, 50])
def test_the_loss_is_two_cross_entropies_and_never_negative(certainty):
    labels = torch.randint(UNLABELLED, 6, (2, 8, 8))
    truth = functional.one_hot(labels.clamp(min=0), 6).permute(0, 3, 1, 2)
    heads = {name: certainty * truth + torch.randn(2, 6, 8, 8) for name in (LOGITS, AUXILIARY)}
    expected = sum(
        functional.cross_entropy(logits, labels, ignore_index=UNLABELLED).item()
        for logits in heads.values()
    )
    assert 0 <= paper_loss(heads, labels) == pytest.approx(expected, rel=1e-5)


def test_where_each_loss_reaches():
    network = built(narrow=True)
    outputs, labels = network(torch.randn(2, 3, 64, 64)), torch.randint(6, (2, 64, 64))
    names, parameters = zip(*network.named_parameters(), strict=True)

    def reached(head):
        loss = PixelLoss()(outputs[head], labels)
        found = torch.autograd.grad(loss, parameters, retain_graph=True, allow_unused=True)
        return {name: each for name, each in zip(names, found, strict=True) if each is not None}

    def under(*prefixes):
        return {name for name in names if name.startswith(prefixes)}

    main = reached(LOGITS)
    assert main.keys() == set(names) - under("auxiliary")
    assert all(main[name].any() for name in under("levels"))
    feeding = under("encoder.conv1", "encoder.bn1", "encoder.layer1")
    assert reached(AUXILIARY).keys() == feeding | under("levels.0", "auxiliary")


def test_removing_the_auxiliary_head_changes_no_prediction():
    full, without = built(narrow=True).eval(), built(narrow=True, auxiliary=False).eval()
    missing, removed = without.load_state_dict(full.state_dict(), strict=False)
    assert (missing, removed) == ([], ["auxiliary.weight", "auxiliary.bias"])
    image = torch.randn(1, 3, 64, 64)
    assert torch.equal(full(image)[LOGITS], without(image)[LOGITS])


def test_without_a_flow_the_body_is_the_features():
    body, features = Body(4), torch.randn(2, 4, 3, 5)
    torch.nn.init.zeros_(body.flow.weight)
    torch.testing.assert_close(body(features), features)


def test_a_boundary_lies_within_two_pixels_and_an_unlabelled_edge_is_none():
    blank = UNLABELLED
    labels = torch.tensor([[[0, 0, 0, 0, 3, 3, 3, 3, 3, 3, blank, blank]]])
    logits = torch.zeros(1, 1, 1, 12, requires_grad=True)
    boundary_loss(logits, labels, 2).backward()
    assert (-logits.grad.sign()).flatten().tolist() == [-1, -1, 1, 1, 1, 1, -1, -1, 0, 0, 0, 0]
    assert boundary_loss(logits, torch.full_like(labels, blank), 2) == 0
