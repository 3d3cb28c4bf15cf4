"""Decorrelate input bands, so that their small differences are learned as soon as brightness."""

import torch
from torch import Tensor, nn

# Added to every variance. Bands are z-scores, so no direction is stretched over ten times.
_FLOOR = 0.01
_BATCHES = 100


class Whitening(nn.Module):
    """ZCA whitening by the second moments of the first training batches. It has no parameters."""

    moments: Tensor
    matrix: Tensor
    seen: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.register_buffer("moments", torch.zeros(bands, bands))
        self.register_buffer("matrix", torch.eye(bands))
        self.register_buffer("seen", torch.zeros(1))

    def forward(self, values: Tensor) -> Tensor:
        pixels = values.permute(0, 2, 3, 1)
        if self.training and self.seen < _BATCHES:
            with torch.no_grad(), torch.autocast(values.device.type, enabled=False):
                self._update(pixels.flatten(0, 2).float())
        return (pixels @ self.matrix).permute(0, 3, 1, 2)

    def _update(self, pixels: Tensor) -> None:
        self.seen += 1
        self.moments += (pixels.t() @ pixels / len(pixels) - self.moments) / self.seen
        variances, axes = torch.linalg.eigh(self.moments.cpu().double())  # MPS cannot
        self.matrix.copy_((axes * (variances + _FLOOR).rsqrt() @ axes.t()).float())
