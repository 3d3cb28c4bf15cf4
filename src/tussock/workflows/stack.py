"""Write aligned layers as one raster."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tussock.arrays import Floats
from tussock.errors import InputError
from tussock.grid import Window
from tussock.layers.layer import Layer
from tussock.storage.files import FilePath, check_destination, check_spared, publish
from tussock.storage.fingerprint import fingerprint
from tussock.storage.work import WorkFolder
from tussock.survey.fitting import fitted_without_labels
from tussock.survey.opening import Inputs, open_survey
from tussock.survey.survey import Scene, Survey
from tussock.tiling.in_place import fill_rasters
from tussock.tiling.rasters import RasterOutput
from tussock.workflows.result import Result

_CHUNK_VALUES = 16 * 1024**2


@dataclass(frozen=True)
class StackResult(Result):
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
    folder = _work_folder(output)
    overwrite = overwrite or folder.publishing.exists()
    check_destination(output, overwrite=overwrite)
    names = [n for n in layers.split(",") if n.strip()] if isinstance(layers, str) else layers
    survey = open_survey(inputs, resolution=resolution, layers=names)
    files = _destinations(survey, output)
    _check_files(survey, files, overwrite=overwrite)
    for note in survey.notes:
        logging.getLogger(__name__).info(note)

    titled = _titled(survey, names)
    chosen, titles = fitted_without_labels(survey, tuple(titled)), tuple(titled.values())
    with folder.held(output):
        _check_files(survey, files, overwrite=overwrite)  # another run may have just finished
        work = folder.kept / fingerprint(survey.fingerprint, chosen, titles)
        written = _write(survey.scenes, chosen, titles, work)
        folder.publishing.touch()
        for path, file in zip(written, files, strict=True):
            publish(path, file)
    return StackResult(files, titles, survey.notes)


def _work_folder(output: Path) -> WorkFolder:
    """One for each -o, so that two runs on it meet, whatever their settings."""
    beside = next(parent for parent in output.absolute().parents if "{id}" not in str(parent))
    name = fingerprint(str(output.absolute().relative_to(beside)))
    return WorkFolder(beside / f".tussock-stack-{name}")


def _write(
    scenes: Sequence[Scene], layers: Sequence[Layer], titles: tuple[str, ...], work: Path
) -> list[Path]:
    def compute(number: int, window: Window) -> Floats:
        return scenes[number].read(scenes[number].grid.crop(window), layers).values

    side = min(1024, max(256, math.isqrt(_CHUNK_VALUES // len(layers)) // 256 * 256))
    rasters = [
        (scene.grid, RasterOutput(work / f"{number}.tif", "float32", math.nan, titles))
        for number, scene in enumerate(scenes)
    ]
    fill_rasters(rasters, compute, side, "Stacking")
    return [output.path for _, output in rasters]


def _destinations(survey: Survey, output: Path) -> tuple[Path, ...]:
    if survey.is_collection != ("{id}" in str(output)):
        raise InputError(
            f"{output} must hold {{id}} if and only if the inputs do. For many scenes, give one "
            "stack each, as in -o 'stacks/{id}.tif'."
        )
    return tuple(Path(str(output).replace("{id}", scene.id or "")) for scene in survey.scenes)


def _check_files(survey: Survey, files: Sequence[Path], *, overwrite: bool) -> None:
    check_spared(survey.files, [file for file in files if file.exists()])
    for file in files:
        check_destination(file, overwrite=overwrite)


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
