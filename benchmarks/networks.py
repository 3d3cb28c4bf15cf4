"""The wetland paper's seven networks and MFSP-Net: `predict` beside eager float32 PyTorch.

Tussock's time is the whole process, from files to map and report. PyTorch's is for the network
alone, on the same tiles already in memory: its rate on some of them, times their number.
Converting a network happens once on a machine, so it is timed apart and is in neither.

By default each network trains for one step of its short recipe, on a simulated survey. That is
enough to time float32. Only --models, with --inputs, can pass the test for a lower precision.
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

import tussock
from benchmarks.measure import SCORES, TUSSOCK, Score, measure, report
from tussock.learning.catalogue import WETLAND
from tussock.models.blending import fixed_tiles
from tussock.models.model import band_names, workload
from tussock.models.network.head import MappingHead
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.network.runtime import Inputs, stacked
from tussock.models.storing import load_model
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.opening import open_survey

METHODS = (*WETLAND, "mfsp")
BATCH, PEER_SECONDS = 8, 2


def prepare(folder: Path, methods: Sequence[str], side: int) -> list[tuple[Path, Sequence[str]]]:
    """Each model, and the inputs that it maps."""
    sensors = "rgb", "thermal", "chm"
    site = simulate_grassland(folder / "site", size=side, sensors=sensors, ragged=False)
    cases = [(folder / f"{m}.tussock", site.inputs[: 3 if m == "mfsp" else 1]) for m in methods]
    for method, (model, inputs) in zip(methods, cases, strict=True):
        if not model.exists():
            options = {"method": method, "steps": 1, "settings": {"pretrained": False}}
            tussock.train(inputs, labels=site.labels, output=model, holdout=0, **options)
    return cases


def eager_seconds(network: MappingHead, tiles: Sequence[Inputs]) -> float:
    """For each tile, when these go through together."""
    inputs = [torch.from_numpy(group) for group in stacked(tiles)]
    with torch.inference_mode():
        network(*inputs)  # prepares kernels
        start, done = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < PEER_SECONDS:
            network(*inputs)
            done += len(tiles)
    return spent / done


def timed(path: Path, inputs: Sequence[str], folder: Path) -> tuple[object, ...]:
    model = load_model(path)
    predictor, tiling = model.predictor, model.predictor.tiling
    assert isinstance(predictor, NetworkPredictor) and tiling.tile, "it must have fixed tiles"
    bands, resolution = band_names(predictor), model.card.resolution
    survey = open_survey(inputs, bands=bands, model_resolution=resolution)
    extents = [scene.grid.window for scene in survey.scenes]
    count = sum(len(fixed_tiles(whole, tiling.tile, tiling.overlap, whole)) for whole in extents)
    tiles = [predictor.scaled(tile) for tile in workload(predictor, survey).sample(BATCH)]
    network = MappingHead(predictor.module(), predictor.settings.output_names)
    single, batched = (count * eager_seconds(network, tiles[:size]) for size in (1, BATCH))

    start = time.perf_counter()
    predictor.runner("float32")
    converting = time.perf_counter() - start
    options = "-o", folder, "--overwrite", "--json"
    ours = measure(*TUSSOCK, "predict", path, *inputs, *options)
    method, chosen = model.card.training.method, json.loads(ours.output)["precision"]
    leads = single / ours.seconds, batched / ours.seconds
    SCORES.append(Score(f"File to map, {method}", leads[0], "× eager PyTorch", 2, ours.peak_gb))
    return method, count, chosen, converting, ours.seconds, ours.peak_gb, single, *leads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the survey and the models")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--side", type=int, default=1792)
    parser.add_argument("--prepare", action="store_true", help="only write the survey and models")
    parser.add_argument("--models", nargs="+", type=Path, help="saved models, to time instead")
    parser.add_argument("--inputs", nargs="+", help="what --models map; every tile needs data")
    options = parser.parse_args()
    if bool(options.models) != bool(options.inputs):
        parser.error("--models and --inputs go together")
    if options.models:
        cases = [(model, options.inputs) for model in options.models]
    else:
        cases = prepare(options.folder, options.methods, options.side)
    if options.prepare:
        return
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TUSSOCK_CACHE"] = cache
        rows = [timed(*case, options.folder / "map") for case in cases]
    header = "Method", "Tiles", "Precision", "Converting, s", "predict, s", "Peak GB", "Eager, s"
    report((*header, "× eager", f"× eager in batches of {BATCH}"), rows)


if __name__ == "__main__":
    main()
