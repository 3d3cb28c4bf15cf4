"""The offset between two images, as independent windows measure it.

Each window searches on its own for the one place where its edges fit, and refines that by mutual
information. A window with two such places abstains. Where a turn or a change of scale keeps the
windows from matching, SIFT keypoints supply it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.grid import Grid, Window
from tussock.survey.registration.fitting import Motion, largest_agreement, simplest_fit
from tussock.survey.registration.keypoints import keypoint_motion
from tussock.survey.registration.patches import REACH, Patch, read_detail
from tussock.survey.registration.similarity import edge_field, edge_peak, information_peak
from tussock.survey.source import Source

FEWEST_WINDOWS = 4
_AGREEING_SHARE = 0.8
_RIVAL_SHARE = 0.7
_WINDOWS_TO_CHOOSE_BANDS = 3
# Windows agree to within a pixel, or a little more where the offset dwarfs their scatter.
_TOLERANCE, _TOLERANCE_SHARE, _LOOSEST = 1.0, 0.15, 3.0


@dataclass(frozen=True)
class Match:
    motion: Motion | None
    """Where the moving image shows each pixel position of the reference, if windows agree."""
    centres: Array
    """The windows that agree."""
    scatter: float
    matched: int
    tried: int


def read_patches(
    grid: Grid,
    windows: Sequence[Window],
    reference: tuple[Source, Sequence[int]],
    moving: tuple[Source, Sequence[int]],
) -> list[Patch]:
    """The windows, in the pair of bands that look most alike."""

    def read(window: Window, ours: Sequence[int], theirs: Sequence[int]) -> list[list[Floats]]:
        return [
            read_detail(reference[0], grid.crop(window), ours),
            read_detail(moving[0], grid.crop(window.padded(REACH)), theirs),
        ]

    trial = [read(window, reference[1], moving[1]) for window in windows[:_WINDOWS_TO_CHOOSE_BANDS]]
    pairs = list(product(range(len(reference[1])), range(len(moving[1]))))
    merits = np.zeros(len(pairs))
    for images in trial if len(pairs) > 1 else ():
        ours, theirs = ([edge_field(band) for band in bands] for bands in images)
        peaks = [edge_peak(ours[first], theirs[second]) for first, second in pairs]
        merits += [best - rival for _, best, rival in peaks]
    first, second = pairs[int(merits.argmax())]
    chosen = [(ours[first], theirs[second]) for ours, theirs in trial]
    for window in windows[len(trial) :]:
        (one,), (other,) = read(window, [reference[1][first]], [moving[1][second]])
        chosen.append((one, other))
    return [Patch(window, *images) for window, images in zip(windows, chosen, strict=True)]


def match(patches: Sequence[Patch]) -> Match:
    centres, targets, agree = _poll(patches, 1)
    if agree.sum() < _AGREEING_SHARE * len(patches) and (proposal := keypoint_motion(patches)):
        centres, targets, agree = _poll(patches, proposal.factor)
    if agree.sum() >= 3 and (factor := simplest_fit(centres[agree], targets[agree]).factor) != 1:
        # Windows that the turn had blurred get their say now that it is known.
        centres, targets, agree = _poll(patches, factor)
    if agree.sum() < max(FEWEST_WINDOWS, _AGREEING_SHARE * len(centres)):
        return Match(None, centres[:0], 0.0, len(centres), len(patches))
    motion = simplest_fit(centres[agree], targets[agree])
    scatter = np.sqrt(np.mean(np.abs(motion(centres) - targets)[agree] ** 2))
    return Match(motion, centres[agree], float(scatter), len(centres), len(patches))


def _poll(patches: Sequence[Patch], factor: complex) -> tuple[Array, Array, Mask]:
    """The centres of the windows that match, where they match, and which of them agree.

    Each search is centred on the georeferencing, so that no proposal can hide its rivals.
    """
    places = [(patch.centre, _locate(patch, factor)) for patch in patches]
    located = np.array([pair for pair in places if pair[1] is not None], complex).reshape(-1, 2)
    centres, targets = located.T
    offset = np.median(np.abs(targets - centres)) if len(centres) else 0
    tolerance = float(np.clip(_TOLERANCE_SHARE * offset, _TOLERANCE, _LOOSEST))
    return centres, targets, largest_agreement(centres, targets, tolerance)


def _locate(patch: Patch, factor: complex) -> complex | None:
    """Where the moving image shows the window's centre, if there is one clear place."""
    field = edge_field(_view(patch, patch.centre, factor, REACH))
    shift, best, rival = edge_peak(edge_field(patch.reference), field)
    if best <= 0 or rival > _RIVAL_SHARE * best:
        return None
    place = start = patch.centre + factor * shift
    for _ in range(3):
        step = information_peak(patch.reference, _view(patch, place, factor, 1))
        if step is None:
            return None
        place += factor * step
    return place if abs(place - start) < 1.5 else None


def _view(patch: Patch, place: complex, factor: complex, margin: int) -> Floats:
    """The moving image around `place`, turned back by `factor`, as large as the padded window."""
    height, width = patch.window.padded(margin).shape
    middle = complex(width - 1, height - 1) / 2
    in_array = place - patch.corner + (REACH - 0.5) * (1 + 1j)
    matrix = np.reshape(Motion(factor, in_array - factor * middle).affine[:6], (2, 3))
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    view = cv2.warpAffine(patch.moving, matrix, (width, height), flags=flags, borderValue=[np.nan])
    return np.asarray(view, np.float32)
