"""A survey.toml that spells out what was understood, for the user to correct."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from tussock.storage.files import whole_file
from tussock.storage.remote import Url
from tussock.survey.naming import NO_EVIDENCE
from tussock.survey.planning import ScenePlan
from tussock.survey.reading import Reading
from tussock.survey.settings import VERSION, InputFile, Settings

_GUIDE = """\
# Give this file to any tussock command in place of the inputs. Paths are relative to it.
#
# An input can also state:
#   unit = "reflectance"    of stored * scale + offset; or counts, kelvin, dB, feet...
#   scale = 0.0001
#   offset = -0.1
#   nodata = -9999          or "none"
#   crs = "EPSG:32633"
#
# Tables that can be added at the end:
#   [registration.shifts]
#   thermal = [0.4, -0.2]   metres east and north
#   [formulas]
#   mine = "(nir - rededge) / (nir + red)"

"""


def write_settings(path: Path, settings: Settings, plans: Sequence[ScenePlan]) -> None:
    inputs = [
        spelled
        for origin, entry in enumerate(settings.inputs)
        for spelled in _spelled_out(origin, entry, plans)
    ]
    whole = settings.model_copy(update={"inputs": tuple(inputs)})
    table = whole.model_dump(exclude_defaults=True, exclude={"inputs", "labels"})
    text = _GUIDE + tomli_w.dumps({"version": VERSION, **table})
    # Written one by one, or short entries would be squeezed onto a line each.
    for key, entries in (("inputs", whole.inputs), ("labels", whole.labels)):
        for one in entries:
            fields = one.model_dump(exclude_defaults=True)
            fields["path"] = _relative(one.path, path.parent)
            text += f"\n[[{key}]]\n{tomli_w.dumps(fields)}"
    with whole_file(path) as partial:
        partial.write_text(text, encoding="utf-8")


def _spelled_out(origin: int, entry: InputFile, plans: Sequence[ScenePlan]) -> list[InputFile]:
    """A folder becomes its files. A pattern stays one entry."""
    gathered = [plan.gathered for plan in plans]
    rasters = [pair for one in gathered for pair in one.rasters if pair[0].origin == origin]
    if len(plans) != 1 or not entry.path.is_dir():
        return [_stated(entry, [reading for _, reading in rasters])]
    unused = {skipped.path for skipped in plans[0].skipped}
    others = [*gathered[0].clouds, *gathered[0].series]
    return [
        *(_stated(found.entry, [read]) for found, read in rasters if read.path not in unused),
        *(found.entry for found in others if found.origin == origin),
    ]


def _stated(entry: InputFile, readings: Sequence[Reading]) -> InputFile:
    """The entry, with whatever holds for all of its files and bands."""
    update: dict[str, Any] = {}
    # A lone band with no name may be heights. Calling it b1 would make it an image's.
    lone = any([naming.reason for naming in one.namings] == [NO_EVIDENCE] for one in readings)
    if len({_band_list(reading) for reading in readings}) == 1 and not lone:
        update = {"name": None, "sensor": None, "flight": None, "bands": _band_list(readings[0])}
    encodings = {(e.unit, e.scale, e.offset) for reading in readings for e in reading.encodings}
    if len(encodings) == 1 and (encoding := encodings.pop())[0] != "counts":
        unit, scale, offset = encoding
        update["unit"] = unit
        update |= {"scale": scale} if scale != 1 else {}
        update |= {"offset": offset} if offset else {}
    return entry.model_copy(update=update)


def _band_list(reading: Reading) -> tuple[str, ...]:
    names = {naming.index: naming.name for naming in reading.namings}
    indices = range(len(reading.source.header.bands))
    return tuple(names.get(i, "skip") for i in indices if i != reading.source.validity.alpha)


def _relative(path: Path, folder: Path) -> str:
    if isinstance(path, Url):
        return str(path)
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    if path.parts[:2] != folder.parts[:2]:
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()
