"""One schedule in two stages: between them, labels that were held back calibrate the model.

The second stage learns from every label, so calibration costs none.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from tussock.labels.labels import Labels
from tussock.learning.method import Task
from tussock.networks.network import Network
from tussock.training.budget import Budget
from tussock.training.loop import History, train_network
from tussock.training.patches import PatchSource
from tussock.training.recipe import Recipe

_PARTS = 8  # the second stage is the last of so many
_FIRST_TIME_SHARE = 0.85
_JOINING_RATE = 0.16  # where one linear decay over both would be


@dataclass(frozen=True)
class Stages:
    task: Task
    network: Network
    recipe: Recipe
    patches_of: Callable[[Labels], PatchSource]

    def both(self) -> History:
        return self._train(self.task.labels, self.recipe, self.task.budget, 0)

    def first(self, labels: Labels) -> History:
        steps = self.task.budget.steps
        budget = self.task.budget.share(_FIRST_TIME_SHARE)
        budget = replace(budget, steps=steps and steps - steps // _PARTS)
        recipe = replace(self.recipe, decay=lambda passed: 1 - (1 - _JOINING_RATE) * passed)
        return self._train(labels, recipe, budget, 0)

    def second(self, first: History) -> History:
        """The history of both."""
        asked = self.task.budget.steps
        if not (steps := asked - first.steps if asked else first.steps // (_PARTS - 1)):
            return first
        rate = self.recipe.rate * _JOINING_RATE
        recipe = replace(self.recipe, rate=rate, warmup_steps=5, hold=Fraction(0))
        last = self._train(self.task.labels, recipe, Budget(steps=steps), 1)
        return replace(first, losses=first.losses + last.losses)

    def _train(self, labels: Labels, recipe: Recipe, budget: Budget, stage: int) -> History:
        saved = self.task.checkpoint
        return train_network(
            self.network,
            self.patches_of(labels),
            recipe,
            budget,
            seed=2 * self.task.seed + stage,
            checkpoint_path=saved and saved.with_name(f"{saved.name}-{stage}"),
        )
