"""One optimiser step, in the precision and memory layout that suit the device."""

from contextlib import AbstractContextManager

import torch

from tussock.errors import TussockError
from tussock.networks.devices import training_precision
from tussock.networks.network import Network
from tussock.training.patches import Batch
from tussock.training.recipe import Recipe
from tussock.training.substituting import WinogradConvolutions


class Optimiser:
    def __init__(self, network: Network, recipe: Recipe, device: str) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._recipe = recipe
        self._kind = torch.device(device).type
        self._precision = getattr(torch, training_precision(device))
        self._scaler = torch.GradScaler(self._kind, enabled=self._precision == torch.float16)
        encoder = {id(parameter) for parameter in network.encoder_parameters()}
        parameters = list(network.parameters())
        self.adam = torch.optim.AdamW(
            [
                {"params": [p for p in parameters if id(p) not in encoder]},
                {"params": [p for p in parameters if id(p) in encoder]},
            ],
            weight_decay=recipe.weight_decay,
            fused=True,
        )

    def autocast(self) -> AbstractContextManager[object]:
        reduced = self._precision != torch.float32
        return torch.autocast(self._kind, self._precision if reduced else None, enabled=reduced)

    def step(self, batch: Batch, rate: float) -> float:
        """Learn from one batch, and return its loss."""
        fresh, pretrained = self.adam.param_groups
        fresh["lr"], pretrained["lr"] = rate, rate * self._recipe.encoder_rate
        is_plain = self._kind == "cpu" and self._precision == torch.float32
        with WinogradConvolutions() if is_plain else self.autocast():
            outputs = self.network(*batch.inputs)
        loss = self._recipe.loss(outputs, batch)
        if not loss.isfinite():
            raise TussockError(
                "Training diverged: the loss is not a number. Look for extreme values in the "
                "layers with `tussock inspect`, or try another --seed."
            )
        self.adam.zero_grad()
        self._scaler.scale(loss).backward()
        if self._recipe.gradient_clip:
            self._scaler.unscale_(self.adam)
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self._recipe.gradient_clip)
        self._scaler.step(self.adam)
        self._scaler.update()
        return loss.item()
