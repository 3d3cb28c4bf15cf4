"""Labels laid on the pixels of their scenes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from tussock.arrays import Array, Mask
from tussock.grid import Window
from tussock.labels.classes import ClassTable
from tussock.labels.grounds import Place
from tussock.labels.regions import Regions, measure_regions
from tussock.labels.runs import Runs
from tussock.storage.fingerprint import fingerprint

BLOCK_SIZE = 256


@dataclass(frozen=True)
class Findings:
    """What was left out or mended when the labels were opened."""

    outside: int = 0
    emptied: int = 0
    pixels_without_data: int = 0
    clashing_pixels: int = 0
    similar_names: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True, eq=False)
class Block:
    scene: int
    window: Window
    class_pixels: Array


@dataclass(frozen=True, eq=False)
class LabelPixels:
    """The labels in one window. Each array is made when it is first asked for."""

    window: Window
    runs: Runs
    labels: "Labels"

    @cached_property
    def classes(self) -> Array:
        """Class indices, or UNLABELLED."""
        classes = self.labels.class_of[self.runs.value]
        return replace(self.runs, value=classes).paint(self.window, np.int16)

    @cached_property
    def regions(self) -> Array:
        """Region numbers, or UNLABELLED. Where regions overlap, the smallest shows."""
        table = self.labels.regions
        sizes = table.pixels[np.searchsorted(table.number, self.runs.value)]
        return self.runs[np.argsort(-sizes, kind="stable")].paint(self.window, np.int32)

    def region(self, number: int) -> Mask:
        """Every pixel of one region, whatever other regions of its class cover it."""
        return self.runs[self.runs.value == number].paint(self.window, np.int32) == number


@dataclass(frozen=True, eq=False)
class Labels:
    """Immutable. Subsets share the class table and the region numbers.

    No pixel lacks data or has two classes, but regions of one class may overlap.
    """

    classes: ClassTable
    places: tuple[Place, ...] = field(repr=False)
    runs: tuple[Runs, ...] = field(repr=False)
    """For each scene, in order of row, with region numbers as values."""
    class_of: Array = field(repr=False)
    """The class index of every region number."""
    is_draft: Mask = field(repr=False)
    """Whether each region number is a draft, which may train a model but never test one."""
    notes: tuple[str, ...] = ()
    findings: Findings = Findings()

    @cached_property
    def regions(self) -> Regions:
        return measure_regions(self.runs, self.places, self.class_of, self.is_draft)

    @cached_property
    def blocks(self) -> Sequence[Block]:
        """Windows that hold every labelled pixel once, scene by scene and row by row."""
        return tuple(
            Block(scene, tile.window, tile.pixels_by_value(len(self.classes)))
            for scene, runs in enumerate(self.class_runs)
            for tile in runs.tiles(BLOCK_SIZE)
        )

    @cached_property
    def class_runs(self) -> tuple[Runs, ...]:
        """For each scene, every labelled pixel once, with class indices as values."""
        return tuple(runs.valued(self.class_of[runs.value]).merged() for runs in self.runs)

    @cached_property
    def class_pixels(self) -> Array:
        return Runs.join(self.class_runs).pixels_by_value(len(self.classes))

    @property
    def class_regions(self) -> Array:
        return np.bincount(self.regions.class_index, minlength=len(self.classes))

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.class_of.tobytes() + self.is_draft.tobytes())
        for runs in self.runs:
            digest.update(np.stack([runs.row, runs.start, runs.stop, runs.value]).tobytes())
        sizes = [len(runs) for runs in self.runs]
        places = [(p.id, p.identity, p.grid.transform[:6], str(p.grid.crs)) for p in self.places]
        return fingerprint(self.classes, places, sizes, digest.hexdigest())

    def read(self, scene: int, window: Window) -> LabelPixels:
        """The labels in a window, which may reach outside the scene."""
        return LabelPixels(window, self.runs[scene].clipped(window), self)

    def subset(self, keep: Mask) -> "Labels":
        """The regions chosen by a mask parallel to `regions`."""
        kept = np.zeros(len(self.class_of), bool)
        kept[self.regions.number[keep]] = True
        return replace(self, runs=tuple(runs[kept[runs.value]] for runs in self.runs))

    def without(self, covers: Sequence[Runs], *, least_left: float) -> "Labels":
        """Take a cover from each scene, and then the regions left with under `least_left`."""
        runs = [runs.without(cover) for runs, cover in zip(self.runs, covers, strict=True)]
        count = len(self.class_of)
        before, after = (Runs.join(each).pixels_by_value(count) for each in (self.runs, runs))
        kept = after >= least_left * before
        return replace(self, runs=tuple(each[kept[each.value]] for each in runs))

    def noting(self, *notes: str) -> "Labels":
        return replace(self, notes=(*self.notes, *notes))
