"""Write aligned layers as one raster."""

import logging
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from tussock.errors import InputError
from tussock.grid import Window
from tussock.layers.fitting import bands_to_fit, fit_layers
from tussock.layers.layer import Layer
from tussock.storage.files import FilePath, check_destination
from tussock.storage.fingerprint import fingerprint
from tussock.survey.opening import Inputs, open_survey
from tussock.survey.survey import Scene, Survey
from tussock.tiling.engine import Chunk, Job, run_jobs
from tussock.tiling.rasters import RasterOutput

_CHUNK_VALUES = 16 * 1024**2
_SAMPLE_SIDE, _SAMPLE_WINDOWS = 128, 64


@dataclass(frozen=True)
class StackResult:
    files: tuple[Path, ...]
    layers: tuple[str, ...]
    notes: tuple[str, ...]


def stack(
    inputs: Inputs,
    *,
    output: FilePath,
    layers: str | Sequence[str] | None = None,
    resolution: float | None = None,
    overwrite: bool = False,
) -> StackResult:
    """Write the layers on the working grid as named float32 bands, with NaN for no data.

    For a collection, `output` holds `{id}`.
    """
    output = Path(output)
    if output.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{output} would be a GeoTIFF under another name. End -o in .tif.")
    check_destination(output, overwrite=overwrite)
    names = [n for n in layers.split(",") if n.strip()] if isinstance(layers, str) else layers
    survey = open_survey(inputs, resolution=resolution, layers=names)
    files = _destinations(survey, output, overwrite=overwrite)
    for note in survey.notes:
        logging.getLogger(__name__).info(note)

    titled = _titled(survey, names)
    chosen, titles = fitted_without_labels(survey, tuple(titled)), tuple(titled.values())
    side = min(1024, max(256, math.isqrt(_CHUNK_VALUES // len(chosen)) // 256 * 256))
    jobs = [
        Job(
            scene.grid,
            partial(_compute, scene, chosen),
            {"stack": RasterOutput(file, "float32", math.nan, titles)},
            side,
        )
        for scene, file in zip(survey.scenes, files, strict=True)
    ]
    key = fingerprint(survey.fingerprint, chosen, str(output))
    work = files[0].parent / f".tussock-stack-{key}"
    try:
        run_jobs(jobs, work, "Stacking")
    except InputError:  # after any other interruption, the same command goes on from here
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)
    return StackResult(files, titles, survey.notes)


def _destinations(survey: Survey, output: Path, *, overwrite: bool) -> tuple[Path, ...]:
    if survey.is_collection != ("{id}" in str(output)):
        raise InputError(
            f"{output} must hold {{id}} if and only if the inputs do. For many scenes, give one "
            "stack each, as in -o 'stacks/{id}.tif'."
        )
    files = tuple(Path(str(output).replace("{id}", scene.id or "")) for scene in survey.scenes)
    for file in files:
        if file.resolve() in survey.files:
            raise InputError(f"{file} is one of the inputs. Choose another -o.")
        check_destination(file, overwrite=overwrite)
    return files


def _titled(survey: Survey, names: Sequence[str] | None) -> dict[Layer, str]:
    """Each layer under the name that it was asked for by."""
    if names is None:
        return {layer: layer.name for layer in survey.layers()}
    titled: dict[Layer, str] = {}
    for name in names:
        found = survey.layers([name])
        for layer in found:
            titled.setdefault(layer, name.strip() if len(found) == 1 else layer.name)
    return titled


def fitted_without_labels(survey: Survey, layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    """With no labels, constants such as VCI's range are fitted on windows from all over."""
    names = bands_to_fit(layers)
    if not names:
        return layers
    bands = survey.layers(names)
    places = [(s, window) for s in survey.scenes for window in s.grid.window.split(_SAMPLE_SIDE)]
    found = []
    for place in np.random.default_rng(0).permutation(len(places)):
        scene, window = places[place]
        pixels = scene.read(scene.grid.crop(window), bands)
        if pixels.complete.any():
            found.append(pixels.values[:, pixels.complete])
        if len(found) == _SAMPLE_WINDOWS:
            break
    if not found:
        raise InputError(
            f"No pixel has data in all of {', '.join(names)}. Give images of the same ground."
        )
    return fit_layers(layers, dict(zip(names, np.concatenate(found, axis=1), strict=True)))


def _compute(scene: Scene, layers: Sequence[Layer], window: Window) -> Chunk:
    values = scene.read(scene.grid.crop(window), layers).values
    return Chunk() if all(np.isnan(band).all() for band in values) else Chunk({"stack": values})
