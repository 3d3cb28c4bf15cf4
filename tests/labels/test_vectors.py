import pickle
from dataclasses import replace

import geopandas
import numpy as np
import pytest
import shapely
from affine import Affine
from labels.fieldwork import (
    NORTH,
    UTM,
    WEST,
    Field,
    degree_grid,
    frame,
    labelled,
    picture,
    plot,
    table,
    utm_grid,
)

from tussock.arrays import UNLABELLED
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.audit import audit_labels
from tussock.labels.classes import MapClass
from tussock.labels.opening import open_labels
from tussock.survey.settings import LabelFile

PLOTS = [plot(10, 10), plot(30, 10), plot(50, 10), plot(70, 10)]
NAMES = ["sedge", "moss", "sedge", "moss"]


def opened(labels, **options):
    return open_labels(labels, [Field(utm_grid())], **options)


def with_columns(**columns):
    return geopandas.GeoDataFrame(columns, geometry=PLOTS, crs=UTM)


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "json", "fgb"])
@pytest.mark.parametrize("crs", [32633, 4326, 3035])
def test_any_format_and_system_gives_the_same_pixels(tmp_path, suffix, crs):
    path = tmp_path / f"样地 plots, 2024.{suffix}"
    frame(NAMES, PLOTS).to_crs(crs).to_file(path)
    labels = opened(path)
    expected = np.full((200, 200), -1)
    for col, class_id in ((10, 2), (30, 1), (50, 2), (70, 1)):
        expected[10:14, col : col + 4] = class_id
    assert table(labels) == [(1, "moss"), (2, "sedge")]
    assert (picture(labels) == expected).all()


def test_regions_blocks_and_subsets():
    labels = labelled(["a", "b"], [plot(250, 10, 10, 2), plot(0, 0)], utm_grid(300, 300))
    regions = labels.regions
    assert regions.windows == (Window(10, 250, 2, 10), Window(0, 0, 4, 4))
    assert (regions.x[0], regions.y[0], regions.pixels[0]) == (WEST + 255, NORTH - 11, 20)
    assert [block.class_pixels.tolist() for block in labels.blocks] == [[12, 16], [8, 0]]
    second = pickle.loads(pickle.dumps(labels.subset(regions.class_index == 1)))
    assert second.classes == labels.classes
    assert second.regions.number.tolist() == [1]
    assert second.fingerprint != labels.fingerprint
    found = second.read(0, Window(-2, -2, 4, 4))
    assert found.classes.tolist() == found.regions.tolist() == [[-1] * 4] * 2 + [[-1, -1, 1, 1]] * 2


def test_labels_are_aligned_by_coordinates_after_a_clip_of_part_of_a_pixel():
    whole = picture(labelled(["a"], [plot(10.2, 10.2)]))
    clip = picture(labelled(["a"], [plot(10.2, 10.2)], utm_grid(east=5.6, south=5.6)))
    assert np.argwhere(whole > 0)[0].tolist() == [10, 10]
    assert np.argwhere(clip > 0)[0].tolist() == [5, 5]  # its centre is 11.1 m from the corner


def test_pixels_of_two_classes_and_over_no_data_are_left_out_and_counted():
    data = np.ones((200, 200), bool)
    data[:, :11] = False
    plots = [plot(10, 10), plot(12, 10), plot(14, 12), plot(0, 50), plot(900, 0)]
    labels = open_labels(frame(list("abbcd"), plots), [Field(utm_grid(), data=data)])
    assert picture(labels)[10, 9:17].tolist() == [-1, -1, 1, -1, -1, 2, 2, -1]
    audit = audit_labels(labels)
    assert [(c.name, c.regions, c.pixels) for c in audit.classes] == [("a", 1, 4), ("b", 2, 20)]
    assert (audit.outside, audit.emptied, audit.pixels_without_data) == (1, 1, 20)
    assert (audit.clashing_pixels, audit.overlapping_pixels) == (8, 4)
    assert "not mapped: c, d" in audit.notes[-1]


def test_a_polygon_is_one_region_across_scenes_in_different_systems():
    grounds = [Field(utm_grid(200, 12), "west"), Field(degree_grid(), "all")]
    labels = open_labels(frame(NAMES, PLOTS), grounds)
    assert len(labels.regions) == 4
    for scene, ground in enumerate(grounds):
        assert 0 in labels.read(scene, ground.grid.window).regions
    assert labels.regions.scene[0] == 1


def test_only_labelled_ground_of_a_vast_mosaic_is_read():
    ground = Field(utm_grid(400_000, 400_000))
    labels = open_labels(frame(["a", "b"], [plot(5, 5), plot(399_000, 399_000)]), [ground])
    assert sorted(ground.windows_read) == [Window(5, 5, 4, 4), Window(399_000, 399_000, 4, 4)]
    assert labels.class_pixels.sum() == 32


@pytest.mark.parametrize("grid", [utm_grid(800, 800, 0.25), degree_grid()])
def test_plot_size_is_in_metres_on_the_ground(grid):
    points = frame(["a"], [shapely.Point(WEST + 100.1, NORTH - 100.1)])
    assert open_labels(points, [Field(grid)]).class_pixels.tolist() == [1]
    square = open_labels(points, [Field(grid)], plot_size=20)
    assert square.class_pixels[0] * grid.resolution**2 == pytest.approx(400, rel=0.04)


def test_arcgis_ids_and_colours_are_kept():
    samples = with_columns(
        Classcode=[None] * 4,
        Classname=NAMES,
        Classvalue=[22531, 7, 22531, 7],
        RED=[255, 0] * 2,
        GREEN=[1, 128] * 2,
        BLUE=[2, 0] * 2,
        Count=[16] * 4,
    )
    expected = (
        MapClass(id=7, name="moss", colour="#008000"),
        MapClass(id=22531, name="sedge", colour="#ff0102"),
    )
    assert opened(samples).classes == opened(samples, class_field="classvalue").classes == expected


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"id": [4, 3, 2, 1], "Vegetation": NAMES}, [(1, "moss"), (2, "sedge")]),
        ({"id": [5, 9, 5, 9], "name": NAMES}, [(5, "sedge"), (9, "moss")]),
        ({"id": [None] * 4, "cover": [3.0, 0.0, 3.0, 0.0]}, [(0, "0"), (3, "3")]),
        ({"MC_ID": [8, 6, 8, 6], "MC_name": NAMES}, [(6, "moss"), (8, "sedge")]),
        ({"class": NAMES, "observer": list("ABAB")}, [(1, "moss"), (2, "sedge")]),
    ],
)
def test_the_class_column_and_its_ids_are_found(columns, expected):
    assert table(opened(with_columns(**columns))) == expected


def test_ids_that_share_a_name_stay_apart_when_the_ids_are_asked_for():
    samples = with_columns(MC_ID=[8, 6, 8, 6], MC_name=["Macroclass 1"] * 4)
    assert table(opened(samples, class_field="MC_ID")) == [(6, "6"), (8, "8")]


def test_a_doubtful_class_column_is_asked_for():
    samples = with_columns(plant=NAMES, observer=list("AABB"))
    with pytest.raises(InputError, match=r"plant \(sedge, moss\); observer .*--class-field"):
        opened(samples)
    with pytest.raises(InputError, match=r"no column plnt\. Its columns are: plant, observer"):
        opened(samples, class_field="plnt")


def test_names_that_differ_in_case_or_spaces_are_one_class_and_reported():
    labels = labelled(["Wet sand", "wet  sand ", "Wet sand", "WetSand"], PLOTS)
    assert table(labels) == [(1, "Wet sand")]
    assert audit_labels(labels).similar_names == (("Wet sand", "WetSand", "wet  sand "),)


def test_accents_and_stray_characters_do_not_make_new_classes():
    labels = labelled(["Gra\u0308ser", "Gräser\0", "Carex sp.", "Carex sp"], PLOTS)
    assert table(labels) == [(1, "Carex sp"), (2, "Gräser")]


def test_an_empty_class_column_is_not_replaced_by_another():
    with pytest.raises(InputError, match=r"column class of .* is empty"):
        labelled([None, "", " ", None], PLOTS, observer=list("AABB"))


def test_classes_file_renames_merges_and_blanks(tmp_path):
    classes = tmp_path / "classes.csv"
    classes.write_text("ID;Name;Color\nCARX;sedge;#00FF00\nJUNC;sedge;\nGCP;;\n7;moss;navy\n")
    labels = opened(frame(["CARX", "junc", "GCP", "moss"], PLOTS), classes=classes)
    assert [tuple(dict(entry).values()) for entry in labels.classes] == [
        (7, "moss", "#000080"),
        (8, "sedge", "#00ff00"),
    ]
    assert picture(labels)[10, 10:80:20].tolist() == [8, 8, -1, 7]


def test_classes_are_matched_by_name_between_files_and_models():
    known = (MapClass(id=1, name="Sedge", colour="#000000"),)
    first = frame(NAMES, PLOTS, class_id=[4, 1, 4, 1])
    second = frame(["moss", "rush"], [plot(0, 90), plot(9, 90)], class_id=[30, 40])
    labels = opened([first, second], known=known)
    assert table(labels) == [(1, "Sedge"), (40, "rush"), (41, "moss")]
    assert labels.class_regions.tolist() == [2, 1, 3]


def test_corrected_drafts_come_back_without_a_class_field(tmp_path):
    plots = [*PLOTS, plot(90, 10)]
    drafts = frame([*NAMES, "moss"], plots, id=[5, 9, 5, 9, 5], draft=[True] * 4 + [False])
    drafts.to_file(tmp_path / "drafts.shp")
    labels = opened(tmp_path / "drafts.shp")
    assert table(labels) == [(5, "sedge"), (9, "moss")]
    assert picture(labels)[10, 90] == 9
    assert labels.regions.draft.tolist() == [True] * 4 + [False]


def test_a_field_label_wins_over_a_draft_that_disagrees():
    labels = labelled(["moss", "sedge"], [plot(0, 0, 50), plot(10, 10)], draft=[True, None])
    assert labels.class_pixels.tolist() == [2500 - 16, 16]


def test_labels_that_miss_the_imagery_say_where_each_lies():
    swapped = frame(NAMES, PLOTS).to_crs(4326)
    swapped.geometry = shapely.transform(swapped.geometry.values, lambda xy: xy[:, ::-1])
    message = r"x 46\.953.*y 15\.000.*swapped.*imagery lies at x 500000.*longitude 15\.000"
    with pytest.raises(InputError, match=message):
        opened([frame(NAMES, PLOTS), swapped])


def test_a_file_with_no_system_is_taken_to_share_the_imagerys(tmp_path):
    with pytest.warns(UserWarning, match="crs"):
        frame(NAMES, PLOTS, crs=None).to_file(tmp_path / "plots.geojson")
    labels = opened(tmp_path / "plots.geojson")
    assert labels.class_pixels.tolist() == [32, 32]
    assert "imagery's coordinate system" in labels.notes[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_polygons_drawn_on_an_image_without_georeferencing(sign):
    drawn = frame(["a"], [shapely.box(10, 20 * sign, 30, 25 * sign)], crs=4326)
    labels = open_labels(drawn, [Field(Grid(50, 50))])
    assert labels.regions.windows == (Window(20, 10, 5, 20),)


def test_real_degrees_are_not_taken_for_pixels():
    with pytest.raises(InputError, match="miss the imagery"):
        open_labels(frame(NAMES, PLOTS).to_crs(4326), [Field(Grid(100, 100))])


def test_a_rotated_grid_is_followed():
    grid = replace(utm_grid(), transform=Affine(0, 1, WEST, -1, 0, NORTH))
    assert labelled(["a"], [plot(10, 30, 4, 2)], grid).regions.windows == (Window(10, 30, 4, 2),)


def test_settings_give_the_encoding_and_the_layer(tmp_path):
    shapefile, package = tmp_path / "plots.shp", tmp_path / "plots.gpkg"
    frame(["羊草", "针茅"] * 2, PLOTS).to_file(shapefile, encoding="gbk")
    shapefile.with_suffix(".cpg").unlink()
    (tmp_path / "survey.toml").write_text('[[labels]]\npath = "plots.shp"\nencoding = "gbk"\n')
    assert table(opened(tmp_path / "survey.toml")) == [(1, "羊草"), (2, "针茅")]
    settings = [LabelFile(path=shapefile, encoding="gbk")]
    assert table(opened(shapefile, files=settings))[0] == table(opened((), files=settings))[0]

    frame(NAMES, PLOTS).to_file(package, layer="plots")
    frame(["fence"], PLOTS[:1]).to_file(package, layer="site")
    with pytest.raises(InputError, match="layers plots, site"):
        opened(package)
    assert len(opened(None, files=[LabelFile(path=package, sheet="Plots")]).regions) == 4


def test_rows_without_a_class_or_a_geometry_are_counted():
    bowtie = shapely.Polygon(np.array([(0, 0), (8, -8), (8, 0), (0, -8)]) + np.array([WEST, NORTH]))
    labels = labelled(["a", " ", None, "a", "a"], [*PLOTS[:3], None, bowtie])
    assert labels.regions.pixels.tolist() == [16, 32]
    assert (picture(labels)[10:14, 30:54] == UNLABELLED).all()
    assert "no position: 1 label" in labels.notes[0]
    assert "no class: 2 labels" in labels.notes[1]


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "json", "xml", "xlsx", "tif", "csv"])
def test_missing_and_broken_files_are_named(tmp_path, suffix):
    path = tmp_path / f"plots.{suffix}"
    with pytest.raises(InputError, match=f"plots.{suffix} was not found"):
        opened(path)
    path.write_text("{ half a file")
    with pytest.raises(InputError, match=f"plots.{suffix}"):
        opened(path)
