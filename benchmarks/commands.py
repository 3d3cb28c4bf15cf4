"""Time every command, and its Python function, by size of input and on awkward inputs.

    python -m benchmarks.commands --sites small usual large
    python -m benchmarks.commands --sites striped jpeg degrees bands scenes polygons

A command is a whole process. Its function is called in this one, which keeps its libraries from
one call to the next. Each starts with an empty cache, and training is cut to a few steps, so that
the figures show everything else.
"""

import os
import tempfile
import time
from collections.abc import Callable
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

SMALL, USUAL, LARGE = (1024, 1024), (4096, 4096), (13_312, 13_312)
SCENES, SCENE_SIDE = 5000, 64
_DEGREES = Affine(6.6e-7, 0, 15, 0, -4.5e-7, 46.95)
_AWKWARD = ("inspect", "stack", "features", "train", "predict", "assess")


@dataclass(frozen=True)
class Site:
    inputs: list[object]
    labels: Path
    commands: tuple[str, ...] = _AWKWARD


def sized(folder: Path, shape: tuple[int, int], polygons: int) -> Site:
    images = [mosaic(folder, shape, sensor) for sensor in ("rgb", "ms")]
    return Site(images, plots(folder, shape, polygons), tuple(calls(Site([], folder), folder, "")))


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
    return Site([folder / "scenes" / "{id}.tif"], plots(folder, USUAL, 500))


SITES: dict[str, Callable[[Path], Site]] = {
    "small": lambda folder: sized(folder, SMALL, 100),
    "usual": lambda folder: sized(folder, USUAL, 500),
    "large": lambda folder: sized(folder, LARGE, 5000),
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


def as_command(
    name: str, arguments: list[Any], options: dict[str, Any], cache: Path
) -> list[float]:
    words = [word for each in arguments for word in (each if isinstance(each, list) else [each])]
    for key, value in options.items():
        if key == "settings":
            words += [f"--set={setting}={chosen}" for setting, chosen in value.items()]
        else:
            words += [f"--{key.replace('_', '-')}", value]
    done = measure_tussock(cache, name, *words)
    return [done.seconds, done.cpu_seconds, done.peak_gb]


def as_function(
    name: str, arguments: list[Any], options: dict[str, Any], cache: Path
) -> list[float]:
    os.environ["TUSSOCK_CACHE"] = str(cache)
    function, start, cpu = getattr(tussock, name), time.perf_counter(), time.process_time()
    function(*arguments, **options)
    return [time.perf_counter() - start, time.process_time() - cpu, np.nan]


def main() -> None:
    ways = {"command": as_command, "function": as_function}
    parser = parser_with_folder(__doc__)
    parser.add_argument("--sites", nargs="+", choices=SITES, default=["small"])
    parser.add_argument("--only", nargs="+", help="commands, with those whose files they read")
    parser.add_argument("--ways", nargs="+", choices=ways, default=list(ways))
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    sites = {name: SITES[name](options.folder) for name in options.sites}
    rows = []
    for name, site in () if options.prepare else sites.items():
        for way in options.ways:
            with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
                for command, call in calls(site, Path(scratch), options.method).items():
                    if command in site.commands and command in (options.only or [command]):
                        figures = ways[way](command, *call, Path(scratch, "cache"))
                        rows.append((name, command, way, *figures))
                        print(*rows[-1][:3], f"{figures[1]:.1f} s of CPU", flush=True)
    if rows:
        report(("Input", "Job", "Run as", "Seconds", "CPU seconds", "Peak GB"), rows)


if __name__ == "__main__":
    main()
