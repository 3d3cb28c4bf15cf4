"""From whatever was given to `--labels` to labels on the imagery."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from rasterio.io import DatasetReader

from tussock.errors import InputError
from tussock.labels.assembly import assemble
from tussock.labels.classes import ClassTable
from tussock.labels.formats.masks import lay_mask, open_mask
from tussock.labels.formats.shapes import Shapes, stated_crs
from tussock.labels.grounds import Ground, in_pixels, survey_ground
from tussock.labels.labels import Labels
from tussock.labels.layout import Layout
from tussock.labels.legend import Legend, read_legend
from tussock.labels.runs import groups
from tussock.phrases import counted
from tussock.storage.files import FilePath, paths_in
from tussock.storage.remote import refuse_url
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
        settings = _settings(entry, class_field)
        if not isinstance(entry, LabelFile):
            shapes = _read_frame(entry, _source(entry, position), settings, everywhere)
            layouts.extend(_lay(shapes, everywhere, plot_size))
        elif _ID not in str(entry.path):
            layouts.extend(_lay_file(Path(entry.path), settings, everywhere, legend, plot_size))
        else:
            paths = paths_by_scene(str(entry.path), grounds)
            for scene, path in paths.items():
                layouts.extend(
                    _lay_file(path, settings, {scene: grounds[scene]}, legend, plot_size)
                )
            if missing := len(grounds) - len(paths):
                notes.append(f"{entry.path} has no file for {counted(missing, 'scene')}.")
    return assemble(layouts, grounds, legend, known).noting(*notes)


def label_tables(
    inputs: "LabelInputs", class_field: str | None, files: Sequence[LabelFile] = ()
) -> "Iterator[tuple[str, LabelFile, DataFrame | None]]":
    """Each input's name and settings, and its rows if it is a table or a vector file."""
    for position, entry in enumerate(_entries(inputs, files), 1):
        source, settings = _source(entry, position), _settings(entry, class_field)
        if not isinstance(entry, LabelFile):
            yield source, settings, entry
        elif _ID in source:
            yield source, settings, None
        else:
            with _read_file(Path(entry.path), settings) as found:
                yield source, settings, None if isinstance(found, DatasetReader | list) else found


def _source(entry: "LabelFile | DataFrame", position: int) -> str:
    return str(entry.path) if isinstance(entry, LabelFile) else f"table {position} of the labels"


def _settings(entry: "LabelFile | DataFrame", class_field: str | None) -> LabelFile:
    settings = entry if isinstance(entry, LabelFile) else LabelFile(path=Path())
    return settings.model_copy(update={"class_field": settings.class_field or class_field})


def _entries(
    inputs: "LabelInputs | None", files: Sequence[LabelFile]
) -> "list[LabelFile | DataFrame]":
    if isinstance(inputs, str) or not isinstance(inputs, Sequence):
        inputs = [] if inputs is None else [inputs]
    described = {Path(file.path).resolve(): file for file in files}
    for path in paths_in(list(inputs)):
        refuse_url(path)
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


def paths_by_scene(pattern: str, grounds: Sequence[Ground]) -> dict[int, Path]:
    if grounds[0].id is None:
        raise InputError(
            f"{pattern} has {_ID} in it, but the imagery has not. "
            f"Give one file, or put {_ID} in the paths of the images too."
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
    with _read_file(path, settings) as found:
        if isinstance(found, DatasetReader):
            yield lay_mask(found, grounds, legend, stated_crs(settings))
        elif isinstance(found, list):
            yield from _lay(found, grounds, plot_size)
        else:
            yield from _lay(_read_frame(found, str(path), settings, grounds), grounds, plot_size)


# Masks need neither pandas nor shapely, so the functions below import them when they are called.
def _read_file(
    path: Path, settings: LabelFile
) -> "AbstractContextManager[DatasetReader | list[Shapes] | DataFrame]":
    refuse_url(path)  # one from survey.toml
    if not path.exists():
        raise InputError(f"{path} was not found. Check the path of the labels.")
    suffix = path.suffix.lower()
    # GDAL would take a table of three numeric columns for a raster.
    is_text = suffix in (".csv", ".tsv", ".tab", ".txt", ".xml", ".json")
    if not is_text and (mask := open_mask(path)) is not None:
        return mask
    from tussock.labels.formats import envi, labelme, vectors
    from tussock.storage.user_tables import TABLE_SUFFIXES, read_table

    if suffix in TABLE_SUFFIXES:
        return nullcontext(read_table(path, encoding=settings.encoding, sheet=settings.sheet))
    if suffix == ".xml":
        return nullcontext(envi.read_envi(path))
    drawn = labelme.read_labelme(path, settings.encoding) if suffix == ".json" else None
    return nullcontext([drawn] if drawn else vectors.read_frame(path, settings))


def _lay(
    found: Sequence[Shapes], grounds: Mapping[int, Ground], plot_size: float | None
) -> Iterator[Layout]:
    from tussock.labels.placing import lay_shapes

    return (lay_shapes(shapes, grounds, plot_size) for shapes in found)


def _read_frame(
    frame: "DataFrame", source: str, settings: LabelFile, grounds: Mapping[int, Ground]
) -> list[Shapes]:
    """Among images without georeferencing, a column `image` says which one each row lies on."""
    from geopandas import GeoDataFrame

    from tussock.labels.formats import fields, points, vectors

    grids = [ground.grid for ground in grounds.values()]
    column = len(grids) > 1 and any(map(in_pixels, grids)) and fields.find_column(frame, ["image"])
    rows = frame.drop(columns=column) if column else frame
    if isinstance(rows, GeoDataFrame):
        shapes = vectors.shapes_of_frame(rows, source, settings)
    else:
        shapes = points.shapes_of_table(rows, source, settings, grids)
    if not column or frame.empty:
        return [shapes]
    ids, drafts = {ground.id for ground in grounds.values()}, fields.read_drafts(rows)
    images = np.array([n if n in ids else Path(n).stem for n in map(str, frame[column])])
    return [
        replace(
            shapes,
            geometries=shapes.geometries[own],
            tags=[shapes.tags[row] for row in own],
            draft=drafts[own],
            image_name=str(images[own[0]]),
        )
        for own in groups(np.unique(images, return_inverse=True)[1])
    ]
