"""Real file systems that fill up. Unlike a limit on files, one has room again after a deletion."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
OWN_MOUNTS = "unshare", "--map-root-user", "--mount"
JOBS = "predict", "stack", "fuse", "cloud cache", "surface cache", "strips cache", "fuse cache"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it needs private mounts")
@pytest.mark.parametrize("job", JOBS)
def test_a_run_stops_clearly_until_the_disk_is_large_enough(job, tmp_path):
    if subprocess.run([*OWN_MOUNTS, "mount", "-t", "tmpfs", "disk", tmp_path]).returncode:
        pytest.skip("private mounts are not allowed here")
    command = *OWN_MOUNTS, sys.executable, TESTS / "small_disk.py", job, tmp_path
    subprocess.run(command, check=True, env={**os.environ, "TUSSOCK_CACHE": str(tmp_path / "c")})
