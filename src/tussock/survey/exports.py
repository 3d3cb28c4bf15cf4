"""The files worth reading in a folder from DJI Terra, Pix4D, Metashape or OpenDroneMap."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tussock.errors import InputError
from tussock.survey.naming import SENSORS, kind_of
from tussock.survey.settings import InputFile

CLOUD_SUFFIXES = (".las", ".laz")
_RASTER_SUFFIXES = (".tif", ".tiff", ".jp2", ".img", ".bil", ".bsq", ".bip")


def _words(words: str) -> str:
    return rf"(?<![a-z])({words})(?![a-z])"


_INDEX = _words("g?ndvi|ndre|lci|m?o?savi|evi2?|vari|tgi|sipi2|mcari|ndwi|exg|index")
# Patterns are for lower-case paths within the folder, which start with a slash.
_BY_FOLDER = {
    r"/(index_map_color|google_tiles|orthophoto_tiles|d[st]m_tiles|contours)/": "a rendering",
    r"/(index_map|indices)/": "an index map; indices are computed from the bands",
    r"/(images|undistorted_images|1_initial|project_data|opensfm|submodels|entwine_pointcloud"
    r"|odm_(texturing|meshing|filterpoints|report)\w*|report|temp|[^/]*\.files)/": "a working file",
    r"/(labels?|masks?)/": "labels; give them after --labels",
}
_BY_NAME = {
    r"\.(original|tmp|unfilled)\.|_(cut|feathered|render)\.|^(gsddsm|segment)\.": "a working file",
    r"^(dji|img)_\d{4}": "a single photograph",
    r"\.rgb\.tif$|_preview\.": "a rendering",
    r"_(mosaic|reflectance)_|_d[st]m\.": None,  # a product, whatever its project is called
    _words("hillshade|shaded|colou?r(ed|ized)?|preview|thumbnail|legend"): "a rendering",
    _INDEX: "an index map; indices are computed from the bands",
    _words("labels?|masks?|truth|class(es|ified|ification)?"): "labels; give them after --labels",
}
# A file that fits the first pattern goes, if another fits the second.
_SUPERSEDED = (
    (r"/mosaic[^/]*/tiles/|/2_mosaic/tiles/", r"/2_mosaic/[^/]+$", "the merged mosaic"),
    (r"/1_dsm/tiles/", r"/1_dsm/[^/]+$", "the merged surface model"),
    (r"/dtm/tiles/", r"/dtm/[^/]+$", "the merged terrain model"),
    (r"/reflectance/tiles/", r"/reflectance/[^/]+$", "the merged reflectance map"),
    (r"(?<!transparent)_mosaic_", r"_transparent_mosaic_", "the mosaic with transparency"),
    (r"(?<!transparent)_reflectance_", r"_transparent_reflectance_", "the map with transparency"),
    (r"_mosaic_(blue|green|red|nir|thermal)", r"_reflectance_", "the reflectance map"),
    (r"/terra_las/cloud(?!_merged)[^/]+$", r"/cloud_merged\.la[sz]$", "the merged cloud"),
    (
        r"/(odm_georeferenc\w+|2_densification|models)/.*\.la[sz]$|/(odm_)?georeferenced_model",
        r"dsm\.tiff?$|/lidars/.*\.la[sz]$",
        "the surface model or LiDAR",
    ),
)


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


def open_folder(entry: InputFile) -> tuple[list[InputFile], list[Skipped]]:
    """An entry for each product in the folder, and what was left out."""
    files = {
        f"/{path.relative_to(entry.path).as_posix()}".lower(): path for path in _walk(entry.path)
    }
    # A folder named for a band or a sensor holds that and nothing else.
    stated = bool(entry.bands) or _names_content(entry.name)
    reasons = {} if stated else {key: why for key in files if (why := _unwanted(key))}
    for lesser, better, name in _SUPERSEDED:
        left = [key for key in files if key not in reasons]
        if any(re.search(better, key) for key in left):
            reasons |= {key: f"{name} is used" for key in left if re.search(lesser, key)}
    if len(reasons) == len(files):
        raise nothing_usable(entry.path, [Skipped(files[key], why) for key, why in reasons.items()])
    flight = {} if stated else {"name": None, "flight": entry.flight or entry.name}
    return (
        [
            entry.model_copy(update={"path": files[key], **flight})
            for key in files
            if key not in reasons
        ],
        [Skipped(files[key], reason) for key, reason in reasons.items()],
    )


def nothing_usable(folder: Path, skipped: list[Skipped]) -> InputError:
    example = f" ({skipped[0].path.name} is {skipped[0].reason})" if skipped else ""
    return InputError(
        f"{folder} holds no orthomosaic, band file, height model or point cloud{example}. Give "
        f"the files themselves, as BANDS=FILE, or many scenes as '{folder / '{id}.jpg'}'."
    )


def _names_content(name: str | None) -> bool:
    own = (name or "").rpartition(".")[2]
    return own in SENSORS or kind_of(own) != "other"


def _unwanted(key: str) -> str | None:
    name = key.rpartition("/")[2]
    if name.endswith(CLOUD_SUFFIXES):
        name = ""  # a classified cloud is no label file
    rules = ((_BY_FOLDER, key), (_BY_NAME, name))
    found = (why for table, text in rules for rule, why in table.items() if re.search(rule, text))
    return next(found, None)


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if name.lower().endswith(_RASTER_SUFFIXES + CLOUD_SUFFIXES) and name[0] != ".":
                yield Path(parent, name)
