"""ENVI, LabelMe and tables: any file is laid on the image, or refused with a message."""

import base64
import io
import json
import re
import zipfile

import pandas as pd
import pytest
from fuzzing import JUNK, garbled, read_or_refuse, with_junk
from PIL import Image
from survey_files import LEFT, TOP, noise, write

from tussock import limits
from tussock.errors import InputError
from tussock.labels.opening import open_labels, survey_ground
from tussock.survey.opening import open_survey

ENVI = """<?xml version="1.0" encoding="UTF-8"?><RegionsOfInterest version="1.1">
<Region name="sedge" color="0,255,0"><GeometryDef><CoordSysStr>none</CoordSysStr>
<Polygon><Exterior><LinearRing><Coordinates>1 1 9 1 9 9 1 9 1 1</Coordinates></LinearRing>
</Exterior><Interior><LinearRing><Coordinates>3 3 5 3 5 5 3 3</Coordinates></LinearRing></Interior>
</Polygon><Point><Coordinates>12 12</Coordinates></Point>
<LineString><Coordinates>2 14 9 14</Coordinates></LineString></GeometryDef></Region>
</RegionsOfInterest>"""
POINTS = pd.DataFrame({"class": list("aab"), "x": LEFT + 2.5, "y": [TOP - 2, TOP - 5, TOP - 9]})


def labelme(mask=None):
    if mask is None:
        Image.new("L", (3, 3), 1).save(picture := io.BytesIO(), "PNG")
        mask = picture.getvalue()
    shapes = {
        "polygon": [[1, 1], [6, 1], [6, 6]],
        "rectangle": [[8, 1], [11, 4]],
        "circle": [[4, 11], [5, 12]],
        "line": [[8, 14], [14, 14]],
        "point": [[14, 2]],
        "mask": [[9, 7], [11, 9]],
    }
    shapes = [{"label": kind, "shape_type": kind, "points": p} for kind, p in shapes.items()]
    shapes[-1]["mask"] = base64.b64encode(mask).decode()
    return {"shapes": shapes, "imagePath": "a.tif", "imageHeight": 16, "imageWidth": 16}


@pytest.fixture
def reader(tmp_path):
    grounds = survey_ground(open_survey(write(tmp_path / "a.tif", noise())))

    def of(name):
        def read(content):
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
            return open_labels(tmp_path / name, grounds)

        return read

    return of


def test_envi(reader):
    values = re.finditer(r'(?<==")[^"]+|(?<=[> ])[\d.]+\b|(?<=>)[^<\n]+', ENVI)
    replaced = [
        (f"{found[0]} -> {junk!r:.20}", f"{ENVI[: found.start()]}{junk}{ENVI[found.end() :]}")
        for number, found in enumerate(values)
        for junk in JUNK[number % 2 :: 2]
    ]
    read_or_refuse(reader("roi.xml"), [*replaced, *garbled(ENVI.encode(), 200)])


def test_labelme(reader):
    whole = labelme()
    assert len(reader("a.json")(json.dumps(whole)).classes) == 6
    documents = [whole | {"shapes": [shape]} for shape in whole["shapes"]]
    cases = [(what, json.dumps(d)) for one in documents for what, d in with_junk(one, 110)]
    cases += [(repr(junk), json.dumps(junk)) for junk in JUNK]
    read_or_refuse(reader("a.json"), [*cases, *garbled(json.dumps(whole).encode(), 100)])


def test_tables(reader):
    POINTS.to_excel(workbook := io.BytesIO(), index=False)
    read_or_refuse(reader("points.xlsx"), garbled(workbook.getvalue(), 40))
    read_or_refuse(reader("points.csv"), garbled(POINTS.to_csv(index=False).encode(), 80))


def test_a_labelme_mask_can_only_be_a_png(reader, tmp_path):
    with pytest.raises(InputError, match="not whole LabelMe"):
        reader("a.json")(json.dumps(labelme((tmp_path / "a.tif").read_bytes())))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"shapes": ' + "[" * 100_000),
        ("a.json", '{"shapes": [], "flags": ' + "[" * 70 + "]" * 70 + "}"),
        ("a.xml", "<RegionsOfInterest>" + "<a>" * 5000 + "</a>" * 5000 + "</RegionsOfInterest>"),
    ],
    ids=["endless", "just over", "xml"],
)
def test_deep_nesting_is_refused(reader, name, content):
    with pytest.raises(InputError, match="levels of nesting"):
        reader(name)(content)


def test_brackets_in_a_name_are_not_nesting(reader):
    document = labelme()
    document["shapes"][0]["label"] = '\\"' + "[" * 100
    assert len(reader("a.json")(json.dumps(document)).classes) == 6


def test_xml_entities_are_not_expanded(reader):
    with pytest.raises(InputError, match="cannot be read as ENVI"):
        reader("a.xml")('<!DOCTYPE a [<!ENTITY b "c">]><RegionsOfInterest>&b;</RegionsOfInterest>')


@pytest.mark.parametrize("name", ["a.json", "a.xml", "a.csv"])
def test_a_huge_file_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limits.LABEL_BYTES.most + 1)
    grounds = survey_ground(open_survey(write(tmp_path / "a.tif", noise())))
    with pytest.raises(InputError, match="Tussock's limit"):
        open_labels(tmp_path / name, grounds)


def test_a_workbook_is_measured_unpacked(reader, monkeypatch):
    monkeypatch.setattr("tussock.storage.user_tables.LABEL_BYTES", limits.Limit(9000, "bytes", ""))
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 10_000)
    with pytest.raises(InputError, match="has 10,000 bytes"):
        reader("a.xlsx")(packed.getvalue())


def test_a_serial_number_of_any_length_is_read(reader):
    table = POINTS.assign(serial=["9" * 30, "8" * 30, None])
    assert len(reader("a.csv")(table.to_csv(index=False)).regions) == 3
    assert len(reader("a.csv")(table[:2].to_csv(index=False)).regions) == 2


def test_a_few_lines_cannot_make_a_vast_table(reader):
    with pytest.raises(InputError, match="cells"):
        reader("a.csv")("a,b\n" * 20_000 + "c," * 20_000)


def test_a_mask_that_claims_an_absurd_size_is_refused(reader):
    band = '<VRTRasterBand dataType="Byte" band="1"/>'
    with pytest.raises(InputError, match="Tussock's limit"):
        reader("a.vrt")(f'<VRTDataset rasterXSize="9000000" rasterYSize="9">{band}</VRTDataset>')
