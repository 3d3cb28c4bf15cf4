"""What a small square of ground looks like: each layer's mean, and one layer's roughness."""

from collections.abc import Iterator, Sequence

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Window
from tussock.models.predictor import InputGroup, Tile

ROUGHNESS_SCALES = 2


def describe_cells(
    inputs: Tile,
    groups: Sequence[InputGroup],
    context: Window,
    area: Window,
    side: int,
    rough: int | None,
) -> Floats:
    """(features, rows, columns) of the cells that make up `area`, from inputs that hold `context`.

    The features are the groups' layers in order, and then the roughness of layer number `rough`.
    """
    rows, cols = area.slices_in(context)
    features: list[Floats] = []
    roughness: list[Floats] = []
    for group in groups:
        values = inputs[group.name]
        if group.ratio == 1:
            if rough is not None and 0 <= rough - len(features) < len(values):
                roughness.extend(_roughness(values[rough - len(features), rows, cols], side))
            features.extend(_means(plane, side) for plane in values[:, rows, cols])
        else:
            down, across = (
                (2 * np.arange(span.start, span.stop, side) + side)
                * group.ratio.denominator
                // (2 * group.ratio.numerator)
                for span in (rows, cols)
            )
            features.extend(values[:, down[:, None], across])
    means = np.stack(features)
    # Bright and tall ground varies more than dark and low, which the square root evens out.
    np.copysign(np.sqrt(np.abs(means)), means, out=means)
    return np.concatenate([means, roughness]) if roughness else means


def _means(plane: Floats, side: int) -> Floats:
    """Of the pixels that have data."""
    if side == 1:
        return plane
    means = _reduced(np.add, plane, side)
    means /= side**2
    if (broken := np.isnan(means)).any():
        broken &= ~np.isnan(_reduced(np.fmax, plane, side))
        cells = plane.reshape(len(means), side, -1, side).swapaxes(1, 2)
        means[broken] = np.nanmean(cells[broken], axis=(1, 2))
    return means


def _reduced(operation: np.ufunc, plane: Floats, side: int) -> Floats:
    # Whole rows first, and then by halves: NumPy is slow along a short last axis.
    cells = operation.reduce(plane.reshape(-1, side, plane.shape[1]), axis=1)
    for _ in range(side.bit_length() - 1):
        cells = operation(cells[:, ::2], cells[:, 1::2])
    return cells


def _roughness(plane: Floats, side: int) -> Iterator[Floats]:
    """The contrast between diagonal neighbours, at full size and then at half size."""
    for _ in range(ROUGHNESS_SCALES):
        a, b, c, d = (plane[row::2, col::2] for row in (0, 1) for col in (0, 1))
        side //= 2
        # Nearly its logarithm, which sets smooth ground well apart, but finite at zero.
        yield _means(np.abs(a - d) + np.abs(b - c), side) ** (1 / 6)
        plane = a + b + c + d
