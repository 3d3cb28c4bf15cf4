"""What 100 more labels gain on the dune quadrats: placed by `sample --uncertain`, or at random.

The dense training labels play the field worker. Places are visited in order, and one gives a
quadrat if the 11 × 11 pixels around it are of one class, until there are enough.
"""

import argparse
import csv
import statistics
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import tussock
from benchmarks.measure import report

_HALF, _UNLABELLED = 5, 255

Masks = dict[str, np.ndarray]
Place = tuple[str, int, int]


def read_masks(folder: Path) -> Masks:
    return {path.stem: np.array(Image.open(path)) for path in sorted(folder.glob("*.png"))}


def random_places(dense: Masks, seed: int) -> Iterator[Place]:
    random, scenes = np.random.default_rng(seed), list(dense)
    while True:
        scene = scenes[random.integers(len(scenes))]
        row, col = random.integers(dense[scene].shape)
        yield scene, row, col


def uncertain_places(maps: Path, count: int, seed: int) -> Iterator[Place]:
    """Many places have no dense label, so a longer list follows if the first runs out."""
    path, seen = maps.with_name("next.csv"), set()
    for size in (3 * count, 20 * count):
        tussock.sample(maps, output=path, uncertain=True, count=size, seed=seed, overwrite=True)
        for row in csv.DictReader(path.read_text("utf-8").splitlines()):
            place = Path(row["image"]).stem, int(float(row["y"])), int(float(row["x"]))
            if place not in seen:
                seen.add(place)
                yield place


def add_quadrats(dunes: Path, places: Iterable[Place], count: int, folder: Path) -> int:
    """Write the old quadrats and `count` new ones to `folder`. Gives the places visited."""
    dense, masks = (read_masks(dunes / "train" / name) for name in ("labels", "quadrats"))
    added = visited = 0
    for scene, row, col in places:
        visited += 1
        square = np.s_[row - _HALF : row + _HALF + 1, col - _HALF : col + _HALF + 1]
        found = dense[scene][square]
        whole = found.size == (2 * _HALF + 1) ** 2 and (masks[scene][square] == _UNLABELLED).all()
        if whole and found.min() == found.max() != _UNLABELLED:
            masks[scene][square] = found
            added += 1
        if added == count:
            break
    else:
        raise RuntimeError(f"Only {added} of {visited} places gave a quadrat.")
    folder.mkdir(parents=True)
    for scene, mask in masks.items():
        Image.fromarray(mask).save(folder / f"{scene}.png", compress_level=1)
    return visited


def train_and_score(dunes: Path, labels: Path, folder: Path, **training: object) -> float:
    """The mean IoU on the test part. The model stays in `folder`."""
    classes, model = dunes / "classes.csv", folder / "model.tussock"
    tussock.train(
        str(dunes / "train/images/{id}.jpg"),
        labels=labels / "{id}.png",
        classes=classes,
        holdout=0,
        output=model,
        **training,
    )
    predict(model, dunes / "test", folder / "test")
    scored = tussock.assess(folder / "test", labels=dunes / "test/labels/{id}.png", classes=classes)
    return scored.metrics.mean_iou


def predict(model: Path, part: Path, output: Path) -> None:
    tussock.predict(model, str(part / "images/{id}.jpg"), output=output, precision="float32")


def run_seed(dunes: Path, folder: Path, count: int, seed: int, **training: object) -> list[float]:
    """The mean IoU before; then for each way of choosing, the gain and the places visited."""
    before = train_and_score(dunes, dunes / "train/quadrats", folder, seed=seed, **training)
    predict(folder / "model.tussock", dunes / "train", folder / "train")
    row = [before]
    for name, places in (
        ("uncertain", uncertain_places(folder / "train", count, seed)),
        ("random", random_places(read_masks(dunes / "train/labels"), seed)),
    ):
        labels = folder / name / "labels"
        visited = add_quadrats(dunes, places, count, labels)
        after = train_and_score(dunes, labels, folder / name, seed=seed, **training)
        row += [after - before, visited]
    print(f"Seed {seed}: {row}", flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds dunes")
    parser.add_argument("--steps", type=int, default=400, help="of each of three models a seed")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--count", type=int, default=100, help="labels to add")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        training = {"steps": given.steps, "method": given.method}
        rows = [
            run_seed(given.data / "dunes", Path(scratch, str(seed)), given.count, seed, **training)
            for seed in given.seeds
        ]
    means = [statistics.fmean(column) for column in zip(*rows, strict=True)]
    report(
        ("Seed", "Mean IoU before", "Gain, uncertain", "Visited", "Gain, random", "Visited"),
        [*((seed, *row) for seed, row in zip(given.seeds, rows, strict=True)), ("mean", *means)],
    )


if __name__ == "__main__":
    main()
