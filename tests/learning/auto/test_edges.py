"""Odd surveys and labels. Each must train, save and map to finite probabilities."""

import numpy as np
import pytest
from chequered import (
    PIXEL,
    accuracy,
    camera,
    cube,
    imagery,
    plots,
    probabilities,
    train,
    truth,
)
from survey_files import LEFT, write

from tussock.models.storing import load_model
from tussock.survey.opening import open_survey


def one_label_a_class(folder):
    return camera(folder), plots([0], range(3))


def two_points_a_class(folder):
    return [camera(folder), cube(folder, imagery(truth(), 5))], plots([0], side=0)


def twenty_pixels(folder):
    image = camera(folder, imagery(truth((20, 20), 10)))
    return image, plots(range(2), range(2), side=4, square=10)


def one_band(folder):
    return write(folder / "pan.tif", np.float32(0.2 + 0.1 * truth()), PIXEL), plots()


def a_hundred_bands(folder):
    return cube(folder, imagery(truth((96, 96)), 100)), plots(range(2), range(2))


def a_constant_band(folder):
    values = imagery(truth(), 5)
    values[1] = 0.3
    return cube(folder, values), plots()


def unequal_scenes(folder):
    for number, shape in enumerate([(288, 144), (50, 48), (100, 96)]):
        start = (0, 144, 192)[number]
        values = imagery(truth((shape[0], start + shape[1])))[..., start:]
        camera(folder / str(number), values, left=LEFT + start * PIXEL)
    return str(folder / "{id}" / "rgb.tif"), plots()


def a_ragged_coarse_sensor(folder):
    values = imagery(truth((23, 22), 4), 20)
    values[:, np.add.outer(np.arange(23), np.arange(22)) > 34] = np.nan
    return [camera(folder), cube(folder, values, 12 * PIXEL)], plots()


def an_index_that_is_often_undefined(folder):
    values = imagery(truth(), 4)
    values[::3, truth() == 0] = 0
    return write(folder / "ms.tif", values, PIXEL, names=("red", "green", "blue", "nir")), plots()


CASES = [
    *(one_label_a_class, two_points_a_class, twenty_pixels, one_band, a_hundred_bands),
    *(a_constant_band, unequal_scenes, a_ragged_coarse_sensor, an_index_that_is_often_undefined),
]


def trained(folder, case, **options):
    inputs, labels = case(folder)
    layers = "red,green,blue,nir,ndvi" if case is an_index_that_is_often_undefined else None
    return inputs, train(folder, inputs, labels, layers=layers, **options).model


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "dinov2", ["try", *(pytest.param(use, marks=pytest.mark.slow) for use in ("teach", "keep"))]
)
def test_it_trains_and_maps(tmp_path, case, dinov2):
    inputs, model = trained(tmp_path, case, steps=2, settings={"dinov2": dinov2})
    found = probabilities(load_model(model).predictor, open_survey(inputs))
    np.testing.assert_allclose(found.sum(0), 1, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in CASES if case is not twenty_pixels])
def test_it_learns(tmp_path, case):
    inputs, model = trained(tmp_path, case, steps=60)
    assert accuracy(model, inputs).min() > 0.9
