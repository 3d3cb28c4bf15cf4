import json

import numpy as np
import pytest
from series_files import composite, entry, season, write_item, write_safe

from tussock.errors import InputError
from tussock.survey.series.inputs import is_series

CLEAR = [[4, 5], [6, 7]]
DECLARED = {"raster:bands": [{"scale": 0.0001, "offset": -0.1}]}


def test_a_folder_of_products_with_and_without_the_offset_gives_one_curve(tmp_path):
    for month in range(1, 13):
        ndvi = season(month)
        bands = 0.2 * (1 - ndvi), 0.2 * (1 + ndvi)
        write_safe(tmp_path, f"2021-{month:02}-15", *bands, CLEAR, offset=-1000 * (month % 2))
    write_safe(tmp_path, "2021-05-20", 0.7, 0.7, [[8, 9], [10, 3]])
    assert is_series(entry(tmp_path))
    series, values = composite(entry(tmp_path))
    assert (series.sensor, values.shape) == ("ndvi", (12, 4, 4))
    np.testing.assert_allclose(
        values.T, np.broadcast_to(season(range(1, 13)), (4, 4, 12)), atol=1e-3
    )


def test_one_product_is_an_image_in_reflectance_with_clouds_masked(tmp_path):
    product = write_safe(tmp_path, "2021-05-20", 0.04, 0.35, [[4, 9], [2, 11]])
    series, values = composite(entry(product))
    assert (series.sensor, series.bands, series.unit) == ("ms", ("red", "nir"), "reflectance")
    np.testing.assert_allclose(values[:, :, :2].reshape(2, -1).T, [[0.04, 0.35]] * 8, atol=1e-6)
    assert np.isnan(values[:, :, 2:]).all()


@pytest.mark.parametrize(
    ("counts", "settings"),
    [
        ((1400, 4500), {"band": DECLARED}),
        ((1400, 4500), {"band": {"raster:scale": 0.0001, "raster:offset": -0.1}}),
        ((1400, 4500), {"keys": ("B04", "B08", "SCL"), "s2:processing_baseline": "05.09"}),
        ((400, 3500), {"keys": ("B04", "B08", "SCL"), "s2:processing_baseline": "03.00"}),
        ((400, 3500), {"band": DECLARED, "earthsearch:boa_offset_applied": True}),
        ((400, 3500), {"band": DECLARED}),
    ],
)
def test_the_offset_of_a_stac_item_is_taken_off_exactly_once(tmp_path, counts, settings):
    write_item(tmp_path, "2023-08-21", *counts, **settings)
    np.testing.assert_allclose(composite(entry(tmp_path))[1][:, 0, 0], [0.04, 0.35], atol=1e-6)


def test_an_item_whose_files_are_remote_asks_for_a_download(tmp_path):
    path = write_item(tmp_path, "2023-08-21", 1400, 4500)
    item = json.loads(path.read_text())
    item["assets"]["red"]["href"] = "https://example.invalid/B04.tif"
    path.write_text(json.dumps(item))
    with pytest.raises(InputError, match="not on this computer"):
        composite(entry(path))


def test_packed_level_one_and_damaged_products_are_refused(tmp_path):
    (tmp_path / "S2A_MSIL2A_20210520.zip").touch()
    (tmp_path / "S2A_MSIL1C_20210520.SAFE").mkdir()
    product = write_safe(tmp_path, "2021-05-20", 0.04, 0.35, CLEAR)
    (product / "MTD_MSIL2A.xml").write_text("<Product><PRODUCT_")
    for name, message in (
        ("S2A_MSIL2A_20210520.zip", "Unzip"),
        ("S2A_MSIL1C_20210520.SAFE", "Level-2A"),
        (product.name, "damaged"),
    ):
        with pytest.raises(InputError, match=message):
            composite(entry(tmp_path / name))
