"""From the sensors and the labels to the network's inputs, crops and recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tussock.labels.edges import edge_shares
from tussock.layers.layer import Layer, layers_by_sensor
from tussock.learning.fitted_layers import fitted_layers
from tussock.learning.method import Task
from tussock.learning.neural.fitting import light_bands, sharpest_first
from tussock.models.predictor import InputGroup
from tussock.networks.compact import CELL
from tussock.networks.losses import PixelLoss
from tussock.survey.survey import Survey, pixel_size
from tussock.training.augmentation import Augmentation, HideSensors, Relight, Reorient, Warp
from tussock.training.recipe import Recipe, on_logits

_COARSE_METRES = 0.5
_EDGE_SHARE = 0.25
_PLENTY_OF_PIXELS = 1_000_000
_HIDING_SHARE = 0.5
_SMOOTH = (
    f"It maps patches of about {CELL} pixels and more, because the labels show no finer edges. "
    "For single small plants, add --set detail=true."
)


@dataclass(frozen=True)
class Plan:
    groups: tuple[InputGroup, ...]
    sensors: tuple[str, ...]
    detail: bool
    deep_detail: bool
    sparse: bool
    notes: tuple[str, ...]

    @property
    def stand_in(self) -> bool:
        """Whether other bands could be the picture where the first three have no data."""
        return len(self.sensors) > 1 and len(self.groups[0].layers) > 3

    def restrained(self, *, taught: bool) -> bool:
        """Few labels need holding back from memorising. Resampling would blur fine edges."""
        return self.sparse and not self.detail and not taught

    def patch(self, *, taught: bool) -> int:
        return 128 if self.detail or self.restrained(taught=taught) else 160

    def recipe(self, survey: Survey, *, taught: bool) -> Recipe:
        restrained = self.restrained(taught=taught)
        changes: list[Augmentation] = [Reorient(), *([Warp(0.25)] if restrained else [])]
        changes.append(Relight(light_bands(survey, self.groups), 0.1, 0.03))
        if len(self.sensors) > 1:
            layers = [layer for group in self.groups for layer in group.layers]
            ends = np.cumsum([len(group.layers) for group in self.groups[:-1]], dtype=int)
            needing = [np.split(own, ends) for own in layers_by_sensor(layers).values()]
            changes.append(HideSensors(needing, _HIDING_SHARE))
        dice = 0 if taught and self.sparse else 1
        return Recipe(
            loss=on_logits(PixelLoss(dice=dice, smoothing=0.1 * restrained, most_pixels=16_000)),
            batch=8,
            rate=3e-3,
            encoder_rate=0.3 if restrained else 0.5,
            weight_decay=0.01,
            warmup_steps=40,
            hold=Fraction(1, 4),
            epochs=100,
            augmentations=changes,
        )


def plan_from_data(task: Task, detail: bool | None) -> Plan:
    groups = _groups(task.survey, fitted_layers(task, task.layers))
    notes = []
    if detail is None:
        reason = _reason_for_detail(task)
        detail = reason is not None
        notes.append(f"It decides pixel by pixel, because {reason}." if reason else _SMOOTH)
    return plan_with(task, groups, notes, detail=detail, deep_detail=detail)


def plan_with(
    task: Task,
    groups: tuple[InputGroup, ...],
    notes: Sequence[str],
    *,
    detail: bool,
    deep_detail: bool,
) -> Plan:
    sparse = int(task.labels.class_pixels.sum()) < _PLENTY_OF_PIXELS
    fine, *coarse = (layers_by_sensor(group.layers) for group in groups)
    reads = f"The network reads {', '.join(fine)} in full"
    reads += "".join(f", and {', '.join(each)} in cells of {CELL} pixels" for each in coarse)
    sensors = tuple(layers_by_sensor([layer for group in groups for layer in group.layers]))
    if len(sensors) > 1:
        reads += ". It also learns with sensors hidden, to map their gaps"
    return Plan(groups, sensors, detail, deep_detail, sparse, (f"{reads}.", *notes))


def _groups(survey: Survey, layers: Sequence[Layer]) -> tuple[InputGroup, ...]:
    """A coarse cube is not worth reading at the camera's pixels: it holds nothing that fine."""
    scene = survey.scenes[0]

    def is_fine(layer: Layer) -> bool:
        sizes = (pixel_size(scene.sensor_grid(name)) for name in layers_by_sensor([layer]))
        return min(sizes) <= 0.55 * CELL * pixel_size(scene.grid)

    # The encoder reads the first three as a picture, so those should show the most detail.
    ordered = sharpest_first(survey, layers)
    fine = tuple(filter(is_fine, ordered)) or ordered
    coarse = tuple(layer for layer in ordered if layer not in fine)
    first = InputGroup("layers", fine)
    return (first, InputGroup("coarse", coarse, Fraction(CELL))) if coarse else (first,)


def _reason_for_detail(task: Task) -> str | None:
    """Labels that show no edges cannot teach detail, which then only learns their noise."""
    if (task.survey.scenes[0].grid.resolution or 0) >= _COARSE_METRES:
        return "the pixels are coarse"
    if edge_shares(task.labels, reach=CELL // 2).max() > _EDGE_SHARE:
        return "the labels trace fine edges"
    if 1 < np.median(task.labels.regions.pixels) < CELL**2:
        return "the labelled objects are small"
    return None
