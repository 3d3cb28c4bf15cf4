"""How much of a class is flagged as novel when its labels are left out, and of the others."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import numpy as np

from benchmarks.measure import report
from tussock.labels.labels import Labels
from tussock.labels.opening import open_labels, survey_ground
from tussock.labels.splits import plan_split
from tussock.models.feeding import read_feed
from tussock.models.novelty.detector import NOVEL
from tussock.models.novelty.fitting import fit_detector
from tussock.models.predictor import InputGroup, Predictor, Tiling
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.opening import open_survey
from tussock.survey.survey import Survey

_LANDSAT = ("blue", "green", "red", "nir", "swir1", "thermal", "swir2")


def cases(data: Path, scratch: Path) -> Iterator[tuple[str, Survey, Labels, Labels]]:
    """Each set's name and survey, the labels to fit on, and those to judge by."""

    def opened(survey: Survey, labels: Path, classes: Path | None) -> Labels:
        return open_labels(labels, survey_ground(survey), classes=classes)

    demo = simulate_grassland(scratch, seed=1)
    survey = open_survey(demo.inputs)
    plots, truth = (opened(survey, labels, demo.classes) for labels in (demo.labels, demo.truth))
    yield "simulated", survey, plots, truth

    files = sorted(data.glob("landsat/*_B?.TIF"))
    survey = open_survey([f"{name}={path}" for name, path in zip(_LANDSAT, files, strict=True)])
    polygons = opened(survey, data / "landsat/training_polygons.gpkg", None)
    split = plan_split(polygons, 0.3, seed=1).splits[0]
    yield "landsat", survey, split.train, split.test

    survey = open_survey(data / "dunes/train/images/{id}.jpg")
    masks = opened(survey, data / "dunes/train/labels/{id}.png", data / "dunes/classes.csv")
    split = plan_split(masks, 0.3, seed=1).splits[0]
    yield "dunes", survey, split.train, split.test


def flagged(survey: Survey, train: Labels, test: Labels) -> Iterator[tuple[str, float, float]]:
    """For each class left out: the share of its pixels, and of the other classes' pixels."""
    groups = (InputGroup("layers", survey.layers()),)
    reader = cast("Predictor", SimpleNamespace(inputs=groups, tiling=Tiling()))
    count = len(train.classes)
    subsets = (train.subset(train.regions.class_index != index) for index in range(count))
    detectors = [fit_detector(reader, survey, labels) for labels in subsets]
    novel = np.zeros((count, count))
    for block in test.blocks:
        classes, feed = test.read(block.scene, block.window).classes, None
        for row, detector in zip(novel, detectors, strict=True):
            assert detector
            scene = survey.scenes[block.scene]
            feed = feed or read_feed(scene, block.window, reader, detector.margin)
            found = classes[(detector.novelty(feed, groups) >= NOVEL) & (classes >= 0)]
            row += np.bincount(found, minlength=count)
    for index in np.flatnonzero(pixels := test.class_pixels):
        own, others = novel[index, index], novel[index].sum() - novel[index, index]
        yield (
            train.classes[index].name,
            own / pixels[index],
            others / (pixels.sum() - pixels[index]),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds landsat and dunes")
    with tempfile.TemporaryDirectory() as scratch:
        sets = cases(parser.parse_args().data, Path(scratch))
        rows = [(name, *row) for name, survey, a, b in sets for row in flagged(survey, a, b)]
    report(("Set", "Left out", "Flagged of it", "Flagged of the others"), rows)


if __name__ == "__main__":
    main()
