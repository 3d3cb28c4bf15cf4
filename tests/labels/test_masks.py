import numpy as np
import pytest
from labels.fieldwork import Field, degree_grid, picture, table, utm_grid, write_mask

from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.classes import MapClass
from tussock.labels.opening import open_labels

IMAGE = Field(Grid(40, 60))


def halves(left, right, dtype=np.uint8):
    return np.tile(np.repeat(np.array([left, right], dtype), 30), (40, 1))


def classes_file(folder, text):
    (folder / "classes.csv").write_text(text)
    return folder / "classes.csv"


@pytest.mark.parametrize(
    ("blank", "dtype", "nodata"),
    [(255, "uint8", None), (9, "uint8", 9), (-9999, "int16", -9999), (np.nan, "float32", None)],
)
def test_zero_is_a_class_and_unlabelled_is_not(tmp_path, blank, dtype, nodata):
    values = halves(0, 7, dtype)
    values[:5] = blank
    labels = open_labels(write_mask(tmp_path / "m.tif", values, nodata=nodata), [IMAGE])
    assert table(labels) == [(0, "0"), (7, "7")]
    assert (picture(labels)[:5] == -1).all()
    assert (picture(labels)[5:] == values[5:]).all()


def test_zeros_with_nothing_unlabelled_must_be_settled(tmp_path):
    mask = write_mask(tmp_path / "m.png", halves(0, 1))
    for classes in (None, classes_file(tmp_path, "id,name\n1,weed\n")):
        with pytest.raises(InputError, match=r"m\.png holds 0 .*--classes"):
            open_labels(mask, [IMAGE], classes=classes)
    as_class = open_labels(mask, [IMAGE], classes=classes_file(tmp_path, "id,name\n0,soil\n1,weed"))
    assert table(as_class) == [(0, "soil"), (1, "weed")]
    assert table(open_labels(mask, [IMAGE], known=as_class.classes)) == table(as_class)
    as_gap = open_labels(mask, [IMAGE], classes=classes_file(tmp_path, "id,name\n0,\n1,weed"))
    assert table(as_gap) == [(1, "weed")]


def test_ground_beyond_a_resampled_mask_does_not_settle_its_zeros(tmp_path):
    mask = write_mask(tmp_path / "m.tif", halves(0, 1), utm_grid(40, 60, 1.3, 0.2, 0.2))
    with pytest.raises(InputError, match="holds 0"):
        open_labels(mask, [Field(utm_grid())])


def test_scenes_that_lack_some_classes_share_one_table(tmp_path):
    write_mask(tmp_path / "a.png", halves(3, 5))
    write_mask(tmp_path / "b.png", halves(5, 9))
    grounds = [Field(IMAGE.grid, name, name) for name in "abc"]
    labels = open_labels(tmp_path / "{id}.png", grounds)
    assert [picture(labels, scene)[0, [0, -1]].tolist() for scene in range(3)] == [
        [3, 5],
        [5, 9],
        [-1, -1],
    ]
    assert "no file for 1 scene" in labels.notes[-1]
    with pytest.raises(InputError, match="a mask for each image"):
        open_labels(tmp_path / "a.png", grounds)
    with pytest.raises(InputError, match="No file matches"):
        open_labels(tmp_path / "{id}.tif", grounds)


def test_small_patches_stay_whole_and_large_ones_are_cut(tmp_path):
    values = np.full((2048, 2048), 255, np.uint8)
    values[1024:] = 1
    values[250:262, 250:262] = 2
    labels = open_labels(write_mask(tmp_path / "m.tif", values), [Field(Grid(2048, 2048))])
    assert labels.class_regions.tolist() == [32, 1]
    assert Window(250, 250, 12, 12) in labels.regions.windows


def test_merged_classes_make_one_patch(tmp_path):
    mask = write_mask(tmp_path / "m.png", halves(4, 2)[:20, 20:40])
    classes = classes_file(tmp_path, "id,name\n2,grass\n4,Grass\n")
    labels = open_labels(mask, [Field(Grid(20, 20))], classes=classes)
    assert table(labels) == [(2, "grass")]
    assert labels.regions.pixels.tolist() == [400]


@pytest.mark.parametrize(
    "grid",
    [utm_grid(90, 90, 1, -7, -7), utm_grid(400, 400, 0.25), utm_grid(20, 20, 5), degree_grid()],
)
def test_a_mask_on_another_grid_is_laid_by_coordinates_without_blending(tmp_path, grid):
    mask = write_mask(tmp_path / "m.tif", halves(1, 9), utm_grid(40, 60, 1, 10, 20))
    labels = open_labels(mask, [Field(grid)])
    assert table(labels) == [(1, "1"), (9, "9")]
    assert labels.class_pixels * grid.resolution**2 == pytest.approx([1200, 1200], rel=0.03)
    if grid.crs.is_projected:
        first = np.argwhere(picture(labels) == 9)[0]
        assert grid.to_map(first[1], first[0]) == utm_grid().to_map(40, 20)


def test_a_png_covers_a_georeferenced_image_of_its_size_and_no_other(tmp_path):
    mask = write_mask(tmp_path / "m.png", halves(1, 2))
    assert (picture(open_labels(mask, [Field(utm_grid(40, 60))])) == halves(1, 2)).all()
    with pytest.raises(InputError, match="60 × 40 pixels and its image is 61 × 40"):
        open_labels(mask, [Field(utm_grid(40, 61))])


def test_a_palette_gives_colours(tmp_path):
    palette = {0: (0, 0, 0, 255), 1: (128, 0, 0, 255), 2: (0, 128, 0, 255)}
    labels = open_labels(write_mask(tmp_path / "m.png", halves(1, 2), palette=palette), [IMAGE])
    assert [(c.id, c.colour) for c in labels.classes] == [(1, "#800000"), (2, "#008000")]


def test_colour_masks(tmp_path):
    colours = np.stack([halves(255, 0), halves(0, 0), halves(0, 200), halves(255, 255)])
    colours[:3, :5], colours[3, 5:10] = 255, 0  # white, then transparent
    mask = write_mask(tmp_path / "m.png", colours)
    assert table(open_labels(mask, [IMAGE])) == [(1, "#0000c8"), (2, "#ff0000")]
    classes = classes_file(tmp_path, "id,name,colour\n4,heath,#FF0000\n6,water,0 0 200\n")
    labels = open_labels(mask, [IMAGE], classes=classes)
    assert table(labels) == [(4, "heath"), (6, "water")]
    assert labels.class_pixels.tolist() == [900, 900]
    assert table(open_labels(mask, [IMAGE], known=labels.classes)) == table(labels)


def test_grey_saved_as_colour_keeps_its_values(tmp_path):
    mask = write_mask(tmp_path / "m.png", np.stack([halves(3, 255)] * 3))
    assert table(open_labels(mask, [IMAGE])) == [(3, "3")]


def test_unnamed_values_take_the_names_that_a_map_has_for_them(tmp_path):
    known = (MapClass(id=5, name="moss", colour="#000000"),)
    labels = open_labels(write_mask(tmp_path / "m.png", halves(2, 5)), [IMAGE], known=known)
    assert table(labels) == [(5, "moss"), (2, "2")]


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("m.jpg", halves(1, 2), "JPEG"),
        ("m.tif", halves(1, 1.5, np.float32), "fractions"),
        ("m.tif", halves(1, -1, np.int16), "class -1"),
        ("m.tif", np.arange(2400, dtype=np.uint16).reshape(40, 60), "different values"),
        ("m.tif", np.stack([halves(1, 2)] * 5), "5 bands"),
        ("m.png", halves(255, 255), "No usable label"),
    ],
)
def test_rasters_that_are_not_masks_are_refused(tmp_path, name, values, message):
    with pytest.raises(InputError, match=message):
        open_labels(write_mask(tmp_path / name, values), [IMAGE])


def test_a_truncated_mask_is_refused(tmp_path):
    path = write_mask(tmp_path / "m.tif", halves(1, 2))
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match="cut short"):
        open_labels(path, [IMAGE])
