import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
from interrupting import CHUNKS, FULL_DISK, cheap_model, long_image, run, same_rasters, was_killed
from survey_files import noise, write

import tussock
from tussock.survey.opening import open_survey
from tussock.survey.rasters import handles
from tussock.tiling import engine
from tussock.tiling.threads import thread_count

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs fork and resource limits")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("resuming")


@pytest.fixture(scope="module")
def model(folder):
    return cheap_model(folder)


@pytest.fixture(scope="module")
def image(folder):
    return long_image(folder / "rgb.tif")


@pytest.fixture(params=["predict", "stack"])
def job(request, model, image, tmp_path):
    """Runs the command into a named folder, and gives its status, seconds and main raster."""

    def start(name, **options):
        place, tally = tmp_path / name, tmp_path / f"{name}.tally"
        if request.param == "stack":
            raster = place / "stack.tif"
            return *run("stack", image, output=raster, tally=tally, **options), raster
        return *run(
            "predict", model, image, output=place, tally=tally, **options
        ), place / "map.tif"

    return start


def hidden(folder):
    return [path.name for path in folder.glob(".*")]


@posix
@pytest.mark.parametrize("kills", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_a_killed_run_continues_to_the_same_result(job, kills, tmp_path):
    status, seconds, whole = job("whole")
    assert status == 0 and (tmp_path / "whole.tally").stat().st_size == CHUNKS
    moments = (np.arange(kills) + np.random.default_rng(0).random(kills)) / kills * seconds
    for number, moment in enumerate(moments):
        status, _, raster = job(f"{number}", kill_after=moment)
        if raster.exists():
            same_rasters(whole, raster)
        if was_killed(status) and (not raster.exists() or hidden(raster.parent)):
            had_result = raster.exists()
            assert job(f"{number}")[0] == 0
            repeated = (tmp_path / f"{number}.tally").stat().st_size - CHUNKS
            assert had_result or repeated <= 4 * thread_count() + 1
        same_rasters(whole, raster)
        assert not hidden(raster.parent)


@posix
def test_a_full_disk_stops_a_run_that_then_continues(job, tmp_path):
    *_, whole = job("whole")
    largest = max(path.stat().st_size for path in whole.parent.glob("*.tif"))
    # Among the pixels, among the overviews, and in the last bytes, which GDAL writes in silence.
    for limit in (largest // 2, int(largest * 0.99), largest - 10):
        status, _, raster = job("out", most_bytes=limit)
        assert status == FULL_DISK and not raster.exists()
    assert job("out")[0] == 0
    same_rasters(whole, raster)
    assert (tmp_path / "out.tally").stat().st_size <= CHUNKS + 4 * thread_count() + 1


@posix
@pytest.mark.slow
def test_of_two_runs_on_one_output_one_is_refused(job):
    *_, whole = job("whole")
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(job, ["out", "out"]))
    assert sorted(status for status, *_ in results) == [0, 1]
    same_rasters(whole, results[0][2])


def interrupt(monkeypatch, call):
    """Stop `call` when every chunk is stored."""

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, "assemble", stop)
        call()


@pytest.mark.parametrize("change", ["model", "pixels", "band order"])
def test_other_work_is_never_reused(change, model, tmp_path, monkeypatch):
    inputs = path = write(tmp_path / "rgb.tif", noise(size=64))
    interrupt(monkeypatch, lambda: tussock.predict(model, path, output=tmp_path / "out"))
    if change == "model":
        model = cheap_model(tmp_path, seed=1)
    elif change == "pixels":  # of the same size and date, as unpacking an archive can leave it
        before = path.stat()
        write(path, noise(size=64, seed=1))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    else:
        inputs = f"green,red,blue={path}"
    maps = [tussock.predict(model, inputs, output=tmp_path / n).maps[0] for n in ("out", "fresh")]
    same_rasters(*maps)


def test_a_virtual_raster_changes_with_its_sources(tmp_path):
    source = write(tmp_path / "rgb.tif", noise())
    rasterio.shutil.copy(source, tmp_path / "rgb.vrt", driver="VRT")
    before = open_survey(tmp_path / "rgb.vrt").fingerprint
    assert open_survey(tmp_path / "rgb.vrt").fingerprint == before
    write(source, noise(seed=1))
    assert open_survey(tmp_path / "rgb.vrt").fingerprint != before


def test_chunks_that_a_power_cut_damaged_are_made_again(model, tmp_path, monkeypatch):
    image = write(tmp_path / "rgb.tif", noise(3, (16, 2100)))
    interrupt(monkeypatch, lambda: tussock.predict(model, image, output=tmp_path / "out"))
    chunk = min(tmp_path.rglob("*.map.tif"))
    chunk.write_bytes(bytes(chunk.stat().st_size))
    max(chunk.parent.glob("*.json")).write_bytes(b"")
    maps = [tussock.predict(model, image, output=tmp_path / n).maps[0] for n in ("out", "fresh")]
    same_rasters(*maps)


@posix
def test_an_input_that_goes_missing_keeps_the_finished_work(model, tmp_path, monkeypatch):
    image, away = long_image(tmp_path / "rgb.tif"), tmp_path / "unplugged.tif"
    compute = engine._compute

    def unplugging(jobs, place):
        if place[1].col == 1024 * (CHUNKS - 1):
            image.rename(away)
            handles._close_idle()
        return compute(jobs, place)

    monkeypatch.setattr(engine, "_compute", unplugging)
    monkeypatch.setattr("tussock.tiling.threads.thread_count", lambda: 1)
    with pytest.raises(tussock.TussockError, match="has gone since the run began") as caught:
        tussock.predict(model, image, output=tmp_path / "out")
    assert not isinstance(caught.value, tussock.InputError)
    assert len(list((tmp_path / "out").rglob("*x*.json"))) == CHUNKS - 1
