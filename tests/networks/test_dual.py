"""U-Net, Swin-UNet and their fusion modules, against published sizes and independent formulas."""

import pytest
import torch
from timm.models.swin_transformer import SwinTransformerBlock
from torch import nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from tussock.networks.catalogue import NetworkSpec
from tussock.networks.dual.joining import joint, laid_over
from tussock.networks.dual.swin import SwinBlock, WindowAttention
from tussock.networks.dual.whitening import Whitening
from tussock.networks.network import LOGITS

BACKBONES = ("unet", "swinunet")
FUSIONS = ("concat", "gmu", "se")


def built(architecture, **options):
    bands = (3, 16) if options.get("fusion") else (3,)
    spec = NetworkSpec(architecture=architecture, bands=bands, classes=5, options=options)
    return spec.build(pretrained=False).eval()


def size(*modules):
    return sum(parameter.numel() for module in modules for parameter in module.parameters())


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def shapes_only():
    with torch.device("meta"):
        yield


@pytest.mark.parametrize(
    ("transposed", "parameters", "billions"),
    [(False, 17_263_237, 24.354), (True, 31_037_893, 29.210)],
)
def test_unet_has_the_published_size(shapes_only, transposed, parameters, billions):
    network = built("unet", transposed=transposed)
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, 200, 200))
    assert size(network) == parameters
    assert round(counter.get_total_flops() / 2e9, 3) == billions


def test_biases_would_miss_the_published_size(shapes_only):
    network = built("unet")
    bare = [m for m in network.modules() if isinstance(m, nn.Conv2d) and m.bias is None]
    assert size(network) + sum(conv.out_channels for conv in bare) == 17_267_653


def test_swin_unet_has_the_specified_size_and_grids(shapes_only):
    network = built("swinunet")
    assert (size(network.stages), size(network)) == (20_413_386, 22_194_287)
    stages = network.branch(network.stages, [torch.zeros(1, 3, 200, 200)])
    assert [x.shape[1:] for x in stages] == [
        (96, 50, 50),
        (192, 25, 25),
        (384, 13, 13),
        (768, 7, 7),
    ]


def test_the_same_parts_add_up_to_the_original_swin_unet(shapes_only):
    network = built("swinunet")
    blocks = [SwinBlock(96 << n, 3 << n, shifted=s) for n in range(3) for s in (False, True)]
    reductions = [nn.Linear(192 << n, 96 << n) for n in range(3)]
    head = nn.LayerNorm(96), network.classify[0], nn.Linear(96, 5, bias=False)
    assert size(network.stages, network.steps, *blocks, *reductions, *head) == 27_168_516


@pytest.mark.parametrize("fusion", [None, *FUSIONS])
@pytest.mark.parametrize("backbone", BACKBONES)
def test_all_eight_return_the_patch(shapes_only, backbone, fusion):
    inputs = [torch.zeros(1, 3, 200, 200), torch.zeros(1, 16, 16, 16)][: 2 if fusion else 1]
    assert built(backbone, fusion=fusion)(*inputs)[LOGITS].shape == (1, 5, 200, 200)


@pytest.mark.parametrize("fusion", FUSIONS)
@pytest.mark.parametrize("backbone", BACKBONES)
def test_gradients_reach_both_inputs_and_every_alpha(backbone, fusion):
    network = built(backbone, fusion=fusion, narrow=True).train()
    inputs = [torch.randn(2, *shape, requires_grad=True) for shape in ((3, 75, 50), (16, 6, 4))]
    logits = network(*inputs)[LOGITS]
    assert logits.shape == (2, 5, 75, 50)
    logits.square().mean().backward()
    alphas = [value for name, value in network.named_parameters() if name.endswith("alpha")]
    assert [alpha.item() for alpha in alphas] == pytest.approx([0.1] * 2 * (fusion != "concat"))
    assert all(value.grad.any() for value in (*inputs, *alphas))


@pytest.mark.parametrize("fusion", ["gmu", "se"])
def test_at_alpha_zero_the_fine_features_pass(fusion):
    fine, coarse = torch.randn(2, 2, 32, 5, 5)
    assert torch.equal(joint(fusion, 32, 0.0)(fine, coarse), fine)


def test_the_gated_unit_stays_between_its_branches():
    fine, coarse = 5 * torch.randn(2, 2, 32, 5, 5)
    module = joint("gmu", 32, 1.0).double()
    fine, coarse = fine.double(), coarse.double()
    mixed = module(fine, coarse) - fine
    first, second = module.unit.fine(fine).tanh(), module.unit.coarse(coarse).tanh()
    gate = (mixed - second) / (first - second)
    assert mixed.abs().max() <= 1 and gate.min() > 0 and gate.max() < 1


def test_excitation_scales_each_channel_by_a_share():
    fine, coarse = torch.randn(2, 2, 32, 5, 5, dtype=torch.double)
    module = joint("se", 32, 1.0).double()
    gate = (module(fine, coarse) - fine) / module.unit.mix(torch.cat([fine, coarse], 1))
    assert gate.min() > 0 and gate.max() < 1 and gate.std((2, 3)).max() < 1e-9


def test_coarse_features_are_upsampled_bilinearly():
    coarse = torch.randn(2, 3, 4, 6)
    expected = functional.interpolate(coarse, (50, 75), mode="bilinear")
    torch.testing.assert_close(laid_over(coarse, (50, 75), 1), expected, atol=1e-5, rtol=0)


def test_coarse_features_stay_in_place_where_cells_overhang():
    centres = (12.5 * (torch.arange(4) + 0.5)).expand(1, 1, 4, 4)
    spread = laid_over(centres, (50, 50), 8)[0, 0, 0]
    assert len(spread) == 7 and spread[1:5].tolist() == pytest.approx([12, 20, 28, 36])


@pytest.mark.parametrize("shift", [0, 3])
def test_attention_equals_timms_on_whole_windows(shift):
    theirs = SwinTransformerBlock(12, (14, 21), num_heads=3, shift_size=shift)
    nn.init.normal_(theirs.attn.relative_position_bias_table)
    ours = WindowAttention(12, 3, bool(shift))
    ours.qkv, ours.proj = theirs.attn.qkv, theirs.attn.proj
    ours.position_bias.data = theirs.attn.relative_position_bias_table.data.t()
    tokens = torch.randn(2, 14, 21, 12)
    torch.testing.assert_close(ours(tokens), theirs._attn(tokens))


def test_shifted_windows_ignore_the_opposite_edge_and_the_padding():
    attention = WindowAttention(4, 1, shifted=True)
    tokens = torch.randn(1, 20, 20, 4, requires_grad=True)
    attention(tokens)[0, 19, 19].sum().backward()
    assert tokens.grad[0].any(2).nonzero().unique().tolist() == [17, 18, 19]
    even = attention(torch.ones(1, 20, 20, 4))
    torch.testing.assert_close(even, even[:, :1, :1].expand_as(even))


def test_whitening_decorrelates_bands_and_then_stands_still():
    mixing = torch.tensor([[1.0, 0, 0], [0.8, 0.6, 0], [0.8, 0, 0.6]])
    whiten = Whitening(3)

    def batch():
        return (torch.randn(4, 10, 10, 3) @ mixing.t()).permute(0, 3, 1, 2)

    for _ in range(100):
        whiten(batch())
    values = torch.cat([batch() for _ in range(50)])
    whiten(100 * batch())
    found = whiten(values).transpose(0, 1).flatten(1).cov()
    torch.testing.assert_close(found, torch.eye(3), atol=0.1, rtol=0)
