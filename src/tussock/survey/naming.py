"""Which sensor and role each band of a file has, and on what evidence. Order is no evidence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tussock.errors import InputError
from tussock.survey.rasters.header import Header
from tussock.survey.settings import InputFile

SENSORS = ("rgb", "ms", "hyper", "image", "thermal", "height", "radar")
_RGB = ["red", "green", "blue"]
# Each role's spellings, longest first where one holds another.
_SPELLINGS = {
    "rededge": "red ?edge|re|reg",
    "nir": "near ?infra ?red|near ir|nir",
    "blue": "blue",
    "green": "green|gre",
    "red": "red",
    "swir1": "swir ?1|swir16",
    "swir2": "swir ?2|swir22",
    "coastal": "coastal",
    "pan": "panchromatic|panchro",
    "thermal": "thermal(?: ir| infrared)?|lwir|tir|temperature",
    "chm": "chm|ndsm|canopy ?height(?: model)?",
    "dsm": "dsm",
    "dtm": "dtm",
    "dem": "dem|elevation",
    "vv": "vv",
    "vh": "vh",
    "hh": "hh",
    "hv": "hv",
    "ndvi": "ndvi",
}
_ANY_ROLE = re.compile(
    "|".join(rf"(?<![a-z])(?P<{role}>{words})(?![a-z])" for role, words in _SPELLINGS.items())
)
_WAVELENGTHS = {
    "blue": (440, 510),
    "green": (520, 590),
    "red": (620, 690),
    "rededge": (700, 745),
    "nir": (770, 900),
    "swir1": (1550, 1750),
    "swir2": (2080, 2350),
    "thermal": (8000, 14000),
}
_KINDS = {
    "spectral": (*_RGB, "rededge", "nir", "swir1", "swir2", "coastal", "pan"),
    "thermal": ("thermal",),
    "height": ("chm", "dsm", "dtm", "dem"),
    "radar": ("vv", "vh", "hh", "hv"),
    "index": ("ndvi",),
}
_COMMON_WORDS = (*_RGB, "gre", "re", "reg", "coastal")
_MOST_MULTISPECTRAL = 15
NO_EVIDENCE = "no evidence of a role"


@dataclass(frozen=True, slots=True)
class Naming:
    index: int
    sensor: str
    band: str
    reason: str

    @property
    def name(self) -> str:
        return f"{self.sensor}.{self.band}"


def kind_of(band: str, sensor: str = "") -> str:
    """spectral, thermal, height, radar, index, or other."""
    for word in (band, sensor.rpartition(".")[2]):
        for kind, roles in _KINDS.items():
            if word == kind or word in roles:
                return kind
    unnamed = re.fullmatch(r"(b|nm)\d+a?", band)
    return "spectral" if unnamed or sensor.rpartition(".")[2] in ("rgb", "ms", "hyper") else "other"


def role_in(text: str) -> str | None:
    """The role that a description or a file's name states, if it states exactly one."""
    spaced = re.sub(r"[\W_]+", " ", text.lower())
    roles = {match.lastgroup for match in _ANY_ROLE.finditer(spaced)}
    return roles.pop() if len(roles) == 1 else None


def name_bands(header: Header, entry: InputFile, alpha: int | None) -> list[Naming]:
    """The bands to use, in file order."""
    indices = [index for index in range(len(header.bands)) if index != alpha]
    given, sensor, flight = entry.bands, entry.sensor, entry.flight
    if entry.name and not given and len(indices) == 1 and not _names_a_camera(entry.name):
        given = (entry.name,)
    elif entry.name:
        sensor = sensor or entry.name
    if given:
        if len(given) == len(header.bands):
            indices = list(range(len(given)))
        elif len(given) != len(indices):
            raise InputError(
                f"{header.path} has {len(indices)} bands{' besides alpha' * (alpha is not None)}, "
                f"and {','.join(given)} names {len(given)}. Name every band in file order; "
                "`skip` drops one."
            )
        names, reason = [_canonical(name) for name in given], "named by you"
    else:
        names, reason = _from_evidence(header, indices, sensor)
    kept = [pair for pair in zip(indices, names, strict=True) if pair[1] not in ("skip", "alpha")]
    if not kept:
        raise InputError(f"Every band of {header.path} is skipped. Name one, or leave it out.")
    camera = _camera([name for _, name in kept])
    namings = []
    for index, name in kept:
        prefix, _, band = name.rpartition(".")
        own = prefix or sensor or _sensor_of(band, camera, alone=len(kept) == 1)
        namings.append(Naming(index, f"{flight}.{own}" if flight else own, band, reason))
    if len({naming.name for naming in namings}) < len(namings):
        raise InputError(
            f"Two bands of {header.path} have the same name in {','.join(names)}. Give each its "
            "own, or `skip`."
        )
    return namings


def _names_a_camera(name: str) -> bool:
    return name.rpartition(".")[2] in ("rgb", "ms", "hyper", "height", "radar")


def _canonical(name: str) -> str:
    prefix, dot, band = name.rpartition(".")
    whole = _ANY_ROLE.fullmatch(re.sub(r"[-_]", " ", band))
    return prefix + dot + ((whole and whole.lastgroup) or band)


def _camera(names: Sequence[str]) -> str:
    spectral = [name for name in names if "." not in name and kind_of(name) == "spectral"]
    if sorted(spectral) == sorted(_RGB):
        return "rgb"
    if len(spectral) > _MOST_MULTISPECTRAL:
        return "hyper"
    return "image" if all(re.fullmatch(r"b\d+a?", name) for name in spectral) else "ms"


def _sensor_of(band: str, camera: str, *, alone: bool) -> str:
    kind = kind_of(band)
    if kind == "index" or (kind == "other" and alone):
        return band
    return camera if kind in ("spectral", "other") else kind


def _from_evidence(header: Header, indices: list[int], sensor: str | None) -> tuple[list[str], str]:
    bands = [header.bands[index] for index in indices]
    plain = [f"b{index + 1}" for index in indices]
    reason = NO_EVIDENCE
    if len(bands) == 1:
        stem = header.path.stem.removesuffix(".data")
        if role := role_in(bands[0].description):
            return [_described(bands[0].description) or role], "band description"
        if role := _role_in_name(stem):
            # What Metashape calls a DEM is the surface, unless it was built from ground points.
            surface = role == "dem" and (header.from_metashape or header.nodata == -32767)
            drone = surface and (header.grid.resolution or 1) < 0.5
            return ["dsm" if drone else role], "file name"
        if number := re.search(r"(?<![a-z])b(?:and)?_?0*(\d+a?)(?![a-z\d])", stem.lower()):
            plain, reason = [f"b{number[1]}"], "band number, no role"

    described = [_described(band.description) for band in bands]
    if any(described):
        names = [name or other for name, other in zip(described, plain, strict=True)]
        if len(set(names)) == len(names):
            return names, "band descriptions"
    if all(band.wavelength for band in bands):
        names = _by_wavelength([band.wavelength or 0 for band in bands])
        if len(set(names)) == len(names):
            return names, "wavelengths"
    colours = [band.colour for band in bands]
    if header.dtype == "uint8" and sorted(colours) == sorted(_RGB):
        return colours, "colour tags"
    if len(bands) == 3 and (header.dtype == "uint8" or (sensor or "").endswith("rgb")):
        return _RGB, "three 8-bit bands" if header.dtype == "uint8" else "named rgb by you"
    if len(bands) == 5 and header.from_metashape:
        return ["blue", "green", "red", "rededge", "nir"], "Metashape's order of wavelength"
    return plain, reason


def _role_in_name(stem: str) -> str | None:
    """The last word decides. A colour counts nowhere else, for a site may be called Red Hill."""
    words = re.findall(r"swir\d|[a-z]+", stem.lower())
    for count in (3, 2, 1):
        if match := _ANY_ROLE.fullmatch(" ".join(words[-count:])):
            return match.lastgroup
    return role_in(" ".join(word for word in words if word not in _COMMON_WORDS))


def _described(description: str) -> str | None:
    """A role, or a name such as `stack` writes. Band numbers keep their own: B8 becomes b8."""
    text = description.lower()
    if text in ("", "gray", "grey", "undefined"):
        return None
    if number := re.fullmatch(r"(?:sr_)?b(?:and)?[ _]?0*(\d+a?)", text):
        return f"b{number[1]}"
    if re.fullmatch(r"[a-z]\w*(\.[a-z]\w*)*", text):
        name = _canonical(text)
        return {"r": "red", "g": "green", "b": "blue"}.get(name, name)
    return role_in(text)


def _by_wavelength(wavelengths: list[float]) -> list[str]:
    """A role where exactly one band of a multispectral camera falls in its range."""
    names = [f"nm{wavelength:.0f}" for wavelength in wavelengths]
    if len(names) <= _MOST_MULTISPECTRAL:
        for role, (low, high) in _WAVELENGTHS.items():
            within = [i for i, wavelength in enumerate(wavelengths) if low <= wavelength <= high]
            if len(within) == 1:
                names[within[0]] = role
    return names
