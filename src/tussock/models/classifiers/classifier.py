"""A rule, with the filling and scaling before it and the class table after it."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pydantic

from tussock.arrays import Array, Floats, Mask
from tussock.models.classifiers.rule import Rule, checked, require
from tussock.selection.scaling import Scaling

# Loaded by name, because three of them import numba, which a network's map does not need.
_RULES = {
    "forest": "forest:Forest",
    "svm": "support_vectors:SupportVectors",
    "knn": "neighbours:Neighbours",
    "lr": "linear:Linear",
    "refitted": "refitted:Refitted",
}
_BLOCK = 32768


def rule_type(name: str) -> type[Rule]:
    return pkgutil.resolve_name(f"tussock.models.classifiers.{_RULES[name]}")


class StoredClassifier(pydantic.BaseModel, frozen=True):
    rule: Literal["forest", "svm", "knn", "lr", "refitted"]
    class_count: int = pydantic.Field(ge=1, le=65535)


@dataclass(frozen=True)
class Classifier:
    scaling: Scaling
    rule: Rule
    classes: Array
    """The class index of each of the rule's classes. One that had no sample is never mapped."""
    class_count: int

    @classmethod
    def of(cls, name: str, estimator: Any, scaling: Scaling, class_count: int) -> Self:
        """From a scikit-learn estimator that was fitted to scaled features and class indices."""
        classes = estimator.classes_.astype(np.int64)
        return cls(scaling, rule_type(name).of(estimator), classes, class_count)

    def probabilities(self, features: Array, wanted: Mask) -> Floats:
        """From (features, height, width) to (classes, height, width), flat where not `wanted`."""
        values, places = features.reshape(len(features), -1), np.flatnonzero(wanted)
        result = np.zeros((self.class_count, wanted.size), np.float32)
        result[:, ~wanted.ravel()] = 1 / self.class_count
        for start in range(0, len(places), _BLOCK):
            block = places[start : start + _BLOCK]
            scaled = self.scaling.apply(values.take(block, axis=1).T).T
            found = _led_by(*self.rule.decide(scaled))
            for index, row in zip(self.classes, found, strict=True):
                result[index, block] = row
        return result.reshape(self.class_count, *wanted.shape)

    def store(self) -> tuple[StoredClassifier, dict[str, Array]]:
        arrays = {**self.rule.arrays, **vars(self.scaling), "classes": self.classes}
        stored = {"rule": self.rule.name, "class_count": self.class_count}
        return StoredClassifier.model_validate(stored), arrays

    @classmethod
    def restore(cls, stored: StoredClassifier, arrays: Mapping[str, Any], features: int) -> Self:
        classes = checked(arrays, "classes", np.int64, None)
        require((classes >= 0) & (classes < stored.class_count), "classes")
        fill, centre, spread = (
            checked(arrays, name, np.float64, features) for name in ("fill", "centre", "spread")
        )
        require(spread > 0, "spread")
        rule = rule_type(stored.rule)(arrays, features, len(classes))
        return cls(Scaling(fill, centre, spread), rule, classes, stored.class_count)


def _led_by(probabilities: Array, chosen: Array) -> Floats:
    """The probabilities in float32, with that of the chosen class the greatest.

    Rounding can tie two classes, and an SVM's vote can differ from its most probable class. In
    both cases the two are a close call, and share their probability all but evenly.
    """
    result = probabilities.astype(np.float32, copy=False)
    leader = result.argmax(axis=0)
    where = np.flatnonzero(leader != chosen)
    shared = (result[leader[where], where] + result[chosen[where], where]) / 2
    result[leader[where], where] = result[chosen[where], where] = shared
    result[chosen[where], where] = result[:, where].max(axis=0) + 1e-6
    result[:, where] /= result[:, where].sum(axis=0)
    return result
