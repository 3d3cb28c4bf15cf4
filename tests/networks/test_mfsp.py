"""MFSP-Net's parts against independent values."""

import math

import numpy as np
import pytest
import torch
from scipy import ndimage
from skimage.metrics import structural_similarity

from tussock.arrays import UNLABELLED
from tussock.networks.mfsp import loss
from tussock.networks.mfsp.backbone import Backbone, colour_mixing
from tussock.networks.mfsp.blocks import centres
from tussock.networks.mfsp.fusion import jensen_shannon
from tussock.networks.mfsp.levels import Levels
from tussock.networks.mfsp.network import FUSED, WEIGHTS, Mfsp, occluded
from tussock.networks.mfsp.pixel_decoder import DeformableAttention
from tussock.networks.mfsp.query_decoder import Attention, boundaries_of, outside
from tussock.networks.mfsp.wavelets import denoised
from tussock.networks.network import LOGITS

BANDS = (3, 1, 5)


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found.detach(), expected, atol=tolerance)


def narrow(**options):
    torch.manual_seed(0)
    return Mfsp(BANDS, 4, pretrained=False, size="narrow", **options).eval()


def images(height=64, width=64):
    return [torch.randn(2, bands, height, width) for bands in BANDS]


def features_of(network):
    return network.backbone([torch.randn(2, 3, 64, 64) for _ in BANDS])


def passes_of(network, features):
    return network.passes(features, network.fusion.context(features[-1]))


def halves():
    return (torch.arange(64) >= 32).long().repeat(2, 64, 1)


@pytest.mark.parametrize(("shared", "expected"), [(2, 80_985_696), (3, 58_759_776)])
def test_the_parameters_of_three_partly_shared_backbones(shared, expected):
    with torch.device("meta"):
        backbone = Backbone(3, shared, pretrained=False, narrow=False)
    one = [backbone.stem, *backbone.shared, *(copies[0] for copies in backbone.separate)]
    sizes = list(map(count, one))
    assert sizes == [4_896, 237_888, 992_256, 11_112_960, 15_470_592]
    assert (sum(sizes), 3 * sum(sizes), count(backbone)) == (27_818_592, 83_455_776, expected)
    assert round(100 * (1 - count(backbone) / (3 * sum(sizes))), 2) == {2: 2.96, 3: 29.59}[shared]


def test_two_stages_are_shared_and_two_are_each_sensors_own():
    backbone = narrow().backbone
    same = [torch.randn(1, 3, 64, 64)] * 3
    with torch.no_grad():
        for stage in (*backbone.shared, *(copies[1] for copies in backbone.separate)):
            stage.blocks[0].gamma.normal_()
        features = backbone(same)
    equal = [[torch.allclose(own, scale[0], atol=1e-5) for own in scale] for scale in features]
    assert equal == [[True] * 3] * 2 + [[True, False, True]] * 2


def test_the_full_network_runs_on_the_meta_device_and_explains_one_layer_once():
    seen = []
    with torch.device("meta"):
        network = Mfsp(BANDS, 4, pretrained=False).eval()
        layer = network.get_submodule(network.explained_layer)
        layer.register_forward_hook(lambda *call: seen.append(call[2].shape))
        assert network(*images())[LOGITS].shape == (2, 4, 64, 64)
    assert seen == [(2, 256, 16, 16)]
    assert network.reconstruction.layers[0].in_channels == 1728
    assert network.fusion.gate[0].in_features == 6 + 9 + 64


def test_bands_become_three_colours():
    close(colour_mixing(1).flatten(1), np.ones((3, 1)))
    close(colour_mixing(3).flatten(1), np.eye(3))
    close(colour_mixing(6).flatten(1), np.eye(3).repeat(2, 1) / 2)


def test_the_weights_are_shares_and_equal_features_pass_unchanged():
    network = narrow()
    features = [[scale[0]] * 3 for scale in features_of(network)]
    for each in passes_of(network, features):
        for weights, fused, scale in zip(each.weights, each.fused, features, strict=True):
            assert weights.shape[1] == 3 and weights.min() >= 0 and weights.std() > 0
            close(weights.sum(1), 1)
            close(fused, scale[0].detach())


def test_the_prior_and_the_attention_are_distributions_and_the_summary_follows_the_image():
    network = narrow()
    deepest = features_of(network)[-1]
    scene, complementarity = network.fusion.context(deepest)
    attention, summary = network.fusion.attention(deepest[0])
    assert scene.shape == (2, 6)
    for shares in (scene, attention.flatten(1), loss.reference_weights(complementarity)):
        close(shares.sum(1), 1)
    assert (summary[0] - summary[1]).abs().max() > 0.01
    assert torch.equal(complementarity, complementarity.transpose(1, 2))
    assert torch.equal(complementarity > 0, ~torch.eye(3, dtype=bool).expand(2, 3, 3))
    assert complementarity.min() == 0 and complementarity.max() <= 1


def test_jensen_shannon_divergence_in_bits():
    first, second = torch.tensor([[[0.5, 0.5], [0, 1], [0.3, 0.7]], [[1, 0], [1, 0], [0.3, 0.7]]])
    close(jensen_shannon(first, second), [0.311278, 1, 0])


def test_the_reference_weights_and_their_bounds():
    def weights(a, b, c):
        return loss.reference_weights(torch.tensor([[[0.0, a, b], [a, 0, c], [b, c, 0]]]))[0]

    close(weights(0.2, 0.6, 0.4), [0.332225, 0.300610, 0.367165])
    grid = torch.cartesian_prod(*[torch.tensor([0, 0.5, 1])] * 3).tolist()
    found = torch.stack([weights(*scores) for scores in grid])
    assert 0.2326 <= found.min() < 0.2327 and 0.4518 < found.max() <= 0.4519


@pytest.mark.parametrize("feedback", [False, True])
def test_the_passes_differ_only_by_their_feedback(feedback):
    network = narrow(feedback=feedback)
    first, second, third = passes_of(network, features_of(network))
    for one, other in ((first, second), (second, third)):
        assert torch.equal(one.scores, other.scores) != feedback
        assert torch.equal(one.weights[0], other.weights[0]) != feedback


@pytest.mark.parametrize("shape", [(32, 32), (45, 70)])
def test_the_outputs_have_the_size_of_the_input(shape):
    outputs = narrow()(*images(*shape))
    sizes = {name: values.shape[1:] for name, values in outputs.items()}
    assert sizes == {LOGITS: (4, *shape), FUSED: (3, *shape), WEIGHTS: (3, *shape)}
    close(outputs[LOGITS].exp().sum(1), 1)
    close(outputs[WEIGHTS].sum(1), 1)


def test_each_loss_term_reaches_its_layers():
    network, inputs, labels = narrow().train(), images(), halves()
    outputs = network(*inputs)
    terms = loss.loss_terms(outputs, inputs, labels, labels >= 0, torch.rand(6, 4))
    shared = [network.fusion.gate, *network.fusion.refiners, network.backbone.stem]
    reach = {
        "segmentation": shared,
        "reconstruction": shared,
        "edge": [network.reconstruction],
        "mutual": [network.project],
        "scene": [network.fusion.prior],
    }
    for name, modules in reach.items():
        parameters = [next(module.parameters()) for module in modules]
        assert all(x.any() for x in torch.autograd.grad(terms[name], parameters, retain_graph=True))
    assert outputs["complementarity"].requires_grad
    assert not loss.reference_image(inputs, outputs["complementarity"]).requires_grad


def test_four_unit_losses_total_two():
    names = ("segmentation", "reconstruction", "mutual", "edge")
    close(loss.total(dict.fromkeys(names, torch.tensor(1.0))), 2)


def test_info_nce_counts_the_positive_in_its_denominator():
    labels, positive = torch.zeros(1, 4, 4, dtype=int), torch.eye(6)[:1, :, None, None]
    close(loss.info_nce(0 * positive + 0.3, labels, 0.1), math.log(6))
    ours = loss.info_nce(positive, labels, 0.1)
    close(ours, 0.000227, 1e-6)
    close(ours.expm1().log(), -8.390562, 1e-3)  # the paper's form, without it


@pytest.mark.parametrize(("correlation", "expected"), [(0, 0), (0.6, 0.223144), (-1, 2.302585)])
def test_the_proxy_for_mutual_information(correlation, expected):
    first, other = torch.tensor([[1.0, 1, -1, -1], [1, -1, 1, -1]]).reshape(2, 2, 1, 1, 2)
    second = 5 + 3 * (correlation * first + math.sqrt(1 - correlation**2) * other)
    close(loss.gaussian_information(first, second), expected)


def test_the_scene_loss_is_zero_at_its_target():
    shares, types = torch.tensor([[0.6, 0.4]]), torch.tensor([[0.6, 0.4], [0.5, 0.5]])
    target = torch.tensor([[0, -0.4]]).softmax(1)
    close(loss.scene_loss(target, shares, types), 0)
    close(loss.scene_loss(0 * target + 0.5, shares, types), (target * (2 * target).log()).sum())


def test_renumbering_classes_keeps_the_edge_target():
    torch.manual_seed(0)
    labels = torch.randint(4, (1, 6, 6)).repeat_interleave(3, 1).repeat_interleave(3, 2)
    renumbered = torch.tensor([2, 0, 7, 1])[labels]
    assert torch.equal(loss.edge_target(labels), loss.edge_target(renumbered))
    assert loss.edge_target(halves())[0, 5].nonzero().flatten().tolist() == [31, 32]


def test_the_edge_loss_matches_scipy_and_skips_the_rim_of_the_labels():
    torch.manual_seed(0)
    fused, labels = torch.rand(1, 3, 64, 64), halves()[:1]
    labels[:, 40:] = UNLABELLED
    grey = np.tensordot([0.299, 0.587, 0.114], fused[0].numpy(), 1)
    grey = ndimage.gaussian_filter(grey, 1, mode="mirror", radius=3)
    slope = np.hypot(*(ndimage.sobel(grey, axis, mode="mirror") / 8 for axis in (0, 1)))
    edges = (1 - np.exp(-np.hypot(slope, 1e-6) / 0.1))[:39]
    expected = -np.log(np.where(np.isin(np.arange(64), [31, 32]), edges, 1 - edges)).mean()
    close(loss.edge_loss(fused, labels), expected, 1e-4)


def test_the_reconstruction_loss_matches_scikit_image():
    torch.manual_seed(0)
    reference = torch.rand(1, 3, 48, 48)
    fused = 0.7 * reference + 0.2 * torch.rand(1, 3, 48, 48)
    similarity = structural_similarity(
        fused[0].numpy(), reference[0].numpy(), data_range=1, channel_axis=0,
        gaussian_weights=True, use_sample_covariance=False,
    )  # fmt: skip
    expected = (fused - reference).abs().mean() + 0.2 * (1 - similarity)
    close(loss.reconstruction_loss(fused, reference, torch.ones(1, 48, 48, dtype=bool)), expected)


def noisy_step():
    rows, cols = np.indices((33, 40))
    return 0.3 + 0.4 * (rows > cols - 5) + np.random.RandomState(0).normal(0, 0.05, rows.shape)


def test_wavelet_shrinkage_matches_scikit_image():
    # From denoise_wavelet(noisy_step(), wavelet="db2", wavelet_levels=2), which needs PyWavelets.
    expected = [0.6990186, 0.2974607, 0.6315697, 0.3565005, 0.7062537, 0.2503969]
    found = denoised(torch.tensor(noisy_step())[None, None])[0, 0]
    close(found[[0, 0, 16, 17, 32, 32], [0, 39, 20, 22, 0, 39]], expected, 1e-6)
    close(denoised(torch.full((1, 2, 16, 16), 0.5)), 0.5)


def test_a_query_sees_only_its_mask_or_all_if_that_is_empty():
    torch.manual_seed(0)
    attention, queries, places = Attention(8, 2), torch.randn(1, 2, 8), torch.randn(1, 4, 8)
    found = attention(
        queries, places, places, outside(torch.tensor([[[1.0, 2, -1, -3], [-1] * 4]]))
    )
    close(found[:, 0], attention(queries, places[:, :2], places[:, :2], None)[:, 0].detach())
    close(found[:, 1], attention(queries, places, places, None)[:, 1].detach())


def test_deformable_attention_reads_where_its_offsets_point():
    torch.manual_seed(0)
    attention, levels = DeformableAttention(4, 2), [torch.randn(2, 4, 3, 5) for _ in range(3)]
    attention.value = attention.mix = torch.nn.Identity()
    # One head looks a cell to the right and the other a cell down, on every level.
    attention.offsets.bias.data = torch.eye(2)[:, None].repeat(1, 12, 1).flatten()
    tokens = torch.cat([level.flatten(2) for level in levels], 2).transpose(1, 2)
    found = attention(tokens, tokens, centres(levels[0]).repeat(3, 1), [(3, 5)] * 3)
    mean = sum(levels) / 3
    close(found[:, 1 * 5 + 2], torch.cat([mean[:, :2, 1, 3], mean[:, 2:, 2, 2]], 1))


def test_boundaries_lie_where_a_probability_changes():
    left = torch.tensor([0.9, 0.9, 0.9, 0.2, 0.2, 0.2]).repeat(1, 3, 1)
    close(boundaries_of(torch.stack([left, 1 - left], 1))[0, 0, 1], [0, 0, 0.7, 0.7, 0, 0])


def test_occlusion_hides_one_rectangle_of_one_sensor_in_half_the_patches():
    torch.manual_seed(0)
    intact = [torch.ones(200, 1, 64, 64) for _ in range(3)]
    hidden = torch.cat(occluded(intact), 1) == 0
    assert all(image.all() for image in intact)
    sensors = hidden.flatten(2).any(2)
    assert sensors.sum(1).max() == 1 and sensors.any(0).all() and 80 < sensors.sum() < 120
    for axis in (1, 2):
        lengths = hidden[sensors].any(axis).sum(1)
        assert (lengths.min(), lengths.max()) == (16, 32)


def test_levels_carry_a_flat_bands_value_past_a_backbone_that_ignores_it():
    levels, features = Levels(1, [8] * 4), [torch.ones(2, 8, 16 >> n, 16 >> n) for n in range(4)]
    image = torch.tensor([-1.0, 1.0]).reshape(2, 1, 1, 1).expand(2, 1, 64, 64)
    for scale, (dark, bright) in enumerate(levels(image, features)):
        assert dark.shape == features[scale].shape[1:]
        assert (dark - bright).abs().mean() > 1


def test_an_eager_network_slows_its_attention_and_a_frozen_backbone_gets_no_gradient():
    network = narrow(eager=True, frozen=True).train()
    slow = sum(parameter.numel() for parameter in network.encoder_parameters())
    assert slow == count(network.pixels.layers) + count(network.queries.layers)
    network(*images())[LOGITS][:, 0].mean().backward()
    assert all(parameter.grad is None for parameter in network.backbone.parameters())
    assert all(parameter.grad.any() for parameter in network.levels.parameters())
