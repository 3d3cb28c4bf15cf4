"""Fit a detector to labelled ground, and set its threshold on regions that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import UNLABELLED, Array, Floats, Mask
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.labels.runs import groups as members_by_value
from tussock.labels.sampling import draw_pixels
from tussock.models.feeding import read_groups
from tussock.models.novelty.cells import ROUGHNESS_SCALES, describe_cells
from tussock.models.novelty.detector import Detector, Likeness
from tussock.models.predictor import InputGroup, Predictor
from tussock.models.sampling import sensors_by_detail
from tussock.survey.survey import Survey
from tussock.tiling.threads import in_threads

_FLAGGED = 0.03  # of labelled cells that the fit has not seen
_WIDEST_CELL = 4  # metres, unless the pixels are wider
_WINDOWS, _WINDOW_SIDE = 240, 32
_FEWEST_CELLS, _FOLDS = 20, 4
_MOST_COMPONENTS = 8
_GAUSSIANS, _CELLS_PER_GAUSSIAN = 48, 40
_PRIOR_CELLS = 10  # the weight, in a Gaussian's shape, of the shape of all the classes
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True)
class _Cells:
    values: Floats
    """(features, cells)."""
    classes: Array
    regions: Array


def fit_detector(predictor: Predictor, survey: Survey, labels: Labels) -> Detector | None:
    """On the predictor's own layers, which mapping reads anyway. None if labels are too few."""
    metres = survey.scenes[0].grid.resolution or 0
    side = next((side for side in (8, 4, 2) if side * metres <= _WIDEST_CELL), 1)
    sensors, rough = _features_by_sensor(predictor.inputs, survey, side)
    cells = _read_cells(predictor, survey, labels, side, rough)
    folds, likenesses, distances = _folds(cells), [], []
    for features in sensors:
        usable = np.isfinite(cells.values[features]).all(axis=0)
        if usable.sum() >= _FEWEST_CELLS:
            likeness, held_out = _fit_sensor(cells, features, usable, folds, side)
            typical, high = np.nanquantile(held_out, [0.5, 1 - _FLAGGED])
            # Half a squared standard deviation, for a sensor that is the same everywhere.
            spread = max(high - typical, 0.5)
            likenesses.append(_rescaled(likeness, typical, spread))
            distances.append((held_out - typical) / spread)
    if not likenesses:
        return None
    threshold = max(1, _threshold(np.fmax.reduce(distances), cells.classes, labels.class_pixels))
    scaled = [_rescaled(likeness, 0, threshold) for likeness in likenesses]
    return Detector.model_validate({"side": side, "rough": rough, "sensors": scaled})


def _features_by_sensor(
    groups: Sequence[InputGroup], survey: Survey, side: int
) -> tuple[list[list[int]], int | None]:
    """An index across sensors counts as a sensor. Roughness is of the most detailed imagery."""
    layers = [(group, layer) for group in groups for layer in group.layers]
    found: dict[frozenset[str], list[int]] = {}
    for number, (_, layer) in enumerate(layers):
        found.setdefault(frozenset(map(survey.sensor_of, layer.bands)), []).append(number)
    finest = found.get(frozenset(sensors_by_detail(survey, groups)[:1]), [])
    sharp = [number for number in finest if layers[number][0].ratio == 1]
    if not sharp or side < 2**ROUGHNESS_SCALES:
        return list(found.values()), None
    finest.extend(range(len(layers), len(layers) + ROUGHNESS_SCALES))
    return list(found.values()), sharp[min(1, len(sharp) - 1)]


def _read_cells(
    predictor: Predictor, survey: Survey, labels: Labels, side: int, rough: int | None
) -> _Cells:
    """Every cell with a label in it, in windows around pixels drawn equally from each class."""
    per_class = -(-_WINDOWS // np.count_nonzero(labels.class_pixels))
    size = _WINDOW_SIDE if side > 1 else _WINDOW_SIDE // 2
    windows = dict.fromkeys(
        (scene, Window(row, col, 1, 1).aligned(size))
        for scene, pixels in enumerate(draw_pixels(labels, per_class, np.random.default_rng(0)))
        for row, col in zip(pixels.row.tolist(), pixels.start.tolist(), strict=True)
    )

    def read(place: tuple[int, Window]) -> tuple[Floats, Array]:
        scene, window = place
        # The other groups need whole pixels of their own. The working grid's needs no more.
        whole = all(group.ratio == 1 for group in predictor.inputs)
        context = window if whole else window.aligned(predictor.tiling.align)
        inputs, _ = read_groups(survey.scenes[scene], context, predictor.inputs)
        values = describe_cells(inputs, predictor.inputs, context, window, side, rough)
        regions = labels.read(scene, window).regions
        regions = regions.reshape(size // side, side, -1, side).max(axis=(1, 3))
        return values[:, regions != UNLABELLED], regions[regions != UNLABELLED]

    values, numbers = zip(*in_threads(read, windows), strict=True)
    regions = np.concatenate(numbers)
    return _Cells(np.hstack(values), labels.class_of[regions], regions)


def _folds(cells: _Cells) -> Array:
    """Whole regions, dealt out within each class. The only region of a class is in no fold."""
    folds = np.full(len(cells.regions), -1)
    for members in members_by_value(cells.classes):
        rank = np.unique(cells.regions[members], return_inverse=True)[1]
        if rank.any():
            folds[members] = rank % _FOLDS
    return folds


def _fit_sensor(
    cells: _Cells, features: Sequence[int], usable: Mask, folds: Array, side: int
) -> tuple[Likeness, Array]:
    """With each cell's distance from a fit that left its region out."""
    values = cells.values[list(features)]
    centre, axes = _principal_axes(values[:, usable].astype(float))
    components = (axes @ (values - centre[:, None])).T
    # Where each pixel is a cell there are 64 times as many to judge.
    most = max(1, _GAUSSIANS // (3 if side == 1 else 1) // len(np.unique(cells.classes)))

    def fit(chosen: Mask) -> Likeness:
        forms = _gaussians(components[chosen], cells.classes[chosen], most)
        return Likeness(features=features, centre=centre, axes=axes.tolist(), forms=forms)

    likeness = fit(usable)
    distances = likeness.distances(values)
    for fold in range(_FOLDS):
        if (held := folds == fold).any() and (usable & ~held).any():
            distances[held] = fit(usable & ~held).distances(values[:, held])
    return likeness, distances


def _principal_axes(values: Array) -> tuple[Array, Array]:
    """Of the standardised features, each scaled to unit variance unless it has hardly any."""
    centre, spread = values.mean(axis=1), values.std(axis=1)
    spread[spread == 0] = 1
    standard = (values - centre[:, None]) / spread[:, None]
    variances, vectors = np.linalg.eigh(standard @ standard.T / standard.shape[1])
    axes = vectors / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) / spread[:, None]
    return centre, axes.T[-_MOST_COMPONENTS:]


def _gaussians(points: Array, classes: Array, most: int) -> list[list[float]]:
    """Twice the negative log density of each, as the weights of the quadratic terms."""
    clusters = [
        cluster
        for members in members_by_value(classes)
        for cluster in _clusters(points[members], min(most, len(members) // _CELLS_PER_GAUSSIAN))
    ]
    scatters = [(offsets := each - each.mean(axis=0)).T @ offsets for each in clusters]
    pooled, identity = np.sum(scatters, axis=0) / len(points), np.eye(points.shape[1])
    forms = []
    for cluster, scatter in zip(clusters, scatters, strict=True):
        covariance = (scatter + _PRIOR_CELLS * pooled) / (len(cluster) + _PRIOR_CELLS)
        covariance += _LEAST_VARIANCE * identity
        centring = np.column_stack([identity, -cluster.mean(axis=0)])
        form = centring.T @ np.linalg.solve(covariance, centring)
        form[-1, -1] += np.linalg.slogdet(covariance)[1]
        forms.append((2 * form - np.diag(form.diagonal()))[np.triu_indices(len(form))].tolist())
    return forms


def _clusters(points: Array, count: int) -> list[Array]:
    """Cut the most scattered cluster across its longest axis, until there are that many."""
    clusters = [points]
    for _ in range(count - 1):
        widest = max(
            range(len(clusters)), key=lambda n: clusters[n].var(0).sum() * len(clusters[n])
        )
        offsets = clusters[widest] - clusters[widest].mean(axis=0)
        beyond = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -1] > 0
        if beyond.any() and not beyond.all():
            clusters[widest : widest + 1] = clusters[widest][beyond], clusters[widest][~beyond]
    return clusters


def _threshold(distances: Array, classes: Array, class_pixels: Array) -> float:
    """It holds with the classes weighed equally, and with them weighed by their labelled area."""
    known = ~np.isnan(distances)
    equally = 1 / np.bincount(classes[known])[classes[known]]
    return max(
        float(np.quantile(distances[known], 1 - _FLAGGED, weights=weights, method="inverted_cdf"))
        for weights in (equally, equally * class_pixels[classes[known]])
    )


def _rescaled(likeness: Likeness, zero: float, unit: float) -> Likeness:
    forms = np.array(likeness.forms)
    forms[:, -1] -= zero
    return likeness.model_copy(update={"forms": tuple(map(tuple, (forms / unit).tolist()))})
