"""`small_disk.py JOB FOLDER`, with the right to mount: repeat a job while its disk grows."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from interrupting import cheap_model, same_rasters
from survey_files import noise, reflectance, write

import tussock
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.rasters import strips

GROWTH = 1.15


def job_of(name, folder):
    """It takes an output folder, and gives its main raster."""
    image = write(folder / "rgb.tif", noise(3, (300, 1300)), compress="lzw")
    if name == "predict":
        predict = partial(tussock.predict, cheap_model(folder), image)
        return lambda output: predict(output=output).maps[0]
    if name == "fuse":
        fuse = partial(tussock.fuse, image, steps=2, settings={"width": 4, "block": 128})
        return lambda output: fuse(output=output).files[0]
    if name == "cloud":
        simulate_grassland(folder / "site", size=512, sensors=["lidar"])
        image = folder / "site" / "cloud.laz"
    elif name == "surface":
        image = f"dsm={write(folder / 'dsm.tif', reflectance(1, 300), pixel=0.3)}"
    elif name == "strips":
        strips._STAYS_DECODED = 0
    return lambda output: tussock.stack(image, output=output / "stack.tif").files[0]


def main(name, folder):
    job, disk = job_of(name.split()[0], folder), folder / "disk"
    whole, output = job(folder / "whole"), disk / "out"
    expected = f"while making {output}"
    if name.endswith("cache"):
        os.environ["TUSSOCK_CACHE"], output = str(disk / "cache"), folder / "out"
        expected = f"while writing to the cache in {disk / 'cache'}"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "disk", disk], check=True)
    for attempt in range(80):
        size = f"remount,size={round(4 * GROWTH**attempt) + 4 * attempt}k"
        subprocess.run(["mount", "-o", size, disk], check=True)
        try:
            result = job(output)
            break
        except OSError as error:
            assert expected in str(error) and "run the same command again" in str(error), error
            assert not list(output.glob("[!.]*"))
    assert attempt > 3
    same_rasters(whole, result)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
