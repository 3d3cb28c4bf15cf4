"""Joining label files into one set of regions, with one class table and no conflicts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tussock.arrays import UNLABELLED, Array, Mask
from tussock.errors import InputError
from tussock.labels.classes import ClassTable
from tussock.labels.grounds import Ground, Place
from tussock.labels.labels import Findings, Labels
from tussock.labels.layout import Layout, describe_grounds
from tussock.labels.legend import Legend
from tussock.labels.naming import Tag, build_classes, similar_names
from tussock.labels.runs import Runs
from tussock.limits import CLASSES
from tussock.phrases import counted
from tussock.progress import track
from tussock.tiling.threads import in_threads

_VALIDITY_TILE = 512
_LARGEST_ID = 2**31 - 2


def assemble(
    layouts: Sequence[Layout], grounds: Sequence[Ground], legend: Legend, known: ClassTable
) -> Labels:
    _check_zeros(layouts, legend, known)
    given = Counter(tag for layout in layouts for tag in layout.tags if tag)
    renamed = {tag: legend.apply(tag) for tag in given}
    counts: Counter[Tag] = Counter()
    for tag, final in renamed.items():
        if final:
            _check_id(final, next(layout.source for layout in layouts if tag in layout.tags))
            counts[final] += given[tag]
    classes, index = build_classes(counts, known)
    CLASSES.check(len(classes), layouts[0].source)
    index_of = {tag: index[final] for tag, final in renamed.items() if final}
    _check_overlap(layouts, grounds)
    laid, class_of, draft, outside = _number_regions(layouts, index_of, len(grounds))

    scenes, hidden, clashing = [], 0, 0
    for runs, gaps in zip(laid, _without_data(laid, grounds), strict=True):
        settled, clashes = _settle(runs.without(gaps), class_of, draft)
        scenes.append(settled.by_row())
        hidden, clashing = hidden + gaps.pixels, clashing + clashes
    before, after = (len(np.unique(Runs.join(each).value)) for each in (laid, scenes))
    findings = Findings(outside, before - after, hidden, clashing, similar_names(given))
    places = tuple(Place(ground.id, ground.grid, ground.identity) for ground in grounds)
    labels = Labels(classes, places, tuple(scenes), class_of, draft, (), findings)
    notes = [*dict.fromkeys(note for layout in layouts for note in layout.notes), *_notes(findings)]
    if not len(labels.regions):
        raise InputError(
            " ".join([f"No usable label is left in {layouts[0].source}.", *notes])
            + " Label ground where every sensor has data, and give each label one class."
        )
    if legend.path and (unlisted := sorted({tag.text for tag in given if not legend.lists(tag)})):
        notes.append(f"Not in {legend.path}, and kept as they are: {', '.join(unlisted)}.")
    return _without_empty_classes(labels.noting(*notes), len(known))


def _check_zeros(layouts: Sequence[Layout], legend: Legend, known: ClassTable) -> None:
    """Zero is a class in some tools' masks and the background in others'."""
    masks = [layout for layout in layouts if layout.is_mask]
    if any(tag is None or not legend.apply(tag) for mask in masks for tag in mask.tags):
        return
    for mask in masks:
        for tag in filter(None, mask.tags):
            zero = tag.id == 0 or tag.text == "#000000"
            settled = legend.lists(tag) or any(tag.text in (str(c.id), c.name) for c in known)
            if zero and not settled:
                raise InputError(
                    f"{mask.source} holds {tag.text} and marks nothing as unlabelled, so that "
                    "could be a class or the background. Say which with --classes: a CSV of "
                    f"id,name with the row '{tag.text},soil' for a class, or '{tag.text},' for "
                    "unlabelled."
                )


def _check_id(tag: Tag, source: str) -> None:
    if tag.id is not None and not 0 <= tag.id <= _LARGEST_ID:
        raise InputError(
            f"{source} has the class {tag.id}, which a map cannot hold. Number classes from 0, "
            f"or if it means unlabelled, give --classes a CSV of id,name with the row '{tag.id},'."
        )


def _check_overlap(layouts: Sequence[Layout], grounds: Sequence[Ground]) -> None:
    """A whole file that misses the imagery is a mistake, even beside files that do not."""
    placed = {layout.source for layout in layouts if layout.runs}
    for layout in layouts:
        if layout.source not in placed and (layout.is_mask or any(layout.tags)):
            raise InputError(
                f"The labels in {layout.source} miss the imagery. They lie at "
                f"{layout.whereabouts}; the imagery lies at {describe_grounds(grounds)}. "
                "Check that they belong together, or state the labels' crs, x and y in survey.toml."
            )
    if not placed:
        raise InputError("The label files hold no labels with a class and a position. Add some.")


def _number_regions(
    layouts: Sequence[Layout], index_of: dict[Tag, int], scene_count: int
) -> tuple[list[Runs], Array, Mask, int]:
    """Each scene's runs, each region's class and draft mark, and how many lie in no scene."""
    parts: list[list[Runs]] = [[] for _ in range(scene_count)]
    classes: list[Array] = []
    drafts: list[Mask] = []
    first = outside = 0
    for layout in layouts:
        class_of = np.array(
            [index_of.get(tag, UNLABELLED) if tag else UNLABELLED for tag in layout.tags], np.int32
        )
        laid = {scene: runs[class_of[runs.value] >= 0] for scene, runs in layout.runs.items()}
        if layout.is_mask:
            from tussock.labels.patches import find_patches

            for scene, runs in laid.items():
                patches, patch_classes = find_patches(runs.valued(class_of[runs.value]))
                parts[scene].append(patches.valued(patches.value + first))
                classes.append(patch_classes)
                drafts.append(np.zeros(len(patch_classes), bool))
                first += len(patch_classes)
            continue
        for scene, runs in laid.items():
            parts[scene].append(runs.valued(runs.value + first))
        pixels = Runs.join(laid.values()).pixels_by_value(len(class_of))
        outside += int(np.count_nonzero((pixels == 0) & (class_of >= 0)))
        classes.append(class_of)
        drafts.append(np.zeros(len(class_of), bool) if layout.draft is None else layout.draft)
        first += len(class_of)
    return list(map(Runs.join, parts)), np.concatenate(classes), np.concatenate(drafts), outside


def _without_data(laid: Sequence[Runs], grounds: Sequence[Ground]) -> list[Runs]:
    """Each scene's labelled pixels that have no data. Only ground with labels on it is read."""

    def check(located: tuple[int, Runs]) -> Runs:
        scene, tile = located
        found = Runs.encode(grounds[scene].valid(tile.window), tile.window)
        return tile.without(found[found.value > 0])

    tiles = [
        (scene, tile)
        for scene, runs in enumerate(laid)
        for tile in runs.cover().tiles(_VALIDITY_TILE)
    ]
    gaps: list[list[Runs]] = [[] for _ in laid]
    with track("Checking labels against the imagery", len(tiles)) as advance:
        for (scene, _), found in zip(tiles, in_threads(check, tiles), strict=True):
            gaps[scene].append(found)
            advance(1)
    return [Runs.join(parts).cover() for parts in gaps]


def _settle(runs: Runs, class_of: Array, draft: Mask) -> tuple[Runs, int]:
    """Drop the pixels that two classes claim, and count them."""
    drafted = draft[runs.value]
    if drafted.any():
        # If drafts could clash with checked labels, only those they agree with would be tested.
        checked = runs[~drafted]
        runs = Runs.join([checked, runs[drafted].without(checked.cover())])
    clashes = runs.valued(class_of[runs.value]).merged().shared()
    return runs.without(clashes), clashes.pixels


def _notes(findings: Findings) -> list[str]:
    left_out = (
        ("as outside the imagery", findings.outside, "label"),
        ("as lying over no data", findings.pixels_without_data, "labelled pixel"),
        ("as claimed by two classes", findings.clashing_pixels, "pixel"),
        ("as having no pixel left", findings.emptied, "region"),
    )
    return [
        f"Left out {why}: {counted(count, noun)}." for why, count, noun in left_out if count
    ] + [
        f"Names that differ only in case or spaces are one class: {', '.join(map(repr, names))}."
        for names in findings.similar_names
    ]


def _without_empty_classes(labels: Labels, known: int) -> Labels:
    """Drop new classes that have no pixel. The others keep their ids."""
    kept = (labels.class_regions > 0) | (np.arange(len(labels.classes)) < known)
    if kept.all():
        return labels
    names = [entry.name for entry, keep in zip(labels.classes, kept, strict=True) if not keep]
    return replace(
        labels,
        classes=tuple(entry for entry, keep in zip(labels.classes, kept, strict=True) if keep),
        class_of=(np.cumsum(kept, dtype=np.int32) - 1)[labels.class_of],
    ).noting(f"Classes with no usable label, which are not mapped: {', '.join(names)}.")
