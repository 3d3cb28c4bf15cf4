"""The `forest` method, and a second forest for pixels that some sensor does not cover."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from tussock.layers.layer import layers_by_sensor
from tussock.learning.classical.pixels import PixelMethod, within_quotas
from tussock.learning.method import Fit, Task
from tussock.models.classifiers.classifier import Classifier
from tussock.models.classifiers.gaps import GapPredictor
from tussock.models.classifiers.pixels import PixelPredictor
from tussock.selection.scaling import Scaling
from tussock.tiling.threads import thread_count

_PIXELS_PER_CLASS, _TREES = 2000, 50
# Below any real value, so that one split tells a tree that the layer is missing.
_MISSING = -1e30


def fit_forest_for_gaps(task: Task) -> Fit:
    method, first = PixelMethod("forest"), replace(task, budget=task.budget.share(0.7))
    layers, values, classes = method.sample(first)
    fit = method.fit_to(first, layers, values, classes)
    whole = fit.predictor
    assert isinstance(whole, PixelPredictor)
    sensors = list(layers_by_sensor(layers).values())
    if len(sensors) < 2:
        return fit
    kept = within_quotas(task, classes, _PIXELS_PER_CLASS)
    values, classes = np.tile(values[kept], (3, 1)), np.tile(classes[kept], 3)
    random = np.random.default_rng(task.seed)
    count = np.minimum(random.geometric(0.6, (len(values), 1)), len(sensors) - 1)
    hidden = random.random((len(values), len(sensors))).argsort(1) < count
    values[hidden @ np.array(sensors)] = np.nan
    ones = np.ones(len(layers))
    scaling = Scaling(_MISSING * ones, 0 * ones, ones)
    leaf = min(3, 1 + len(values) // 3000)
    forest = RandomForestClassifier(
        _TREES, min_samples_leaf=leaf, n_jobs=thread_count(), random_state=task.seed % 2**32
    ).fit(scaling.apply(values), classes)
    partial = Classifier.of("forest", forest, scaling, len(task.labels.classes))
    notes = (*fit.notes, "A second forest learned with sensors hidden, to map their gaps.")
    return Fit(GapPredictor(layers, whole.classifier, partial), notes=notes)
