"""Segmentation losses. Unlabelled pixels cannot change any of them."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from tussock.arrays import UNLABELLED


@dataclass(frozen=True)
class PixelLoss:
    """A weighted sum of cross-entropy (focal, if `focus` is above 0) and softmax Dice."""

    cross_entropy: float = 1.0
    dice: float = 0.0
    focus: float = 0.0
    smoothing: float = 0.0
    most_pixels: int | None = None
    """Neighbouring pixels say much the same, so a sample of them trains as well, sooner."""

    def __call__(self, logits: Tensor, labels: Tensor) -> Tensor:
        """From (batch, classes, height, width) logits and (batch, height, width) class indices."""
        logits, labels = self._labelled(logits, labels)
        if not len(labels):
            return logits.sum()
        log_probabilities = logits.log_softmax(0)
        truth = labels == torch.arange(len(logits), device=labels.device)[:, None]
        surprise = -(log_probabilities * truth).sum(0)
        if self.focus:
            surprise = (-torch.expm1(-surprise)) ** self.focus * surprise
        entropy = surprise.mean()
        if self.smoothing:
            entropy = torch.lerp(entropy, -log_probabilities.mean(), self.smoothing)
        loss = self.cross_entropy * entropy
        return loss + self.dice * _dice(log_probabilities.exp(), truth) if self.dice else loss

    def _labelled(self, logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """(classes, pixels) logits, the layout in which a softmax over few classes is fast."""
        places = (labels.flatten() != UNLABELLED).nonzero()[:, 0]
        if self.most_pixels and len(places) > self.most_pixels:
            # Random, because a regular stride would miss some phases of an upsampling head.
            places = places[
                torch.rand(len(places)).to(places.device) * len(places) < self.most_pixels
            ]
        by_pixel = logits.permute(0, 2, 3, 1).flatten(0, 2).index_select(0, places)
        return by_pixel.t().float().contiguous(), labels.flatten()[places]


def boundary_loss(logits: Tensor, labels: Tensor, reach: int) -> Tensor:
    """Binary cross-entropy of (batch, 1, height, width) logits for another class within `reach`.

    A pixel that has unlabelled neighbours, and none of another class, could be either: it is left
    out.
    """

    def most(values: Tensor) -> Tensor:
        return functional.max_pool2d(values.float(), 2 * reach + 1, 1, reach)

    labels = labels[:, None]
    blank = labels == UNLABELLED
    boundary = most(labels.where(~blank, -torch.inf)) > -most((-labels).where(~blank, -torch.inf))
    known = ~blank & (boundary | (most(blank) == 0))
    total = functional.binary_cross_entropy_with_logits(
        logits[known].float(), boundary[known].float(), reduction="sum"
    )
    return total / known.sum().clamp(min=1)


def _dice(probabilities: Tensor, truth: Tensor) -> Tensor:
    """Over the batch, for the classes in it: an absent class would only add a constant."""
    sizes = truth.sum(1)
    overlap = (2 * (probabilities * truth).sum(1) + 1e-6) / (probabilities.sum(1) + sizes + 1e-6)
    return 1 - overlap[sizes > 0].mean()
