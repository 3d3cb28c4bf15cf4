"""Any single-band map of class ids, Tussock's or not, read by window."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioIOError
from rasterio.io import DatasetReader

from tussock.arrays import UNLABELLED, Array, Mask
from tussock.errors import InputError
from tussock.grid import Grid, Window
from tussock.labels.classes import CLASSES_TAG, ClassTable
from tussock.labels.grounds import Place
from tussock.labels.learned import LearnedLabels
from tussock.maps.legend import IMAGE_TAG, LEARNED_TAG
from tussock.storage.gdal import configure_gdal


@dataclass(frozen=True, eq=False)
class ClassMap:
    id: str | None
    path: Path
    grid: Grid
    tags: dict[str, str]
    recoded: Mapping[int, int | None] = field(default_factory=dict)
    """Ids to be read as other ids, or as no data."""

    @classmethod
    def open(cls, path: Path, scene_id: str | None = None) -> "ClassMap":
        with _reading(path) as file:
            if file.count != 1:
                raise InputError(
                    f"{path} has {file.count} bands, but a class map has one, of class ids. "
                    "Give the map, not the imagery or a picture of the map."
                )
            grid = Grid(file.height, file.width, file.transform, file.crs or None)
            return cls(scene_id, path, grid, file.tags())

    @property
    def identity(self) -> str | None:
        """Of the image that was mapped, which tells apart images without georeferencing."""
        return self.tags.get(IMAGE_TAG)

    @property
    def place(self) -> Place:
        return Place(self.id, self.grid, self.identity)

    @property
    def learned(self) -> LearnedLabels:
        """The labels that the map's model learned from, if it records them."""
        return self.recorded(LEARNED_TAG)

    def recorded(self, tag: str) -> LearnedLabels:
        text = self.tags.get(tag)
        return LearnedLabels.from_text(text) if text else LearnedLabels()

    def read(self, window: Window, shape: tuple[int, int] | None = None) -> tuple[Array, Mask]:
        """Ids and validity of a window inside the map, thinned to `shape` if that is given."""
        # Another program's overviews may be averages, which are no class.
        own = shape is None or CLASSES_TAG in self.tags
        options = {} if own else {"OVERVIEW_LEVEL": "NONE"}
        if CLASSES_TAG in self.tags and self.path.suffix == ".tif":
            options["GEOREF_SOURCES"] = "PAM"  # looking up the CRS again is half of opening
        with _reading(self.path, **options) as file:
            ids = file.read(1, window=window.ranges, out_shape=shape)
            if MaskFlags.per_dataset in file.mask_flag_enums[0]:
                valid = file.read_masks(1, window=window.ranges, out_shape=shape) > 0
            elif file.nodata is not None:
                valid = ids != file.nodata
            else:  # the usual fill values, which exports often leave undeclared
                valid = ids != 255 if ids.dtype == np.uint8 else ids.astype(float) > -9999
        if ids.dtype.kind == "f":
            valid &= ~np.isnan(ids)
        stored, ids = ids, ids.astype(np.int64) if self.recoded else ids
        for old, new in self.recoded.items():
            if new is None:
                valid &= stored != old
            else:
                ids[stored == old] = new
        return ids, valid

    def valid(self, window: Window) -> Mask:
        valid = np.zeros(window.shape, bool)
        if inside := window.intersection(self.grid.window):
            valid[inside.slices_in(window)] = self.read(inside)[1]
        return valid

    def indices(
        self, window: Window, classes: ClassTable, shape: tuple[int, int] | None = None
    ) -> Array:
        """Positions in `classes`, which must hold every id of the map, or UNLABELLED."""
        ids, valid = self.read(window, shape)
        known = np.array([entry.id for entry in classes])
        order = np.argsort(known)
        is_byte = ids.dtype == np.uint8  # then a table is several times faster than a search
        places = np.searchsorted(known[order], np.arange(256) if is_byte else ids)
        indices = order.astype(np.int32).take(places, mode="clip")
        return np.where(valid, indices.take(ids) if is_byte else indices, UNLABELLED)


@contextmanager
def _reading(path: Path, **options: str) -> Iterator[DatasetReader]:
    configure_gdal()
    try:
        # Listing a folder of thousands of maps takes as long as opening one.
        with (
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN=True),
            rasterio.open(path, **options) as file,
        ):
            yield file
    except RasterioIOError as error:
        cause = "is not a raster, or is cut short" if path.exists() else "does not exist"
        raise InputError(f"{path} {cause}. Give a whole map, such as map.tif.") from error
