"""A forest, SVM, KNN or logistic regression on each pixel's own layers."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydantic

from tussock.arrays import Array, Mask
from tussock.labels.sampling import sample_pixels
from tussock.layers.layer import AnyLayer
from tussock.learning.fitted_layers import LayerSettings, fitted_layers
from tussock.learning.method import Fit, Task
from tussock.models.classifiers.classifier import Classifier
from tussock.models.classifiers.pixels import PixelPredictor
from tussock.selection.scaling import Scaling
from tussock.tiling.threads import thread_count

# An SVM and KNN map more slowly the more pixels they learned from.
PIXELS_PER_CLASS = {"forest": 20_000, "svm": 2_000, "knn": 5_000, "lr": 20_000}
_RARE_CLASS_SHARE = 0.1
_TRIAL_PIXELS = 200


class PixelSettings(LayerSettings, frozen=True):
    pixels: int | None = pydantic.Field(None, ge=1)
    """How many pixels of the commonest class to learn from."""


class ForestSettings(PixelSettings, frozen=True):
    trees: int = pydantic.Field(100, ge=1)
    leaf: int = pydantic.Field(3, ge=1)
    """The fewest pixels in a leaf."""


class SvmSettings(PixelSettings, frozen=True):
    C: float = pydantic.Field(10, gt=0, allow_inf_nan=False)
    gamma: float | None = pydantic.Field(None, gt=0, allow_inf_nan=False)


class KnnSettings(PixelSettings, frozen=True):
    neighbours: int = pydantic.Field(11, ge=1)


class LrSettings(PixelSettings, frozen=True):
    C: float = pydantic.Field(1, gt=0, allow_inf_nan=False)


_SETTINGS: dict[str, type[PixelSettings]] = {
    "forest": ForestSettings,
    "svm": SvmSettings,
    "knn": KnnSettings,
    "lr": LrSettings,
}


@dataclass(frozen=True)
class PixelMethod:
    name: str

    def fit(self, task: Task) -> Fit:
        return self.fit_to(task, *self.sample(task))

    def sample(self, task: Task) -> tuple[tuple[AnyLayer, ...], Array, Array]:
        """The layers, and the values and classes of the pixels that it may learn from."""
        wanted = task.parse_settings(_SETTINGS[self.name]).pixels or PIXELS_PER_CLASS[self.name]
        layers = fitted_layers(task, task.layers)
        values, classes, _ = sample_pixels(
            task.survey, task.labels, layers, per_class=wanted, seed=task.seed
        )
        return layers, values, classes

    def fit_to(
        self, task: Task, layers: tuple[AnyLayer, ...], values: Array, classes: Array
    ) -> Fit:
        settings = task.parse_settings(_SETTINGS[self.name])
        wanted = int(np.bincount(classes).max())
        # Under a deadline, small fits show how large a one there is time for.
        count = wanted if task.budget.deadline is None else min(wanted, _TRIAL_PIXELS)
        _estimator(settings, 1, task.seed)  # so that importing it is not taken for fitting
        while True:
            kept, started = within_quotas(task, classes, count), time.monotonic()
            scaling = self._scaling(values[kept])
            estimator = _estimator(settings, int(kept.sum()), task.seed)
            estimator.fit(scaling.apply(values[kept]), classes[kept])
            growth = self._affordable_growth(time.monotonic() - started, task.budget.seconds_left)
            if count == wanted or growth < 1.3:
                break
            count = int(min(wanted, count * growth))
        notes = [f"Learned from {kept.sum():,} pixels of {len(layers)} layers."]
        if count < wanted:
            notes.append(f"The time allowed {count:,} pixels a class at most, not {wanted:,}.")
        classifier = Classifier.of(self.name, estimator, scaling, len(task.labels.classes))
        return Fit(PixelPredictor(layers, classifier), notes=tuple(notes))

    def _scaling(self, values: Array) -> Scaling:
        fitted = Scaling.of(values)
        # Trees need none, and so see the values unrounded.
        return fitted.filling_only() if self.name == "forest" else fitted

    def _affordable_growth(self, seconds: float, seconds_left: float | None) -> float:
        """By how many times the sample can grow for its fit to take 70 % of the time left."""
        if seconds_left is None:
            return math.inf
        power = 2.3 if self.name == "svm" else 1.3
        return (0.7 * max(seconds_left, 0) / max(seconds, 1e-3)) ** (1 / power)


def class_quotas(class_pixels: Array, most: int) -> Array:
    """How many pixels of each class to learn from: `most` of the commonest, the rest in proportion.

    Equal numbers would inflate the area mapped as rare classes. But a class needs some pixels to
    be learned at all, so each gets at least a tenth of `most`, where it has that many.
    """
    shares = np.maximum(class_pixels / class_pixels.max(), _RARE_CLASS_SHARE)
    return np.minimum(class_pixels, np.ceil(shares * most - 1e-9)).astype(np.int64)


def within_quotas(task: Task, classes: Array, most: int) -> Mask:
    """Which of the sampled pixels to learn from. A larger `most` only adds to them."""
    quotas = class_quotas(task.labels.class_pixels, most)
    return _ranks_in_class(classes, task.seed) < quotas[classes]


def _ranks_in_class(classes: Array, seed: int) -> Array:
    """Each pixel's place in a random order of its class."""
    order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
    ranks = np.empty(len(classes), np.int64)
    ranks[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return ranks


def _estimator(settings: PixelSettings, samples: int, seed: int) -> Any:
    # scikit-learn is slow to import, and listing the methods does not need it.
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.svm import SVC

    from tussock.selection.fitted import logistic_regression

    match settings:
        case ForestSettings(trees=trees, leaf=leaf):
            # Leaves of several pixels would swallow classes that are labelled by a few points.
            leaf = min(leaf, 1 + samples // 1000)
            return RandomForestClassifier(
                trees, min_samples_leaf=leaf, n_jobs=thread_count(), random_state=seed % 2**32
            )
        case SvmSettings(C=penalty, gamma=gamma):
            return SVC(C=penalty, gamma=gamma or "scale", cache_size=400)
        case KnnSettings(neighbours=neighbours):
            # With a few points for labels, the full number would reach into every class.
            return KNeighborsClassifier(min(neighbours, math.isqrt(samples)), algorithm="brute")
        case LrSettings(C=penalty):
            return logistic_regression(penalty, solver="newton-cg", max_iter=200)
