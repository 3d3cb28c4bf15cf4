"""Drawing a random sample of a map's pixels, with its classes as strata."""

import zlib
from dataclasses import dataclass

import numpy as np

from tussock.arrays import UNLABELLED, Array
from tussock.labels.runs import groups
from tussock.maps.areas import amounts_of
from tussock.maps.opening import MapSet
from tussock.maps.points import Points
from tussock.maps.zones import Part, parts_of
from tussock.progress import track
from tussock.tiling.threads import in_threads


@dataclass(frozen=True, eq=False)
class Strata:
    found: MapSet
    parts: list[Part]
    pixels: Array
    """By part and class."""
    areas: Array
    """The same in square metres, or in pixels without a CRS."""
    digest: str
    """Of the pixels' values, so that it is the same for a copy of the map in any format."""

    @classmethod
    def of(cls, found: MapSet) -> "Strata":
        parts = list(parts_of([each.grid for each in found.maps], None))
        ids = np.array([*(entry.id for entry in found.classes), UNLABELLED], "<i4")

        def count(part: Part) -> tuple[Array, int]:
            each = found.maps[part.scene]
            indices = each.indices(part.window, found.classes)
            valid = indices != UNLABELLED
            amounts = amounts_of(indices[valid], valid, each.grid, part.window, len(ids) - 1)
            return amounts, zlib.crc32(ids.take(indices).tobytes())

        amounts, sums = [], [each.grid.width for each in found.maps]
        with track("Reading the map", len(parts)) as advance:
            for own, checksum in in_threads(count, parts):
                amounts.append(own)
                sums.append(checksum)
                advance(1)
        pixels, metres = np.stack(amounts, axis=1)
        areas = metres if np.isfinite(metres).all() else pixels
        digest = f"{zlib.crc32(repr(sums).encode()):08x}"
        return cls(found, parts, pixels.astype(np.int64), areas, digest)

    @property
    def weights(self) -> Array:
        return self.areas.sum(axis=0) / self.areas.sum()

    def draw(self, counts: Array, random: np.random.Generator) -> Points:
        """So many distinct pixels of each class, in random order: any first few are a sample."""
        stratum = np.repeat(np.arange(len(counts)), counts)
        part, rank = np.concatenate(
            [self._ranks(index, count, random) for index, count in enumerate(counts) if count]
        ).T

        def locate(members: Array) -> Array:
            own = self.parts[part[members[0]]]
            indices = self.found.maps[own.scene].indices(own.window, self.found.classes)
            places = np.zeros(len(members), np.int64)
            for same in groups(stratum[members]):
                chosen = members[same]
                places[same] = np.flatnonzero(indices == stratum[chosen[0]])[rank[chosen]]
            row, col = np.divmod(places, own.window.width)
            scene = np.full(len(row), own.scene)
            return np.stack([scene, row + own.window.row, col + own.window.col])

        located = np.hstack(list(in_threads(locate, groups(part))))
        return Points(*located)[random.permutation(len(part))]

    def _ranks(self, index: int, count: int, random: np.random.Generator) -> Array:
        """Parts, by the class's true area in them, and which of its pixels there."""
        pixels, areas = self.pixels[:, index], self.areas[:, index]
        chosen: dict[tuple[int, int], None] = {}
        while len(chosen) < count:
            part = random.choice(len(areas), count, p=areas / areas.sum())
            rank = random.integers(pixels[part])
            chosen |= dict.fromkeys(zip(part.tolist(), rank.tolist(), strict=True))
        return np.array(list(chosen)[:count])
