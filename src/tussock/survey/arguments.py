"""From what users type to settings, and from patterns to files."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import pydantic

from tussock.errors import InputError
from tussock.storage.files import FilePath
from tussock.storage.remote import without_secrets
from tussock.survey.settings import COARSEST_METRES, InputFile, Settings, read_settings, with_home

Inputs = FilePath | Sequence[FilePath]

_NAMED = re.compile(r"([\w., -]+)=(.*)", re.DOTALL)


def parse_inputs(inputs: Inputs, resolution: float | None = None) -> Settings:
    """Arguments beside a survey.toml add to its inputs, and `resolution` replaces its own."""
    if resolution is not None and not 0 < resolution <= COARSEST_METRES:
        raise InputError(f"A resolution of {resolution:g} m is impossible. Give a pixel's size.")
    arguments = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    entries = [_checked_entry(argument) for argument in arguments]
    written = [entry for entry in entries if entry.path.suffix.lower() == ".toml"]
    if len(written) > 1 or any(entry.name or entry.bands for entry in written):
        raise InputError(
            f"{written[-1].path} must be the only settings file, with no name before it. List "
            "all inputs in one survey.toml, with `flight` to tell flights apart."
        )
    settings = read_settings(written[0].path) if written else Settings()
    every = (*settings.inputs, *(entry for entry in entries if entry not in written))
    if not every:
        source = f"{written[0].path} has no [[inputs]]" if written else "There are no inputs"
        raise InputError(f"{source}. Give an image, an export folder or a point cloud.")
    return settings.model_copy(
        update={"inputs": every, "resolution": resolution or settings.resolution}
    )


def _checked_entry(argument: FilePath) -> InputFile:
    if not isinstance(argument, str | os.PathLike) or not os.fspath(argument).strip():
        raise InputError(
            f"{argument!r:.60} is not an input. Give the path of an image, folder or point cloud."
        )
    try:
        return _entry(argument)
    except pydantic.ValidationError:
        raise InputError(
            f"{without_secrets(os.fspath(argument))!r} cannot be the name of a file or a band. "
            "Write it as FILE or as red,green,nir=FILE."
        ) from None


def _entry(argument: FilePath) -> InputFile:
    text = os.fspath(argument)
    named = _NAMED.fullmatch(text)
    if not named or os.path.lexists(text):
        return InputFile(path=with_home(text))
    names = [re.sub(r"\s+", "", name) for name in named[1].split(",")]
    if not (named[2] and all(all(name.split(".")) for name in names)):
        raise InputError(
            f"{without_secrets(text)} lacks a name or a file. Write it as red,green,nir=FILE."
        )
    path = with_home(named[2])
    if len(names) == 1:
        return InputFile(path=path, name=names[0])
    return InputFile(path=path, bands=tuple(names))


def by_scene(entries: Sequence[InputFile]) -> dict[str | None, list[InputFile]]:
    """Each scene's inputs, with `{id}` filled in. An input without `{id}` serves every scene."""
    found = {entry.path: _ids(entry.path) for entry in entries if "{id}" in str(entry.path)}
    if not found:
        return {None: list(entries)}
    every = set().union(*found.values())
    for pattern, ids in found.items():
        if lacking := sorted(every - ids):
            raise InputError(
                f"{pattern} has no file for {len(lacking)} of the {len(every)} scenes, such as "
                f"{_filled(pattern, lacking[0])}. Add the files, or remove those scenes from the "
                "other inputs."
            )
    return {
        scene: [entry.model_copy(update={"path": _filled(entry.path, scene)}) for entry in entries]
        for scene in sorted(every)
    }


def _filled(pattern: Path, scene: str) -> Path:
    return Path(str(pattern).replace("{id}", scene)) if "{id}" in str(pattern) else pattern


def _ids(pattern: Path) -> set[str]:
    first, *rest = (
        re.sub(r"\\\{date\\\}|\\\*", r"[^/]*", re.escape(part))
        for part in pattern.as_posix().split("{id}")
    )
    shape = re.compile(f"{first}(?P<id>[^/]+){'(?P=id)'.join(rest)}", re.IGNORECASE)
    matches = (shape.fullmatch(path.as_posix()) for path in matching_files(pattern))
    ids = {match["id"] for match in matches if match}
    if not ids:
        raise InputError(f"No file matches {pattern}. Check the path and the file ending.")
    return ids


def matching_files(pattern: Path) -> list[Path]:
    """Only `*`, `{id}` and `{date}` are special. Hidden files, such as macOS leaves, stay out."""
    wildcards = "*".join(map(glob.escape, re.split(r"(?:\*|\{id\}|\{date\})+", str(pattern))))
    return [Path(name) for name in sorted(glob.glob(wildcards))]  # noqa: PTH207 (may be absolute)
