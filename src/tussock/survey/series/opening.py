"""From dated inputs to cached rasters of monthly and seasonal layers."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tussock.errors import InputError
from tussock.grid import Grid
from tussock.storage.cache import cached_file
from tussock.storage.fingerprint import fingerprint
from tussock.survey.series import periods as calendar
from tussock.survey.series.clouds import settle_masks, with_masks
from tussock.survey.series.compositing import Recipe, write_composite
from tussock.survey.series.images import POLARISATIONS, Image, ImageReader, common_grid
from tussock.survey.series.inputs import CLOUD, SeriesInput
from tussock.survey.series.listing import list_images
from tussock.survey.series.sampling import Sampler
from tussock.survey.series.units import settle_units

Seasons = Mapping[str, Sequence[int]]

_UNITS = {"ndvi": "index", "radar": "dB", "ms": "reflectance", "other": "counts"}


@dataclass(frozen=True)
class _Request:
    kind: str
    images: Sequence[Image]
    grid: Grid
    year: int | None
    preferred_year: int | None
    seasons: Seasons | None


@dataclass(frozen=True)
class Series:
    sensor: str
    bands: tuple[str, ...]
    unit: str
    notes: tuple[str, ...]
    year: int
    grid: Grid
    files: tuple[Path, ...]
    key: str
    """A fingerprint of all that makes its layers."""
    composite: Callable[[], Path]
    """Gives a float32 GeoTIFF in working units, which the first call computes."""


def open_series(
    entries: Sequence[SeriesInput],
    *,
    within: Grid | None = None,
    year: int | None = None,
    seasons: Seasons | None = None,
) -> tuple[Series, ...]:
    """The series of one scene, to be composited over `within` only if that is given.

    `year` defaults to the one with most clear months, which all the series then share.
    `seasons` gives the months of each radar layer, in place of winter and summer.
    """
    opened: list[Series] = []
    for (kind, sensor), images in _grouped(list_images(entries)).items():
        grid = common_grid(images, within)
        request = _Request(kind, images, grid, year, opened[0].year if opened else None, seasons)
        opened.append(_series(sensor, request))
    return tuple(opened)


def _series(sensor: str, request: _Request) -> Series:
    key, planned = fingerprint(request), cache(lambda: _plan(request))

    def describe(path: Path) -> None:
        recipe, notes, year = planned()
        path.write_text(json.dumps([recipe.layers, notes, year]), encoding="utf-8")

    def build(path: Path) -> None:
        write_composite(planned()[0], ImageReader(request.grid), path)

    bands, notes, year = json.loads(cached_file(f"series/{key}.json", describe).read_bytes())
    return Series(
        sensor=sensor,
        bands=tuple(bands),
        unit=_UNITS[request.kind],
        notes=tuple(notes),
        year=year,
        grid=request.grid,
        files=tuple(dict.fromkeys(image.path for image in request.images)),
        key=key,
        composite=lambda: cached_file(f"series/{key}.tif", build),
    )


def _grouped(images: Sequence[Image]) -> dict[tuple[str, str], list[Image]]:
    """The images by kind and sensor, with their masks. Optical series come first."""
    masks = [image for image in images if image.band == CLOUD]
    bands = defaultdict(set)
    for image in images:
        bands[image.sensor].add(image.band)
    groups = defaultdict(list)
    for image in images:
        beside = bands[image.sensor]
        if image.band in POLARISATIONS:
            kind = "radar"
        elif image.alone:
            kind = "ms"
        elif image.band == "ndvi" or (image.band in ("red", "nir") and beside >= {"red", "nir"}):
            kind = "ndvi"
        else:
            kind = "other"
        if image.band != CLOUD:
            groups[kind, image.sensor or kind.replace("other", "series")].append(image)
    ordered = sorted(groups, key=lambda key: key[0] == "radar")
    masked = {key: with_masks(groups[key], masks) for key in ordered}
    if masks and all(masked[key] == groups[key] for key in groups):
        raise InputError(
            f"{masks[0].path} is given as a cloud mask, but no optical series has its dates. Give "
            "both, as in 'ndvi=s2/{date}.tif' 'cloud=masks/{date}.tif'."
        )
    return masked


def _plan(request: _Request) -> tuple[Recipe, list[str], int]:
    """How to composite the series, the notes on that, and the year: all from a sample."""
    sampler = Sampler(ImageReader(request.grid), request.images)
    images, notes = settle_masks(_one_source_of_ndvi(request.images), sampler)
    images, unit_notes = settle_units(images, sampler)
    views = calendar.clear_views(images, sampler)
    year = _year(request, views)
    periods, period_notes = _periods(request, views, year)
    if not periods:
        raise InputError(
            f"{images[0].path} and the rest of its series have no date in the seasons of "
            f"{year} that are mapped. Add such dates, or state other seasons in survey.toml."
        )
    bands = list(dict.fromkeys(image.band for image in images))
    if request.kind == "radar":
        bands.sort(key=POLARISATIONS.index)
    quantities = ("ndvi",) if request.kind == "ndvi" else tuple(bands)
    smooth = request.kind != "radar" and len(periods) == 12
    if request.kind == "ndvi" and not images[0].masks:
        notes.append("No cloud masks were given, so the dates are taken to be free of cloud.")
    days = sorted({image.date.date() for image in images})
    summary = f"{len(days)} dates from {days[0]} to {days[-1]}; the year mapped is {year}."
    if len(days) == 1:
        summary = f"One date, {days[0]}."
    recipe = Recipe(tuple(images), quantities, tuple(periods), smooth)
    return recipe, [summary, *notes, *unit_notes, *period_notes], year


def _one_source_of_ndvi(images: Sequence[Image]) -> Sequence[Image]:
    """Files that hold NDVI beside red and NIR need only the first."""
    ready = [image for image in images if image.band == "ndvi"]
    dates = {image.date for image in ready}
    if ready and (other := next((i for i in images if i.date not in dates), None)):
        raise InputError(
            f"NDVI would come both from {ready[0].path} and from the red and NIR of {other.path}. "
            "Give one of the two series, or name one of them, as in mine.ndvi=FILE."
        )
    return ready or images


def _year(request: _Request, views: calendar.Views) -> int:
    years = sorted({year for (year, _), seen in views.items() if seen.any()})
    if request.year is None:
        shared = request.preferred_year
        return shared if shared and shared in years else calendar.clearest_year(views)
    if request.kind != "ms" and request.year not in years:
        raise InputError(
            f"{request.images[0].path} and the rest of its series have no clear date in "
            f"{request.year}. In survey.toml, state one of {', '.join(map(str, years))} as the "
            "year, or none."
        )
    return request.year


def _periods(
    request: _Request, views: calendar.Views, year: int
) -> tuple[list[calendar.Period], list[str]]:
    if request.kind == "ms":
        note = "Cloud, cloud shadow and snow are no data, by the product's scene classes."
        return [calendar.Period("", frozenset(views))], [note]
    if request.kind == "radar":
        seasons = request.seasons or calendar.usual_seasons(request.grid)
        return calendar.seasonal_periods(views, year, seasons)
    return calendar.monthly_periods(views, year)
