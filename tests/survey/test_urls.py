"""Inputs on a web server of the test's own, at the loopback address."""

import pickle
import traceback

import numpy as np
import pytest
from interrupting import cheap_model, same_rasters
from serving import SECRET, own_certificate, serving
from survey_files import band_names, noise, pixels_of, reflectance, settings_file, write
from typer.testing import CliRunner

import tussock
from tussock.cli.app import app
from tussock.errors import InputError, TussockError
from tussock.survey.opening import open_survey


@pytest.fixture
def link(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving(tmp_path) as link:
        yield link


def cog(path, values, **options):
    return write(path, values, driver="COG", blocksize=128, **options)


def test_a_url_reads_as_the_file_and_nothing_else_is_asked_for(link, tmp_path):
    rgb, nir = (
        cog(tmp_path / "a.tif", noise(size=300)),
        cog(tmp_path / "b.tif", reflectance(1, 300)),
    )
    local, remote = [rgb, f"nir={nir}"], [link(rgb), f"nir={link(nir)}"]
    np.testing.assert_array_equal(pixels_of(remote).values, pixels_of(local).values)
    assert open_survey(remote).scenes[0].identity == open_survey(local).scenes[0].identity
    assert band_names(settings_file(tmp_path, f'[[inputs]]\npath = "{link(rgb)}"')) == band_names(
        rgb
    )
    assert set((tmp_path / "asked.txt").read_text().split()) == {"a.tif", "b.tif"}


def test_https_is_read_only_with_a_trusted_certificate(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    path, certificate = cog(tmp_path / "a.tif", noise(size=600)), own_certificate(tmp_path)
    with serving(tmp_path, certificate) as link:
        with pytest.raises(InputError, match=r"certificate is not trusted.*SSL_CERT_FILE"):
            open_survey(link(path))
        assert not (tmp_path / "asked.txt").exists()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        np.testing.assert_array_equal(pixels_of(link(path)).values, noise(size=600))


def test_a_series_in_one_file(link, tmp_path):
    dates = [f"2021-{month:02}-15" for month in range(1, 13)]
    series = write(tmp_path / "s.tif", reflectance(12), names=dates)
    found, expected = (pixels_of(f"ndvi={place}").values for place in (link(series), series))
    np.testing.assert_array_equal(found, expected)


def test_a_fresh_signature_is_the_same_work_and_a_new_file_is_not(link, tmp_path):
    path = cog(tmp_path / "a.tif", noise(size=300))
    survey = open_survey(link(path))
    assert open_survey(link(path, "&renewed")).fingerprint == survey.fingerprint
    scene = pickle.loads(pickle.dumps(survey.scenes[0]))
    np.testing.assert_array_equal(scene.read(scene.grid, survey.layers()).values, noise(size=300))
    cog(path, noise(size=300, seed=1))
    assert open_survey(link(path)).fingerprint != survey.fingerprint
    np.testing.assert_array_equal(pixels_of(link(path)).values, noise(size=300, seed=1))


def test_the_signature_reaches_no_output(link, tmp_path):
    model, out = cheap_model(tmp_path), tmp_path / "out"
    image, mask = link("training.tif"), str(tmp_path / "mask.tif")
    learning = "--labels", mask, "--method", "lr", "--layers", "rgb", "--holdout", "0"
    for arguments in (
        ["map", image, *learning, "-o", str(out / "map"), "--json"],
        ["predict", str(model), f"red,green,blue={image}", "-o", str(out / "remote")],
        ["inspect", image, "--write", str(out / "survey.toml"), "--json"],
        ["stack", image, "-o", str(out / "stack.tif")],
    ):
        done = CliRunner().invoke(app, arguments)
        assert done.exit_code == 0 and SECRET not in done.output
    assert image.partition("?")[0] in (out / "survey.toml").read_text()
    assert not [p for p in out.rglob("*") if p.is_file() and SECRET.encode() in p.read_bytes()]
    assert set((tmp_path / "asked.txt").read_text().split("\n")) == {"training.tif", ""}
    local = tussock.predict(model, tmp_path / "training.tif", output=out / "local")
    same_rasters(local.maps[0], out / "remote" / "map.tif")


def test_refusals_name_the_cause_and_not_the_signature(link, tmp_path):
    path = cog(tmp_path / "a.tif", noise())
    (tmp_path / "page.tif").write_text("<html>")
    for address, cause in {
        link("absent.tif"): "answered 404",
        link(path).partition("?")[0]: "answered 403",
        link(path, "&whole"): "cannot send parts",
        link("page.tif"): "not a GeoTIFF",
        link("cloud.laz"): "not one GeoTIFF",
        link(path).replace("http://", f"http://me:{SECRET}@"): "password",
        link(path).replace("http://", "other://"): "not an https",
        link(path).replace("http://", "http://["): "does not answer",
        f"/vsicurl/{link(path)}": "cannot be opened",
    }.items():
        with pytest.raises(InputError, match=cause) as caught:
            open_survey(address)
        assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_what_must_be_local_is_refused_without_its_signature(link, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, image = str(cheap_model(tmp_path)), "training.tif"
    for arguments in (
        ["predict", link(model), image, "-o", "out"],
        ["predict", model, image, "-o", link("out")],
        ["stack", image, "-o", link("out.tif").partition("?")[0]],
        ["select", link("table.csv"), "--target", "class", "-o", "out"],
        ["select", "table.csv", "--target", "class", "--holdout", link("test.csv"), "-o", "out"],
        ["predict", model, image, "--zones", link("zones.gpkg"), "-o", "out"],
        ["train", image, "--labels", link("mask.tif"), "-o", "out"],
        ["train", image, "--labels", "mask.tif", "--holdout", link("mask.tif"), "-o", "out"],
        ["assess", link("mask.tif")],
        ["assess", "mask.tif", "--against", link("mask.tif")],
        ["assess", "mask.tif", "--labels", link("plots.gpkg")],
        ["assess", "mask.tif", "--classes", link("classes.csv")],
    ):
        done = CliRunner().invoke(app, arguments)
        assert done.exit_code == 2 and "is a web address" in done.output, arguments
        assert SECRET not in done.output
    assert not (tmp_path / "asked.txt").exists()


def test_a_busy_server_is_asked_again(link, tmp_path):
    values = noise(size=1500)
    survey = open_survey(link(cog(tmp_path / "a.tif", values, compress="none")))
    (tmp_path / "busy").touch()
    found = survey.scenes[0].read(survey.scenes[0].grid, survey.layers())
    np.testing.assert_array_equal(found.values, values)
    assert not (tmp_path / "busy").exists()


def test_a_link_that_expires_is_no_reason_to_discard_work(link, tmp_path, caplog):
    caplog.set_level("INFO")
    survey = open_survey(link(cog(tmp_path / "a.tif", noise(size=1500), compress="none")))
    (tmp_path / "expired").touch()
    with pytest.raises(TussockError, match="fresh link") as caught:
        survey.scenes[0].read(survey.scenes[0].grid, survey.layers())
    assert not isinstance(caught.value, InputError)
    assert "a.tif" in caplog.text and SECRET not in caplog.text
    assert SECRET not in "".join(traceback.format_exception(caught.value))
