"""Tiny files whose headers claim absurd sizes."""

import json
import struct
import subprocess
import sys
import zlib

import laspy
import numpy as np
import pytest
import rasterio
from survey_files import noise, write

from tussock.errors import InputError
from tussock.survey.opening import open_survey

# Every file in one process, under a cap on memory, with the processor time that each took.
OPENER = """
import json, resource, sys, time
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9,) * 2)
from tussock import InputError
from tussock.survey.opening import open_survey
for path in sys.argv[1:]:
    start = time.process_time()
    try:
        open_survey(path)
    except InputError as error:
        print(json.dumps([str(error), time.process_time() - start]))
"""


def tiff(path, width, height, bands=1, tile=None, bits=8):
    layout = {322: tile, 323: tile, 324: 8, 325: 4} if tile else {273: 8, 278: height, 279: 4}
    tags = {256: width, 257: height, 258: bits, 259: 8, 262: 1, 277: bands, **layout}
    entries = (struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted(tags.items()))
    path.write_bytes(b"II*\0" + struct.pack("<IH", 8, len(tags)) + b"".join(entries) + bytes(4))
    return path


def sparse(path, side):
    rasterio.open(
        path, "w", "GTiff", side, side, 3, dtype="uint8", tiled=True, sparse_ok=True
    ).close()
    return path


def virtual(path, side, bands=1):
    listed = '<VRTRasterBand dataType="Byte"/>' * bands
    path.write_text(f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">{listed}</VRTDataset>')
    return path


def png(path, side):
    data = bytearray(write(path, noise(), None, driver="PNG").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    return path


def cloud(path, offset, form, *values):
    """A sound file of 100 points, with `values` written over it at `offset`."""
    points = laspy.create(point_format=6, file_version="1.4")
    points.x, points.y, points.z = np.random.default_rng(0).uniform(0, 9, (3, 100))
    points.write(path)
    data = bytearray(path.read_bytes())
    if offset == "table":
        offset = struct.unpack_from("<q", data, struct.unpack_from("<I", data, 96)[0])[0] + 4
    struct.pack_into(f"<{form}", data, offset, *values)
    path.write_bytes(data)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
def test_absurd_claims_are_refused_quickly_in_little_memory(tmp_path):
    causes = {
        tiff(tmp_path / "wide.tif", 2**31 - 1, 1): "along one side",
        tiff(tmp_path / "huge.tif", 10**6, 10**6, bits=16): "limit is|not a raster",
        tiff(tmp_path / "bands.tif", 9, 9, bands=60_000): "60,000 bands",
        tiff(tmp_path / "tile.tif", 40_000, 40_000, tile=40_000): "one tile",
        tiff(tmp_path / "tiles.tif", 200_000, 200_000, tile=16): "damaged|no valid",
        tiff(tmp_path / "strip.tif", 20_000, 20_000, bits=16): "damaged",
        sparse(tmp_path / "sparse.tif", 100_000): "no valid pixel",
        virtual(tmp_path / "huge.vrt", 10**9): "pixels, and",
        virtual(tmp_path / "large.vrt", 200_000): "no valid pixel",
        png(tmp_path / "large.png", 200_000): "damaged",
        cloud(tmp_path / "count.las", 247, "Q", 2**60): "points, and",
        cloud(tmp_path / "fewer.las", 247, "Q", 10**9): "cannot hold",
        cloud(tmp_path / "count.laz", 247, "Q", 10**9): "cannot hold",
        cloud(tmp_path / "records.las", 100, "I", 2**32 - 1): "header is longer",
        cloud(tmp_path / "start.las", 96, "I", 2**32 - 1): "header is longer",
        cloud(tmp_path / "extended.las", 235, "QI", 400, 2**32 - 1): "beyond its end",
        cloud(tmp_path / "table.laz", "table", "I", 2**32 - 1): "cannot hold",
    }
    command = sys.executable, "-c", OPENER, *causes
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stdout + done.stderr
    lines = done.stdout.splitlines()
    for (path, cause), (message, seconds) in zip(
        causes.items(), map(json.loads, lines), strict=True
    ):
        assert str(path) in message and any(word in message for word in cause.split("|")), message
        assert seconds < 5, path


def test_a_resolution_that_makes_too_many_pixels_is_refused(tmp_path):
    path = write(tmp_path / "a.tif", np.ones((2400, 2400), "float32"))
    with pytest.raises(InputError, match=r"At 0.01 m, .* has 57,600,000,000 pixels"):
        open_survey(path, resolution=0.01)


def test_a_small_flight_in_a_large_empty_file_is_found(tmp_path):
    path = sparse(tmp_path / "rgb.tif", 40_000)
    with rasterio.open(path, "r+") as file:
        file.write(noise(size=100), window=((9000, 9100), (5000, 5100)))
    assert len(open_survey(path).bands) == 3
