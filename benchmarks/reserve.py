"""A whole reserve: train on a 22,169 × 20,732 px RGB mosaic from sparse polygons, and map it.

A mosaic of a tenth the pixels is mapped beside it, to show how time and memory grow. Both repeat
one simulated survey, so the run says nothing about accuracy.
"""

import json
import math
import tempfile
from pathlib import Path

from benchmarks.inputs import mosaic, parser_with_folder, plots
from benchmarks.measure import SCORES, Score, measure_tussock, report

SHAPE = (20_732, 22_169)
TENTH = (round(SHAPE[0] / 10**0.5), round(SHAPE[1] / 10**0.5))
POLYGONS = 300


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--budget", default="30s")
    parser.add_argument("--precision", default="auto")
    options = parser.parse_args()
    images = {shape: mosaic(options.folder, shape) for shape in (TENTH, SHAPE)}
    labels = plots(options.folder, SHAPE, POLYGONS)
    if options.prepare:
        return
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        cache, model = Path(scratch, "cache"), Path(scratch, "model.tussock")
        learning = "--labels", labels, "--budget", options.budget
        done = measure_tussock(cache, "train", images[SHAPE], *learning, "-o", model)
        rows: list[tuple[object, ...]] = [
            (
                f"train, {POLYGONS} polygons",
                math.prod(SHAPE) / 1e6,
                done.seconds,
                None,
                done.peak_gb,
            )
        ]
        for shape, image in images.items():
            how = "-o", Path(scratch, str(shape[0])), "--precision", options.precision, "--json"
            done = measure_tussock(cache, "predict", model, image, *how)
            name, size = f"predict, {json.loads(done.output)['precision']}", math.prod(shape) / 1e6
            rows.append((name, size, done.seconds, size / done.seconds, done.peak_gb))
            SCORES.append(Score(f"Memory, mapping {size:.0f} Mpx", done.peak_gb, "GB", 1.5))
    report(("Command", "Mpx", "Seconds", "Mpx/s", "Peak GB"), rows)


if __name__ == "__main__":
    main()
