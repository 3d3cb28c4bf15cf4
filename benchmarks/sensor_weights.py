"""Does MFSP-Net weigh a sensor less when it is noise? On the simulated grassland.

python -m benchmarks.sensor_weights [--steps N] [--full]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import rasterio

import tussock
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


def mean_weights(model: Path, inputs: list[str], folder: Path) -> str:
    tussock.predict(model, inputs, output=folder, precision="float32", overwrite=True)
    with rasterio.open(folder / "sensor_weights.tif") as file:
        means = zip(file.descriptions, np.nanmean(file.read(), (1, 2)), strict=True)
    return ", ".join(f"{name} {mean:.3f}" for name, mean in means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=80)
    parser.add_argument("--full", action="store_true", help="the pretrained, full-size backbone")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        site = simulate_grassland(folder, size=512)
        files = {sensor: folder / f"stack-{sensor}.tif" for sensor in SENSORS}
        for sensor, bands in SENSORS.items():
            layers = "rgb" if sensor == "rgb" else bands
            tussock.stack(site.inputs, output=files[sensor], layers=layers)
        for noisy in (None, "height"):
            used = {**files, noisy: shuffled(files[noisy])} if noisy else files
            inputs = [f"{','.join(SENSORS[sensor])}={path}" for sensor, path in used.items()]
            model = folder / f"{noisy}.tussock"
            tussock.train(
                inputs,
                labels=site.labels,
                output=model,
                method="mfsp",
                steps=options.steps,
                holdout=0,
                settings={} if options.full else {"narrow": True, "pretrained": False},
            )
            print(f"Noise: {noisy}.", mean_weights(model, inputs, folder / "map"), flush=True)


if __name__ == "__main__":
    main()
