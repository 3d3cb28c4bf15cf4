"""Where a model's labels lay. Models and maps carry this, so that no later score counts them."""

import base64
import json
import zlib
from dataclasses import dataclass, field, replace

import numpy as np
from affine import Affine
from rasterio.crs import CRS

from tussock.errors import InputError
from tussock.grid import Grid
from tussock.labels.footprint import Footprint, Sheet, image_of
from tussock.labels.grounds import Place
from tussock.labels.labels import Labels
from tussock.labels.runs import Runs
from tussock.phrases import counted

_VERSION = 1
# Beyond this many runs the outlines are widened to coarser cells, which errs on the safe side.
_MOST_RUNS = 100_000
# A region of which more than a fifth was learned is taken to be the learned region itself.
_LEAST_UNSEEN = 0.8


@dataclass(frozen=True, eq=False)
class LearnedLabels:
    footprint: Footprint = field(default_factory=Footprint)

    @classmethod
    def of(cls, labels: Labels) -> "LearnedLabels":
        return cls(Footprint.of(labels))

    def __or__(self, other: "LearnedLabels") -> "LearnedLabels":
        return LearnedLabels(Footprint(self.footprint.sheets + other.footprint.sheets))

    def near(self, grid: Grid, identity: str | None) -> "LearnedLabels":
        """The part that concerns one map."""
        sheets = self.footprint.sheets_near(grid, image_of(Place(None, grid, identity)))
        parts = (Sheet(sheet.grid, sheet.image, sheet.part_near(grid)) for sheet in sheets)
        return LearnedLabels(Footprint(tuple(part for part in parts if len(part.cover))))

    def remove_from(self, labels: Labels) -> Labels:
        """The labels that may be scored: neither learned from, nor drafts."""
        if drafts := int(labels.regions.draft.sum()):
            labels = labels.subset(~labels.regions.draft).noting(
                "Left out of the scores as drafts or --uncertain points: "
                f"{counted(drafts, 'region')}."
            )
        covers = [self.footprint.on(place) for place in labels.places]
        rest = labels.without(covers, least_left=_LEAST_UNSEEN)
        if pixels := int(labels.class_pixels.sum() - rest.class_pixels.sum()):
            regions = len(labels.regions) - len(rest.regions)
            return rest.noting(
                "Left out of the scores because the model learned from that ground: "
                f"{counted(pixels, 'labelled pixel')}, with {counted(regions, 'whole region')}."
            )
        return rest

    def as_drafts_in(self, labels: Labels) -> Labels:
        """For training on drafts from this model: what it learned can no longer test."""
        seen = labels.regions.number[~labels.regions.draft]
        seen = np.setdiff1d(seen, self.remove_from(labels).regions.number)
        if not len(seen):
            return labels
        is_draft = labels.is_draft.copy()
        is_draft[seen] = True
        return replace(labels, is_draft=is_draft).noting(
            "Counted as drafts, and so never tested on, because the model that made the drafts "
            f"learned from them: {counted(len(seen), 'region')}."
        )

    def to_text(self) -> str:
        sheets = self.footprint.sheets
        while sum(len(sheet.cover) - 1 for sheet in sheets) > _MOST_RUNS:
            sheets = tuple(sheet.coarsened(2) for sheet in sheets)
        described = [
            [
                sheet.grid.shape,
                sheet.grid.transform[:6],
                sheet.grid.crs.to_wkt() if sheet.grid.crs else None,
                sheet.image,
                len(sheet.cover),
            ]
            for sheet in sheets
        ]
        runs = Runs.join(sheet.cover for sheet in sheets)
        steps = np.diff([runs.row, runs.start, runs.lengths], prepend=0).astype("<i4")
        planes = steps.reshape(-1, 1).view(np.uint8).T  # like bytes together compress best
        packed = json.dumps([_VERSION, described]).encode() + b"\n" + planes.tobytes()
        return base64.b64encode(zlib.compress(packed)).decode()

    @classmethod
    def from_text(cls, text: str) -> "LearnedLabels":
        try:
            header, planes = zlib.decompress(base64.b64decode(text)).split(b"\n", 1)
            version, described = json.loads(header)
            if version != _VERSION:
                raise ValueError(f"version {version}")
            steps = np.frombuffer(planes, np.uint8).reshape(4, -1).T.copy().view("<i4")
            row, start, lengths = steps.reshape(3, -1).cumsum(axis=1)
            runs, sheets = Runs.of(row, start, start + lengths), []
            for (height, width), transform, crs, image, count in described:
                grid = Grid(height, width, Affine(*transform), CRS.from_wkt(crs) if crs else None)
                sheets.append(Sheet(grid, image, runs[:count]))
                runs = runs[count:]
        except (ValueError, TypeError, zlib.error) as error:
            raise InputError(
                f"The record of the labels that the model learned from cannot be read ({error}). "
                "Update Tussock, or make the model or map again."
            ) from None
        return cls(Footprint(tuple(sheets)))
