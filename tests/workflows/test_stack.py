import numpy as np
import pytest
import rasterio
from survey_files import LEFT, TOP, band_names, noise, pixels_of, reflectance, write
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app
from tussock.errors import InputError
from tussock.survey.survey import Scene


@pytest.fixture
def inputs(tmp_path):
    ms = np.float32([0.10, 0.06, 0.45])[:, None, None] * np.ones((8, 4), "float32")
    return [
        str(write(tmp_path / "in" / "rgb.tif", noise())),
        f"green,red,nir={write(tmp_path / 'in' / 'ms.tif', ms, 2)}",
        f"thermal={write(tmp_path / 'in' / 't.tif', np.full((4, 4), 300.15, 'float32'), 4)}",
    ]


def test_named_layers_on_the_finest_grid(inputs, tmp_path):
    output = tmp_path / "out" / "stack.tif"
    arguments = ["stack", *inputs, "--layers", "rgb, thermal,ndvi,gndvi,rvi", "-o", str(output)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    with rasterio.open(output) as file:
        values = file.read()
        assert file.descriptions[2:] == ("rgb.blue", "thermal", "ndvi", "gndvi", "rvi")
        assert file.transform[:6] == (1, 0, LEFT, 0, -1, TOP)
        assert np.isnan(file.nodata) and set(file.dtypes) == {"float32"}
    np.testing.assert_array_equal(values[:3], noise())
    np.testing.assert_allclose(values[3:, 5, 5], [27, 0.764706, 0.636364, 7.5], rtol=1e-5)
    assert np.isnan(values[4:, :, 8:]).all() and not np.isnan(values[:4]).any()
    assert list(output.parent.iterdir()) == [output]


def test_a_stack_opens_as_the_survey_that_it_came_from(inputs, tmp_path):
    result = tussock.stack(inputs, output=tmp_path / "stack.tif")
    assert band_names(result.files) == band_names(inputs) == list(result.layers)
    np.testing.assert_array_equal(pixels_of(result.files).values, pixels_of(inputs).values)


def test_vci_is_fitted_over_all_scenes_of_a_collection(tmp_path):
    for name, nir in (("dry", 0.2), ("lush", 0.6)):
        values = np.float32([0.1, nir])[:, None, None] * np.ones((8, 8), "float32")
        write(tmp_path / "in" / f"{name}.tif", values, names=("red", "nir"))
    pattern = tmp_path / "in" / "{id}.tif"
    with pytest.raises(InputError, match=r"\{id\}"):
        tussock.stack(pattern, output=tmp_path / "one.tif")
    result = tussock.stack(pattern, output=tmp_path / "out" / "{id}.tif", layers=["vci"])
    for path, expected in zip(result.files, (0, 1), strict=True):
        with rasterio.open(path) as file:
            np.testing.assert_allclose(file.read(), expected, atol=1e-5)


def test_nothing_is_replaced_unasked_and_an_input_never(inputs, tmp_path):
    before = (tmp_path / "in" / "rgb.tif").read_bytes()
    with pytest.raises(InputError, match="--overwrite"):
        tussock.stack(inputs[1], output=inputs[0])
    with pytest.raises(InputError, match="would be replaced"):
        tussock.stack(inputs, output=inputs[0], layers="ndvi", overwrite=True)
    assert (tmp_path / "in" / "rgb.tif").read_bytes() == before


def test_an_interrupted_stack_goes_on_and_has_overviews(tmp_path, monkeypatch):
    values = reflectance(size=(300, 1100))
    values[:, :, :256] = np.nan
    source, output = write(tmp_path / "in" / "nir.tif", values), tmp_path / "out" / "stack.tif"
    read, seen, failing = Scene.read, [], [True]

    def counted(scene, grid, layers):
        seen.append(grid.width)
        if grid.width < 1024 and failing:
            raise OSError("disk full")
        return read(scene, grid, layers)

    monkeypatch.setattr(Scene, "read", counted)
    with pytest.raises(OSError, match="disk full"):
        tussock.stack(source, output=output)
    assert not output.exists()
    failing.clear()
    tussock.stack(source, output=output)
    assert sorted(seen) == [76, 76, 1024] and list(output.parent.iterdir()) == [output]
    with rasterio.open(output) as file:
        np.testing.assert_array_equal(file.read(), values)
    with rasterio.open(output, overview_level=0) as file:
        assert file.shape == (75, 275)
        assert np.isnan(file.read(1)[:, :64]).all() and np.isin(file.read(1)[:, 64:], values).all()


def test_damage_found_while_reading_leaves_no_output(tmp_path):
    path = write(tmp_path / "nir.tif", reflectance(size=1100), tiled=True, compress="deflate")
    survey_bytes = bytearray(path.read_bytes())
    with rasterio.open(path) as file:
        offsets = [int(file.get_tag_item(f"BLOCK_OFFSET_{x}_0", "TIFF", 1)) for x in range(5)]
    for offset in offsets:
        survey_bytes[offset : offset + 50] = bytes(50)
    path.write_bytes(survey_bytes)
    run = CliRunner().invoke(app, ["stack", str(path), "-o", str(tmp_path / "stack.tif")])
    assert run.exit_code == 2
    assert "nir.tif is truncated or damaged" in run.stderr
    assert list(tmp_path.iterdir()) == [path]
