from dataclasses import replace

import numpy as np
import pytest
from labels.fieldwork import (
    Field,
    degree_grid,
    frame,
    labelled,
    picture,
    plot,
    scattered,
    utm_grid,
    write_mask,
)
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.grid import Grid
from tussock.labels.learned import LearnedLabels
from tussock.labels.opening import open_labels
from tussock.labels.splits import plan_split

PLOTS = frame(list("abab"), [plot(col, col, 10) for col in (20, 60, 100, 140)])


def stored(labels):
    return LearnedLabels.from_text(LearnedLabels.of(labels).to_text())


@pytest.mark.parametrize(
    "grid",
    [utm_grid(), utm_grid(800, 800, 0.25), utm_grid(40, 40, 5, 1, 1), degree_grid()],
)
def test_learned_ground_is_known_on_any_grid(grid):
    learned = stored(open_labels(PLOTS[:2], [Field(utm_grid())])).near(grid, None)
    labels = open_labels(PLOTS, [Field(grid)])
    rest = learned.remove_from(labels)
    assert rest.regions.number.tolist() == [2, 3]
    assert (rest.regions.pixels == labels.regions.pixels[2:]).all()
    assert "2 whole regions" in rest.notes[-1]


def test_a_clip_keeps_only_its_part_of_the_record():
    learned = stored(open_labels(PLOTS, [Field(utm_grid())]))
    near = LearnedLabels.from_text(learned.near(utm_grid(40, 40, 1, 50, 50), None).to_text())
    rest = near.remove_from(open_labels(PLOTS, [Field(utm_grid())]))
    assert rest.regions.number.tolist() == [0, 2, 3]


@pytest.mark.parametrize("crs", ["EPSG:32733", "EPSG:32610", 'LOCAL_CS["site",UNIT["metre",1]]'])
def test_the_same_numbers_in_another_system_are_other_ground(crs):
    learned = stored(open_labels(PLOTS, [Field(utm_grid())]))
    elsewhere = Field(replace(utm_grid(), crs=CRS.from_user_input(crs)))
    labels = open_labels(PLOTS.set_crs(crs, allow_override=True), [elsewhere])
    assert len(learned.remove_from(labels).regions) == 4


def test_images_without_georeferencing_are_told_apart_by_identity(tmp_path):
    mask = write_mask(tmp_path / "m.png", np.ones((20, 20), np.uint8))
    train, test, unknown = (
        open_labels(mask, [Field(Grid(20, 20), identity=name)]) for name in ("one", "two", None)
    )
    left = [stored(train).remove_from(each).class_pixels[0] for each in (train, test, unknown)]
    assert left == [0, 400, 0]
    assert not stored(train).near(Grid(20, 20), "two").footprint.sheets


def test_records_add_up():
    first, second = (labelled(["a"], PLOTS.geometry[[index]]) for index in (0, 3))
    both = LearnedLabels.from_text((stored(first) | stored(second) | LearnedLabels()).to_text())
    assert both.remove_from(open_labels(PLOTS, [Field(utm_grid())])).regions.number.tolist() == [
        1,
        2,
    ]


def test_a_later_score_keeps_the_test_regions_and_no_part_of_a_training_region():
    labels = open_labels(scattered(300), [Field(utm_grid())])
    (split,) = plan_split(labels, 0.2, 0).splits
    rest = set(stored(split.train).remove_from(labels).regions.number)
    assert rest >= set(split.test.regions.number)
    assert not rest & set(split.train.regions.number)


def test_an_intricate_record_stays_small_and_loses_nothing(tmp_path):
    values = np.where(np.random.default_rng(0).random((900, 1800)) < 0.5, 1, 255).astype(np.uint8)
    values[:, 900:] = 255
    ground = [Field(utm_grid(900, 1800))]
    labels = open_labels(write_mask(tmp_path / "m.tif", values), ground)
    assert len(LearnedLabels.of(labels).to_text()) < 200_000
    covered = stored(labels).footprint.on(labels.places[0]).paint(ground[0].grid.window, np.int8)
    assert (covered[picture(labels) >= 0] == 0).all()
    assert (covered[:, 910:] < 0).all()


def test_an_empty_record_and_a_damaged_one():
    assert not LearnedLabels.from_text(LearnedLabels().to_text()).footprint.sheets
    with pytest.raises(InputError, match="cannot be read"):
        LearnedLabels.from_text("bm90IGEgcmVjb3Jk")
