"""The units of dated images whose files do not state them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

import numpy as np

from tussock.arrays import Floats
from tussock.errors import InputError
from tussock.survey.series.images import POLARISATIONS, Image
from tussock.survey.series.sampling import Sampler
from tussock.survey.units import StoredUnit, unit_of_values

Settled = tuple[list[Image], list[str]]
T = TypeVar("T")

_FILL = (-9999.0, -32768.0, -32767.0, 32767.0, 65535.0, float(np.finfo(np.float32).min))
_FIRST_OFFSET_PRODUCT = datetime(2022, 1, 25)


def settle_units(images: Sequence[Image], sampler: Sampler) -> Settled:
    """The images of one series with their scales and units filled in, and what was assumed."""
    band = images[0].band
    # Zero fills the corners of radar scenes and of Sentinel-2 bands, but is a true NDVI.
    fill = (*_FILL, 0.0) if band in (*POLARISATIONS, "red", "nir") else _FILL
    images = [i if i.missing else replace(i, missing=fill) for i in images]
    if band in POLARISATIONS:
        return _radar(images, sampler)
    if band == "ndvi":
        return _ndvi(images, sampler)
    if any(image.band == "red" for image in images):
        return _reflectance(images, sampler)
    return images, []


def _each(
    images: Sequence[Image], read: Callable[[Image], Floats], judge: Callable[[Image, Floats], T]
) -> dict[Image, T]:
    """A verdict for each image, since a series may mix exports. Empty ones follow the rest."""
    samples = ((image, read(image)) for image in images)
    verdicts = {i: judge(i, v[~np.isnan(v)]) for i, v in samples if not np.isnan(v).all()}
    usual = Counter(verdicts.values()).most_common(1)
    return {image: verdicts.get(image, usual[0][0]) for image in images} if usual else {}


def _ndvi(images: Sequence[Image], sampler: Sampler) -> Settled:
    unscaled = [image for image in images if image.scale is None]
    peaks = _each(unscaled, sampler.stored, lambda _, v: float(np.percentile(np.abs(v), 95)))
    large = {image: peak for image, peak in peaks.items() if peak > 1.5}
    if not large:
        return list(images), []
    if not 1000 < max(large.values()) <= 10000:
        image = max(large, key=large.__getitem__)
        raise InputError(
            f"{image.path} holds values up to {large[image]:g}, which is neither NDVI nor NDVI × "
            "10000. State its scale and offset in survey.toml."
        )
    scaled = [replace(image, scale=1e-4) if image in large else image for image in images]
    return scaled, ["NDVI is stored × 10000 with no scale tag, and was divided by 10000."]


def _radar(images: Sequence[Image], sampler: Sampler) -> Settled:
    def judge(image: Image, values: Floats) -> StoredUnit:
        low, middle, high = np.percentile(values, [1, 50, 99])
        unit = (
            image.unit or unit_of_values("radar", (low, middle, high), whole=False, coarse=True)[0]
        )
        if unit not in ("dB", "linear", "amplitude") or middle <= -50:
            raise InputError(
                f"{image.path} has a median of {middle:g}, which is not backscatter in a known "
                'unit. Give calibrated images, or state their scale and unit ("dB", "linear" or '
                '"amplitude") in survey.toml.'
            )
        return unit

    units = _each(images, lambda image: sampler.seen(replace(image, unit=None)), judge)
    guessed = any(unit == "linear" and not image.unit for image, unit in units.items())
    notes = ["Radar values are taken as linear power, and were converted to dB."] * guessed
    return [replace(image, unit=units.get(image)) for image in images], notes


def _reflectance(images: Sequence[Image], sampler: Sampler) -> Settled:
    """Sentinel-2 adds 1000 to its counts. Left in or taken off twice, that ruins NDVI."""
    reds = {i: v for i in images if i.band == "red" and (v := _clear(i, sampler)).size}
    plain = [image for image in reds if image.scale is None and image.offset is None]
    for part in (plain, [image for image in plain if image.date >= _FIRST_OFFSET_PRODUCT]):
        if part and min(np.percentile(reds[image], 0.5) for image in part) > 950:
            raise InputError(
                f"In {part[0].path} and the dates after it, red never falls below 950, so the "
                "counts may still hold Sentinel-2's offset of 1000, which lowers NDVI. State "
                "scale = 0.0001 and offset = -0.1 (or offset = 0) in survey.toml."
            )
    # Some catalogues declare an offset that their files no longer hold.
    twice = {i.date for i, v in reds.items() if i.from_product and np.mean(v < -0.02) > 0.2}
    counts = _each(
        [image for image in images if image.scale is None and image.band in ("red", "nir")],
        sampler.stored,
        lambda _, values: bool(np.median(values) > 2),
    )
    if len(set(counts.values())) > 1:
        path = next(image.path for image, large in counts.items() if large)
        raise InputError(
            f"{path} holds counts, while other images of its series hold reflectance from 0 to 1. "
            "Export all dates alike, or state the scale of these in survey.toml."
        )
    note = f"On {len(twice)} dates the declared offset was already taken off, so it was ignored."
    return [replace(i, offset=0.0) if i.date in twice else i for i in images], [note] * bool(twice)


def _clear(image: Image, sampler: Sampler) -> Floats:
    values = sampler.seen(image)
    return values[~np.isnan(values)]
