import errno
import os
import subprocess
import sys

import pytest

from tussock.storage import cache
from tussock.storage.cache import cached_file, cached_folder, trim

OLD, MIDDLE, NEW, OWN = (letter * 20 for letter in "abcd")
USER = """
import sys
from tussock.storage.cache import cached_file
cached_file(sys.argv[1], None)
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Three idle entries of 20 bytes, and room for 25."""
    monkeypatch.setenv("TUSSOCK_CACHE", str(tmp_path))
    monkeypatch.setitem(cache.IDLE_BYTES, "heights", 25)
    folder = tmp_path / "heights"
    folder.mkdir()
    for moment, key in enumerate((OLD, MIDDLE, NEW)):
        for path in (folder / f"{key}.tif", folder / f"{key}.json"):
            path.write_bytes(bytes(10))
            os.utime(path, (moment, moment))
    return folder


def keys(folder):
    return {path.name.lstrip(".").partition(".")[0] for path in folder.iterdir()}


def test_an_entry_is_built_once_and_the_least_used_go_whole(folder):
    cached_file(f"heights/{OWN}.tif", lambda path: path.write_bytes(bytes(1000)))
    assert keys(folder) == {MIDDLE, NEW, OWN}
    trim(folder)
    assert keys(folder) == {MIDDLE, NEW, OWN}
    assert cached_file(f"heights/{OWN}.tif", lambda path: 1 / 0).stat().st_size == 1000


def test_an_entry_stays_while_another_process_uses_it_and_no_longer(folder, monkeypatch):
    command = sys.executable, "-c", USER, f"heights/{OLD}.tif"
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        assert user.stdout.readline()
        monkeypatch.setitem(cache.IDLE_BYTES, "heights", 0)
        trim(folder)
        assert keys(folder) == {OLD}
        user.kill()
    trim(folder)
    assert not keys(folder) and not list(folder.parent.rglob("*.claims"))


def test_use_makes_an_entry_the_newest_without_changing_it(folder):
    subprocess.run([sys.executable, "-c", USER, f"heights/{OLD}.tif"], input=b"", check=True)
    trim(folder)
    assert keys(folder) == {OLD, NEW}
    assert (folder / f"{OLD}.tif").stat().st_mtime == 0


def test_a_killed_builds_files_go_and_the_users_own_never(folder, monkeypatch):
    (folder / f".{NEW}.tif").mkdir()
    (folder / f".{NEW}.tif" / "points").touch()
    (folder / "thesis.tif").touch()
    (folder / "20240611093015123456.tif").write_text("a flight, named by its time")
    trim(folder)
    assert not list(folder.glob(".*"))
    monkeypatch.setitem(cache.IDLE_BYTES, "heights", 0)
    trim(folder)
    assert keys(folder) == {"thesis", "20240611093015123456"}


def test_abandoned_training_is_trimmed_too(folder, monkeypatch):
    monkeypatch.setitem(cache.IDLE_BYTES, "training", 0)
    for key in (OLD, OWN):
        (folder.parent / "training" / key).mkdir(parents=True)
        (folder.parent / "training" / key / "state").write_text("weights")
    assert (cached_folder(f"training/{OWN}") / "state").exists()
    assert keys(folder.parent / "training") == {OWN}


def test_a_cache_that_cannot_be_written_still_serves(folder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(cache, "claim", refuse)
    assert cached_file(f"heights/{NEW}.tif", None).stat().st_size == 10


def test_a_read_only_installation_keeps_its_compiled_code_in_the_cache(folder, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    script = (
        "import os; from unittest.mock import patch\n"
        "with patch('os.access', return_value=False): import tussock\n"
        "from tussock.survey.heights.per_point import _split; _split(1.5, 10)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert list(folder.parent.glob("compiled/*/per_point._split*"))
