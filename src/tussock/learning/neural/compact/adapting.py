"""Start from an earlier model's network, with any new classes added to it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tussock.errors import InputError
from tussock.learning.method import Task
from tussock.learning.neural.compact.plan import Plan, plan_with
from tussock.learning.neural.compact.teaching import Guide
from tussock.learning.neural.compact.tiles import Place, Tiles
from tussock.models.model import Model
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.scaling import Scaling
from tussock.networks.combined import Combined
from tussock.networks.compact import Compact
from tussock.networks.network import LOGITS, Network

_REMEMBERED_PIXELS = 10_000_000


@dataclass(frozen=True)
class Start:
    predictor: NetworkPredictor
    whole: Network
    """With any classifier that votes beside `network`."""
    network: Compact

    @classmethod
    def of(cls, model: Model) -> "Start":
        if isinstance(model.predictor, NetworkPredictor):
            module = model.predictor.module()
            network = module.compact if isinstance(module, Combined) else module
            if isinstance(network, Compact):
                return cls(model.predictor, module, network)
        raise InputError(
            "--start-from: that model is a random forest, which cannot be trained further. Leave "
            "--start-from out, and train on all the labels: it takes seconds."
        )

    @property
    def scalings(self) -> tuple[Scaling, ...]:
        return self.predictor.settings.scalings

    def plan(self, task: Task, detail: bool | None) -> Plan:
        notes, old = ["It starts from the earlier model's network."], self.network
        if detail not in (None, old.detail):
            raise InputError("--start-from keeps that model's network. Leave --set detail out.")
        if forgotten := _names_without_labels(task):
            notes.append(f"With no labels, these are learned from its map: {', '.join(forgotten)}.")
        groups = self.predictor.inputs
        return plan_with(task, groups, notes, detail=old.detail, deep_detail=old.deep_detail)

    def pass_weights_to(self, network: Compact) -> None:
        """New classes come last, so each earlier tensor is the first part of its successor."""
        weights = self.network.state_dict()
        for name, fresh in network.state_dict().items():
            earlier = weights[name]
            (fresh[: len(earlier)] if fresh.ndim else fresh).copy_(earlier)

    def reminder(self, task: Task, tiles: Tiles) -> Guide | None:
        """Its own map of the classes that have no labels now, which training would forget."""
        if not _names_without_labels(task):
            return None
        unlabelled = torch.from_numpy(np.asarray(task.labels.class_pixels == 0))

        def remembered(place: Place) -> Tensor:
            earlier = self.whole(*tiles.inputs(place))[LOGITS].softmax(1)
            added = len(unlabelled) - earlier.shape[1]
            padded = torch.nn.functional.pad(earlier, (0, 0, 0, 0, 0, added))
            return padded * unlabelled[earlier.argmax(1, keepdim=True)]

        places = list(tiles.spread(_REMEMBERED_PIXELS))
        return Guide.of(tiles, places, remembered) if places else None


def _names_without_labels(task: Task) -> list[str]:
    pairs = zip(task.labels.classes, task.labels.class_pixels, strict=True)
    return [entry.name for entry, pixels in pairs if not pixels]
