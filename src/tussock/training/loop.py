"""The one training loop."""

import logging
import math
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tussock.networks.devices import best_device
from tussock.networks.network import Network
from tussock.progress import track
from tussock.training.budget import Budget
from tussock.training.checkpoint import Checkpoint
from tussock.training.optimising import Optimiser
from tussock.training.pacing import Pace
from tussock.training.patches import Batch, PatchSource
from tussock.training.recipe import Recipe
from tussock.training.validation import Validation

_log = logging.getLogger(__name__)

# Validation is kept to about this share of the work, however short the run.
_VALIDATION_SHARE = 0.08


@dataclass
class History:
    """All that a run has come to, besides the weights and the optimiser's moments."""

    losses: list[float] = field(default_factory=list)
    scores: list[tuple[int, float]] = field(default_factory=list)
    """Step and validation score."""
    best_weights: dict[str, Tensor] | None = None
    seconds: float = 0.0
    step_seconds: list[float] = field(default_factory=list)
    total: int | None = None
    repeatable: bool = True
    """False if the machine slowed so much that the planned schedule was cut short."""

    @property
    def steps(self) -> int:
        return len(self.losses)

    @property
    def checks_since_best(self) -> int:
        return int(np.argmax([score for _, score in reversed(self.scores)])) if self.scores else 0

    def halvings(self, patience: int | None) -> int:
        count, best, waited = 0, -math.inf, 0
        for _, score in self.scores:
            best, waited = (score, 0) if score > best else (best, waited + 1)
            if waited == patience:
                count, waited = count + 1, 0
        return count


def train_network(
    network: Network,
    source: PatchSource,
    recipe: Recipe,
    budget: Budget,
    *,
    seed: int,
    validation: Validation | None = None,
    checkpoint_path: Path | None = None,
) -> History:
    """Train `network` in place, and leave it on the CPU with its best or else its last weights."""
    device = best_device()
    optimiser = Optimiser(network.train(), recipe, device)
    checkpoint = Checkpoint(checkpoint_path)
    history = _resume(checkpoint, optimiser)
    if budget.deadline is not None:
        budget = replace(budget, deadline=budget.deadline - history.seconds)
    full_length = recipe.epochs * math.ceil(source.epoch_patches / recipe.batch)
    total = history.total or budget.steps or (full_length if budget.deadline is None else None)
    # A forward pass costs about a third of a step.
    check_cost = len(validation.patches) / recipe.batch / 3 if validation else 0
    side_work = _VALIDATION_SHARE if validation else 0
    pace = Pace(budget, recipe.hold, total, side_work, history.step_seconds)

    with track("Training", 1) as advance:
        shown = 0.0
        while history.steps != pace.total and history.checks_since_best != recipe.stop_after:
            start, step = time.monotonic(), history.steps
            rate = recipe.rate * recipe.decay(pace.decayed(step))
            rate *= min(1, (step + 1) / (recipe.warmup_steps + 1))
            rate /= 2 ** history.halvings(recipe.halve_after)
            history.losses.append(optimiser.step(_batch(source, recipe, seed, step, device), rate))
            pace.update(history.steps, time.monotonic() - start)
            if validation and _check_due(history.steps, pace, recipe.epochs, check_cost):
                with optimiser.autocast():
                    _record(history, validation.run(network, recipe.batch, device), network)
            history.seconds += time.monotonic() - start
            history.total = pace.total
            history.repeatable &= not pace.shortened
            if checkpoint.due:
                _save(checkpoint, history, optimiser)
            done = pace.share_done(history.steps, history.seconds)
            advance(done - shown)
            shown = done
    _save(checkpoint, history, optimiser)  # for a kill during whatever follows
    if history.best_weights:
        network.load_state_dict(history.best_weights)
    network.cpu().eval()
    return history


def _save(checkpoint: Checkpoint, history: History, optimiser: Optimiser) -> None:
    states = {"network": optimiser.network.state_dict(), "adam": optimiser.adam.state_dict()}
    checkpoint.save({"history": vars(history), **states})


def _resume(checkpoint: Checkpoint, optimiser: Optimiser) -> History:
    saved = checkpoint.load()
    if saved is None:
        return History()
    optimiser.network.load_state_dict(saved["network"])
    optimiser.adam.load_state_dict(saved["adam"])
    history = History(**saved["history"])
    _log.info("Continuing the interrupted training from step %d.", history.steps)
    return history


def _batch(source: PatchSource, recipe: Recipe, seed: int, step: int, device: str) -> Batch:
    # Seeded by the step, so that a continued run draws what an unbroken one would.
    random = np.random.default_rng([seed, step])
    torch.manual_seed(int(random.integers(2**63)))
    patches = []
    for _ in range(recipe.batch):
        patch = source.draw(random)
        for augment in recipe.augmentations:
            patch = augment(patch, random)
        patches.append(source.scaled(patch))
    return Batch.of(patches, device)


def _check_due(done: int, pace: Pace, epochs: int, cost: float) -> bool:
    """Once an epoch where that is cheap, counted back from the last step."""
    held = pace.held_steps()
    if pace.total is None or held is None:
        return False
    interval = math.ceil(max(pace.total / epochs, cost / _VALIDATION_SHARE))
    return done > held and (pace.total - done) % interval == 0


def _record(history: History, score: float, network: Network) -> None:
    history.scores.append((history.steps, score))
    if history.checks_since_best == 0:
        history.best_weights = {
            name: value.detach().to("cpu", copy=True)
            for name, value in network.state_dict().items()
        }
