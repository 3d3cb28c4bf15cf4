"""Folders laid out as the vendors' programs write them, with made-up pixels."""

import numpy as np
import pytest
from survey_files import noise, pixels_of, reflectance, write

import tussock
from tussock.errors import InputError
from tussock.survey.opening import open_survey

RGB = ["rgb.red", "rgb.green", "rgb.blue"]
RGBA = np.concatenate([noise(), np.full((1, 16, 16), 255, "uint8")])


def understood(folder):
    found = tussock.inspect(folder)
    skipped = {one.path.relative_to(folder).as_posix() for one in found.skipped}
    return sorted(found.layers), skipped


def dji(folder):
    write(folder / "map" / "result.tif", RGBA)
    for seed, band in enumerate(("Green", "Red", "RedEdge", "NIR")):
        write(folder / "map" / f"result_{band}.tif", reflectance(size=8, seed=seed), 2)
    write(folder / "map" / "index_map" / "NDVI.tif", reflectance(size=8), 2, nodata=0)
    write(folder / "map" / "index_map_color" / "NDVI_local.tif", RGBA)
    return folder


def test_dji_terra(tmp_path):
    write(dji(tmp_path) / "map" / "dsm.tif", reflectance() + 400)
    assert understood(tmp_path) == (
        sorted([*RGB, "ms.green", "ms.red", "ms.rededge", "ms.nir", "height.chm"]),
        {"map/index_map/NDVI.tif", "map/index_map_color/NDVI_local.tif"},
    )


def test_pix4d_mapper(tmp_path):
    unwanted = {
        "3_dsm_ortho/2_mosaic/Red NDVI_mosaic_group1.tif": noise(),
        "3_dsm_ortho/2_mosaic/tiles/Red NDVI_transparent_mosaic_group1_1_1.tif": RGBA,
        "3_dsm_ortho/1_dsm/tiles/Red NDVI_dsm_1_1.tif": reflectance(),
        "4_index/indices/red/Red NDVI_index_red.tif": reflectance(),
        "4_index/reflectance/tiles/Red NDVI_transparent_reflectance_nir_1_1.tif": reflectance(),
    }
    wanted = {
        "3_dsm_ortho/2_mosaic/Red NDVI_transparent_mosaic_group1.tif": RGBA,
        "3_dsm_ortho/1_dsm/Red NDVI_dsm.tif": reflectance() + 9,
        "3_dsm_ortho/extras/dtm/Red NDVI_dtm.tif": reflectance(),
        "4_index/reflectance/Red NDVI_transparent_reflectance_red edge.tif": reflectance(),
        "4_index/reflectance/Red NDVI_transparent_reflectance_NIR.tif": reflectance(),
    }
    for name, values in (unwanted | wanted).items():
        write(tmp_path / name, values)
    cloud = "2_densification/point_cloud/Red NDVI_group1_densified_point_cloud.las"
    (tmp_path / cloud).parent.mkdir(parents=True)
    (tmp_path / cloud).touch()
    layers = sorted([*RGB, "ms.rededge", "ms.nir", "height.chm"])
    assert understood(tmp_path) == (layers, {*unwanted, cloud})
    np.testing.assert_allclose(pixels_of(tmp_path, ["chm"]).values, 9, atol=1e-5)


def test_pix4d_fields(tmp_path):
    write(tmp_path / "Orthomosaic.data.tif", reflectance(2), names=("Red", "NIR"))
    write(tmp_path / "Orthomosaic.rgb.tif", RGBA)
    write(tmp_path / "NDRE.data.tif", reflectance())
    assert understood(tmp_path) == (["ms.nir", "ms.red"], {"Orthomosaic.rgb.tif", "NDRE.data.tif"})


def test_metashape(tmp_path):
    values = noise(5, dtype="uint16", high=30_000)
    write(tmp_path / "ortho.tif", values, 0.1, tags={"TIFFTAG_SOFTWARE": "Agisoft Metashape"})
    write(tmp_path / "site_DEM.tif", reflectance() + 70, 0.1, nodata=-32767)
    assert "height.chm" in understood(tmp_path)[0]
    found = pixels_of(tmp_path / "ortho.tif", ["rededge", "nir"]).values
    np.testing.assert_allclose(found, values[3:] / 32768)


def test_open_drone_map(tmp_path):
    values = np.concatenate([noise(5, dtype="uint16"), np.full((1, 16, 16), 255, "uint16")])
    names = ("Red", "Green", "Blue", "NIR", "Rededge")
    unwanted = {"odm_orthophoto/odm_orthophoto.original.tif", "images/IMG_0001_1.tif"}
    for name in ("odm_orthophoto/odm_orthophoto.tif", *unwanted):
        write(tmp_path / name, values, names=names)
    write(tmp_path / "odm_dem" / "dsm.tif", reflectance())
    write(tmp_path / "odm_dem" / "dtm.tif", reflectance())
    layers = sorted(["height.chm", *(f"ms.{name.lower()}" for name in names)])
    assert understood(tmp_path) == (layers, unwanted)
    np.testing.assert_array_equal(pixels_of(tmp_path, ["nir"]).values[0], values[3])


def test_two_flights(tmp_path):
    survey = open_survey([f"may={dji(tmp_path / '1')}", f"july={dji(tmp_path / '2')}"])
    assert set(survey.sensors) == {"may.rgb", "may.ms", "july.rgb", "july.ms"}
    assert set(survey.layers(["july.ndvi"])[0].bands) == {"july.ms.nir", "july.ms.red"}
    with pytest.raises(InputError, match=r"may\.ms\.nir or july\.ms\.nir"):
        survey.layers(["nir"])


def test_a_mask_of_labels_in_the_folder_never_becomes_a_predictor(tmp_path):
    write(tmp_path / "ortho.tif", noise())
    masks = {"truth.tif": (), "gt2024.tif": (), "map.tif": ("class",), "plots_b2_mask.tif": ()}
    for name, names in masks.items():
        write(tmp_path / name, noise(1, low=1, high=4), names=names)
    assert understood(tmp_path) == (sorted(RGB), set(masks))


def test_a_folder_with_nothing_usable(tmp_path):
    write(tmp_path / "index_map" / "NDVI.tif", reflectance())
    with pytest.raises(InputError, match=r"holds no orthomosaic.*NDVI\.tif is an index map"):
        open_survey(tmp_path)
    assert open_survey(f"ndvi={tmp_path / 'index_map'}").sensors == ("ndvi",)
