"""From whatever was given to `--labels` to labels on the imagery."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from tussock.errors import InputError
from tussock.labels.assembly import assemble
from tussock.labels.classes import ClassTable
from tussock.labels.formats.masks import lay_mask, open_mask
from tussock.labels.formats.shapes import Shapes, stated_crs
from tussock.labels.grounds import Ground, survey_ground
from tussock.labels.labels import Labels, counted
from tussock.labels.layout import Layout
from tussock.labels.legend import Legend, read_legend
from tussock.storage.files import FilePath
from tussock.survey.settings import LabelFile, read_label_files

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["Ground", "LabelInputs", "open_labels", "survey_ground"]

LabelInputs: TypeAlias = "FilePath | DataFrame | Sequence[FilePath | DataFrame]"

_ID = "{id}"


def open_labels(
    inputs: "LabelInputs | None",
    grounds: Sequence[Ground],
    *,
    class_field: str | None = None,
    classes: FilePath | None = None,
    plot_size: float | None = None,
    known: ClassTable = (),
    files: Sequence[LabelFile] = (),
) -> Labels:
    """Read labels and lay them on the grounds.

    The class table starts with `known`, whose classes are matched by name. `files` are the
    `[[labels]]` of a survey.toml: they say how to read the inputs that they name, and stand in
    when there are no inputs.
    """
    if plot_size is not None and not 0 < plot_size < math.inf:
        raise InputError(f"--plot-size {plot_size:g}: give the side of a plot in metres, above 0.")
    legend = read_legend(classes)
    everywhere = dict(enumerate(grounds))
    layouts: list[Layout] = []
    notes = []
    for position, entry in enumerate(_entries(inputs, files), 1):
        settings = entry if isinstance(entry, LabelFile) else LabelFile(path=Path())
        if class_field and not settings.class_field:
            settings = settings.model_copy(update={"class_field": class_field})
        if not isinstance(entry, LabelFile):
            shapes = _read_frame(entry, f"table {position} of the labels", settings, everywhere)
            layouts.extend(_lay([shapes], everywhere, plot_size))
        elif _ID not in str(entry.path):
            layouts.extend(_lay_file(Path(entry.path), settings, everywhere, legend, plot_size))
        else:
            paths = _paths_by_scene(str(entry.path), grounds)
            for scene, path in paths.items():
                layouts.extend(
                    _lay_file(path, settings, {scene: grounds[scene]}, legend, plot_size)
                )
            if missing := len(grounds) - len(paths):
                notes.append(f"{entry.path} has no file for {counted(missing, 'scene')}.")
    return assemble(layouts, grounds, legend, known).noting(*notes)


def _entries(
    inputs: "LabelInputs | None", files: Sequence[LabelFile]
) -> "list[LabelFile | DataFrame]":
    if isinstance(inputs, str) or not isinstance(inputs, Sequence):
        inputs = [] if inputs is None else [inputs]
    described = {Path(file.path).resolve(): file for file in files}
    entries: list[LabelFile | DataFrame] = []
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            entries.append(given)
        elif Path(given).suffix.lower() == ".toml":
            entries.extend(read_label_files(Path(given)))
        else:
            entries.append(described.get(Path(given).resolve()) or LabelFile(path=Path(given)))
    if not (entries if len(inputs) else files):
        raise InputError("No labels were given. Add --labels FILE, or [[labels]] to survey.toml.")
    return entries or list(files)


def _paths_by_scene(pattern: str, grounds: Sequence[Ground]) -> dict[int, Path]:
    if grounds[0].id is None:
        raise InputError(
            f"{pattern} has {_ID} in it, but the imagery has not. "
            f"Give one label file, or put {_ID} in the paths of the images too."
        )
    paths = [Path(pattern.replace(_ID, str(ground.id))) for ground in grounds]
    found = {scene: path for scene, path in enumerate(paths) if path.exists()}
    if not found:
        raise InputError(
            f"No file matches {pattern} for any scene: {paths[0]}, for one, was not found. "
            "Check the folder and the suffix."
        )
    return found


def _lay_file(
    path: Path,
    settings: LabelFile,
    grounds: Mapping[int, Ground],
    legend: Legend,
    plot_size: float | None,
) -> Iterator[Layout]:
    if not path.exists():
        raise InputError(f"{path} was not found. Check the path of the labels.")
    # GDAL would take a table of three numeric columns for a raster.
    is_text = path.suffix.lower() in (".csv", ".tsv", ".tab", ".txt", ".xml", ".json")
    if not is_text and (mask := open_mask(path)) is not None:
        with mask:
            yield lay_mask(mask, grounds, legend, stated_crs(settings))
    else:
        yield from _lay(_read_shapes(path, settings, grounds), grounds, plot_size)


# Masks need neither pandas nor shapely, so the functions below import them when they are called.
def _lay(
    found: Sequence[Shapes], grounds: Mapping[int, Ground], plot_size: float | None
) -> Iterator[Layout]:
    from tussock.labels.placing import lay_shapes

    return (lay_shapes(shapes, grounds, plot_size) for shapes in found)


def _read_shapes(path: Path, settings: LabelFile, grounds: Mapping[int, Ground]) -> list[Shapes]:
    from tussock.labels.formats import envi, labelme, vectors
    from tussock.storage.user_tables import TABLE_SUFFIXES, read_table

    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        table = read_table(path, encoding=settings.encoding, sheet=settings.sheet)
        return [_read_frame(table, str(path), settings, grounds)]
    if suffix == ".xml":
        return envi.read_envi(path)
    drawn = labelme.read_labelme(path, settings.encoding) if suffix == ".json" else None
    return [drawn or vectors.read_vectors(path, settings)]


def _read_frame(
    frame: "DataFrame", source: str, settings: LabelFile, grounds: Mapping[int, Ground]
) -> Shapes:
    from geopandas import GeoDataFrame

    from tussock.labels.formats import points, vectors

    if isinstance(frame, GeoDataFrame):
        return vectors.shapes_of_frame(frame, source, settings)
    grids = [ground.grid for ground in grounds.values()]
    return points.shapes_of_table(frame, source, settings, grids)
