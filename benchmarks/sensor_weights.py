"""Does MFSP-Net weigh a sensor less when it is noise? On the simulated grassland.

Every model has the same seed, so each starts from the same weights and sees the same patches. The
labels are dense, so that none can learn its noise by heart.
"""

import argparse
from pathlib import Path

import numpy as np
import rasterio

import tussock
from benchmarks.measure import report
from tussock.simulation.grassland import simulate_grassland

SENSORS = {"rgb": ("red", "green", "blue"), "thermal": ("thermal",), "height": ("chm",)}


def shuffled(path: Path) -> Path:
    """The same values in random places."""
    with rasterio.open(path) as file:
        profile, values = file.profile, file.read()
    known = np.isfinite(values).all(0)
    values[:, known] = np.random.default_rng(0).permutation(values[:, known], axis=1)
    with rasterio.open(noise := path.with_stem(f"{path.stem}-noise"), "w", **profile) as file:
        file.write(values)
    return noise


def mean_weights(model: Path, inputs: list[str], folder: Path) -> list[float]:
    tussock.predict(model, inputs, output=folder, precision="float32", overwrite=True)
    with rasterio.open(folder / "sensor_weights.tif") as file:
        means = dict(zip(file.descriptions, np.nanmean(file.read(), (1, 2)), strict=True))
    return [float(means[sensor]) for sensor in SENSORS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the survey, models and maps")
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--noise", nargs="+", choices=SENSORS, default=list(SENSORS))
    options = parser.parse_args()
    folder, rows = options.folder, []
    site = simulate_grassland(folder, size=400)
    files = {sensor: folder / f"stack-{sensor}.tif" for sensor in SENSORS}
    for sensor, bands in SENSORS.items():
        layers = "rgb" if sensor == "rgb" else bands
        tussock.stack(site.inputs, output=files[sensor], layers=layers, overwrite=True)
    for noisy in ("nothing", *options.noise):
        used = {name: shuffled(path) if name == noisy else path for name, path in files.items()}
        inputs = [f"{','.join(SENSORS[sensor])}={path}" for sensor, path in used.items()]
        model = folder / f"{noisy}.tussock"
        tussock.train(
            inputs,
            labels=site.truth,
            output=model,
            method="mfsp",
            steps=options.steps,
            seed=options.seed,
            holdout=0,
            overwrite=True,
        )
        rows.append((noisy, *mean_weights(model, inputs, folder / noisy)))
    report(("Noise", *SENSORS), rows)


if __name__ == "__main__":
    main()
