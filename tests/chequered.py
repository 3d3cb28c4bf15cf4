"""A simulated field of squares in three covers, with a plot in the middle of each."""

import geopandas
import numpy as np
import rasterio
import shapely
from survey_files import LEFT, TOP, write

import tussock
from tussock.labels.grounds import survey_ground
from tussock.labels.opening import open_labels
from tussock.learning.method import Task
from tussock.models.feeding import predict_window
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import load_model
from tussock.survey.opening import open_survey
from tussock.training.budget import Budget

NAMES, SQUARE, PIXEL = ("a sedge", "b turf", "c bramble"), 48, 0.125


def truth(shape=(288, 288), square=SQUARE):
    return np.add.outer(np.arange(shape[0]) // square, np.arange(shape[1]) // square) % 3


def imagery(cover, bands=3, seed=0):
    """Each cover is bright in every third band."""
    lit = cover == np.arange(bands)[:, None, None] % 3
    values = 0.2 + 0.2 * lit + np.random.default_rng(seed).normal(0, 0.02, lit.shape)
    return values.astype(np.float32)


def plots(rows=range(6), cols=range(6), classes=(0, 1, 2), side=16, pixel=PIXEL, square=SQUARE):
    """With a `side` of 0, they are points."""
    cells = [(row, col) for row in rows for col in cols if (row + col) % 3 in classes]
    down, across = (np.array(cells).T * square + square // 2 + (0 if side else 0.5)) * pixel
    points = shapely.points(LEFT + across, TOP - down)
    return geopandas.GeoDataFrame(
        {"class": [NAMES[sum(cell) % 3] for cell in cells]},
        geometry=shapely.buffer(points, side * pixel / 2, cap_style="square") if side else points,
        crs=32633,
    )


def camera(folder, values=None, pixel=PIXEL, **place):
    values = imagery(truth()) if values is None else values
    return write(folder / "rgb.tif", values, pixel, names=("red", "green", "blue"), **place)


def cube(folder, values, pixel=PIXEL):
    names = [f"{450 + 4 * number} nm" for number in range(len(values))]
    return f"hyper={write(folder / 'cube.tif', values, pixel, names=names)}"


def task_of(inputs, labels=None, steps=8, **options):
    survey = open_survey(inputs)
    found = open_labels(plots() if labels is None else labels, survey_ground(survey))
    return Task(survey, found, **{"budget": Budget(steps=steps), **options})


def train(folder, inputs, labels=None, name="model", **options):
    options = {"holdout": 0, **({} if "budget" in options else {"steps": 8}), **options}
    labels = plots() if labels is None else labels
    return tussock.train(inputs, labels=labels, output=folder / f"{name}.tussock", **options)


def probabilities(predictor, survey, window=None, scene=0):
    scene = survey.scenes[scene]
    found = predict_window(
        scene, window or scene.grid.window, predictor, predictor.runner("float32")
    )
    return found.outputs[PROBABILITIES]


def accuracy(model, inputs, cover=None):
    """For each cover, away from the squares' edges."""
    found = probabilities(load_model(model).predictor, open_survey(inputs)).argmax(0)
    cover = truth(found.shape) if cover is None else cover
    inner = [abs(np.arange(side) % SQUARE - SQUARE / 2) < SQUARE / 4 for side in found.shape]
    return np.array([np.mean(found[np.outer(*inner) & (cover == n)] == n) for n in range(3)])


def raster(path):
    with rasterio.open(path) as file:
        return file.read(1)
