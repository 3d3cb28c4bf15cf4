"""A survey in which some of a model's sensors have no data anywhere, as `--without` asks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Grid
from tussock.storage.fingerprint import fingerprint
from tussock.survey.survey import Scene, Survey


@dataclass(frozen=True)
class _Nothing:
    grid: Grid
    sensor: str

    def read(self, grid: Grid, indices: Sequence[int]) -> Floats:
        return np.full((len(indices), *grid.shape), np.nan, np.float32)


def withhold(survey: Survey, bands: Collection[str]) -> Survey:
    """Those bands read as no data, whether or not the survey has them."""

    def without(scene: Scene) -> Scene:
        nothing = {band: (_Nothing(scene.grid, survey.sensor_of(band)), 0) for band in bands}
        return replace(scene, channels={**scene.channels, **nothing})

    sensors = set(map(survey.sensor_of, bands))
    return replace(
        survey,
        scenes=tuple(map(without, survey.scenes)),
        bands=tuple(band for band in survey.bands if band.sensor not in sensors),
        fingerprint=fingerprint(survey.fingerprint, sorted(bands)),
    )


def withheld_from(scene: Scene) -> set[str]:
    """The sensors."""
    sources = scene.channels.values()
    return {source.sensor for source, _ in sources if isinstance(source, _Nothing)}
