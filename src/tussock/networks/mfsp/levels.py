"""Give the backbone's features the plain values of their sensor's bands.

A ConvNeXt looks for texture, and its norms all but erase the level of a smooth band. For a coarse
spectral or height sensor that level is most of the signal, and a short run cannot learn it back.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from tussock.networks.dual.whitening import Whitening
from tussock.networks.mfsp.backbone import standardised

_WIDTH = 32
_FEATURES_GAIN = 0.3  # the levels lead at first, since few labels soon overfit the features


class Levels(nn.Module):
    """For one sensor."""

    def __init__(self, bands: int, channels: Sequence[int]) -> None:
        super().__init__()
        self.describe = nn.Sequential(
            nn.AvgPool2d(4), Whitening(bands), nn.Conv2d(bands, _WIDTH, 1), nn.GELU()
        )
        self.spread = nn.ModuleList(
            nn.Sequential(nn.Conv2d(_WIDTH, count, 1, bias=False), nn.BatchNorm2d(count))
            for count in channels
        )
        # Most of a pretrained feature's size is a constant, which this takes out.
        self.centre = nn.ModuleList(map(nn.BatchNorm2d, channels))
        for norm in self.centre:
            nn.init.constant_(norm.get_parameter("weight"), _FEATURES_GAIN)

    def forward(self, image: Tensor, features: Sequence[Tensor]) -> list[Tensor]:
        """The `features` are at strides 4, 8, 16 and 32."""
        levels = self.describe(image)
        scales = enumerate(zip(self.centre, self.spread, features, strict=True))
        return [
            standardised(centre(own) + spread(functional.avg_pool2d(levels, 1 << scale)))
            for scale, (centre, spread, own) in scales
        ]
