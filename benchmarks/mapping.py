"""File to map with the default method, beside geoai's default U-Net.

The image is a simulated, fully valid RGB mosaic with five classes. geoai runs on a part; its time
for the whole is its start-up plus its rate on that part.
"""

import json
import math
import tempfile
from itertools import product
from pathlib import Path

from benchmarks.inputs import mosaic, parser_with_folder, seed_survey
from benchmarks.measure import SCORES, Score, geoai_seconds, measure_tussock, report

PEER_SIDE = 1984  # a whole number of geoai's tiles, so that it wastes none


def trained_model(folder: Path, name: str, *options: object) -> Path:
    """Delete it to time a changed default."""
    model, seed = folder / f"{name}.tussock", seed_survey(folder)
    if not model.exists():
        labels = "--labels", seed / "plots.gpkg", "--holdout", 0
        measure_tussock(folder / "cache", "train", seed / "rgb.tif", *labels, *options, "-o", model)
    return model


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--megapixels", type=float, nargs="+", default=[42])
    options = parser.parse_args()
    folder = options.folder
    part = mosaic(folder, (PEER_SIDE, PEER_SIDE))
    models = {
        "default": trained_model(folder, "auto", "--steps", 200),
        "by pixel": trained_model(folder, "detail", "--steps", 50, "--set", "detail=true"),
        "DINOv2 kept": trained_model(folder, "dinov2", "--steps", 50, "--set", "dinov2=keep"),
    }
    images = {n: mosaic(folder, (math.ceil(math.sqrt(n * 1e6)),) * 2) for n in options.megapixels}
    if options.prepare:
        return

    start_up, seconds, peer_gb = geoai_seconds(part, "unet", 5)
    rows: list[tuple[object, ...]] = [
        ("geoai", PEER_SIDE**2 / 1e6, "float32", start_up + seconds, peer_gb, 1.0)
    ]
    for megapixels, image in images.items():
        peer = start_up + seconds * megapixels * 1e6 / PEER_SIDE**2
        with tempfile.TemporaryDirectory() as scratch:
            for (kind, model), run in product(models.items(), ("first", "later")):
                arguments = "predict", model, image, "-o", Path(scratch, kind, run), "--json"
                done = measure_tussock(Path(scratch, "cache"), *arguments)
                precision, ratio = json.loads(done.output)["precision"], peer / done.seconds
                name = f"{kind}, {run} use"
                rows.append((name, megapixels, precision, done.seconds, done.peak_gb, ratio))
                job = f"File to map, {megapixels:g} Mpx, {precision}, {name}"
                SCORES.append(Score(job, ratio, "× geoai", 25, done.peak_gb))
    report(("Run", "Mpx", "Precision", "Seconds", "Peak GB", "× geoai"), rows)


if __name__ == "__main__":
    main()
