"""What the report and the figure add to `map`, on the sugar beet field.

    python -m benchmarks.report ../shared/data/beet

Their cost does not depend on the method, so the quickest one is used.
"""

import argparse
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import tussock
from benchmarks.measure import SCORES, Score, report
from tussock.report.facts import MapFacts
from tussock.report.map_page import write_map_pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("beet", type=Path)
    beet, rows = parser.parse_args().beet, []

    def timed(folder: Path, facts: MapFacts) -> None:
        wall, processor = time.perf_counter(), time.process_time()
        write_map_pages(folder, facts)
        seconds = time.perf_counter() - wall, time.process_time() - processor
        size = (folder / "report.html").stat().st_size / 1e6
        rows.append((facts.command.name, *seconds, size))

    image = f"nir,green,red={beet / 'train.tif'}"
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch("tussock.workflows.steps.publishing.write_map_pages", timed),
    ):
        labels = {"labels": beet / "train_labels.tif", "classes": beet / "classes.csv"}
        site = tussock.map(image, **labels, method="lr", output=Path(scratch, "site"))
        tussock.predict(site.folder / "model.tussock", image, output=Path(scratch, "again"))
    SCORES.append(Score("Report and figure in map, on beet", rows[0][1], "s", 10))
    report(("Command", "Seconds", "Processor seconds", "Page, MB"), rows)


if __name__ == "__main__":
    main()
