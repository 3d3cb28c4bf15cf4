"""From a network's design to a fitted predictor, the same way for every network method."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from tussock.arrays import Floats, Mask
from tussock.layers.layer import BandLayer, Layer
from tussock.learning.method import Fit, Task
from tussock.learning.neural.labelled_patches import LabelledPatches
from tussock.learning.neural.validating import validation_from
from tussock.models.network.predictor import NetworkPredictor, NetworkSettings
from tussock.models.predictor import InputGroup, Tiling
from tussock.models.scaling import Scaling
from tussock.networks.catalogue import NetworkSpec, Options
from tussock.networks.devices import best_device, training_precision
from tussock.networks.network import Network
from tussock.phrases import counted
from tussock.survey.survey import Survey, pixel_size
from tussock.training.budget import Budget
from tussock.training.loop import History, train_network
from tussock.training.patches import PatchSource
from tussock.training.recipe import Recipe
from tussock.training.validation import Validation

_log = logging.getLogger(__name__)

_CURVE_POINTS = 100


@dataclass(frozen=True)
class Design:
    """All that tells one network method from another."""

    architecture: str
    groups: tuple[InputGroup, ...]
    tiling: Tiling
    recipe: Recipe
    patch: int
    options: Options = field(default_factory=dict)
    outputs: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    pretrained: bool = True
    balance: float = 0.0
    validation: float = 0.0
    """The share of the labels kept aside to pick the best weights."""
    scalings: Sequence[Callable[[Floats], Scaling]] | None = None
    """How each group is scaled. The default is z-scores."""


def fit_segmenter(task: Task, design: Design) -> Fit:
    labels, validation_labels = task.labels, None
    if design.validation and (split := task.validation_split(design.validation)):
        labels, validation_labels = split.train, split.test
    source = LabelledPatches(
        task.survey, labels, design.groups, side=design.patch, balance=design.balance
    )
    source.fit_scalings(design.scalings or [Scaling.standard] * len(design.groups))
    validation = None
    if validation_labels is not None:
        validation = validation_from(task.survey, validation_labels, design.groups, source)
    return fit_network(task, design, len(labels.classes), source, source.scalings, validation)


def fit_network(
    task: Task,
    design: Design,
    classes: int,
    source: PatchSource,
    scalings: tuple[Scaling, ...],
    validation: Validation | None,
) -> Fit:
    spec = NetworkSpec(
        architecture=design.architecture,
        bands=tuple(len(group.layers) for group in design.groups),
        classes=classes,
        options=design.options,
    )
    if task.budget == Budget():
        _log.info(
            "Training for %d epochs, which can take hours or days. --budget shortens that.",
            design.recipe.epochs,
        )
    torch.manual_seed(task.seed)
    network: Network = spec.build(pretrained=design.pretrained)
    history = train_network(
        network,
        source,
        design.recipe,
        task.budget,
        seed=task.seed,
        validation=validation,
        checkpoint_path=task.checkpoint,
    )
    settings = NetworkSettings(
        network=spec,
        inputs=design.groups,
        scalings=scalings,
        tiling=design.tiling,
        outputs=dict(design.outputs),
    )
    return fit_of(network, settings, history, validation)


def fit_of(
    network: Network,
    settings: NetworkSettings,
    history: History,
    validation: Validation | None = None,
) -> Fit:
    curves = {"loss": _loss_curve(history.losses)}
    if validation:
        curves[validation.name] = history.scores
    return Fit(NetworkPredictor.of(network, settings), history.steps, _notes(history), curves)


def light_bands(survey: Survey, groups: Sequence[InputGroup]) -> list[Mask]:
    """For each group, which layers would change with the exposure."""
    lit = {
        band.name
        for band in survey.bands
        if band.unit in ("counts", "reflectance") and band.sensor not in ("thermal", "height")
    }
    return [np.array([layer.name in lit for layer in group.layers]) for group in groups]


def sharpest_first(survey: Survey, layers: Sequence[Layer]) -> tuple[Layer, ...]:
    """The bands of the finest image lead; heights, heat and derived layers come last."""

    def rank(layer: Layer) -> tuple[bool, float, bool]:
        sensor = survey.sensor_of(layer.bands[0])
        is_picture = isinstance(layer, BandLayer) and sensor not in ("height", "thermal")
        return not is_picture, pixel_size(survey.scenes[0].sensor_grid(sensor)), sensor != "rgb"

    return tuple(sorted(layers, key=rank))


def _loss_curve(losses: Sequence[float]) -> list[tuple[int, float]]:
    parts = np.array_split(np.arange(len(losses)), min(len(losses), _CURVE_POINTS))
    return [(int(part[-1]) + 1, float(np.take(losses, part).mean())) for part in parts]


def _notes(history: History) -> tuple[str, ...]:
    device = best_device()
    where = f"on the {device.upper()} device" if device != "cpu" else "on the CPU"
    steps = counted(history.steps, "step")
    notes = [f"Trained for {steps} {where}, in {training_precision(device)}."]
    if not history.repeatable:
        notes.append(
            "The machine slowed down, so the schedule was shortened while it ran: --steps will "
            "repeat this run only roughly."
        )
    return tuple(notes)
