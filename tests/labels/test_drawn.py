import base64
import json

import numpy as np
import pytest
from labels.fieldwork import NORTH, UTM, WEST, Field, picture, table, utm_grid, write_mask

from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.opening import open_labels


def envi(path, system, outer, hole):
    def ring(points):
        numbers = " ".join(str(value) for point in points for value in point)
        return f"<LinearRing><Coordinates>{numbers}</Coordinates></LinearRing>"

    path.write_text(
        '<RegionsOfInterest version="1.1"><Region name="a&amp;b" color="0,128,255"><GeometryDef>'
        f"<CoordSysStr>{system}</CoordSysStr><Polygon><Exterior>{ring(outer)}</Exterior>"
        f"<Interior>{ring(hole)}</Interior></Polygon></GeometryDef></Region>"
        '<Region name="empty" color="1,2,3"/></RegionsOfInterest>'
    )
    return path


def test_envi_regions_in_pixels_and_on_the_map(tmp_path):
    outer = np.array([(10, 20), (20, 20), (20, 26), (10, 26)])
    hole = np.array([(12, 22), (14, 22), (14, 24), (12, 24)])
    on_map = [ring * (1, -1) + (WEST, NORTH) for ring in (outer, hole)]
    for path in (
        envi(tmp_path / "pixels.xml", "none", outer, hole),
        envi(tmp_path / "map.xml", UTM.to_wkt(version="WKT1_ESRI"), *on_map),
    ):
        labels = open_labels(path, [Field(utm_grid())])
        assert [(c.name, c.colour) for c in labels.classes] == [("a&b", "#0080ff")]
        assert labels.regions.windows == (Window(20, 10, 6, 10),)
        assert labels.class_pixels.tolist() == [56]


def labelme(path, shapes, image="..\\images\\b.jpg"):
    document = {"shapes": shapes, "imagePath": image, "imageHeight": 100, "imageWidth": 120}
    path.write_text(json.dumps(document))
    return path


def test_every_kind_of_labelme_shape(tmp_path):
    bitmap = write_mask(tmp_path / "m.png", np.eye(3, dtype=np.uint8))
    points = {
        "rectangle": [[10, 8], [2, 2]],
        "polygon": [[20, 0], [30, 0], [30, 4], [20, 4]],
        "circle": [[60, 60], [66, 68]],
        "line": [[0.5, 90.5], [9.5, 90.5]],
        "linestrip": [[20.5, 90.5], [24.5, 90.5], [24.5, 94.5]],
        "point": [[100.2, 50.7]],
        "mask": [[110, 10], [112, 12]],
    }
    encoded = base64.b64encode(bitmap.read_bytes()).decode()
    shapes = [
        {"label": kind, "shape_type": kind, "points": at, "mask": encoded}
        for kind, at in points.items()
    ]
    labels = open_labels(labelme(tmp_path / "b.json", shapes), [Field(Grid(100, 120))])
    areas = {entry.name: n for entry, n in zip(labels.classes, labels.class_pixels, strict=True)}
    assert areas.pop("circle") == pytest.approx(np.pi * 100, rel=0.02)
    assert areas == {
        "rectangle": 48,
        "polygon": 40,
        "line": 10,
        "linestrip": 9,
        "point": 1,
        "mask": 3,
    }
    assert (picture(labels)[[10, 11, 12], [110, 111, 112]] > 0).all()


def test_a_labelme_file_labels_only_its_own_image(tmp_path):
    shapes = [{"label": "weed", "points": [[0, 0], [9, 0], [9, 9]]}]
    path = labelme(tmp_path / "b.json", shapes)
    labelme(tmp_path / "a.json", [])
    grounds = [Field(Grid(100, 120), name, name) for name in "ab"]
    for given in (path, tmp_path / "{id}.json"):
        labels = open_labels(given, grounds)
        assert (table(labels), labels.regions.scene.tolist()) == ([(1, "weed")], [1])
    with pytest.raises(InputError, match="label file for each image"):
        open_labels(labelme(tmp_path / "c.json", shapes, "c.jpg"), grounds)
    with pytest.raises(InputError, match="drawn on an image of"):
        open_labels(path, [Field(Grid(50, 60))])
