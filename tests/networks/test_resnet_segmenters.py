import pytest
import segmentation_models_pytorch as smp
import timm
import torch
from torch.nn import functional

from tussock.errors import TussockError
from tussock.learning.neural.grassland.segmenting import LOSSES
from tussock.networks.attention import ATTENTIONS, EfficientChannelAttention, SpatialAttention
from tussock.networks.catalogue import NetworkSpec
from tussock.networks.losses import PixelLoss
from tussock.networks.network import LOGITS


def build(architecture, *, pretrained=False, **options):
    spec = NetworkSpec(architecture=architecture, bands=(10,), classes=5, options=options)
    return spec.build(pretrained=pretrained)


def size(*modules):
    return sum(parameter.numel() for module in modules for parameter in module.parameters())


@pytest.mark.parametrize(
    ("architecture", "expected"),
    [
        ("unetpp", 26_101_141),
        ("deeplabv3plus", 22_460_437),
        ("pspnet", 21_478_373),
        ("fpn", 23_177_861),
    ],
)
def test_parameter_counts(architecture, expected):
    with torch.device("meta"):
        resnet, network = timm.create_model("resnet34"), build(architecture)
    # The usual count for PSPNet includes two encoder stages that it never runs.
    unused = size(resnet.layer3, resnet.layer4) if architecture == "pspnet" else 0
    assert size(network) + unused == expected


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["unetpp", "pspnet", "fpn"])
def test_it_computes_what_the_usual_implementation_does(architecture):
    ours = build(architecture).eval()
    name = architecture.replace("pp", "plusplus")
    theirs = smp.create_model(name, encoder_weights=None, in_channels=10, classes=5).eval()
    state = {key.replace("head.", "segmentation_head."): v for key, v in ours.state_dict().items()}
    torch.nn.Module.load_state_dict(theirs, state, strict=False)
    images = torch.randn(1, 10, 64, 64)
    torch.testing.assert_close(ours(images)[LOGITS], theirs(images), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("architecture", "gates"), [("unetpp", 5), ("deeplabv3plus", 2), ("pspnet", 1), ("fpn", 4)]
)
def test_one_gate_on_each_feature_that_the_decoder_reads(architecture, gates):
    network = build(architecture, attention="eca", narrow=True)
    assert sum(isinstance(x, EfficientChannelAttention) for x in network.modules()) == gates


def test_missing_weights_stop_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("TUSSOCK_WEIGHTS", str(tmp_path))
    with pytest.raises(TussockError, match=r"resnet34\.a1_in1k\.safetensors"):
        build("unetpp", pretrained=True)


def test_eca_kernels():
    kernels = [EfficientChannelAttention(c).mix.kernel_size[0] for c in (64, 128, 256, 512)]
    assert kernels == [3, 5, 5, 5]


@pytest.mark.parametrize(
    ("name", "reference"), [("se", timm.layers.SEModule), ("eca", timm.layers.EcaModule)]
)
def test_gates_agree_with_timm(name, reference):
    ours, theirs, features = ATTENTIONS[name](128), reference(128), torch.randn(2, 128, 5, 7)
    theirs.load_state_dict(dict(zip(theirs.state_dict(), ours.state_dict().values(), strict=True)))
    torch.testing.assert_close(ours(features), theirs(features))


def test_spatial_attention_gates_all_channels_of_a_place_alike():
    features = torch.rand(1, 6, 9, 9) + 1
    gates = SpatialAttention()(features) / features
    torch.testing.assert_close(gates, gates[:, :1].expand_as(gates))
    assert gates.std() > 0


@pytest.mark.parametrize("constant", [0.0, 7.0])
def test_losses_of_uniform_logits(constant):
    logits, labels = torch.full((1, 5, 2, 5), constant), torch.arange(5).expand(1, 2, 5)
    assert LOSSES["focal"](logits, labels).item() == pytest.approx(1.030040, abs=1e-6)
    assert LOSSES["dice"](logits, labels).item() == pytest.approx(0.8, abs=1e-6)
    assert LOSSES["focal-dice"](logits, labels).item() == pytest.approx(0.915020, abs=1e-6)


def test_focal_loss_without_focus_is_cross_entropy():
    logits, labels = torch.randn(2, 5, 4, 4), torch.randint(5, (2, 4, 4))
    expected = functional.cross_entropy(logits, labels)
    torch.testing.assert_close(PixelLoss(focus=0)(logits, labels), expected)
