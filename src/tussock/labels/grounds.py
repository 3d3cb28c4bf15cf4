"""What labels are laid on: the scenes of a survey, or a map that is being assessed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from tussock.arrays import Mask
from tussock.grid import Grid, Window

if TYPE_CHECKING:
    from tussock.layers.layer import Layer
    from tussock.survey.survey import Scene, Survey


class Ground(Protocol):
    @property
    def id(self) -> str | None: ...

    @property
    def grid(self) -> Grid: ...

    @property
    def identity(self) -> str | None:
        """What tells apart images that have no georeferencing."""

    def valid(self, window: Window) -> Mask:
        """Where there is data. It is called from several threads."""


@dataclass(frozen=True)
class Place:
    """Where a ground lies, without its pixels."""

    id: str | None
    grid: Grid
    identity: str | None


@dataclass(frozen=True)
class SceneGround(Place):
    scene: "Scene"
    bands: "tuple[Layer, ...]"
    image_grids: tuple[Grid, ...]

    def valid(self, window: Window) -> Mask:
        return self.scene.read(self.grid.crop(window), self.bands).complete


def survey_ground(survey: "Survey", layers: "Sequence[Layer] | None" = None) -> tuple[Ground, ...]:
    """The scenes of a survey, valid where every sensor behind `layers` has data."""
    names = sorted({band for layer in layers or survey.layers() for band in layer.bands})
    bands = survey.layers(names)
    grounds = []
    for scene in survey.scenes:
        grids = sorted(map(scene.sensor_grid, survey.sensors), key=lambda g: g.resolution or 0)
        grounds.append(
            SceneGround(scene.id, scene.grid, scene.identity, scene, bands, tuple(grids))
        )
    return tuple(grounds)


def image_grid(ground: Ground, shape: tuple[int, int] | None = None) -> Grid | None:
    """The grid of the image on which labels were drawn in pixels: the finest, or that of `shape`.

    With `--resolution` it is not the working grid.
    """
    grids = (*(ground.image_grids if isinstance(ground, SceneGround) else ()), ground.grid)
    return next((grid for grid in grids if shape in (None, grid.shape)), None)


def in_pixels(grid: Grid) -> bool:
    """Whether coordinates are only columns and rows, which mean nothing beyond one image."""
    return grid.crs is None and (grid.transform.a, grid.transform.e) == (1, 1)
