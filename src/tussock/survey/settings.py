"""survey.toml: everything about the inputs that the files do not say themselves.

Users keep these files for years. A key never changes its meaning within a version, and an unknown
key is an error, so that a misspelt correction is never silently left out.
"""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import pydantic
import pyproj
from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, WrapValidator

from tussock.errors import InputError
from tussock.limits import SETTINGS_BYTES
from tussock.storage.remote import Url, is_url
from tussock.survey.units import StoredUnit

VERSION = 1
COARSEST_METRES = 1_000_000
FARTHEST = 10**9
"""No coordinate on any map or image is so large."""


def with_home(path: str | Path) -> Path:
    """`Path.expanduser` would fail on a file whose name merely starts with a tilde."""
    if is_url(path):
        return Url.of(str(path))
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _possible_path(path: Path) -> Path:
    if "\0" in str(path) or any(len(part) > 255 for part in path.parts):
        raise ValueError("no file can have such a name")
    return path


def _beside_settings(path: Path, info: pydantic.ValidationInfo) -> Path:
    return info.context["folder"] / with_home(path) if info.context else path


def _or_url(value: object, as_path: pydantic.ValidatorFunctionWrapHandler) -> Path:
    if isinstance(value, Url):
        return value
    return Url.of(str(value)) if is_url(value) else as_path(value)


def _known_crs(text: str) -> str:
    unknown = ValueError('no such coordinate system; write one such as "EPSG:32633"')
    try:
        crs = pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError:
        raise unknown from None
    if re.search(r"[\[{=]|\w:\S", text):
        return text
    # PROJ takes a bare name for the first system whose name is at all like it.
    if not text.isdecimal() and _letters(text) != _letters(crs.name):
        raise unknown
    return ":".join(crs.to_authority() or ()) or text


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Located = Annotated[
    Path, AfterValidator(_possible_path), AfterValidator(_beside_settings), WrapValidator(_or_url)
]
Crs = Annotated[
    str,
    BeforeValidator(lambda code: f"EPSG:{code}" if isinstance(code, int) else code),
    AfterValidator(_known_crs),
]
Name = Annotated[str, pydantic.StringConstraints(to_lower=True, pattern=r"^[\w-]+(\.[\w-]+)*$")]
Metres = Annotated[FiniteFloat, Field(gt=0, le=COARSEST_METRES)]
Coordinate = Annotated[FiniteFloat, Field(gt=-FARTHEST, lt=FARTHEST)]
ControlPoint = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class _Table(pydantic.BaseModel, frozen=True, extra="forbid"):
    pass


class InputFile(_Table, frozen=True):
    """A file, a folder, or a pattern with `{id}`, `{date}` or `*`."""

    path: Located
    name: Name | None = None
    """What stands before `=` when it is one word: a band, a sensor or a flight."""
    sensor: Name | None = None
    flight: Name | None = None
    bands: Annotated[tuple[Name, ...], BeforeValidator(_listed)] = ()
    unit: StoredUnit | None = None
    """Of `stored × scale + offset`."""
    scale: FiniteFloat | None = None
    offset: FiniteFloat | None = None
    nodata: float | Literal["none"] | None = None
    crs: Crs | None = None
    cell_size: Metres | None = None
    """Of the heights made from a point cloud."""
    dates: tuple[Annotated[str, BeforeValidator(str)], ...] = ()
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    clear: tuple[int, ...] = ()
    """The values of a cloud mask that mean a clear view."""

    @pydantic.field_validator("scale")
    @classmethod
    def _not_zero(cls, scale: float | None) -> float | None:
        if scale == 0:
            raise ValueError("a scale of 0 would erase the values")
        return scale


class LabelFile(_Table, frozen=True):
    path: Located
    crs: Crs | None = None
    encoding: str | None = None
    sheet: str | None = None
    class_field: str | None = None
    x: str | None = None
    y: str | None = None


class Registration(_Table, frozen=True):
    automatic: bool = True
    shifts: dict[Name, tuple[Coordinate, Coordinate]] = {}
    """By sensor: metres east and north to move it, or columns and rows without a CRS."""
    control_points: dict[Name, Annotated[tuple[ControlPoint, ...], Field(min_length=1)]] = {}
    """By sensor: x and y where it shows a thing, then where the reference image does."""

    @property
    def stated(self) -> set[str]:
        return {*self.shifts, *self.control_points}


class Settings(_Table, frozen=True):
    version: Literal[1] = 1
    resolution: Metres | None = None
    year: int | None = None
    seasons: dict[Name, tuple[Annotated[int, Field(ge=1, le=12)], ...]] = {}
    inputs: tuple[InputFile, ...] = ()
    labels: tuple[LabelFile, ...] = ()
    registration: Registration = Registration()
    formulas: dict[str, str] = {}


def read_settings(path: Path) -> Settings:
    """Paths in the file are relative to its folder."""
    try:
        SETTINGS_BYTES.check(path.stat().st_size, path)
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8. Save it again with that encoding.") from None
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text goes in quotes, and a path with "
            "backslashes in single quotes."
        ) from None
    version = table.get("version", VERSION)
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"{path} is of version {version}, from a newer Tussock. Upgrade Tussock.")
    try:
        return Settings.model_validate(table, context={"folder": path.absolute().parent})
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        place = " ".join(
            f"entry {part + 1}," if isinstance(part, int) else part for part in problem["loc"]
        )
        cause = "there is no such key" if problem["type"] == "extra_forbidden" else problem["msg"]
        cause = cause.removeprefix("Value error, ").removesuffix(".")
        raise InputError(
            f"{path}, at {place.removesuffix(',')}: {cause}. Correct it, or write a fresh file "
            "with `tussock inspect --write`."
        ) from None


def read_label_files(path: Path) -> tuple[LabelFile, ...]:
    return read_settings(path).labels
