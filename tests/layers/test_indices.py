from pathlib import Path

import numpy as np
import pydantic
import pytest
from scipy.stats import spearmanr

from tussock.errors import InputError
from tussock.layers.catalogue import derive_layer
from tussock.layers.fitting import bands_to_fit, fit_layers
from tussock.layers.indices import INDICES
from tussock.layers.layer import AnyLayer, FormulaLayer
from tussock.layers.manual import index_table

PIXEL = {
    "rgb.red": 90, "rgb.green": 120, "rgb.blue": 60,
    "ms.green": 0.10, "ms.red": 0.06, "ms.rededge": 0.30, "ms.nir": 0.45, "height.chm": 2,
}  # fmt: skip
BANDS = list(PIXEL)
PUBLISHED = {
    "exg": 90, "exb": -36, "exr": 6, "mexg": 53.22, "vdvi": 0.230769, "ndi": 0.142857,
    "cive": -15.74255, "rgri": 0.75, "vari": 0.2, "mgrvi": 0.28, "rgbri": 0.625, "gbri": 2,
    "ikaw": 0.2, "ngbdi": 0.333333, "ndvi": 0.764706, "rdvi": 0.546109, "ndre": 0.2,
    "ndci": 0.666667, "gndvi": 0.636364, "mdd": -0.05, "evi2": 0.611669, "ngi": 0.117647,
    "osavi": 0.582090, "tvi": 25, "endi": -0.25, "tdvi": 0.669940, "tcari": 0.12, "ndrei": 0.5,
    "lci": 0.294118, "rvi": 7.5,
}  # fmt: skip


def value(layer, pixel=PIXEL):
    result = layer.compute({band: np.full((1, 1), x, np.float32) for band, x in pixel.items()})
    assert result.dtype == np.float32
    return result.item()


@pytest.mark.parametrize(("name", "expected"), PUBLISHED.items())
def test_each_index_has_its_check_value(name, expected):
    assert value(derive_layer(name, BANDS, {})) == pytest.approx(expected, rel=1e-6, abs=1e-6)


def test_the_table_holds_the_29_and_three_more():
    assert INDICES.keys() == {*PUBLISHED, "vci", "pvi"}
    assert sum(index.in_pool for index in INDICES.values()) == 29


def test_the_manual_shows_the_table():
    manual = (Path(__file__).parents[2] / "docs" / "layers.md").read_text(encoding="utf-8")
    assert index_table() in manual, "paste in the output of python -m tussock.layers.manual"


@pytest.mark.parametrize("pair", ["ndi rgri", "mgrvi ndi", "vdvi rgbri", "ngbdi gbri", "rvi ndvi"])
def test_monotone_pairs_rank_alike(pair):
    bands = dict(zip(BANDS, np.random.default_rng(0).uniform(1, 255, (8, 60)), strict=True))
    columns = [derive_layer(name, BANDS, {}).compute(bands) for name in pair.split()]
    assert abs(spearmanr(*columns).statistic) == pytest.approx(1)


def test_a_zero_denominator_is_no_data():
    assert np.isnan(value(derive_layer("rvi", BANDS, {}), PIXEL | {"ms.red": 0}))


def test_the_soil_line_is_fitted_to_soil_alone_and_travels_with_the_layer():
    red = np.linspace(0.05, 0.3, 20, dtype=np.float32)
    soil = np.arange(20) % 2 == 0
    samples = {"ms.red": red, "ms.nir": np.where(soil, 1.2 * red + 0.04, 0.6)}
    layer = derive_layer("pvi", BANDS, {})
    assert set(bands_to_fit([layer])) == set(samples)
    (fitted,) = fit_layers([layer], samples, soil)
    stored = pydantic.TypeAdapter(AnyLayer).validate_json(fitted.model_dump_json())
    assert stored == fitted and not bands_to_fit([stored])
    assert value(stored) == pytest.approx(0.216382, abs=1e-6)


def test_without_soil_the_line_is_the_diagonal_and_the_user_is_told(caplog):
    samples = {"ms.red": np.ones(3, np.float32), "ms.nir": np.ones(3, np.float32)}
    assert fit_layers([derive_layer("pvi", BANDS, {})], samples)[0].constants == (1, 0)
    assert "soil line" in caplog.text


def test_vci_spans_the_fitted_ndvi():
    samples = {"ms.red": np.float32([1, 1, np.nan, 1]), "ms.nir": np.float32([1.5, 9, 1, 3])}
    (layer,) = fit_layers([derive_layer("vci", BANDS, {})], samples)
    np.testing.assert_allclose(layer.compute(samples), [0, 1, np.nan, 0.5], atol=1e-6)


def test_grey_levels_span_8_bits_for_a_camera_and_the_percentiles_otherwise():
    ramp = np.linspace(0, 100, 101, dtype=np.float32)
    layers = [derive_layer(name, BANDS, {}) for name in ("entr_rgb", "ms.entr")]
    camera, multispectral = fit_layers(layers, dict.fromkeys(BANDS, ramp))
    every_value = np.arange(256, dtype=np.float32)
    np.testing.assert_array_equal(
        camera.quantise(dict.fromkeys(BANDS, every_value)), every_value // 8
    )
    assert multispectral.grey_range == pytest.approx((1, 99))
    assert multispectral.quantise({"ms.nir": np.float32([-5, np.nan, 500])}).tolist() == [0, -1, 31]


@pytest.mark.parametrize("name", ["evi2", "osavi", "tdvi", "rdvi", "tvi", "mdd", "tcari"])
def test_counts_are_refused_where_the_scale_matters(name):
    counts = dict.fromkeys(BANDS, "counts")
    with pytest.raises(InputError, match=r"needs reflectance.*scale = 0\.0001"):
        derive_layer(name, BANDS, {}, counts)
    assert derive_layer("ndvi", BANDS, {}, counts)


def test_a_missing_role_is_never_guessed():
    with pytest.raises(InputError, match="nir=FILE"):
        derive_layer("ndvi", ["rgb.red", "rgb.green", "rgb.blue", "image.b4"], {})
    assert derive_layer("nonsense", BANDS, {}) is None


def test_ms_goes_before_hyper_which_finds_its_roles_by_wavelength():
    cube = {f"hyper.nm{nm}": nm for nm in (550, 640, 655, 720, 800, 865)}
    bands = [*cube, *BANDS]
    assert derive_layer("ndvi", bands, {}, None, cube).bands == ("ms.nir", "ms.red")
    assert derive_layer("hyper.ndvi", bands, {}, None, cube).bands == ("hyper.nm865", "hyper.nm655")


def test_two_flights_must_be_told_apart():
    bands = [f"{flight}.ms.{role}" for flight in ("may", "july") for role in ("red", "nir")]
    with pytest.raises(InputError, match=r"may\.ms\.ndvi or july\.ms\.ndvi"):
        derive_layer("ndvi", bands, {})
    assert derive_layer("july.ndvi", bands, {}).bands == ("july.ms.nir", "july.ms.red")
    change = derive_layer("change", bands, {"change": "july.ndvi - may.ndvi"})
    assert value(change, dict(zip(bands, [1, 1, 1, 3], strict=True))) == 0.5


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1.5 * (nir - red) / (nir + red + 0.5)", 1.5 * 0.39 / 1.01),
        ("(N − R) × 2", 0.78),
        ("ndvi * chm", 2 * 0.39 / 0.51),
        ("-nir^2 + max(rgb.red, 'rgb.green')", 120 - 0.45**2),
        ("red + green + blue", 270),
        ("sqrt(other)", 3),
        ("nir + 9^9^9", np.nan),
    ],
)
def test_users_formulas(formula, expected):
    layer = derive_layer("mine", BANDS, {"mine": formula, "other": "rgb.red / 10"})
    assert value(layer) == pytest.approx(expected, rel=1e-6, nan_ok=True)


def test_a_users_formula_replaces_the_tables():
    layer = derive_layer("rgb.gbri", BANDS, {"GBRI": "blue / green"})
    assert value(layer) == 0.5


@pytest.mark.parametrize(
    "formula",
    ["print(nir)", "nir[0]", "nir if red else 1", "(nir", "", "3", "swir", "mine + 1", "min(nir)",
     "nir.sum()", "vci * 2", "entr_rgb", "nir + " * 5000 + "1"],
    ids=lambda formula: formula[:20],
)  # fmt: skip
def test_anything_but_arithmetic_on_known_layers_is_refused(formula):
    with pytest.raises(InputError, match=r"The formula mine .* in survey\.toml"):
        derive_layer("mine", BANDS, {"mine": formula})


def test_a_stored_formula_is_checked_too():
    with pytest.raises(pydantic.ValidationError, match="not arithmetic"):
        FormulaLayer(name="x", formula="print('ms.nir')")
