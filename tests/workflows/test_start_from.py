"""What `--start-from` hands to a method, and what it may then be scored on."""

from dataclasses import replace

import geopandas
import numpy as np
import pytest
import shapely
from survey_files import LEFT, TOP, noise, write

import tussock
from tussock.learning.catalogue import load_method
from tussock.models.storing import load_model
from tussock.workflows.steps import fitting

NAMES = ("sedge", "turf", "bramble")


def plots(rows, classes=2):
    cells = [(r, c) for r in rows for c in range(12) if (r + c) % 3 < classes]
    corners = [(LEFT + 4 + 16 * col, TOP - 12 - 16 * row) for row, col in cells]
    return geopandas.GeoDataFrame(
        {"class": [NAMES[sum(cell) % 3] for cell in cells]},
        geometry=[shapely.box(x, y, x + 8, y + 8) for x, y in corners],
        crs=32633,
    )


@pytest.fixture
def tasks(tmp_path, monkeypatch):
    """Each fit's task. A quick classifier stands in for the network."""
    seen = []

    class Recording:
        def fit(self, task):
            seen.append(task)
            return load_method("lr").fit(replace(task, start=None))

    monkeypatch.setattr(fitting, "load_method", lambda _: Recording())
    monkeypatch.chdir(tmp_path)
    cell = np.arange(192) // 16
    image = noise(3, 192, high=60) + np.uint8(100) * (
        np.add.outer(cell, cell) % 3 == [[[0]], [[1]], [[2]]]
    )
    write(tmp_path / "may.tif", image)
    write(tmp_path / "july.tif", image.repeat(2, axis=1).repeat(2, axis=2), 0.5)
    tussock.train("may.tif", labels=plots(range(6)), output="first", holdout=0)
    return seen


def adapt(labels, **options):
    return tussock.train("july.tif", labels=labels, output="next", start_from="first", **options)


def test_it_keeps_the_ids_and_the_pixel_size_and_adds_new_classes(tasks, tmp_path):
    labels = plots(range(6, 12), 3)
    labels["class"] = labels["class"].str.upper()
    result = adapt(labels, holdout=0)
    assert [(c.id, c.name) for c in result.classes] == [(1, "sedge"), (2, "turf"), (3, "BRAMBLE")]
    assert tasks[-1].start.card == load_model(tmp_path / "first").card
    assert tasks[-1].survey.scenes[0].grid.resolution == 1


def test_no_later_score_counts_the_labels_of_either_model(tasks):
    adapt(plots(range(6, 9)), holdout=0)
    tussock.predict("next", "july.tif", output="out")
    assert tussock.assess("out", labels=plots(range(12))).metrics.split.test_regions == 3 * 8


@pytest.mark.parametrize("holdout", [None, 0.3, "3fold", "random:0.5"])
def test_what_the_first_model_learned_trains_but_never_tests(tasks, monkeypatch, holdout):
    from tussock.workflows.steps.scoring import score_predictor

    tested = []

    def score(survey, predictor, labels):
        tested.extend(labels.regions.y)
        return score_predictor(survey, predictor, labels)

    monkeypatch.setattr("tussock.workflows.train.score_predictor", score)
    split = adapt(plots(range(12)), holdout=holdout).metrics.split
    assert len(tested) == split.test_regions > 0
    assert max(tested) + 4 <= TOP - 92 - split.buffer
    final = tasks[-1].labels.regions
    assert np.count_nonzero(final.y > TOP - 92) == 6 * 8 and not final.draft.any()


def test_given_test_labels_lose_what_the_first_model_learned(tasks):
    split = adapt(plots(range(10, 12)), holdout=plots(range(4, 9))).metrics.split
    assert split.test_regions == 3 * 8 and "learned from that ground" in split.sentence


def test_the_same_plots_again_give_no_accuracy(tasks):
    with pytest.raises(tussock.InputError, match="earlier model learned"):
        adapt(plots(range(6)), holdout=0.3)
    metrics = adapt(plots(range(6))).metrics
    assert metrics.overall_accuracy is None and "earlier model" in metrics.split.sentence


def test_saved_training_belongs_to_one_starting_model(tasks):
    adapt(plots(range(6, 12)), holdout=0)
    tussock.train("may.tif", labels=plots(range(3)), output="first", holdout=0, overwrite=True)
    adapt(plots(range(6, 12)), holdout=0, overwrite=True)
    assert tasks[1].checkpoint != tasks[3].checkpoint


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "forest"}, "cannot continue"),
        ({"layers": "red"}, "keeps the layers"),
        ({"output": "first", "overwrite": True}, "would be replaced"),
    ],
)
def test_what_cannot_be_done_is_refused_before_training(tasks, options, message):
    with pytest.raises(tussock.InputError, match=message):
        tussock.train(
            "july.tif", labels=plots([7]), start_from="first", **{"output": "next", **options}
        )
    assert len(tasks) == 1
