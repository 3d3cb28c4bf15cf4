"""What the bands looked like in training, to refuse a survey in evidently other units."""

from collections.abc import Collection, Sequence

import numpy as np
from pydantic import BaseModel

from tussock.errors import InputError
from tussock.layers.layer import BandLayer
from tussock.models.predictor import InputGroup
from tussock.models.sampling import sample_tiles
from tussock.survey.survey import Survey

# Another day's light changes values severalfold. Another bit depth or scale factor changes them
# 16 to 10,000 times. A clip of dark water is the reason for the wider limit downwards.
_MOST_BRIGHTER, _MOST_DARKER = 10, 50
# Heights may truly differ a hundredfold between a lawn and a wood, and the rest may be negative.
_SCALED_UNITS = ("counts", "reflectance")


class BandSummary(BaseModel, frozen=True):
    name: str
    unit: str
    peak: float
    """The 99th percentile of its magnitude."""


def summarise_bands(survey: Survey, names: Collection[str]) -> tuple[BandSummary, ...]:
    bands = [band for band in survey.bands if band.name in names]
    group = InputGroup("bands", tuple(BandLayer(name=band.name) for band in bands))
    tiles = sample_tiles(survey, [group], side=96, count=12)
    if not tiles:
        return tuple(BandSummary(name=band.name, unit=band.unit, peak=0) for band in bands)
    values = np.hstack([tile["bands"].reshape(len(bands), -1) for tile in tiles])
    peaks = np.nanpercentile(np.abs(values[:, ::3]), 99, axis=1)
    return tuple(
        BandSummary(name=band.name, unit=band.unit, peak=peak)
        for band, peak in zip(bands, np.nan_to_num(peaks).tolist(), strict=True)
    )


def check_bands(survey: Survey, trained: Sequence[BandSummary]) -> None:
    found = {band.name: band for band in summarise_bands(survey, [b.name for b in trained])}
    remedy = "State the band's unit and scale in survey.toml, or train a model on this survey."
    for before in trained:
        unit = found[before.name].unit
        if unit != before.unit and "counts" not in (unit, before.unit):
            raise InputError(
                f"{before.name} is in {unit}, but the model learned it in {before.unit}. {remedy}"
            )
    for sensor in dict.fromkeys(survey.sensor_of(band.name) for band in trained):
        pairs = [(b, found[b.name]) for b in trained if survey.sensor_of(b.name) == sensor]
        pairs = [(b, n) for b, n in pairs if b.unit in _SCALED_UNITS or b.unit != n.unit]
        then = max((before.peak for before, _ in pairs), default=0)
        now = max((current.peak for _, current in pairs), default=0)
        if then and now and not then / _MOST_DARKER < now < then * _MOST_BRIGHTER:
            raise InputError(
                f"The {sensor} values reach {now:.4g}, but the model learned from values that "
                f"reach {then:.4g}, so their unit or scale has changed. {remedy}"
            )
