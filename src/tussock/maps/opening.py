"""From what was given as MAP to class maps, their classes and their cover."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.labels.classes import CLASSES_TAG, ClassTable
from tussock.labels.legend import read_legend
from tussock.labels.naming import Tag, build_classes
from tussock.maps.areas import Cover, measure_cover
from tussock.maps.class_map import ClassMap
from tussock.maps.legend import CLASS_TABLE, read_names
from tussock.phrases import listing
from tussock.storage.files import FilePath
from tussock.storage.remote import refuse_url
from tussock.survey.arguments import by_scene
from tussock.survey.settings import InputFile


@dataclass(frozen=True)
class MapSet:
    source: str
    maps: list[ClassMap]
    classes: ClassTable
    """Holds every id that the maps give."""
    cover: Cover

    @property
    def extent(self) -> Array:
        """Mapped pixels and square metres."""
        return np.sum(list(self.cover.values()), axis=0)

    def check_named_alike(self, classes: ClassTable, used: Iterable[int], labels: str) -> None:
        """`classes` continues the maps' own, and `used` are the positions that have labels."""
        if min(used, default=len(classes)) >= len(self.classes):
            theirs, ours = (
                [c.name for c in t] for t in (classes[len(self.classes) :], self.classes)
            )
            raise InputError(
                f"{labels}: the classes there ({listing(theirs)}) match none of the map's "
                f"({listing(ours)}). Name the map's ids with --classes, or check --class-field."
            )


def open_maps(source: FilePath, classes: FilePath | None = None) -> MapSet:
    """A file, a path with `{id}`, or a folder. `classes` names ids that the maps leave unnamed."""
    refuse_url(source)
    maps = [ClassMap.open(path, scene_id) for scene_id, path in _files(Path(source)).items()]
    cover = measure_cover(maps)
    if not cover:
        raise InputError(f"{source} has no valid pixel. Give a map that holds class ids.")
    described = _described_classes(maps)
    legend = read_legend(classes)
    tags: dict[int, Tag | None] = {}
    for class_id in sorted(cover.keys() | described.keys()):
        tag = described.get(class_id, Tag(id=class_id))
        tags[class_id] = tag if tag.name else legend.apply(tag)
    table, index = build_classes(Counter(filter(None, tags.values())), ())
    merged = {old: table[index[tag]].id if tag else None for old, tag in tags.items()}
    recoded = {old: new for old, new in merged.items() if old != new}
    if recoded:
        maps = [replace(each, recoded=recoded) for each in maps]
        cover = measure_cover(maps)
    if not cover:
        raise InputError(f"{classes} leaves every class of {source} without a name. Name some.")
    return MapSet(str(source), maps, table, cover)


def _files(source: Path) -> dict[str | None, Path]:
    if source.is_dir():
        if (source / "map.tif").exists():
            return {None: source / "map.tif"}
        source = (source / "maps" if (source / "maps").is_dir() else source) / "{id}.tif"
    return {scene: entry.path for scene, (entry,) in by_scene([InputFile(path=source)]).items()}


def _described_classes(maps: list[ClassMap]) -> dict[int, Tag]:
    found: dict[int, Tag] = {}
    for each in maps:
        for tag in _classes_of(each):
            if tag.id is not None and found.setdefault(tag.id, tag).name != tag.name:
                raise InputError(
                    f"{each.path} calls class {tag.id} {tag.text}, but another of the maps calls "
                    f"it {found[tag.id].text}. Assess maps from different models separately."
                )
    return found


def _classes_of(class_map: ClassMap) -> list[Tag]:
    try:
        table = CLASS_TABLE.validate_json(class_map.tags.get(CLASSES_TAG, ""))
    except ValidationError:  # not a map of Tussock's
        return [Tag(name, class_id) for class_id, name in read_names(class_map.path).items()]
    return [Tag(None if c.name == str(c.id) else c.name, c.id, c.colour) for c in table]
