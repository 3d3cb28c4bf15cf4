"""Write aligned layers as one raster."""

import logging
import math
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from tussock.errors import InputError
from tussock.grid import Window
from tussock.layers.fitting import bands_to_fit, fit_layers
from tussock.layers.layer import Layer
from tussock.progress import track
from tussock.storage.files import FilePath, check_destination, whole_file
from tussock.storage.fingerprint import fingerprint
from tussock.survey.opening import Inputs, open_survey
from tussock.survey.survey import Scene, Survey
from tussock.tiling.rasters import RasterOutput, add_overviews, create_plain, fill_plain
from tussock.tiling.threads import in_threads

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
    work = files[0].parent / f".tussock-stack-{fingerprint(survey.fingerprint, chosen, titles)}"
    work.mkdir(parents=True, exist_ok=True)
    rasters = [RasterOutput(file, "float32", math.nan, titles) for file in files]
    try:
        with FileLock(work / "lock", timeout=0):
            _write(survey.scenes, chosen, rasters, work)
    except Timeout:
        raise InputError(f"Another run is writing this stack in {work.parent}. Wait.") from None
    except InputError:  # after any other interruption, the same command goes on from here
        shutil.rmtree(work, ignore_errors=True)
        raise
    shutil.rmtree(work, ignore_errors=True)
    return StackResult(files, titles, survey.notes)


def _write(
    scenes: Sequence[Scene], layers: Sequence[Layer], rasters: Sequence[RasterOutput], work: Path
) -> None:
    """Straight into the final files, since chunk files would double the time and the disk."""
    side = min(1024, max(256, math.isqrt(_CHUNK_VALUES // len(layers)) // 256 * 256))
    partials = {scene: work / f"{number}.tif" for number, scene in enumerate(scenes)}
    chunks = [(scene, window) for scene in scenes for window in scene.grid.window.split(side)]
    receipt, writing = work / "chunks done", threading.Lock()
    resumed = all(path.exists() for path in (receipt, *partials.values()))
    done = int(receipt.read_text()) if resumed else 0
    if not resumed:
        receipt.unlink(missing_ok=True)
        for scene, raster in zip(scenes, rasters, strict=True):
            create_plain(partials[scene], scene.grid, raster)

    def fill(chunk: tuple[Scene, Window]) -> None:
        scene, window = chunk
        values = scene.read(scene.grid.crop(window), layers).values
        with writing:
            fill_plain(partials[scene], window, values)

    with track("Stacking", len(chunks) - done) as advance:
        for count, _ in enumerate(in_threads(fill, chunks[done:]), done + 1):
            with whole_file(receipt) as partial:
                partial.write_text(str(count))
            advance(1)
    with track("Adding overviews", len(scenes)) as advance:
        for _ in in_threads(add_overviews, partials.values()):
            advance(1)
    for partial, raster in zip(partials.values(), rasters, strict=True):
        raster.path.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(raster.path)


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
