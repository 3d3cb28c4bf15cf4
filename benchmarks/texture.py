"""Sliding GLCM texture, file to file, beside Orfeo ToolBox (Debian's otb-bin).

    python -m benchmarks.texture

Orfeo takes one direction a run and Tussock four, so rates are per direction. Orfeo's window holds
the first pixel of each pair and Tussock's holds both: at an offset of (4, 4), a radius of 10 there
counts exactly the pairs of a 25 px window here.
"""

import tempfile
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.inputs import mosaic, parser_with_folder, write_repeated
from benchmarks.measure import SCORES, TUSSOCK, Score, measure, report
from tussock.layers.layer import STATISTICS
from tussock.layers.texture import sliding_texture

ORFEO_BANDS = {"entr": 2, "cont": 5, "cshade": 6}


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--peer-side", type=int, default=400)
    given = parser.parse_args()
    large = mosaic(given.folder, (given.side, given.side))
    if given.prepare:
        return
    with tempfile.TemporaryDirectory() as name, rasterio.open(large) as whole:
        folder, part = Path(name), (given.peer_side, given.peer_side)
        green = whole.read([2], window=((0, part[0]), (0, part[1])))
        small = write_repeated(folder / "small.tif", green, part, ["green"])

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
    SCORES.append(Score("Sliding GLCM", rate / peer_rate, "× Orfeo ToolBox", 100, own.peak_gb))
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
