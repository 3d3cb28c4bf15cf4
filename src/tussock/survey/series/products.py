"""Sentinel products as they are downloaded: SAFE folders and STAC items."""

import json
import re
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from defusedxml import ElementTree

from tussock.errors import InputError
from tussock.survey.rasters.header import read_header
from tussock.survey.series.images import POLARISATIONS, Image

CLEAR_SCENE_CLASSES = (2, 4, 5, 6, 7)
"""Terrain shadow, vegetation, bare ground, water and unclassified: not cloud, shadow or snow."""

# Each band's code in file names, its number in the metadata, and its usual STAC key.
SENTINEL_BANDS = {
    "blue": ("B02", 1, "blue"),
    "green": ("B03", 2, "green"),
    "red": ("B04", 3, "red"),
    "rededge": ("B05", 4, "rededge1"),
    "nir": ("B08", 7, "nir"),
    "swir1": ("B11", 11, "swir16"),
    "swir2": ("B12", 12, "swir22"),
}
_METADATA = "MTD_MSIL2A.xml"
_NO_DATA_AND_SATURATED = (0.0, 65535.0)


def products_at(path: Path) -> list[Path]:
    """The product that `path` is, or those in it. Empty for anything else."""
    if _is_product(path):
        return [path]
    if not path.is_dir():
        return []
    children = sorted(path.iterdir())
    found = [child for child in children if _is_product(child)]
    unpacked = {child.name.split(".")[0] for child in found if child.is_dir()}
    found = [p for p in found if p.is_dir() or p.name.split(".")[0] not in unpacked]
    # Downloaders often give each item a folder of its own.
    return found or [
        nested
        for child in children
        if child.is_dir()
        for nested in sorted([*child.glob("*.json"), *child.glob("*.SAFE")])
        if _is_product(nested)
    ]


def _is_product(path: Path) -> bool:
    if path.is_dir():
        return path.suffix.upper() == ".SAFE" or (path / _METADATA).is_file()
    if not path.is_file():
        return False
    if path.suffix.lower() == ".json":
        content = path.read_bytes()
        marks = (rb'"stac_version"', rb'"Feature"', rb'"(scl|scl_20m|vv|hh)"\s*:')
        return all(re.search(mark, content, re.IGNORECASE) for mark in marks)
    return bool(re.fullmatch(r"MTD_MSIL.*\.xml|S[12][A-D]_.*\.zip", path.name))


def product_images(path: Path, bands: tuple[str, ...]) -> list[Image]:
    """Those of the optical `bands` that a product holds, or its radar bands."""
    try:
        return _item_images(path, bands) if path.suffix == ".json" else _safe_images(path, bands)
    except (KeyError, TypeError, SyntaxError, json.JSONDecodeError) as error:
        raise InputError(
            f"The metadata of {path} is damaged or incomplete ({error}). Download it again."
        ) from error


def _safe_images(path: Path, bands: tuple[str, ...]) -> list[Image]:
    metadata = _safe_metadata(path)
    files = list(metadata.parent.glob("GRANULE/*/IMG_DATA/*/*"))
    root = ElementTree.fromstring(metadata.read_bytes())
    date = _moment(root.findtext(".//PRODUCT_START_TIME"))
    steps = float(root.findtext(".//BOA_QUANTIFICATION_VALUE") or 10000)
    offsets = {int(tag.get("band_id")): float(tag.text) for tag in root.iter("BOA_ADD_OFFSET")}

    def image(band: str, code: str, **more: Any) -> Image | None:
        named = [file for file in files if re.search(rf"_{code}_\d0m\.(jp2|tiff?)$", file.name)]
        finest = min(named, key=lambda file: file.stem[-3:], default=None)
        return _image(band, date, finest, **more) if finest else None

    mask = image("cloud", "SCL", clear=CLEAR_SCENE_CLASSES)
    found = [
        image(
            band,
            code,
            scale=1 / steps,
            offset=offsets.get(number, 0) / steps,
            missing=_NO_DATA_AND_SATURATED,
            masks=(mask,),
        )
        for band, (code, number, _) in SENTINEL_BANDS.items()
        if band in bands
    ]
    return _complete(path, [image for image in found if image], mask)


def _safe_metadata(path: Path) -> Path:
    if path.name.startswith("S1"):
        raise InputError(
            f"{path} is a raw Sentinel-1 product, in the satellite's own geometry. Give a "
            "terrain-corrected one (RTC), for example from SNAP, ASF HyP3 or Earth Engine."
        )
    if path.suffix == ".zip":
        raise InputError(f"{path} is packed. Unzip it, and give the .SAFE folder.")
    metadata = path / _METADATA if path.is_dir() else path
    if not metadata.is_file() or "L1C" in metadata.name:
        raise InputError(
            f"{path} is not a Level-2A product: it lacks {_METADATA}, and so surface reflectance "
            "and scene classes. Download the L2A product of that date."
        )
    return metadata


def _item_images(path: Path, bands: tuple[str, ...]) -> list[Image]:
    item = json.loads(path.read_bytes())
    properties = item["properties"]
    assets = {key.lower(): asset for key, asset in item["assets"].items()}
    date = _moment(properties["datetime"] or properties["start_datetime"])
    if radar := [band for band in POLARISATIONS if band in assets]:
        return [_image(band, date, _asset_path(path, assets[band])) for band in radar]

    def local(*keys: str) -> dict[str, Any] | None:
        listed = (assets[key.lower()] for key in keys if key.lower() in assets)
        return next((asset for asset in listed if _asset_path(path, asset).is_file()), None)

    classes = local("scl", "scl_20m")
    mask = classes and _image("cloud", date, _asset_path(path, classes), clear=CLEAR_SCENE_CLASSES)
    baseline = float(properties.get("s2:processing_baseline", 0))
    images = []
    for band, (code, _, key) in SENTINEL_BANDS.items():
        if band in bands and (asset := local(key, code, f"{code}_10m", f"{code}_20m")):
            declared = (asset.get("raster:bands") or [{}])[0]
            scale = declared.get("scale", asset.get("raster:scale", 1e-4))
            offset = declared.get("offset", asset.get("raster:offset", -0.1 * (baseline >= 4)))
            if properties.get("earthsearch:boa_offset_applied"):
                offset = 0.0
            settings = {"scale": scale, "offset": offset, "missing": _NO_DATA_AND_SATURATED}
            images.append(_image(band, date, _asset_path(path, asset), masks=(mask,), **settings))
    return _complete(path, images, mask or None)


def _asset_path(item: Path, asset: dict[str, Any]) -> Path:
    """Where an asset lies. One with a web address is looked for beside its item, never fetched."""
    address = unquote(asset["href"]).removeprefix("file://")
    if "://" in address:
        address = PurePosixPath(address.partition("?")[0]).name
    return item.parent / address


def _image(band: str, date: datetime, path: Path, **more: Any) -> Image:
    header = read_header(path)
    return Image(band, date, header.file, header.grid, from_product=True, **more)


def _complete(path: Path, images: list[Image], mask: Image | None) -> list[Image]:
    if mask is None or not {"red", "nir"} <= {image.band for image in images}:
        raise InputError(
            f"{path} describes images that are not on this computer. Download at least its red "
            "(B04), near-infrared (B08) and scene-class (SCL) files, to the places that it lists."
        )
    return images


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(microsecond=0, tzinfo=None)
