"""The quality table of fused images, gathered by window."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import torch

from tussock.arrays import Array, Floats
from tussock.assessment.image_quality import QualitySums
from tussock.grid import Window
from tussock.networks.fusion.loss import SMALLEST_SIDE, ms_ssim
from tussock.progress import track
from tussock.tiling.threads import in_threads
from tussock.workflows.fusion.writing import CHUNK_SIDE, FusedScene

UNFUSED = "unfused"


@dataclass(frozen=True)
class QualityRow:
    image: str
    post_processed: bool
    entropy: float
    spatial_frequency: float
    mean_gradient: float
    laplacian_variance: float
    tenengrad: float
    rms_contrast: float
    composite: float
    """Against the unfused stack with the same post-processing."""
    l1: float
    """This and `ms_ssim` are against the plain stack, since noise raises all six measures."""
    ms_ssim: float


_Key = tuple[str, bool]
_Sums = dict[_Key, tuple[QualitySums, Array]]


def quality_table(networks: Mapping[str, Sequence[FusedScene]]) -> list[QualityRow]:
    """The unfused stack is post-processed as the first network's image is."""

    def measure(place: tuple[int, Window]) -> _Sums:
        number, window = place
        sums: _Sums = {}
        for name, scenes in networks.items():
            context = scenes[number].around(window, 2)
            raw, stack = scenes[number].read(context)
            if np.isnan(stack).all():
                break
            inner, finish = window.slices_in(context), scenes[number].fuser.finishing.apply
            for label, plain in ({name: raw} if sums else {UNFUSED: stack, name: raw}).items():
                for done, image in ((False, plain), (True, finish(plain, stack))):
                    likeness = _likeness(image[:, *inner], stack[:, *inner])
                    sums[label, done] = QualitySums.of(image, inner), likeness
        return sums

    places = [
        (number, window)
        for number, fused in enumerate(next(iter(networks.values())))
        for window in fused.scene.grid.window.split(CHUNK_SIDE)
    ]
    totals: _Sums = {}
    with track("Measuring", len(places)) as advance:
        for sums in in_threads(measure, places):
            for key, (quality, likeness) in sums.items():
                if key in totals:
                    quality, likeness = quality + totals[key][0], likeness + totals[key][1]
                totals[key] = quality, likeness
            advance(1)
    return [_row(key, totals) for key in totals]


def _likeness(image: Floats, stack: Floats) -> Array:
    """The count of pixels, and that many times the L1 and MS-SSIM losses."""
    valid = ~np.isnan(stack).any(0)
    if min(valid.shape) < SMALLEST_SIDE:
        return np.zeros(3)
    if np.array_equal(image, stack, equal_nan=True):
        return np.array([valid.sum(), 0, 0])
    # As in the loss, both are blank where there is no data, which adds nothing to a difference.
    pair = (torch.from_numpy(np.where(valid, np.nan_to_num(each), 0)) for each in (image, stack))
    fused, unfused = (each[None].contiguous(memory_format=torch.channels_last) for each in pair)
    losses = (fused - unfused).abs().mean().item(), 1 - ms_ssim(fused, unfused).item()
    return np.array([valid.sum(), *(valid.size * loss for loss in losses)])


def _row(key: _Key, totals: _Sums) -> QualityRow:
    sums, (pixels, *losses) = totals[key]
    l1, dissimilarity = (float(loss / pixels) if pixels else np.nan for loss in losses)
    composite = sums.quality.composite(totals[UNFUSED, key[1]][0].quality)
    return QualityRow(
        *key, **asdict(sums.quality), composite=composite, l1=l1, ms_ssim=1 - dissimilarity
    )
