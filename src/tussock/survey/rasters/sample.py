"""A quick look at a file's values, whatever its size."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np
from rasterio.windows import Window as FileWindow

from tussock.arrays import Array
from tussock.survey.rasters.handles import borrowed
from tussock.survey.rasters.header import Header
from tussock.survey.rasters.validity import Validity

_SMALL = 4 * 2**20  # bytes; such a file is read whole
_ENOUGH_PIECES, _PATIENCE = 24, 200
_MOST_PIXELS = 100_000
_LARGEST_PIECE, _BLIND_BYTES, _PIECE_COST = 2**26, 2**29, 2**17  # bytes
_MOST_PACKING, _BATCH = 1100, 4096


@dataclass(frozen=True)
class Sample:
    alpha: int | None
    """The band that holds transparency, whatever its tag says."""
    spread: tuple[tuple[float, float, float], ...]
    """Each band's 1st, 50th and 99th percentile as stored; empty if all is blank or no data."""
    only_zeros: bool = False


def take_sample(header: Header) -> Sample:
    nodata, zeros = header.nodata, False
    rule = Validity(nodata, together=True)
    found: list[Array] = []
    for seen, values in enumerate(_pieces(header)):
        keep = np.asarray(values.any(axis=0))
        if header.white:
            keep &= values.min(axis=0) < header.white
        if (missing := rule.missing(values)) is not None:
            missing = np.asarray(np.atleast_2d(missing).all(axis=0))
            keep &= ~missing
        zeros |= bool(keep.size) and (missing is None or not missing.all())
        if keep.any():
            found.append(_thinned(values if keep.all() else values.compress(keep, axis=1)))
        if len(found) >= _ENOUGH_PIECES or (found and seen >= _PATIENCE):
            break
    if not found:
        return Sample(_alpha(header, np.zeros(0)), (), zeros)
    values = _thinned(np.concatenate(found, axis=1))
    alpha = _alpha(header, values[-1])
    if alpha is not None:
        values = values[:, values[alpha] > 0]
    spread = []
    for band in values:
        missing = Validity(nodata).missing(band)
        kept = band if missing is None else band[~missing]
        low, middle, high = np.percentile(kept, [1, 50, 99]) if kept.size else [np.nan] * 3
        spread.append((float(low), float(middle), float(high)))
    return Sample(alpha, tuple(spread) if values.size else ())


def _thinned(values: Array) -> Array:
    """A copy, since a view would keep the whole piece, which with hundreds of bands is large."""
    return values[:, :: 1 + values.size // (4 * _MOST_PIXELS)].copy()


def _alpha(header: Header, last: Array) -> int | None:
    """GDAL tags a fourth 8-bit band as alpha even when it is NIR, and many files tag none.

    An alpha band is transparent or opaque nearly everywhere; a measurement is not.
    """
    index, band = len(header.bands) - 1, header.bands[-1]
    if not index or band.description.lower() == "alpha":
        return index or None
    tagged = band.colour == "alpha"
    if band.description or (index == 2 and not tagged):
        return None
    shown = last[last > 0]
    if not shown.size:
        return index if tagged or (index == 3 and header.dtype == "uint8") else None
    opaque = np.isin(shown, (1, 255, 32767, 65535)).mean()
    return index if opaque > (0.5 if tagged else 0.95) else None


def _pieces(header: Header) -> Iterator[Array]:
    """(bands, pixels) from all over the file, each piece costing one block."""
    height, width = header.grid.shape
    rows, cols = header.block
    if height * width * header.pixel_bytes <= _SMALL:
        rows, cols = height, width
    elif cols >= width:
        rows = max(1, min(rows, _SMALL // (width * header.pixel_bytes)))
    if rows * cols * header.pixel_bytes > _LARGEST_PIECE:
        rows = max(1, _LARGEST_PIECE // (cols * header.pixel_bytes))
    across = -(-width // cols)
    count = -(-height // rows) * across
    # A small file cannot hold much, whatever size it claims, so the search for its data ends.
    searched = _BLIND_BYTES + _MOST_PACKING * header.file.version.size
    tries = searched // max(rows * cols * header.pixel_bytes, _PIECE_COST)
    random = np.random.default_rng(0)
    order = random.permutation(count) if count < 2**20 else random.choice(count, min(tries, 2**20))
    if tries < len(order):
        order = np.fromiter(islice(_stored(header, order, rows, across), tries), int)
    # Sorted in batches, because PNG and JPEG can only be decoded forwards.
    for batch in np.split(order, range(_ENOUGH_PIECES, len(order), _PATIENCE)):
        for place in np.sort(batch):
            window = FileWindow(place % across * cols, place // across * rows, cols, rows)
            with borrowed(header.file) as dataset:
                values = dataset.read(window=window).reshape(len(header.bands), -1)
                if header.has_mask:
                    values = values[:, dataset.read_masks(1, window=window).ravel() > 0]
            yield values


def _stored(header: Header, order: Array, rows: int, across: int) -> Iterator[int]:
    """Without the pieces that a sparse GeoTIFF leaves out."""
    for batch in np.split(order, range(_BATCH, len(order), _BATCH)):
        places = batch.tolist()
        with borrowed(header.file) as dataset:
            if dataset.driver == "GTiff":
                names = (
                    f"BLOCK_SIZE_{p % across}_{p // across * rows // header.block[0]}"
                    for p in places
                )
                sizes = [dataset.get_tag_item(name, "TIFF", bidx=1) for name in names]
                places = list(compress(places, sizes))
        yield from places
