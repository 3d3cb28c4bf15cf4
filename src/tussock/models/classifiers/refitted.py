"""A user's own scikit-learn classifier.

Such an object can be saved only as a pickle, which runs code when it is opened. So the model holds
the pixels that it learned from, and it is fitted to them again.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.models.classifiers.rule import Rule, checked, require

ESTIMATORS: dict[str, Any] = {}
_PROBES = 500


class Refitted(Rule):
    name = "refitted"

    def __init__(self, arrays: Mapping[str, Array], features: int, classes: int) -> None:
        name = checked(arrays, "name", np.uint8, None).tobytes().decode()
        samples = checked(arrays, "samples", np.float64, None, features)
        labels = checked(arrays, "labels", np.int64, len(samples))
        require(np.array_equal(np.unique(labels), np.arange(classes)), "labels")
        seed = int(checked(arrays, "seed", np.int64, 1)[0])
        self._estimator, self.classes = _unfitted(name, seed).fit(samples, labels), classes
        # Between samples, since most classifiers agree on the samples themselves.
        some = samples[:: 1 + len(samples) // _PROBES]
        answers = self.decide((some + some[::-1]).T / 2)[0]
        super().__init__({"answers": answers, **arrays}, features, classes)
        trained = checked(self.arrays, "answers", np.float64, *answers.shape)
        if not np.allclose(answers, trained, atol=0.01):
            raise InputError(
                f"The classifier {name!r} now decides differently than it did in training. "
                "Register it with the same settings and library versions, or train again."
            )

    @staticmethod
    def arrays_for(name: str, samples: Array, labels: Array, seed: int) -> dict[str, Array]:
        return {
            "name": np.frombuffer(name.encode(), np.uint8),
            "samples": samples,
            "labels": labels,
            "seed": np.array([seed % 2**32], np.int64),
        }

    def decide(self, values: Array) -> tuple[Array, Array]:
        if hasattr(self._estimator, "predict_proba"):
            shares = self._estimator.predict_proba(values.T).T
        else:
            shares = np.eye(self.classes)[:, self._estimator.predict(values.T)]
        return shares, shares.argmax(axis=0)


def _unfitted(name: str, seed: int) -> Any:
    if name not in ESTIMATORS:
        raise InputError(
            f"The model's classifier, {name!r}, is not one of Tussock's, and a model file holds "
            f"no code. In Python, call tussock.register_classifier({name!r}, ...) as in training."
        )
    estimator = clone(ESTIMATORS[name])
    settings = estimator.get_params().items()
    return estimator.set_params(
        **{key: seed for key, value in settings if key.endswith("random_state") and value is None}
    )
