from unittest.mock import patch

import numpy as np

from tussock.models.batching import batched
from tussock.models.network.precision import choose_precision
from tussock.models.predictor import PROBABILITIES, Workload


class Runtime:
    """Reads each pixel's class from its value. int8 is the fastest, and confuses `lost` with 0."""

    def __init__(self, lost=None, full="float32"):
        self.lost, self.full, self.costs = lost, full, []

    def full_precision(self, pixels, scenes):
        return self.full

    def reduced_precisions(self, full, seconds):
        return ["bfloat16", "int8"]

    def calibrate(self, precision, samples):
        pass

    def prepared(self, precision):
        def run(inputs):
            self.costs.append({"bfloat16": 0.02, "int8": 0.01}.get(precision, 0.03))
            classes = inputs[0][0, 0] - 1
            if precision in ("int8", "winograd"):
                classes = np.where(classes == self.lost, 0, classes)
            return {PROBABILITIES: np.stack([classes == n for n in range(3)]).astype(np.float32)}

        return batched(run)


def chosen(runtime, *, rare_rows=1, pixels=10**10):
    tile = np.ones((1, 1, 200, 200), np.float32)
    tile[..., :90, :], tile[..., :rare_rows, :] = 2, 3
    workload = Workload(pixels, lambda count: [tile] * count)
    with patch("time.perf_counter", lambda: sum(runtime.costs)):
        return choose_precision(runtime, workload, lambda tile: [tile])


def test_the_fastest_precision_that_agrees_is_taken():
    assert chosen(Runtime()) == "int8"


def test_a_precision_that_loses_a_rare_class_is_refused():
    assert chosen(Runtime(lost=2)) == "bfloat16"  # though int8 agrees on 99.5 % of the pixels


def test_a_class_that_no_sample_holds_keeps_float32():
    assert chosen(Runtime(), rare_rows=0) == "float32"


def test_a_rewritten_graph_is_taken_only_if_it_computes_the_same():
    assert chosen(Runtime(full="winograd"), pixels=1000) == "winograd"
    assert chosen(Runtime(full="winograd", lost=2), pixels=1000) == "float32"


def test_a_short_job_is_not_worth_measuring():
    assert chosen(Runtime(), pixels=1000) == "float32"
