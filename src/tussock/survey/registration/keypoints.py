"""A first estimate of the motion between two images, from SIFT keypoints."""

from collections.abc import Sequence

import cv2
import numpy as np

from tussock.arrays import Array, Floats
from tussock.survey.registration.fitting import Motion
from tussock.survey.registration.patches import REACH, Patch
from tussock.survey.registration.similarity import levels, mutual_information

_RATIO = 0.75
_NEIGHBOURHOOD = 16  # pixels on each side of a keypoint
_RESIDUAL = 2.0
_FEWEST_INLIERS = 10
_PIXELS_A_KEYPOINT = 128


def keypoint_motion(patches: Sequence[Patch]) -> Motion | None:
    """Where the moving image shows each point of the reference, if enough keypoints agree."""
    matches = sorted((match for patch in patches for match in _matches(patch)), key=lambda m: -m[2])
    better = np.array(matches[: max(len(matches) // 2, 2 * _FEWEST_INLIERS)])
    if len(better) < _FEWEST_INLIERS:
        return None
    sources, targets = (np.column_stack([p.real, p.imag]) for p in (better[:, 0], better[:, 1]))
    matrix, inliers = cv2.estimateAffinePartial2D(sources, targets, ransacReprojThreshold=_RESIDUAL)
    if matrix is None or inliers.sum() < _FEWEST_INLIERS:
        return None
    return Motion(complex(matrix[0, 0], matrix[1, 0]), complex(matrix[0, 2], matrix[1, 2]))


def _matches(patch: Patch) -> list[tuple[complex, complex, float]]:
    """Each match's place in the two images, and the mutual information around it."""
    places, descriptors = _keypoints(patch.reference)
    rivals, rival_descriptors = _keypoints(patch.moving)
    if len(places) < 2 or len(rivals) < 2:
        return []
    # A negative has the same keypoints, with each of the 8 gradient directions turned around.
    negative = np.roll(rival_descriptors.reshape(-1, 16, 8), 4, axis=2).reshape(-1, 128)
    nearest = cv2.BFMatcher().knnMatch(descriptors, np.vstack([rival_descriptors, negative]), k=2)
    first, second = (
        np.pad(levels(image), _NEIGHBOURHOOD, mode="reflect")
        for image in (patch.reference, patch.moving)
    )
    matches = []
    for best, runner_up in nearest:
        if best.distance < _RATIO * runner_up.distance:
            here, there = places[best.queryIdx], rivals[best.trainIdx % len(rivals)]
            information = mutual_information(_around(first, here), _around(second, there))
            origin = patch.corner + 0.5 + 0.5j
            matches.append((origin + here, origin + there - REACH * (1 + 1j), information))
    return matches


def _keypoints(image: Floats) -> tuple[list[complex], Array]:
    valid = np.isfinite(image)
    grey = np.where(valid, levels(image, 64) * 4, 128).astype(np.uint8)
    sift = cv2.SIFT.create(nfeatures=max(50, int(valid.sum()) // _PIXELS_A_KEYPOINT))
    found = {point.pt: point for point in sift.detect(grey, valid.astype(np.uint8))}
    for point in found.values():
        point.angle = 0  # both images are north up to within degrees, which is worth using
    points, descriptors = sift.compute(grey, list(found.values()))
    return [complex(*point.pt) for point in points], descriptors


def _around(padded: Array, place: complex) -> Array:
    row, col = round(place.imag), round(place.real)
    return padded[row : row + 2 * _NEIGHBOURHOOD, col : col + 2 * _NEIGHBOURHOOD]
