"""A survey: named bands in working units, read by window on any grid."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path

import numpy as np

from tussock.arrays import Floats, Mask
from tussock.errors import InputError
from tussock.grid import Grid
from tussock.layers.catalogue import derive_layer
from tussock.layers.computing import compute_layers
from tussock.layers.layer import BandLayer, Layer, sensor_of
from tussock.layers.roles import preferred
from tussock.phrases import listing
from tussock.storage.fingerprint import content_digest
from tussock.survey.settings import LabelFile
from tussock.survey.source import Source


@dataclass(frozen=True)
class Band:
    name: str
    """With its sensor: `ms.nir`."""
    sensor: str
    unit: str
    wavelength: float | None = None
    """In nanometres."""
    dtype: str = "float32"
    """As stored. Counts of 8 bits and of 16 are on different scales."""

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Pixels:
    values: Floats
    """(layers, H, W), NaN for no data."""
    valid: dict[str, Mask]
    """Where each sensor that was read has data."""

    @property
    def complete(self) -> Mask:
        return reduce(np.logical_and, self.valid.values())


@dataclass(frozen=True, eq=False)
class Scene:
    id: str | None
    grid: Grid
    """The working grid."""
    channels: Mapping[str, tuple[Source, int]]
    """Each band's source, and its index there."""
    reference: tuple[Path, ...]
    """The files of the image that gave the grid."""

    @cached_property
    def identity(self) -> str:
        """A digest of the reference image's content, the same under any path."""
        digests = sorted(map(content_digest, self.reference))
        return hashlib.sha256(b"".join(digests)).hexdigest()[:20]

    def sensor_grid(self, sensor: str) -> Grid:
        """The sensor's own grid; the finest, where its bands differ."""
        own = (source for band, (source, _) in self.channels.items() if sensor_of(band) == sensor)
        return min((source.grid for source in own), key=pixel_size)

    def read(self, grid: Grid, layers: Sequence[Layer]) -> Pixels:
        """`grid` may be any, and may reach outside. The layers' margins are read here."""
        margin = max(layer.margin for layer in layers)
        padded = grid.window.padded(margin)
        inner = grid.window.slices_in(padded)
        wanted: dict[int, list[str]] = {}
        for band in dict.fromkeys(band for layer in layers for band in layer.bands):
            wanted.setdefault(id(self.channels[band][0]), []).append(band)

        bands: dict[str, Floats] = {}
        for names in wanted.values():
            indices = [self.channels[name][1] for name in names]
            values = self.channels[names[0]][0].read(grid.crop(padded), indices)
            bands.update(zip(names, values, strict=True))
        valid: dict[str, Mask] = {}
        for name, band_values in bands.items():
            sensor, present = sensor_of(name), band_values[inner] == band_values[inner]
            valid[sensor] = valid[sensor] & present if sensor in valid else present

        # One file's bands in the order wanted are the answer already.
        if len(wanted) > 1 or list(layers) != [BandLayer(name=name) for name in bands]:
            values = np.empty((len(layers), *grid.shape), np.float32)
            for found, out in zip(compute_layers(layers, bands), values, strict=True):
                out[:] = found[inner]
        return Pixels(values, valid)


@dataclass(frozen=True, eq=False)
class Survey:
    scenes: tuple[Scene, ...]
    bands: tuple[Band, ...]
    fingerprint: str
    """Changes when any file or setting does."""
    notes: tuple[str, ...] = ()
    """What was assumed about the inputs."""
    label_files: tuple[LabelFile, ...] = ()
    formulas: Mapping[str, str] = field(default_factory=dict)
    files: frozenset[Path] = frozenset()
    """Every raster and cloud among the inputs, resolved."""

    @property
    def is_collection(self) -> bool:
        return self.scenes[0].id is not None

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(band.sensor for band in self.bands))

    def sensor_of(self, band: str) -> str:
        return sensor_of(band)

    def layers(self, names: Sequence[str] | None = None) -> tuple[Layer, ...]:
        """The named bands, sensors and derived layers, or every band that is a sensible predictor.

        Their constants are not yet fitted.
        """
        if names is None:
            return tuple(BandLayer(name=band) for band in self._predictors())
        if not names:
            raise InputError("No layer is named. Give --layers at least one, or leave it out.")
        return tuple(
            dict.fromkeys(layer for name in names for layer in self._resolve(name.strip()))
        )

    def _predictors(self) -> list[str]:
        """Height above sea level would teach a model where its labels lay, not what grows."""
        names = [band.name for band in self.bands]
        absolute = {
            f"{sensor}.{band}"
            for sensor in self.sensors
            if f"{sensor}.chm" in names
            for band in ("dsm", "dtm")
        }
        return [name for name in names if name not in absolute]

    def _resolve(self, name: str) -> list[Layer]:
        names = [band.name for band in self.bands]
        lower = name.lower()
        if lower in names:
            return [BandLayer(name=lower)]
        ending = {sensor_of(band): band for band in names if band.endswith(f".{lower}")}
        if ending and lower not in map(str.lower, self.formulas):
            return [BandLayer(name=ending[preferred(name, list(ending), ("ms", "hyper"))])]
        units = {band.name: band.unit for band in self.bands}
        wavelengths = {band.name: band.wavelength for band in self.bands if band.wavelength}
        whole = [band for band in self._predictors() if f".{lower}." in f".{band}"]
        try:
            if layer := derive_layer(name, names, self.formulas, units, wavelengths):
                return [layer]
        except InputError:  # a series named ndvi needs no red and NIR
            if not whole or lower in map(str.lower, self.formulas):
                raise
        if whole:
            return [BandLayer(name=band) for band in whole]
        raise InputError(
            f"There is no layer {name}: the inputs have {listing(names)}. Use one of those or an "
            "index such as ndvi, or name a file's bands in their order, as in "
            "blue,green,red,rededge,nir=FILE."
        )


def pixel_size(grid: Grid) -> float:
    """In metres, or without a CRS in the grid's own units."""
    return grid.resolution or abs(grid.transform.determinant) ** 0.5
