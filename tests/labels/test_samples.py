"""Files as people have them, from the public data sets."""

import pytest
from labels.fieldwork import Field

from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.opening import open_labels, survey_ground
from tussock.labels.splits import plan_split
from tussock.survey.opening import open_survey


@pytest.fixture
def samples(real_data):
    return real_data / "samples"


def test_arcgis_samples_in_utm_over_an_image_in_degrees(samples):
    survey = open_survey(samples / "labels" / "2018-10-13, Sentinel-2B L1C, B08.tiff")
    labels = open_labels(samples / "labels" / "rcr_training.shp", survey_ground(survey))
    classes = {entry.name: (entry.id, entry.colour) for entry in labels.classes}
    assert (len(classes), len(labels.regions)) == (7, 65)
    assert classes["Sand"] == (2253, "#ffffbe")
    assert classes["WetSand"][0] == 22531


def test_a_tree_inventory_with_classes_of_one_and_two_trees(samples):
    grounds = [Field(open_survey(samples / "lidar" / "chm_chablais3.tif").scenes[0].grid)]
    path = samples / "labels" / "tree_inventory_chablais3.csv"
    with pytest.raises(InputError, match=r"s \(PIAB.*--class-field"):
        open_labels(path, grounds)
    labels = open_labels(path, grounds, class_field="s")
    assert len(labels.regions) + labels.findings.emptied == 110
    plan = plan_split(labels, None, 0)
    lone = {c.name for c, n in zip(labels.classes, labels.class_regions, strict=True) if n == 1}
    assert lone and lone <= set(plan.description.untested_classes)
    assert all(split.train.class_regions.all() for split in plan.splits)


def test_envi_regions_in_pixel_coordinates(samples):
    labels = open_labels(samples / "labels" / "demo_1.xml", [Field(Grid(500, 500))])
    assert [entry.name for entry in labels.classes] == ["1_1", "1_2", "1_3", "1_4", "1_5"]
    assert labels.classes[1].colour == "#008000"
    assert labels.regions.windows[0] == Window(328, 323, 27, 49)


def test_labelme_primitives(samples):
    labels = open_labels(samples / "labels" / "primitives.json", [Field(Grid(450, 560))])
    assert (len(labels.regions), len(labels.classes)) == (8, 7)
    assert labels.regions.pixels[0] == 100 * 100


def test_overlapping_crowns_label_every_plot_from_one_file(real_data):
    survey = open_survey(real_data / "forest" / "test" / "rgb" / "{id}.tif")
    labels = open_labels(real_data / "forest" / "test" / "crowns.gpkg", survey_ground(survey))
    assert len(labels.classes) == 8
    assert len(labels.regions) + labels.findings.emptied == 306
    assert labels.findings.clashing_pixels > 0
