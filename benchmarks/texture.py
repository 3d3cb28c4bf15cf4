"""Sliding GLCM texture, file to file, beside Orfeo ToolBox (Debian's otb-bin).

    python -m benchmarks.texture

Orfeo takes one direction a run and Tussock four, so rates are per direction. Orfeo's window holds
the first pixel of each pair and Tussock's holds both: at an offset of (4, 4), a radius of 10 there
counts exactly the pairs of a 25 px window here.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.measure import TUSSOCK, measure, report
from tussock.layers.layer import STATISTICS
from tussock.layers.texture import sliding_texture
from tussock.simulation.grassland import simulate_grassland

ORFEO_BANDS = {"entr": 2, "cont": 5, "cshade": 6}


def write_repeated(path: Path, values: np.ndarray, side: int, names: list[str]) -> None:
    """A georeferenced image of `side` pixels, covered with copies of `values`."""
    count, height, width = values.shape
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.05, 0, 5e5, 0, -0.05, 5.2e6)}
    layout = {"dtype": values.dtype, "tiled": True}
    with rasterio.open(path, "w", "GTiff", side, side, count, **place, **layout) as file:
        file.descriptions = names
        strip = np.tile(values, (1, 1, -(-side // width)))[:, :, :side]
        for row in range(0, side, height):
            rows = min(height, side - row)
            file.write(strip[:, :rows], window=((row, row + rows), (0, side)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--peer-side", type=int, default=400)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        simulate_grassland(folder, size=512, sensors=("rgb",), ragged=False)
        with rasterio.open(folder / "rgb.tif") as file:
            colour = file.read()
        large, small = folder / "large.tif", folder / "small.tif"
        write_repeated(large, colour, given.side, ["red", "green", "blue"])
        write_repeated(small, colour[1:2], given.peer_side, ["green"])

        settings = {"xrad": 10, "yrad": 10, "xoff": 4, "yoff": 4, "min": 0, "max": 255, "nbbin": 32}
        flags = [part for key, value in settings.items() for part in (f"-parameters.{key}", value)]
        peer_file = folder / "orfeo.tif"
        peer = measure("otbcli_HaralickTextureExtraction", "-in", small, "-out", peer_file, *flags)
        with rasterio.open(small) as image, rasterio.open(peer_file) as file:
            grey, theirs = image.read(1).astype(np.int16) // 8, file.read([*ORFEO_BANDS.values()])
        # This also compiles the loops, as a user's first run does once.
        ours = sliding_texture(grey, 32, 5, 25, [*ORFEO_BANDS], directions=[1])
        gaps = np.abs(ours[:, 16:-16, 16:-16] - theirs[:, 14:-18, 14:-18]).max(axis=(1, 2))
        layers = ",".join(f"{statistic}_rgb" for statistic in STATISTICS)
        own = measure(*TUSSOCK, "stack", large, "--layers", layers, "-o", folder / "texture.tif")

    peer_rate, rate = given.peer_side**2 / peer.seconds, 4 * given.side**2 / own.seconds
    report(
        ("Program", "Mpx", "Seconds", "Mpx/s a direction", "Times"),
        [
            ("Orfeo ToolBox", given.peer_side**2 / 1e6, peer.seconds, peer_rate / 1e6, 1.0),
            ("tussock stack", given.side**2 / 1e6, own.seconds, rate / 1e6, rate / peer_rate),
        ],
    )
    for statistic, gap in zip(ORFEO_BANDS, gaps, strict=True):
        print(f"Largest difference in {statistic}: {gap:.1e}")


if __name__ == "__main__":
    main()
