"""Fit a detector to labelled ground, and set its threshold on blocks that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import UNLABELLED, Array, Floats, Mask
from tussock.grid import Window
from tussock.labels.blocking import lay_blocks, share_blocks
from tussock.labels.labels import Labels
from tussock.labels.runs import groups as members_by_value
from tussock.labels.sampling import draw_pixels
from tussock.models.feeding import read_groups
from tussock.models.novelty.cells import ROUGHNESS_SCALES, describe_cells
from tussock.models.novelty.detector import REACH, Detector, Likeness, opened
from tussock.models.predictor import InputGroup, Predictor
from tussock.models.sampling import sensors_by_detail
from tussock.survey.survey import Survey
from tussock.tiling.threads import in_threads

# Of labelled cells. Other ground of the same classes has up to four times that, since labels avoid
# borders and miss some of each class's variety.
_FLAGGED = 0.01
_LONGEST_TAIL = 2  # an exponential tail, as a Gaussian's distances have, gives 1.2
_WIDEST_CELL = 4  # metres, unless the pixels are wider
_WINDOWS = 300
_FEWEST_CELLS, _FOLDS = 20, 4
_CELLS_PER_GAUSSIAN = 40
_PRIOR_CELLS = 10  # the weight, in a Gaussian's shape, of the shape of all the classes
_LEAST_VARIANCE = 1e-3


@dataclass(frozen=True)
class _Sample:
    """Square windows of cells. The arrays end in (windows, rows, columns)."""

    values: Floats
    classes: Array
    """UNLABELLED, unless the cell has a label in it and data in every feature."""
    folds: Array
    class_pixels: Array


def fit_detector(predictor: Predictor, survey: Survey, labels: Labels) -> Detector | None:
    """On the predictor's own layers, which mapping reads anyway. None if labels are too few."""
    metres = survey.scenes[0].grid.resolution or 0
    side = next((side for side in (8, 4, 2) if side * metres <= _WIDEST_CELL), 1)
    sensors, rough = _features_by_sensor(predictor.inputs, survey, side)
    sample = _read_sample(predictor, survey, labels, side, rough)
    if np.count_nonzero(_inner(sample.classes) != UNLABELLED) < _FEWEST_CELLS:
        return None
    # Where each pixel is a cell there are 64 times as many to judge.
    sizes = (12, 48) if side > 1 else (8, 12)
    (together,) = _calibrated(sample, [_fit_likeness(sample, sensors, *sizes)])
    each = [_fit_likeness(sample, [own], *sizes) for own in sensors if len(sensors) > 1]
    parts = {"together": together, "apart": _calibrated(sample, each) if each else ()}
    return Detector.model_validate({"side": side, "rough": rough, **parts})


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


def _read_sample(
    predictor: Predictor, survey: Survey, labels: Labels, side: int, rough: int | None
) -> _Sample:
    """Around pixels drawn equally from each class."""
    per_class = -(-_WINDOWS // int(np.count_nonzero(labels.class_pixels)))
    windows = dict.fromkeys(
        (scene, Window(row, col, 1, 1).aligned(max(4 * side, 8)).padded(REACH * side))
        for scene, pixels in enumerate(draw_pixels(labels, per_class, np.random.default_rng(0)))
        for row, col in zip(pixels.row.tolist(), pixels.start.tolist(), strict=True)
    )
    one_grid = all(group.ratio == 1 for group in predictor.inputs)

    def read(place: tuple[int, Window]) -> tuple[Floats, Array]:
        scene, window = place
        context = window if one_grid else window.aligned(predictor.tiling.align)
        inputs, _ = read_groups(survey.scenes[scene], context, predictor.inputs)
        values = describe_cells(inputs, predictor.inputs, context, window, side, rough)
        regions = labels.read(scene, window).regions.reshape(values.shape[1], side, -1, side)
        return values, np.where(np.isfinite(values).all(0), regions.max(axis=(1, 3)), UNLABELLED)

    values, numbers = zip(*in_threads(read, windows), strict=True)
    regions = np.stack(numbers)
    classes = np.where(regions == UNLABELLED, UNLABELLED, labels.class_of[regions])
    folds = np.where(regions == UNLABELLED, -1, _folds(labels)[regions])
    return _Sample(np.stack(values, 1), classes, folds, labels.class_pixels)


def _folds(labels: Labels) -> Array:
    """Of each region number, in spatial blocks. A class that lies in one fold alone is in none."""
    folds = share_blocks(labels, lay_blocks(labels, _FOLDS).block, [1 / _FOLDS] * _FOLDS, seed=0)
    for members in members_by_value(labels.regions.class_index):
        if np.ptp(folds[members]) == 0:
            folds[members] = -1
    by_number = np.full(len(labels.class_of), -1)
    by_number[labels.regions.number] = folds
    return by_number


def _inner(cells: Array) -> Array:
    return cells[:, REACH:-REACH, REACH:-REACH]


def _fit_likeness(
    sample: _Sample, sensors: Sequence[Sequence[int]], components: int, gaussians: int
) -> tuple[Likeness, Array]:
    """With each labelled inner cell's distance: from it, and from a fit without that block."""
    features = [feature for own in sensors for feature in own]
    labelled = sample.classes != UNLABELLED
    values, classes = sample.values[features][:, labelled].astype(float), sample.classes[labelled]
    # A sensor counts for as much with one band as with a hundred.
    weights = np.array([len(own) ** -0.5 for own in sensors for _ in own])
    centre, axes = _principal_axes(values, weights, components)
    points, most = (axes @ (values - centre[:, None])).T, gaussians // len(np.unique(classes))

    projection = {"features": features, "centre": centre.tolist(), "axes": axes.tolist()}

    def fit(chosen: Mask) -> Likeness:
        forms = _gaussians(points[chosen], classes[chosen], most)
        return Likeness.model_validate({**projection, "forms": forms})

    def judge(likeness: Likeness, cells: Floats) -> Floats:
        return opened(likeness.distances(cells.reshape(len(cells), -1)).reshape(cells.shape[1:]))

    likeness = fit(np.ones(len(points), bool))
    seen = judge(likeness, sample.values)
    unseen = seen.copy()
    for fold in range(_FOLDS):
        held, others = _inner(sample.folds) == fold, sample.folds[labelled] != fold
        if (windows := held.any(axis=(1, 2))).any() and others.any():
            unseen[held] = judge(fit(others), sample.values[:, windows])[held[windows]]
    return likeness, np.stack([seen, unseen])[:, _inner(labelled)]


def _principal_axes(values: Array, weights: Array, count: int) -> tuple[Array, Array]:
    """Of the standardised features, each scaled to unit variance unless it has hardly any."""
    centre, spread = values.mean(axis=1), values.std(axis=1)
    spread = np.where(spread > 1e-9, spread, 1) / weights * weights.max()
    standard = (values - centre[:, None]) / spread[:, None]
    variances, vectors = np.linalg.eigh(standard @ standard.T / standard.shape[1])
    axes = vectors / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) / spread[:, None]
    return centre, axes.T[-count:]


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


def _calibrated(sample: _Sample, fits: Sequence[tuple[Likeness, Array]]) -> list[Likeness]:
    """Scaled so that the greatest of their distances passes 1 for about `_FLAGGED` of cells."""
    classes = _inner(sample.classes)[_inner(sample.classes) != UNLABELLED]
    weights = sample.class_pixels[classes] / np.bincount(classes)[classes]

    def threshold(pair: Array) -> float:
        shares = 0.8, 0.95, 1 - _FLAGGED
        most, nearly_all, last = np.quantile(
            pair, shares, axis=1, weights=weights, method="inverted_cdf"
        )
        # A few odd cells, such as a flat roof, must not lift it past a whole new cover.
        both = np.minimum(last, nearly_all + _LONGEST_TAIL * (nearly_all - most))
        seen, unseen = np.maximum(both, 0.5).tolist()
        # Cells that were seen flatter the fit. Unseen ones overstate, since a block may be the
        # only one of its kind and the delivered fit does have it. So it lies between the two.
        return float(np.sqrt(seen * unseen))

    distances = np.array([pair for _, pair in fits])
    zeros = np.median(distances, axis=(1, 2))
    excess = distances - zeros[:, None, None]
    units = np.array([threshold(pair) for pair in excess])
    units *= max(1, threshold((excess / units[:, None, None]).max(axis=0)))
    return [_rescaled(fit[0], *scale) for fit, *scale in zip(fits, zeros, units, strict=True)]


def _rescaled(likeness: Likeness, zero: float, unit: float) -> Likeness:
    forms = np.array(likeness.forms)
    forms[:, -1] -= zero
    return likeness.model_copy(update={"forms": tuple(map(tuple, (forms / unit).tolist()))})
