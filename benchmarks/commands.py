"""Time every command, and its Python function, by size of input and on awkward inputs.

    python -m benchmarks.commands --prepare                 # makes the inputs, once
    python -m benchmarks.commands                           # every site
    python -m benchmarks.commands --sites large --only train predict --ways function

A command is a whole process. Its function is called in this one, which keeps its libraries from
one call to the next. Start-up is nothing beside the jobs of the three longest sites, so their
functions run only if `--ways` asks. Each site starts with an empty cache, and training is cut to
a few steps, so that the figures show everything else. A job that fails does not stop the others.
"""

import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import rasterio
from affine import Affine

import tussock
from benchmarks.inputs import (
    LEFT,
    PIXEL,
    SEED_SIDE,
    TOP,
    mosaic,
    parser_with_folder,
    plots,
    seed_survey,
    write_repeated,
)
from benchmarks.measure import measure_tussock, report
from tussock.learning.catalogue import load_method

SMALL, USUAL, LARGE = (1024, 1024), (4096, 4096), (13_312, 13_312)
SCENES, SCENE_SIDE = 5000, 64
_DEGREES = Affine(6.6e-7, 0, 15, 0, -4.5e-7, 46.95)
_AWKWARD = ("inspect", "stack", "features", "train", "predict", "assess")
_LARGE = (*_AWKWARD, "sample", "explain")
# The mosaics repeat one survey, so `select`, which drops copies, would see the same rows in each.
_USUAL = (*_LARGE, "map", "compare")
_SMALL = (*_USUAL, "methods", "select", "export", "fuse")
_LONG = ("large", "scenes", "polygons")


@dataclass(frozen=True)
class Site:
    inputs: list[object]
    labels: Path
    commands: tuple[str, ...] = _AWKWARD


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_gb: float = 0


def sized(folder: Path, shape: tuple[int, int], polygons: int, commands: tuple[str, ...]) -> Site:
    images = [mosaic(folder, shape, sensor) for sensor in ("rgb", "ms")]
    return Site([*images], plots(folder, shape, polygons), commands)


def stored_as(folder: Path, kind: str, **profile: object) -> Site:
    return Site([mosaic(folder, USUAL, kind=kind, **profile)], plots(folder, USUAL, 500))


def in_degrees(folder: Path) -> Site:
    """The second sensor is on the same grid of degrees, at half the resolution."""
    path = folder / "plots-degrees.gpkg"
    if not path.exists():
        frame = geopandas.read_file(plots(folder, USUAL, 500))
        move = _DEGREES * ~Affine(PIXEL, 0, LEFT, 0, -PIXEL, TOP)
        moved = frame.affine_transform(move.to_shapely()).set_crs(4326, allow_override=True)
        geopandas.GeoDataFrame(frame[["class"]], geometry=moved).to_file(path)
    place = {"kind": "degrees", "crs": "EPSG:4326"}
    rgb = mosaic(folder, USUAL, transform=_DEGREES, **place)
    return Site(
        [rgb, mosaic(folder, USUAL, "ms", transform=_DEGREES * Affine.scale(2), **place)], path
    )


def many_bands(folder: Path) -> Site:
    path, shape = folder / "bands" / "cube.tif", (2048, 2048)
    if not path.exists():
        with rasterio.open(seed_survey(folder) / "rgb.tif") as seed:
            mixes = np.random.default_rng(0).uniform(1, 20, (100, 3)).astype(np.float32)
            values = np.tensordot(mixes, seed.read(), 1).astype(np.uint16)
        write_repeated(path, values, shape, [f"{400 + 5 * band} nm" for band in range(100)])
    return Site([path], plots(folder, shape, 500))


def many_scenes(folder: Path) -> Site:
    """Cut from a mosaic, row by row."""
    with rasterio.open(seed_survey(folder) / "rgb.tif") as seed:
        values, names = seed.read(), seed.descriptions
    for number in range(SCENES):
        row, col = (place * SCENE_SIDE for place in divmod(number, USUAL[1] // SCENE_SIDE))
        part = values[:, row % SEED_SIDE :, col % SEED_SIDE :][:, :SCENE_SIDE, :SCENE_SIDE]
        corner = Affine(PIXEL, 0, LEFT + col * PIXEL, 0, -PIXEL, TOP - row * PIXEL)
        path = folder / "scenes" / f"{number}.tif"
        write_repeated(path, part, part.shape[1:], names, transform=corner, tiled=False)
    return Site(
        [folder / "scenes" / "{id}.tif"],
        plots(folder, USUAL, 500),
        ("inspect", "train", "predict", "assess"),
    )


SITES: dict[str, Callable[[Path], Site]] = {
    "small": lambda folder: sized(folder, SMALL, 100, _SMALL),
    "usual": lambda folder: sized(folder, USUAL, 500, _USUAL),
    "large": lambda folder: sized(folder, LARGE, 5000, _LARGE),
    "striped": lambda folder: stored_as(folder, "striped", tiled=False, compress="lzw"),
    "jpeg": lambda folder: stored_as(folder, "jpeg", compress="jpeg", photometric="ycbcr"),
    "degrees": in_degrees,
    "bands": many_bands,
    "scenes": many_scenes,
    "polygons": lambda folder: Site(
        [mosaic(folder, (20_732, 22_169))],
        plots(folder, (20_732, 22_169), 50_000),
        ("inspect", "features", "train"),
    ),
}


def calls(site: Site, out: Path, method: str) -> dict[str, tuple[list[Any], dict[str, Any]]]:
    """Each command's arguments and options. Later ones read what earlier ones wrote."""
    inputs, labels, model = site.inputs, {"labels": site.labels}, out / "model.tussock"
    learning = {**labels, "method": method, "steps": 10, "holdout": 0.2}
    stack = "{id}.tif" if "{id}" in str(inputs) else "stack.tif"
    return {
        "methods": ([], {}),
        "inspect": ([inputs], labels),
        "stack": ([inputs], {"output": out / "stack" / stack}),
        "features": ([inputs], {**labels, "output": out / "table.csv"}),
        "select": (
            [out / "table.csv"],
            {"target": "class", "max_features": 4, "repeats": 0, "output": out / "study"},
        ),
        "train": ([inputs], {**learning, "output": model}),
        "predict": ([model, inputs], {"output": out / "predicted"}),
        "assess": ([out / "predicted"], {**labels, "output": out / "assessed"}),
        "sample": ([out / "predicted"], {"output": out / "points.gpkg"}),
        "map": ([inputs], {**learning, "output": out / "site"}),
        "explain": ([model, inputs], {"effort": 0.1, "output": out / "why"}),
        "export": ([model], {"output": out / "model.onnx"}),
        "compare": (
            [inputs],
            {
                **labels,
                "methods": "compact,lr",
                "steps": 10,
                "holdout": 0.2,
                "output": out / "trial",
            },
        ),
        "fuse": ([inputs], {"steps": 2, "settings": {"width": 4}, "output": out / "fused"}),
    }


def as_command(name: str, arguments: list[Any], options: dict[str, Any], cache: Path) -> Timing:
    words = [word for each in arguments for word in (each if isinstance(each, list) else [each])]
    for key, value in options.items():
        if key == "settings":
            words += [f"--set={setting}={chosen}" for setting, chosen in value.items()]
        else:
            words += [f"--{key.replace('_', '-')}", value]
    done = measure_tussock(cache, name, *words)
    return Timing(done.seconds, done.cpu_seconds, done.peak_gb)


def as_function(name: str, arguments: list[Any], options: dict[str, Any], cache: Path) -> Timing:
    os.environ["TUSSOCK_CACHE"] = str(cache)
    load_method("compact")  # so that the first call is not charged for importing PyTorch
    function, start, cpu = getattr(tussock, name), time.perf_counter(), time.process_time()
    function(*arguments, **options)
    return Timing(time.perf_counter() - start, time.process_time() - cpu)


WAYS = {"command": as_command, "function": as_function}


def timed(
    site: Site, way: str, only: Sequence[str], method: str, folder: Path
) -> Iterator[tuple[str, Timing | None]]:
    """Each job in turn, with None for one that failed."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for job, call in calls(site, Path(scratch), method).items():
            if job in only:
                try:
                    timing = WAYS[way](job, *call, Path(scratch, "cache"))
                except Exception:
                    traceback.print_exc()
                    timing = None
                yield job, timing


def report_by_job(timings: dict[tuple[str, str], dict[str, Timing | None]]) -> None:
    """From the timings of each job and site, by way."""
    jobs, sites = (list(dict.fromkeys(names)) for names in zip(*timings, strict=True))

    def cell(job: str, site: str) -> str | None:
        texts = []
        for way, timing in timings.get((job, site), {}).items():
            text = f"{timing.seconds:.{int(timing.seconds < 9.95)}f}" if timing else "failed"
            texts.append(text if way == "command" else f"({text})")
        return " ".join(texts) or None

    def peak(site: str) -> str | None:
        commands = (timings.get((job, site), {}).get("command") for job in jobs)
        most = max((each.peak_gb for each in commands if each), default=None)
        return None if most is None else f"{most:.1f}"

    rows = [[job, *(cell(job, site) for site in sites)] for job in jobs]
    report(["Seconds (as a function)", *sites], [*rows, ["Peak GB of any", *map(peak, sites)]])


def main() -> None:
    parser = parser_with_folder(__doc__)
    parser.add_argument("--sites", nargs="+", choices=SITES, default=list(SITES))
    parser.add_argument(
        "--only", nargs="+", choices=_SMALL, help="commands, with those whose files they read"
    )
    parser.add_argument("--ways", nargs="+", choices=WAYS)
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    sites = {name: SITES[name](options.folder) for name in options.sites}
    if options.prepare:
        return
    timings: dict[tuple[str, str], dict[str, Timing | None]] = {}
    for name, site in sites.items():
        only = options.only or site.commands
        for way in options.ways or (["command"] if name in _LONG else WAYS):
            for job, timing in timed(site, way, only, options.method, options.folder):
                timings.setdefault((job, name), {})[way] = timing
                figures = [f"{k} {v:.1f}" for k, v in vars(timing).items() if v] if timing else []
                print(name, job, f"{way}:", ", ".join(figures) or "failed", flush=True)
    report_by_job(timings)
    sys.exit(not all(all(ways.values()) for ways in timings.values()))


if __name__ == "__main__":
    main()
