"""UNet++ (ResNet-34, ten bands, five classes) beside geoai, ONNX Runtime and eager PyTorch.

Run `prepare FOLDER` once, then `mapping FOLDER`; `training` needs neither. The image repeats one
simulated survey. The first `mapping` includes converting the network, and any quantising. Later
ones find that done.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import rasterio
import torch

import tussock
from benchmarks.measure import (
    SCORES,
    Score,
    geoai_python,
    geoai_seconds,
    measure,
    measure_tussock,
    report,
)
from tussock.grid import Window
from tussock.learning.neural.grassland.segmenting import LOSSES
from tussock.models.storing import load_model
from tussock.networks.catalogue import NetworkSpec
from tussock.networks.devices import training_precision
from tussock.simulation.grassland import simulate_grassland
from tussock.training.optimising import Optimiser
from tussock.training.patches import Batch
from tussock.training.recipe import Recipe, on_logits

ONNX_LOOP = Path(__file__).parent / "peers" / "onnx_tiles.py"
EAGER_STEP = Path(__file__).parent / "peers" / "eager_step.py"
LAYERS = "rgb,thermal,ndvi,gndvi,pvi,rvi,vci,chm"
CLASSES, BANDS, BATCH, SURVEY_SIDE = 5, 10, 4, 768


def prepare(folder: Path, side: int, part: int, steps: int, narrow: bool) -> None:
    """Write the images in 8 bits, which geoai expects, a trained model, and the same in ONNX."""
    folder.mkdir(parents=True, exist_ok=True)
    site = simulate_grassland(folder, size=SURVEY_SIDE, ragged=False)
    tussock.stack(site.inputs, output=folder / "stack.tif", layers=LAYERS, overwrite=True)
    with rasterio.open(folder / "stack.tif") as stack:
        values, place = (
            np.nan_to_num(stack.read()),
            {"crs": stack.crs, "transform": stack.transform},
        )
    low, high = np.percentile(values, [0.1, 99.9], axis=(1, 2), keepdims=True)
    values = (1 + 254 * ((values - low) / (high - low)).clip(0, 1)).astype(np.uint8)
    sides = {"train": SURVEY_SIDE, "whole": side, "part": part}
    for name, length in sides.items():
        path = folder / f"{name}.tif"
        layout = {"dtype": "uint8", "tiled": True, **place}
        with rasterio.open(path, "w", "GTiff", length, length, BANDS, **layout) as file:
            for cell in Window(0, 0, length, length).split(SURVEY_SIDE):
                rows, cols = (cell.row, cell.row + cell.height), (cell.col, cell.col + cell.width)
                file.write(values[:, : cell.height, : cell.width], window=(rows, cols))
    tussock.train(
        folder / "train.tif",
        labels=site.truth,
        output=folder / "model.tussock",
        method="unetpp",
        steps=steps,
        holdout=0,
        settings={"narrow": narrow, "pretrained": not narrow},
        overwrite=True,
    )
    tussock.export(folder / "model.tussock", output=folder / "model.onnx", overwrite=True)


def mapping(folder: Path) -> None:
    """A peer maps a part. Its time for the whole is its start-up plus its rate on that part."""
    pixels = {}
    for name in ("whole", "part"):
        with rasterio.open(folder / f"{name}.tif") as file:
            pixels[name] = file.width * file.height
    cache, tiling = folder / "cache", load_model(folder / "model.tussock").predictor.tiling
    state = "converted before" if cache.exists() else "first run"
    files = folder / "model.tussock", folder / "whole.tif", "-o", folder / "map", "--overwrite"
    ours = measure_tussock(cache, "predict", *files, "--json")
    precision = json.loads(ours.output)["precision"]
    rows = [(f"Tussock, {precision}, {state}", ours.seconds)]
    paths = folder / "model.onnx", folder / "part.tif", folder / "peer.tif"
    loop = measure(geoai_python(), ONNX_LOOP, *paths, tiling.tile, tiling.overlap)
    looping = float(loop.output)
    peers = {
        "ONNX Runtime, the same tiles": (loop.seconds - looping, looping),
        "geoai, its defaults": geoai_seconds(folder / "part.tif", "unetplusplus", CLASSES)[:2],
    }
    for name, (start_up, busy) in peers.items():
        rows.append((name, start_up + busy * pixels["whole"] / pixels["part"]))
    job = f"File to map, UNet++, {precision}"
    for (_, seconds), peer, target in zip(
        rows[1:], ("ONNX Runtime", "geoai"), (2, 10), strict=True
    ):
        SCORES.append(Score(job, seconds / ours.seconds, f"× {peer}", target, ours.peak_gb))
    report(
        (f"{pixels['whole'] / 1e6:.1f} Mpx, file to map", "Seconds", "Mpx/s", "Tussock's lead"),
        [(name, s, pixels["whole"] / s / 1e6, s / ours.seconds) for name, s in rows],
    )
    print(f"Tussock's peak memory: {ours.peak_gb:.2f} GB")


def training(side: int, steps: int) -> None:
    """One step on a batch of the same size, with the same loss."""
    images = torch.randn(BATCH, BANDS, side, side).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(CLASSES, (BATCH, side, side))
    spec = NetworkSpec(architecture="unetpp", bands=(BANDS,), classes=CLASSES)
    recipe = Recipe(on_logits(LOSSES["focal-dice"]), BATCH, 1e-4, epochs=1)
    optimiser = Optimiser(spec.build(pretrained=False), recipe, "cpu")
    seconds = []
    for _ in range(steps + 1):
        start = time.perf_counter()
        optimiser.step(Batch((images,), labels, labels >= 0), 1e-4)
        seconds.append(time.perf_counter() - start)
    ours = statistics.median(seconds[1:])  # the first prepares kernels
    rows = [(f"Tussock, {training_precision('cpu')}", BATCH / ours, 1.0)]
    for pages, name in enumerate(
        ("Eager PyTorch, float32", "The same, with Tussock's large pages")
    ):
        sizes = BATCH, BANDS, CLASSES, side, steps
        done = measure("env", f"THP_MEM_ALLOC_ENABLE={pages}", sys.executable, EAGER_STEP, *sizes)
        rows.append((name, BATCH / float(done.output), float(done.output) / ours))
    SCORES.append(Score("Training step, UNet++", rows[1][2], "× eager PyTorch", 3))
    report((f"Training step, {side} px tiles", "Tiles/s", "Tussock's lead"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(required=True)
    first, second, third = (jobs.add_parser(job.__name__) for job in (prepare, mapping, training))
    for own, job in ((first, prepare), (second, mapping), (third, training)):
        own.set_defaults(job=job)
    for own in (first, second):
        own.add_argument("folder", type=Path)
    first.add_argument("--side", type=int, default=6400)
    first.add_argument("--part", type=int, default=1600, help="the side that peers map")
    first.add_argument("--steps", type=int, default=200)
    first.add_argument("--narrow", action="store_true", help="only to try this script")
    third.add_argument("--side", type=int, default=256)
    third.add_argument("--steps", type=int, default=5)
    arguments = vars(parser.parse_args())
    arguments.pop("job")(**arguments)
