import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labels.fieldwork import (
    UTM,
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
from scipy.spatial import KDTree

from tussock.errors import InputError
from tussock.grid import Grid, transformer
from tussock.labels.opening import open_labels
from tussock.labels.splits import carve_validation, plan_split, spatial_folds


def opened(plots, **options):
    return open_labels(plots, [Field(utm_grid())], **options)


def centres(labels):
    """Every labelled pixel's centre, in UTM."""
    found = []
    for scene, place in enumerate(labels.places):
        rows, cols = np.nonzero(picture(labels, scene) >= 0)
        xs, ys = place.grid.to_map(cols + 0.5, rows + 0.5)
        found.append(np.column_stack(transformer(place.grid.crs, UTM).transform(xs, ys)))
    return np.concatenate(found)


def gap(split):
    return KDTree(centres(split.train)).query(centres(split.test))[0].min()


def assert_sound(labels, plan):
    for split in plan.splits:
        assert not set(split.train.regions.number) & set(split.test.regions.number)
        whole = labels.regions.pixels[np.isin(labels.regions.number, split.test.regions.number)]
        assert (split.test.regions.pixels == whole).all()
        assert (split.train.class_pixels > 0).all()
        assert gap(split) > plan.description.buffer


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(9, 150), st.sampled_from([0.3, "3fold", "random:0.25"]))
def test_splits_of_overlapping_and_duplicated_plots_are_sound(seed, count, holdout):
    plots = scattered(count, seed, size=9)
    labels = opened(pd.concat([plots, plots[::2]]))
    plan = plan_split(labels, holdout, seed)
    assert (
        plan.description.spatial == (plan.description.buffer > 0) == ("random" not in str(holdout))
    )
    assert_sound(labels, plan)


def test_the_buffer_holds_between_scenes_that_overlap_in_different_systems():
    grounds = [Field(utm_grid(200, 120)), Field(utm_grid(100, 50, 2, 100)), Field(degree_grid())]
    labels = open_labels(scattered(300), grounds)
    plan = plan_split(labels, 0.2, 0)
    assert plan.description.unit == "m"
    assert_sound(labels, plan)


def test_masks_of_overlapping_tiles_do_not_leak(tmp_path):
    truth = np.kron(np.random.default_rng(0).integers(1, 4, (20, 20)), np.ones((10, 10)))
    grounds = [Field(utm_grid(200, 120, east=col), str(col)) for col in (0, 80)]
    for ground, col in zip(grounds, (0, 80), strict=True):
        write_mask(tmp_path / f"{col}.tif", truth[:, col : col + 120].astype("uint8"), ground.grid)
    labels = open_labels(tmp_path / "{id}.tif", grounds)
    plan = plan_split(labels, 0.2, 1)
    assert_sound(labels, plan)
    assert plan.final.class_pixels.sum() > 0.55 * labels.class_pixels.sum()


def test_an_image_given_twice_is_never_on_both_sides(tmp_path):
    values = np.repeat(np.array([[1, 2]], np.uint8), 8, axis=1).repeat(16, axis=0)
    grounds = [Field(Grid(16, 16), str(index), f"image {index // 2}") for index in range(60)]
    for ground in grounds:
        write_mask(tmp_path / f"{ground.id}.png", values)
    plan = plan_split(open_labels(tmp_path / "{id}.png", grounds), 0.2, 0)
    (split,) = plan.splits
    assert not set(split.train.regions.scene // 2) & set(split.test.regions.scene // 2)
    assert (plan.description.unit, plan.description.test_regions) == ("px", 24)


def test_the_default_is_a_fifth_or_folds_where_that_leaves_too_few():
    many = plan_split(opened(scattered(300)), None, 0)
    assert many.description.kind == "blocks"
    assert many.final is many.splits[0].train
    assert many.splits[0].test.class_regions / 100 == pytest.approx([0.2] * 3, abs=0.05)
    assert f"within {many.description.buffer:g} m" in many.description.sentence

    labels = opened(scattered(60))
    few = plan_split(labels, None, 0)
    assert (few.description.kind, len(few.splits)) == ("folds", 5)
    assert few.final is labels
    tested = np.concatenate([split.test.regions.number for split in few.splits])
    assert sorted(tested) == labels.regions.number.tolist()


def test_the_seed_decides_the_split():
    labels = opened(scattered(300))
    first, again, other = (plan_split(labels, "20%", s).final.fingerprint for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("holdout", [0.2, "5fold", "random:0.5"])
def test_a_class_in_one_place_is_trained_on_and_named_as_untested(holdout):
    rare = frame(["orchid"] * 2, [plot(100, 100, 2)] * 2)
    plots = scattered(200)
    labels = opened(pd.concat([plots[~plots.intersects(rare.geometry[0])], rare]))
    plan = plan_split(labels, holdout, 0)
    assert_sound(labels, plan)
    assert plan.description.untested_classes == ("orchid",)
    assert plan.description.sentence.endswith("orchid.")


def test_labels_too_few_to_test_claim_no_accuracy():
    labels = labelled(["a", "b"], [plot(0, 0), plot(90, 90)])
    for holdout in (None, 0, "0"):
        plan = plan_split(labels, holdout, 0)
        assert (plan.final, plan.splits, plan.description.kind) == (labels, (), "none")
    assert carve_validation(labels, 0.2, 0) is None
    with pytest.raises(InputError, match="--holdout 0 to map without"):
        plan_split(labels, 0.2, 0)


@pytest.mark.parametrize("holdout", [None, 0.3, "random:0.3"])
def test_drafts_never_become_test_labels(holdout):
    labels = opened(scattered(200).assign(draft=np.arange(200) % 2 == 0))
    for split in plan_split(labels, holdout, 0).splits:
        assert not split.test.regions.draft.any()
        assert split.train.regions.draft.any()


def test_drafts_alone_guide_choices_but_claim_no_accuracy():
    drafts = opened(scattered(200).assign(draft=True))
    assert "drafts" in plan_split(drafts, None, 0).description.sentence
    assert gap(carve_validation(drafts, 0.2, 0)) > 2
    assert len(spatial_folds(drafts, 4, 0)) == 4


def test_a_given_holdout_loses_what_overlaps_training():
    labels = labelled(["a", "b"], [plot(0, 0), plot(50, 50)])
    plots = [plot(1, 0), plot(40, 40, 30), plot(100, 100), plot(150, 150)]
    given = opened(frame(list("abca"), plots, draft=[0, 0, 0, 1]), known=labels.classes)
    plan = plan_split(labels, given, 0)
    assert plan.splits[0].test.class_pixels.tolist() == [0, 900 - 16, 16]
    assert plan.description.untested_classes == ("a",)
    assert "32 labelled pixels" in plan.description.sentence
    with pytest.raises(InputError, match="overlaps the training labels"):
        plan_split(labels, labels, 0)


@pytest.mark.parametrize("holdout", [1, -0.1, "20", "1fold", "random:2", "half", float("nan")])
def test_a_holdout_that_makes_no_sense_is_refused(holdout):
    with pytest.raises(InputError, match="--holdout"):
        plan_split(opened(scattered(20)), holdout, 0)
