"""Fusion and then segmentation, as one predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from tussock.arrays import Array
from tussock.grid import Window
from tussock.models.feeding import run_in_tiles
from tussock.models.fusion.finishing import Finishing
from tussock.models.fusion.fuser import Fuser
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import InputGroup, Precision, Runner, Tile, Tiling, Workload


def block_tiling(tiles: Tiling) -> Tiling:
    """Blocks that hold two by two of a segmenter's tiles exactly.

    They overlap as the tiles do. So each block is fused once, each tile is segmented once, and
    the blend of the blocks is the blend of all the tiles.
    """
    assert tiles.tile
    return replace(tiles, tile=2 * tiles.tile - tiles.overlap)


@dataclass(frozen=True, eq=False)
class ChainPredictor:
    kind: ClassVar[str] = "chain"
    fuser: Fuser
    segmenter: NetworkPredictor

    @property
    def inputs(self) -> tuple[InputGroup, ...]:
        return self.fuser.network.inputs

    @property
    def tiling(self) -> Tiling:
        return self.fuser.network.tiling

    @property
    def outputs(self) -> Mapping[str, tuple[str, ...]]:
        return {}

    @property
    def networks(self) -> tuple[NetworkPredictor, ...]:
        return self.fuser.network, self.segmenter

    def choose_precision(self, workload: Workload) -> Precision:
        """The segmenter's. Fusion stays in float32, since it passes on measurements."""
        side, group = self.segmenter.tiling.tile or 0, self.segmenter.inputs[0].name

        def fullest_tile(block: Tile) -> Tile:
            fused = self.fuser.fuse_block(block)
            whole = Window(0, 0, *fused.shape[1:])
            far = whole.height - side
            corners = (Window(row, col, side, side) for row in (0, far) for col in (0, far))
            tiles = (fused[:, *corner.slices_in(whole)] for corner in corners)
            return {group: min(tiles, key=lambda tile: np.isnan(tile).sum())}

        def sample(count: int) -> Sequence[Tile]:
            return [fullest_tile(block) for block in workload.sample(count)]

        chosen = self.segmenter.choose_precision(replace(workload, sample=sample))
        return self.fuser.network.choose_precision(workload) if chosen == "winograd" else chosen

    def runner(self, precision: Precision) -> Runner:
        segment, group = self.segmenter.runner(precision), self.segmenter.inputs[0].name
        full: Precision = "winograd" if precision == "winograd" else "float32"
        return lambda block: run_in_tiles(
            {group: self.fuser.fuse_block(block, full)}, self.segmenter, segment
        )

    def store(self) -> tuple[dict[str, Any], dict[str, Array]]:
        settings, arrays = {"finishing": self.fuser.finishing.model_dump(mode="json")}, {}
        for stage, network in {"fusion": self.fuser.network, "segmenter": self.segmenter}.items():
            settings[stage], own = network.store()
            arrays.update({f"{stage}/{name}": values for name, values in own.items()})
        return settings, arrays

    @classmethod
    def restore(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        def network(stage: str) -> NetworkPredictor:
            names = (name for name in arrays if name.startswith(f"{stage}/"))
            own = {name.removeprefix(f"{stage}/"): arrays[name] for name in names}
            return NetworkPredictor.restore(settings[stage], own)

        finishing = Finishing.model_validate(settings["finishing"])
        return cls(Fuser(network("fusion"), finishing), network("segmenter"))
