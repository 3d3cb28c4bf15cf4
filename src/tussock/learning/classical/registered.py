"""Fitting a user's own scikit-learn classifier to each pixel's layers."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from tussock.errors import InputError
from tussock.labels.sampling import sample_pixels
from tussock.learning.classical.pixels import PixelSettings, within_quotas
from tussock.learning.fitted_layers import fitted_layers
from tussock.learning.method import Fit, Method, Task
from tussock.learning.registering import register_method
from tussock.models.classifiers.classifier import Classifier
from tussock.models.classifiers.pixels import PixelPredictor
from tussock.models.classifiers.refitted import ESTIMATORS, Refitted
from tussock.selection.scaling import Scaling

METHODS: dict[str, Method] = {}
_PIXELS_PER_CLASS = 5_000


def register_classifier(name: str, estimator: BaseEstimator) -> None:
    """Make a scikit-learn classifier or pipeline available as the method `name`, in this process.

    It gets a row for each pixel and a column for each layer, in physical units.
    """
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(f"{name}: give a scikit-learn classifier, such as ExtraTreesClassifier().")
    register_method(name, "classical.registered", "your own classifier of pixels", timed=False)
    ESTIMATORS[name], METHODS[name] = clone(estimator), RegisteredMethod(name)


@dataclass(frozen=True)
class RegisteredMethod:
    name: str

    def fit(self, task: Task) -> Fit:
        wanted = task.parse_settings(PixelSettings).pixels or _PIXELS_PER_CLASS
        layers = fitted_layers(task, task.layers)
        values, classes, _ = sample_pixels(
            task.survey, task.labels, layers, per_class=wanted, seed=task.seed
        )
        kept = within_quotas(task, classes, min(wanted, int(task.labels.class_pixels.max())))
        filling = Scaling.of(values[kept]).filling_only()
        present, labels = np.unique(classes[kept], return_inverse=True)
        arrays = Refitted.arrays_for(self.name, filling.apply(values[kept]), labels, task.seed)
        rule = Refitted(arrays, len(layers), len(present))
        classifier = Classifier(filling, rule, present.astype(np.int64), len(task.labels.classes))
        note = f"Learned from {kept.sum():,} pixels of {len(layers)} layers."
        return Fit(PixelPredictor(layers, classifier), notes=(note,))
