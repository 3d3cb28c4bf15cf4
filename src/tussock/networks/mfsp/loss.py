"""The joint loss: segmentation, reconstruction, mutual information, edges and the scene prior."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from tussock.arrays import UNLABELLED
from tussock.networks.fusion.loss import LUMA, blurred, ms_ssim, sobel
from tussock.networks.losses import PixelLoss
from tussock.networks.mfsp.backbone import colour_mixing
from tussock.networks.mfsp.network import FUSED
from tussock.networks.mfsp.wavelets import denoised
from tussock.networks.network import LOGITS, Outputs

WEIGHTS = {"segmentation": 1.0, "reconstruction": 0.5, "mutual": 0.3, "edge": 0.2, "scene": 0.1}
BETA = 0.1
_WHITE_SPREADS = 3  # z-scores this far from the mean are black and white in the reference image


def total(terms: Mapping[str, Tensor]) -> Tensor:
    return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()


def loss_terms(
    outputs: Outputs,
    inputs: Sequence[Tensor],
    labels: Tensor,
    valid: Tensor,
    scene_centres: Tensor,
    *,
    temperature: float = BETA,
    redundancy: float = BETA,
) -> dict[str, Tensor]:
    """`scene_centres` holds the class shares of each scene type."""
    outputs = {name: values.float() for name, values in outputs.items()}
    reference = reference_image(inputs, outputs["complementarity"])
    fused, *sensors = outputs["deepest"]
    shared = torch.stack([gaussian_information(fused, own) for own in sensors]).sum()
    return {
        "segmentation": PixelLoss(dice=0.5)(outputs[LOGITS], labels),
        "reconstruction": reconstruction_loss(outputs[FUSED], reference, valid),
        "mutual": info_nce(outputs["similarities"], labels, temperature) + redundancy * shared,
        "edge": edge_loss(outputs[FUSED], labels),
        "scene": scene_loss(outputs["scene"], outputs["first_shares"], scene_centres),
    }


def reference_weights(complementarity: Tensor) -> Tensor:
    """(batch, sensors): the softmax of each sensor's mean complementarity with the others."""
    return (complementarity.sum(2) / (complementarity.shape[2] - 1)).softmax(1)


@torch.no_grad()  # or the network could move its own target
def reference_image(inputs: Sequence[Tensor], complementarity: Tensor) -> Tensor:
    colours = torch.stack(
        [functional.conv2d(x, colour_mixing(x.shape[1]).to(x)) for x in inputs], 1
    )
    pictures = (0.5 + colours / (2 * _WHITE_SPREADS)).clamp(0, 1)
    weights = reference_weights(complementarity)[..., None, None, None]
    return denoised((weights * pictures).sum(1)).clamp(0, 1)


def reconstruction_loss(fused: Tensor, reference: Tensor, valid: Tensor) -> Tensor:
    fused = fused.where(valid[:, None], reference)
    loss = (fused - reference).abs().mean() + 0.2 * (1 - ms_ssim(fused, reference, most_scales=1))
    return loss / valid.float().mean().clamp(min=1e-6)


def info_nce(similarities: Tensor, labels: Tensor, temperature: float) -> Tensor:
    """From each class's cosine similarity at stride 4, and the labels at the cells' centres."""
    labels = labels[:, 2::4, 2::4]
    return PixelLoss()(
        similarities[..., : labels.shape[1], : labels.shape[2]] / temperature, labels
    )


def gaussian_information(first: Tensor, second: Tensor) -> Tensor:
    """The channels' mean mutual information, if each pair were jointly normal."""
    first, second = (x.transpose(0, 1).flatten(1) for x in (first, second))
    first, second = (x - x.mean(1, keepdim=True) for x in (first, second))
    correlation = functional.cosine_similarity(first, second, eps=1e-6)
    return -0.5 * torch.log1p(-correlation.square().clamp(max=0.99)).mean()


def edge_target(labels: Tensor) -> Tensor:
    planes = labels[:, None] == labels.unique()[:, None, None]
    return (sobel(planes.float()) != 0).any(0).any(1)


def edge_loss(fused: Tensor, labels: Tensor) -> Tensor:
    luminance = (fused.movedim(1, -1) @ fused.new_tensor(LUMA))[:, None]
    smooth = blurred(functional.pad(luminance, (3,) * 4, mode="reflect"), 7, 1.0)
    slope = (sobel(smooth).square().sum(0)[:, 0] + 1e-12).sqrt()
    edges = (-torch.expm1(-slope / 0.1)).clamp(1e-6, 1 - 1e-6)
    known = functional.max_pool2d((labels == UNLABELLED).float(), 3, 1, 1) == 0
    surprise = -torch.where(edge_target(labels), edges, 1 - edges).log()
    return (surprise * known).sum() / known.sum().clamp(min=1)


def scene_loss(scene: Tensor, shares: Tensor, centres: Tensor) -> Tensor:
    distances = (shares[:, None] - centres.to(shares)).square().sum(2)
    target = (-distances / 0.05).softmax(1)
    return functional.kl_div(scene.clamp(min=1e-12).log(), target, reduction="batchmean")
