"""How one raster is to be read: its bands' names and units, and where it has data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from pathlib import Path

import numpy as np
from rasterio.crs import CRS

from tussock.survey.naming import NO_EVIDENCE, Naming, kind_of, name_bands
from tussock.survey.rasters.header import Header, read_header
from tussock.survey.rasters.sample import Sample
from tussock.survey.rasters.source import RasterSource
from tussock.survey.rasters.validity import Validity
from tussock.survey.settings import InputFile
from tussock.survey.survey import Band
from tussock.survey.units import Conversion, Encoding, unit_named, unit_of_values

_METASHAPE_WHITE = 32768
_SATELLITE_METRES = 5
_FROM_VALUES = "values"


@dataclass(frozen=True)
class Reading:
    entry: InputFile
    source: RasterSource
    sample: Sample
    namings: tuple[Naming, ...]
    encodings: tuple[Encoding, ...]

    @property
    def path(self) -> Path:
        return self.source.header.path

    @cached_property
    def bands(self) -> tuple[Band, ...]:
        header = self.source.header
        return tuple(
            Band(
                naming.name,
                naming.sensor,
                encoding.working_unit,
                header.bands[naming.index].wavelength,
                header.dtype,
            )
            for naming, encoding in zip(self.namings, self.encodings, strict=True)
        )

    @property
    def is_empty(self) -> bool:
        """Level ground is a canopy height of zero everywhere; a black image is nothing."""
        rule = self.source.validity
        zero_is_data = not rule.black and rule.alpha is None
        return not self.sample.spread and not (self.sample.only_zeros and zero_is_data)

    @property
    def notes(self) -> Iterator[str]:
        """Of units that were told from the values, and that change them."""
        for naming, encoding in zip(self.namings, self.encodings, strict=True):
            if encoding.reason.startswith(_FROM_VALUES) and encoding.conversion != Conversion():
                yield (
                    f"{naming.sensor} is converted to {encoding.working_unit}, going by its "
                    f"{encoding.reason}. If that is wrong, state its unit in survey.toml."
                )


def header_of(entry: InputFile) -> Header:
    header = read_header(entry.path, CRS.from_user_input(entry.crs) if entry.crs else None)
    if entry.nodata is None:
        return header
    return replace(header, nodata=None if entry.nodata == "none" else entry.nodata)


def read_as(entry: InputFile, header: Header, sample: Sample) -> Reading:
    namings = name_bands(header, entry, sample.alpha)
    encodings = _encodings(entry, header, sample, namings)
    conversions = [Conversion()] * len(header.bands)
    for naming, encoding in zip(namings, encodings, strict=True):
        conversions[naming.index] = encoding.conversion
    validity = _validity(entry, header, sample, namings)
    source = RasterSource(header, validity, tuple(conversions))
    return Reading(entry, source, sample, tuple(namings), tuple(encodings))


def _kind(naming: Naming, header: Header) -> str:
    """A lone band of fractions with no name may as well be heights, where zero is the ground."""
    lone = naming.reason == NO_EVIDENCE and len(header.bands) == 1 and "float" in header.dtype
    return "other" if lone else kind_of(naming.band, naming.sensor)


def _validity(entry: InputFile, header: Header, sample: Sample, namings: list[Naming]) -> Validity:
    alpha = None if any(naming.index == sample.alpha for naming in namings) else sample.alpha
    kinds = {_kind(naming, header) for naming in namings}
    nodata = header.nodata
    if kinds == {"index"} and nodata == 0 and entry.nodata is None:
        # DJI Terra declares 0, which is a legal NDVI.
        return Validity(None, alpha=alpha, mask=header.has_mask, black=True)
    undeclared = alpha is None and not header.has_mask and nodata != 0 and entry.nodata is None
    return Validity(
        nodata=nodata,
        together=header.dtype == "uint8" and len(header.bands) >= 3 and nodata is not None,
        alpha=alpha,
        mask=header.has_mask,
        black=undeclared and kinds <= {"spectral", "thermal"},
        white=header.white if undeclared and kinds == {"spectral"} else None,
    )


def _encodings(
    entry: InputFile, header: Header, sample: Sample, namings: list[Naming]
) -> list[Encoding]:
    spreads = np.array(sample.spread or [(nan, nan, nan)] * len(header.bands))
    # A camera's bands share a unit, so its brightest band speaks for all.
    for sensor in {naming.sensor for naming in namings}:
        camera = [n.index for n in namings if n.sensor == sensor and _kind(n, header) == "spectral"]
        if camera:
            spreads[camera] = np.fmax.reduce(spreads[camera], axis=0)
    return [_encoding(entry, header, naming, spreads[naming.index].tolist()) for naming in namings]


def _encoding(entry: InputFile, header: Header, naming: Naming, spread: list[float]) -> Encoding:
    band, kind = header.bands[naming.index], _kind(naming, header)
    scale = band.scale if entry.scale is None else entry.scale
    offset = band.offset if entry.offset is None else entry.offset
    if entry.unit:
        return Encoding(entry.unit, "stated by you", scale, offset)
    if unit := unit_named(band.unit):
        return Encoding(unit, "the band's unit tag", scale, offset)
    if kind == "height" and (unit := unit_named(header.vertical_unit)):
        return Encoding(unit, "the vertical CRS", scale, offset)
    low, middle, high = (value * scale + offset for value in spread)
    whole = np.dtype(header.dtype).kind != "f" and scale == 1
    if whole and kind == "index" and 255 < max(-low, high) <= 10_000:
        return Encoding("index", "values, whole numbers up to 10,000", 1e-4)
    stack = kind == "spectral" and header.dtype == "uint16" and len(header.bands) > 3
    if whole and stack and header.from_metashape and high < 1.25 * _METASHAPE_WHITE:
        return Encoding(
            "reflectance", "values, as Metashape writes 32768 for 100 %", 1 / _METASHAPE_WHITE
        )
    if kind == "other":
        return Encoding("counts", "no unit stated", scale, offset)
    coarse = kind == "thermal" and (header.grid.resolution or 0) > _SATELLITE_METRES
    unit, reason = unit_of_values(kind, (low, middle, high), whole=whole, coarse=coarse)
    return Encoding(unit, reason, scale, offset)
