import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from interrupting import FULL_DISK, run, same_rasters, was_killed
from survey_files import noise, write

import tussock
from tussock.tiling import engine
from tussock.tiling.threads import thread_count

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="it needs fork and resource limits"),
]

OPTIONS = {"steps": 30, "settings": {"width": 4, "block": 128}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fusions")


@pytest.fixture(scope="module")
def fuse(folder):
    image = write(folder / "rgb.tif", noise(3, (96, 8000)))

    def start(name, **more):
        tally = folder / f"{name}.tally"
        return run("fuse", image, output=folder / name, tally=tally, **OPTIONS, **more)

    return start


@pytest.fixture(scope="module")
def seconds(fuse):
    """Of an unbroken run, once the network is converted."""
    assert fuse("first")[0] == 0
    return fuse("whole")[1]


def repeated(folder, name):
    """The steps and chunks that were done twice, for the unbroken run's result."""
    same_rasters(*(folder / each / "fused.tif" for each in ("whole", name)))
    assert len({(folder / each / "quality.csv").read_text() for each in ("whole", name)}) == 1
    assert not list((folder / name).glob(".*"))
    whole, own = ((folder / f"{each}.tally").stat().st_size for each in ("whole", name))
    return own - whole


def test_a_killed_fusion_continues(fuse, folder, seconds):
    for number, share in enumerate(np.arange(10) + np.random.default_rng(0).random(10)):
        moment, status = share / 10 * seconds, 0
        while not was_killed(status):  # a run may be quicker than the one that was timed
            name = f"{number}-{moment:.3f}"
            status, _ = fuse(name, kill_after=moment)
            assert status == 0 or was_killed(status)
            moment *= 0.85
        had_result = (folder / name / "fused.tif").exists()
        if not had_result or list((folder / name).glob(".*")):
            assert fuse(name)[0] == 0
        assert repeated(folder, name) <= thread_count() or had_result


def test_a_full_disk_stops_a_fusion_that_then_continues(fuse, folder, seconds):
    # In the first checkpoint, among the chunks, and in the image's last bytes.
    for limit in (10_000, 600_000, (folder / "whole" / "fused.tif").stat().st_size - 10):
        assert fuse("full", most_bytes=limit)[0] == FULL_DISK
    assert fuse("full")[0] == 0
    assert repeated(folder, "full") <= 2 + 4 * thread_count() + 1


def test_of_two_fusions_on_one_output_one_is_refused(fuse, folder, seconds):
    with ThreadPoolExecutor(2) as pool:
        assert sorted(status for status, _ in pool.map(fuse, ["both", "both"])) == [0, 1]
    assert repeated(folder, "both") == 0


@pytest.mark.parametrize("change", [{"seed": 1}, {"steps": 3}, {"layers": "red,green"}, "pixels"])
def test_another_training_is_never_reused(change, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    image, options = write(tmp_path / "rgb.tif", noise(size=128)), {**OPTIONS, "steps": 2}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(engine, "assemble", stop)
        tussock.fuse(image, output=tmp_path / "out", **options)
    if change == "pixels":
        write(image, noise(size=128, seed=1))
    else:
        options |= change
    results = [tussock.fuse(image, output=tmp_path / n, **options) for n in ("out", "fresh")]
    same_rasters(*(result.files[0] for result in results))
