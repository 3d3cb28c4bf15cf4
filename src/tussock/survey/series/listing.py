"""From what the user typed to a list of dated, named images."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from tussock.errors import InputError
from tussock.survey.rasters.header import read_header
from tussock.survey.series.dates import PLACEHOLDER, date_in, dated_paths, read_dates
from tussock.survey.series.images import POLARISATIONS, Image
from tussock.survey.series.inputs import CLOUD, SeriesInput
from tussock.survey.series.products import SENTINEL_BANDS, product_images, products_at

_KNOWN = ("ndvi", "red", "nir", *POLARISATIONS, CLOUD)
_SYNONYMS = {"scl": CLOUD, "clouds": CLOUD}


def list_images(entries: Sequence[SeriesInput]) -> list[Image]:
    images: list[Image] = []
    products: list[tuple[Path, str | None]] = []
    for entry in entries:
        dated = PLACEHOLDER in str(entry.path)
        texts = dated_paths(entry.path) if dated else {entry.path: ""}
        if found := [product for path in texts for product in products_at(path)]:
            products += [(path, entry.names[0] if entry.names else None) for path in found]
        elif dated:
            dates = read_dates(list(texts.values()), entry.path, entry.date_order)
            for path, date in zip(texts, dates, strict=True):
                images += _file_images(entry, path, date)
        else:
            images += _file_images(entry, entry.path, None)
    for sensor in dict.fromkeys(sensor for _, sensor in products):
        images += _products_images([path for path, name in products if name == sensor], sensor)
    return list(dict.fromkeys(images))


def _products_images(paths: Sequence[Path], sensor: str | None) -> list[Image]:
    """Products of several days are a series of NDVI; those of one day are an image."""
    images = [image for path in paths for image in product_images(path, ("red", "nir"))]
    days = {image.date.date() for image in images if image.band == "red"}
    if len(days) == 1 and sensor != "ndvi":
        images = [
            replace(image, alone=image.band in SENTINEL_BANDS)
            for path in paths
            for image in product_images(path, tuple(SENTINEL_BANDS))
        ]
    return [replace(image, sensor=sensor) for image in images]


def _file_images(entry: SeriesInput, path: Path, date: datetime | None) -> list[Image]:
    """The bands of one date's file, or with no `date`, of a file that holds many dates."""
    header = read_header(path, entry.crs)
    descriptions = [band.description for band in header.bands]
    dates = [date] * len(descriptions) if date else _band_dates(entry, descriptions)
    images = []
    for index, name in enumerate(_band_names(entry, path, descriptions, dates)):
        sensor, _, band = name.rpartition(".")
        declared = header.bands[index].scale, header.bands[index].offset
        scale, offset = (None, None) if declared == (1, 0) else declared
        if band != "skip":
            images.append(
                Image(
                    _SYNONYMS.get(band, band),
                    dates[index],
                    header.file,
                    header.grid,
                    index + 1,
                    sensor=sensor or None,
                    scale=scale if entry.scale is None else entry.scale,
                    offset=offset if entry.offset is None else entry.offset,
                    missing=() if entry.nodata is None else (entry.nodata,),
                    unit=entry.unit,
                    clear=entry.clear,
                )
            )
    return images


def _band_dates(entry: SeriesInput, descriptions: list[str]) -> list[datetime]:
    texts = entry.dates or [found for text in descriptions if (found := date_in(text))]
    if len(texts) != len(descriptions):
        raise InputError(
            f"{entry.path} does not have one date for each of its bands. Give a file "
            f"for each date, with {PLACEHOLDER} in the path, or list a date for each band in "
            "survey.toml."
        )
    return read_dates(texts, entry.path, entry.date_order)


def _band_names(
    entry: SeriesInput, path: Path, descriptions: list[str], dates: list[datetime]
) -> list[str]:
    """A name for each band: the user's, else the file's own, else `b1`, `b2`, … in each date."""
    names = [name.lower() for name in entry.names]
    places = [dates[:index].count(date) for index, date in enumerate(dates)]
    own = [_known_name(text) for text in descriptions]
    several = len(set(own)) > 1 or all(dates.count(date) > 1 for date in dates)
    if not several and len(names) <= 1:
        return (names or [own[0] or _known_name(path.stem) or "b1"]) * len(dates)
    if len(names) > 1 and all(dates.count(date) % len(names) == 0 for date in dates):
        if len(set(dates)) > 1 or len(names) == len(dates):
            return [names[place % len(names)] for place in places]
    elif len(names) == 1 and names[0] in own:
        return [name if name in (names[0], CLOUD) else "skip" for name in own]
    elif names == ["ndvi"] and {"red", "nir"} <= set(own):
        return [name or "skip" for name in own]
    elif not names or (len(names) == 1 and names[0] not in _KNOWN):
        prefix = f"{names[0]}." if names else ""
        if any(name not in (None, CLOUD) for name in own):
            return [prefix + name if name else "skip" for name in own]
        return [prefix + (name or f"b{place + 1}") for name, place in zip(own, places, strict=True)]
    raise InputError(
        f"{path} has {dates.count(dates[0])} bands for a date, which {','.join(names)}= does not "
        "name one by one. List them in file order, with skip for those not needed: "
        "skip,skip,red,nir=FILE."
    )


def _known_name(text: str) -> str | None:
    words = {_SYNONYMS.get(word, word) for word in re.findall("[a-z]+", text.lower())}
    found = words & set(_KNOWN)
    # "Red edge" is not red, and "cloud probability" is not a mask.
    unsure = words & {"edge", "narrow", "probability", "prob", "free", "masked"}
    return found.pop() if len(found) == 1 and not unsure else None
