"""Reading a map's pixels."""

import subprocess
import sys

import numpy as np
from survey_files import write

from tussock.labels.classes import CLASSES_TAG

READ = """
import pathlib, sys
from tussock.maps.class_map import ClassMap
found = ClassMap.open(pathlib.Path(sys.argv[1]))
print(found.grid.crs, found.read(found.grid.window)[1].sum())
"""


def test_a_fresh_process_reads_a_map_without_a_warning(tmp_path):
    ids = np.array([[1, 2], [0, 1]], np.uint8)
    path = write(tmp_path / "map.tif", ids, nodata=0, tags={CLASSES_TAG: "[]"})
    command = [sys.executable, "-c", READ, path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (done.stdout.split(), done.stderr) == (["EPSG:32633", "3"], "")
