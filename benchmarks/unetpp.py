"""UNet++ (ResNet-34, ten bands, five classes) beside geoai, ONNX Runtime and eager PyTorch.

Run `prepare FOLDER` once, then `mapping FOLDER`; `training` needs neither. The image repeats one
simulated survey. The first `mapping` includes converting and quantising the network, and later
ones find that done.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rasterio
import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn

import tussock
from benchmarks.measure import TUSSOCK, geoai_python, measure, report
from tussock.grid import Window
from tussock.learning.neural.grassland.segmenting import LOSSES
from tussock.models.network.head import MappingHead
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import load_model
from tussock.networks.catalogue import NetworkSpec
from tussock.networks.devices import training_precision
from tussock.simulation.grassland import simulate_grassland
from tussock.training.optimising import Optimiser
from tussock.training.patches import Batch
from tussock.training.recipe import Recipe, on_logits

PEER_SCRIPTS = Path(__file__).parent / "peers"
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
    predictor = _predictor(folder)
    example = torch.zeros(1, BANDS, *[predictor.tiling.tile] * 2)
    path = folder / "model.onnx"
    torch.jit.trace(_Scaled(predictor), example, check_trace=False).save(path.with_suffix(".pt"))
    measure(geoai_python(), "-c", _EXPORT, path.with_suffix(".pt"), path, predictor.tiling.tile)


# The exporter needs the onnx package, which only the peers' environment has.
_EXPORT = """
import sys, torch
example = torch.zeros(1, 10, int(sys.argv[3]), int(sys.argv[3]))
network = torch.jit.load(sys.argv[1]).eval()
torch.onnx.export(network, example, sys.argv[2], input_names=["image"], dynamo=False)
"""


class _Scaled(nn.Module):
    def __init__(self, predictor: NetworkPredictor) -> None:
        super().__init__()
        self.head = MappingHead(predictor.module(), [PROBABILITIES])
        scaling = predictor.settings.scalings[0]
        self.limits = torch.tensor([scaling.low, scaling.high, scaling.centre, scaling.spread])

    def forward(self, image: Tensor) -> Tensor:
        low, high, centre, spread = self.limits[..., None, None]
        return self.head((image.maximum(low).minimum(high) - centre) / spread)[0]


def mapping(folder: Path) -> None:
    """A peer maps a part. Its time for the whole is its start-up plus its rate on that part."""
    pixels = {}
    for name in ("whole", "part"):
        with rasterio.open(folder / f"{name}.tif") as file:
            pixels[name] = file.width * file.height
    cache, tiling = folder / "cache", _predictor(folder).tiling
    state = "converted before" if cache.exists() else "first run"
    files = folder / "model.tussock", folder / "whole.tif", "-o", folder / "map", "--overwrite"
    ours = measure("env", f"TUSSOCK_CACHE={cache}", *TUSSOCK, "predict", *files, "--json")
    precision = json.loads(ours.output)["precision"]
    rows = [(f"Tussock, {precision}, {state}", ours.seconds)]
    onnx = PEER_SCRIPTS / "onnx_tiles.py", folder / "model.onnx"
    peers = {
        "ONNX Runtime, the same tiles": (onnx, (tiling.tile, tiling.overlap)),
        "geoai, its defaults": ((PEER_SCRIPTS / "geoai_predict.py",), ("unetplusplus", CLASSES)),
    }
    for name, (before, after) in peers.items():
        part = measure(geoai_python(), *before, folder / "part.tif", folder / "peer.tif", *after)
        busy = float(part.output.split()[-1])
        rows.append((name, part.seconds - busy + busy * pixels["whole"] / pixels["part"]))
    report(
        (f"{pixels['whole'] / 1e6:.1f} Mpx, file to map", "Seconds", "Mpx/s", "Tussock's lead"),
        [(name, s, pixels["whole"] / s / 1e6, s / ours.seconds) for name, s in rows],
    )
    print(f"Tussock's peak memory: {ours.peak_gb:.2f} GB")


def training(side: int, steps: int) -> None:
    """One step on the same batch, with the same loss."""
    loss = LOSSES["focal-dice"]
    images, labels = torch.randn(BATCH, BANDS, side, side), torch.randint(5, (BATCH, side, side))
    stock = smp.UnetPlusPlus(encoder_weights=None, in_channels=BANDS, classes=CLASSES)
    adam = torch.optim.Adam(stock.parameters(), 1e-4)

    def eager() -> None:
        adam.zero_grad()
        loss(stock(images), labels).backward()
        adam.step()

    spec = NetworkSpec(architecture="unetpp", bands=(BANDS,), classes=CLASSES)
    recipe = Recipe(on_logits(loss), BATCH, 1e-4, epochs=1)
    optimiser = Optimiser(spec.build(pretrained=False), recipe, "cpu")
    batch = Batch((images.contiguous(memory_format=torch.channels_last),), labels, labels >= 0)
    ours, theirs = _median(lambda: optimiser.step(batch, 1e-4), steps), _median(eager, steps)
    report(
        (f"Training step, {side} px tiles", "Tiles/s", "Tussock's lead"),
        [
            (f"Tussock, {training_precision('cpu')}", BATCH / ours, 1.0),
            ("Eager PyTorch, float32", BATCH / theirs, theirs / ours),
        ],
    )


def _median(step: Callable[[], object], count: int) -> float:
    step()  # prepares kernels
    seconds = []
    for _ in range(count):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def _predictor(folder: Path) -> NetworkPredictor:
    predictor = load_model(folder / "model.tussock").predictor
    assert isinstance(predictor, NetworkPredictor)
    return predictor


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
    third.add_argument("--steps", type=int, default=3)
    arguments = vars(parser.parse_args())
    arguments.pop("job")(**arguments)
