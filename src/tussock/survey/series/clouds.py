"""Pairing cloud masks with their dates, and learning which of their values mean clear."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from tussock.errors import InputError
from tussock.survey.series.images import POLARISATIONS, Image
from tussock.survey.series.products import CLEAR_SCENE_CLASSES
from tussock.survey.series.sampling import Sampler

_YES_OR_NO = {0, 1, 255, 1024, 2048, 3072}  # the last three are Sentinel-2's QA60 flags
_SCENE_CLASSES = set(range(12))


def with_masks(images: Sequence[Image], masks: Sequence[Image]) -> list[Image]:
    """Give each optical image the masks of its day. A series is masked wholly or not at all."""
    by_day: dict[date, list[Image]] = defaultdict(list)
    for mask in masks:
        by_day[mask.date.date()].append(mask)
    optical = [i for i in images if i.band not in POLARISATIONS and not i.from_product]
    if not any(image.date.date() in by_day for image in optical):
        return list(images)
    paired = {}
    for image in optical:
        of_day = by_day.get(image.date.date())
        if not of_day:
            raise InputError(
                f"{image.path} has no cloud mask for {image.date:%Y-%m-%d}, so its clouds would "
                "pass for ground. Add the mask, or take that date out of the series."
            )
        exact = [mask for mask in of_day if mask.date == image.date]
        paired[image] = replace(image, masks=tuple(exact or of_day))
    return [paired.get(image, image) for image in images]


def settle_masks(images: Sequence[Image], sampler: Sampler) -> tuple[list[Image], list[str]]:
    """The images with each mask's clear values filled in, and what was assumed."""
    unknown = list(dict.fromkeys(m for image in images for m in image.masks if not m.clear))
    if not unknown:
        return list(images), []
    found = np.unique(np.concatenate([np.unique(sampler.stored(m, masked=False)) for m in unknown]))
    values = set(found[~np.isnan(found)].tolist())
    # Other schemes, such as Fmask's, number clear as 0 and end at 4.
    classes = values - {255}
    like_sentinel = 0 not in classes or max(classes) > 4 or "scl" in unknown[0].path.name.lower()
    clear: tuple[int, ...]
    if values <= _YES_OR_NO:
        clear, note = (0,), "In the cloud masks, 0 is taken as clear and all else as cloud."
    elif classes <= _SCENE_CLASSES and like_sentinel:
        clear = CLEAR_SCENE_CLASSES
        note = "The cloud masks are Sentinel-2 scene classes: cloud, shadow and snow are left out."
    else:
        shown = ", ".join(f"{value:g}" for value in sorted(values)[:8])
        raise InputError(
            f"The cloud masks, such as {unknown[0].path}, hold {shown}: neither 0 and 1 nor "
            "Sentinel-2 scene classes. List the values that mean clear in survey.toml, as "
            "clear = [0, 1]."
        )
    settled = [
        replace(image, masks=tuple(replace(m, clear=m.clear or clear) for m in image.masks))
        for image in images
    ]
    if clear == (0,):
        _check_not_inverted(settled, sampler)
    return settled, [note]


def _check_not_inverted(images: Sequence[Image], sampler: Sampler) -> None:
    """Clouds have a low NDVI and a bright red; a mask of valid pixels shows the reverse."""
    telling = [image for image in images if image.band in ("ndvi", "red") and image.masks]
    if not telling:
        return
    values = np.concatenate([sampler.stored(image) for image in telling])
    clear = np.concatenate([sampler.clear(image) for image in telling])
    seen, hidden = (values[part & ~np.isnan(values)] for part in (clear, ~clear))
    if not (seen.size and hidden.size):
        return
    if telling[0].band == "ndvi":
        margin = 0.2 if np.percentile(np.abs(hidden), 90) <= 1 else 2000
        inverted = np.median(hidden) > max(np.median(seen), 0) + margin
    else:
        inverted = np.median(seen) > 2 * np.median(hidden) > 0
    if inverted:
        raise InputError(
            f"The cloud masks, such as {telling[0].masks[0].path}, seem to mark clear pixels "
            "rather than clouds: the ground shows where they are not 0. State what means clear "
            "in survey.toml, as clear = [1] or clear = [0]."
        )
