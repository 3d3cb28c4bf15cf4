"""A trained fusion network with its post-processing."""

from dataclasses import dataclass

from tussock.arrays import Floats
from tussock.models.fusion.finishing import Finishing
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import Precision, Tile


@dataclass(frozen=True)
class Fuser:
    network: NetworkPredictor
    finishing: Finishing

    def stack(self, tile: Tile) -> Floats:
        """The unfused layers, from 0 to 1, with NaN for no data."""
        return self.network.settings.scalings[0].apply(tile[self.network.inputs[0].name])

    def fuse_block(self, tile: Tile, precision: Precision = "float32") -> Floats:
        """The finished image of one block of the network's tile size."""
        stack = self.stack(tile)
        (fused,) = self.network.runner(precision)(tile).values()
        return self.finishing.apply(fused, stack)
