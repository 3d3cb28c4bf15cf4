"""What each sensor is worth to the default method, on the simulated grassland.

Each is withheld from the model of all the sensors, beside a model that never had it. Every pixel
is scored against the simulator's truth.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import tussock
from benchmarks.measure import report
from tussock.simulation.grassland import simulate_grassland

SENSORS = ("rgb", "ms", "thermal", "height")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=500)
    steps = parser.parse_args().steps
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        site = simulate_grassland(folder)
        inputs = dict(zip(SENSORS, site.inputs, strict=True))

        def trained(sensors: Sequence[str]) -> Path:
            given, model = [inputs[each] for each in sensors], folder / "-".join(sensors) / "model"
            return tussock.train(
                given, labels=site.labels, holdout=0, steps=steps, output=model
            ).model

        def right(model: Path, sensors: Sequence[str], without: Sequence[str] = ()) -> float:
            given, maps = [inputs[each] for each in sensors], folder / "maps"
            tussock.predict(model, given, without=without, output=maps, overwrite=True)
            metrics = tussock.assess(maps, labels=site.truth, classes=site.classes).metrics
            assert metrics
            return metrics.overall_accuracy

        whole = trained(SENSORS)
        rows: list[tuple[object, ...]] = [("all", None, right(whole, SENSORS))]
        rows.append(("rgb alone", None, right(trained(["rgb"]), ["rgb"])))
        for missing in SENSORS:
            others = [each for each in SENSORS if each != missing]
            withheld = right(whole, others, [missing])
            rows.append((f"no {missing}", withheld, right(trained(others), others)))
    report(("Sensors", "Withheld in mapping", "Trained so"), rows)


if __name__ == "__main__":
    main()
