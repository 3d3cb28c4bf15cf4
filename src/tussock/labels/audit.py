"""What `inspect` says about labels."""

import numpy as np
import pydantic

from tussock.labels.classes import MapClass
from tussock.labels.labels import Labels


class ClassCount(MapClass, frozen=True):
    regions: int
    draft_regions: int
    pixels: int


class LabelAudit(pydantic.BaseModel, frozen=True):
    classes: tuple[ClassCount, ...]
    regions: int
    pixels: int
    outside: int
    """Polygons and points that lie wholly outside the imagery."""
    emptied: int
    """Regions whose every pixel lacks data or has another label."""
    pixels_without_data: int
    clashing_pixels: int
    """Claimed by two classes, and left out."""
    overlapping_pixels: int
    """In two regions of one class, and counted once."""
    similar_names: tuple[tuple[str, ...], ...]
    """Spellings that differ only in case or spaces. Each set is one class."""
    notes: tuple[str, ...]
    """All that was left out or assumed, in plain sentences."""


def audit_labels(labels: Labels) -> LabelAudit:
    regions, found = labels.regions, labels.findings
    drafts = np.bincount(regions.class_index[regions.draft], minlength=len(labels.classes))
    counts = zip(labels.classes, labels.class_regions, drafts, labels.class_pixels, strict=True)
    return LabelAudit(
        classes=tuple(
            ClassCount(
                **dict(entry), regions=int(total), draft_regions=int(draft), pixels=int(size)
            )
            for entry, total, draft, size in counts
        ),
        regions=len(regions),
        pixels=int(labels.class_pixels.sum()),
        outside=found.outside,
        emptied=found.emptied,
        pixels_without_data=found.pixels_without_data,
        clashing_pixels=found.clashing_pixels,
        overlapping_pixels=sum(runs.shared().pixels for runs in labels.runs),
        similar_names=found.similar_names,
        notes=labels.notes,
    )
