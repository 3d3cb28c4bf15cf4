"""How well two images of different sensors match: by mutual information, and by their edges."""

import cv2
import numpy as np

from tussock.arrays import Array, Floats

_BINS = 16
_FEWEST_PIXELS = 200
_MAIN_LOBE = 4  # pixels around a peak that are the peak itself


def levels(image: Floats, count: int = _BINS) -> Array:
    """Equally common grey levels from 0, with `count` for no data."""
    valid = np.isfinite(image)
    if not valid.any():
        return np.full(image.shape, count, np.int16)
    edges = np.quantile(image[valid][::3], np.arange(1, count) / count)
    return np.where(valid, np.searchsorted(edges, image), count).astype(np.int16)


def mutual_information(first: Array, second: Array) -> float:
    """In nats, between two arrays of `levels`."""
    joint = np.bincount((first * (_BINS + 1) + second).ravel(), minlength=(_BINS + 1) ** 2)
    joint = joint.reshape(_BINS + 1, -1)[:_BINS, :_BINS]
    joint = joint / max(joint.sum(), 1)
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(np.sum(joint[joint > 0] * np.log(joint[joint > 0] / apart[joint > 0])))


def information_peak(reference: Floats, moving: Floats) -> complex | None:
    """The shift, within a pixel or so, of most mutual information. `moving` has a 1 px margin.

    Only whole shifts are scored, since interpolating would itself raise the information.
    """
    first, second = levels(reference), levels(moving)
    height, width = first.shape
    information = np.array(
        [
            [mutual_information(first, second[r : r + height, c : c + width]) for c in range(3)]
            for r in range(3)
        ]
    )
    # As a squared correlation the peak is close to a paraboloid; the information is a cusp.
    score = 1 - np.exp(-2 * information)
    slope = np.array([score[1, 2] - score[1, 0], score[2, 1] - score[0, 1]]) / 2
    twist = (score[0, 0] + score[2, 2] - score[0, 2] - score[2, 0]) / 4
    across, down = (np.diff(line, 2)[0] for line in (score[1], score[:, 1]))
    if across >= 0 or across * down <= twist**2:
        return None
    step = complex(*np.linalg.solve([[across, twist], [twist, down]], -slope))
    return step if abs(step) < 2 else None


def edge_field(image: Floats) -> Floats:
    """Each pixel's edge direction at twice its angle, so that reversed contrast is the same."""
    across, down = cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1)
    strength = across**2 + down**2
    valid = np.isfinite(strength)
    field = np.zeros((*image.shape, 3), np.float32)
    if valid.any() and (usual := strength[valid].mean()) > 0:
        damped = strength + usual / 2
        for channel, part in enumerate((across**2 - down**2, 2 * across * down)):
            share = (part / damped)[valid]
            field[..., channel][valid] = share - share.mean()
        field[..., 2] = valid
    return field


def edge_peak(reference: Floats, moving: Floats) -> tuple[complex, float, float]:
    """The whole shift at which two edge fields agree best, its score, and its best rival's.

    Crop rows, orchards and noise all give a rival nearly as good as the peak.
    """

    def correlation(channels: slice) -> Array:
        first, second = (np.ascontiguousarray(f[..., channels]) for f in (moving, reference))
        return cv2.matchTemplate(first, second, cv2.TM_CCORR)

    shared = correlation(slice(2, 3))
    enough = shared > max(_FEWEST_PIXELS, 0.4 * shared.max())
    energy = np.sqrt(np.prod([_energy(field) for field in (reference, moving)]))
    scores = np.where(enough, correlation(slice(2)) / np.maximum(shared * energy, 1e-6), 0)
    row, col = np.unravel_index(scores.argmax(), scores.shape)
    best = float(scores[row, col])
    rows, cols = np.ogrid[: scores.shape[0], : scores.shape[1]]
    rival = float(scores[np.hypot(rows - row, cols - col) > _MAIN_LOBE].max())
    return complex(col - scores.shape[1] // 2, row - scores.shape[0] // 2), best, rival


def _energy(field: Floats) -> float:
    return float(np.sum(field[..., :2] ** 2) / max(field[..., 2].sum(), 1))
