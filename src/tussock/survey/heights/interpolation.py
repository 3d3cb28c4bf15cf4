"""A surface through scattered heights, fitted from coarse cells to fine ones.

Each level corrects what the coarser one left, after Lee, Wolberg and Shin's multilevel scheme.
Unlike a triangulation it takes linear time, reaches beyond the outermost point, and lets a
window be refined on its own with the same result as the whole.

*Samples* are four planes that hold, for each cell, the number of points and their sums of
offset across, offset down (in cells, from its centre) and height. Keeping the offsets stops a
slope from passing for noise.
"""

import cv2
import numpy as np

from tussock.arrays import Array, Floats

SAMPLE_PLANES = 4

_KERNEL = np.array([1, 4, 6, 4, 1], np.float32) / 16
_FADE = 0.01  # where the weight of nearby samples falls to this, a correction is halved


def halved(samples: Floats) -> Floats:
    """The same samples in cells twice as long."""
    _, height, width = samples.shape
    if height % 2 or width % 2:
        samples = np.pad(samples, ((0, 0), (0, height % 2), (0, width % 2)))
    tall = samples[:, ::2] + samples[:, 1::2]
    tall[2] = tall[2] / 2 + (samples[0, 1::2] - samples[0, ::2]) / 4
    merged = tall[:, :, ::2] + tall[:, :, 1::2]
    merged[1] = merged[1] / 2 + (tall[0, :, 1::2] - tall[0, :, ::2]) / 4
    return merged


def interpolate(samples: Floats) -> Floats:
    """Heights at the centres of all cells. Far from any sample they follow the overall slope."""
    count, across, down, z = samples
    rows, cols = np.nonzero(count)
    means = samples[1:, rows, cols].astype(float) / count[rows, cols]
    places = np.stack([cols + means[0], rows + means[1]], axis=1)
    centre, level = places.mean(axis=0), means[2].mean()
    places -= centre
    # The small ridge keeps the plane level in a direction that the samples do not span.
    slope = np.linalg.solve(places.T @ places + 0.01 * np.eye(2), places.T @ (means[2] - level))
    rows, cols = np.indices(count.shape, sparse=True)
    plane = (level + slope[0] * (cols - centre[0]) + slope[1] * (rows - centre[1])).astype("f4")
    rest = z - count * plane - np.float32(slope[0]) * across - np.float32(slope[1]) * down
    return plane + refine(np.stack([count, across, down, rest]), np.zeros((1, 1), np.float32))


def refine(samples: Floats, coarse: Floats) -> Floats:
    """Carry a surface, whose cells are a power of two times as long, down to the samples' own."""
    count = samples[0]
    if count.shape == coarse.shape:
        return coarse
    above = refine(halved(samples), coarse)
    doubled = cv2.resize(above, None, fx=2, fy=2, interpolation=cv2.INTER_LINEAR)
    surface = np.ascontiguousarray(doubled[: count.shape[0], : count.shape[1]], np.float32)
    weight = _blurred(np.minimum(count, 1)) + _FADE
    for _ in range(2):
        surface += _blurred(residuals(samples, surface)) / weight
    return surface


def residuals(samples: Floats, surface: Floats) -> Floats:
    """How far each cell's mean point lies above the surface; 0 in empty cells."""
    count, across, down, z = samples
    below = count * surface
    for offset, order in ((across, (1, 0)), (down, (0, 1))):
        below += offset * cv2.Sobel(
            surface, -1, *order, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE
        )
    return (z - below) / np.maximum(count, 1)


def _blurred(values: Floats) -> Array:
    return cv2.sepFilter2D(values, -1, _KERNEL, _KERNEL, borderType=cv2.BORDER_CONSTANT)
