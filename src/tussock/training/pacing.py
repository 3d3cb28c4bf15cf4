"""Turn a time budget into a number of steps, in a way that `--steps` can repeat.

Until the rate starts to decay, nothing in a run depends on its length. So the run is timed until
then, and its length is fixed at that moment. A run given that length does exactly the same.
"""

import math
import statistics
from dataclasses import dataclass, field
from fractions import Fraction

from tussock.training.budget import Budget

# A machine that slows down later may overrun by this share of the time before the run is cut.
_GRACE = 0.06
_RECENT_STEPS = 200


@dataclass
class Pace:
    budget: Budget
    hold: Fraction
    total: int | None
    """None while the length is still open."""
    side_work: float = 0
    """Time spent beside the steps, such as on validation, as a share of theirs."""
    step_seconds: list[float] = field(default_factory=list)
    """A continued run brings its earlier ones, or its slow first step would cut it short."""
    shortened: bool = False
    _grace: float = field(init=False)

    def __post_init__(self) -> None:
        self._grace = _GRACE * max(self.budget.seconds_left or 0, 0)

    def held_steps(self) -> int | None:
        return None if self.total is None else math.floor(self.hold * self.total)

    def decayed(self, step: int) -> float:
        """The share of the decay that has passed before `step`."""
        held = self.held_steps()
        if held is None or self.total is None or step <= held:
            return 0.0
        return (step - held) / (self.total - held)

    def share_done(self, done: int, seconds: float) -> float:
        if self.total is not None:
            return done / self.total
        return seconds / (seconds + max(self.budget.seconds_left or 0, 0))

    def update(self, done: int, step_seconds: float) -> None:
        """Note how long the last of `done` steps took, and settle the length when it is time."""
        left = self.budget.seconds_left
        if left is None:
            return
        # The median ignores the first steps, which also read patches and prepare kernels.
        self.step_seconds.append(step_seconds)
        cost = statistics.median(self.step_seconds[-_RECENT_STEPS:])
        if self.total is None:
            longest = math.ceil(done / self.hold)
            if left <= 0 or (done > 2 and (longest - done) * cost * (1 + self.side_work) >= left):
                self.total = longest
        if self.total is not None:
            affordable = done + max(0, math.floor((left + self._grace) / cost))
            if affordable < self.total:
                self.total, self.shortened = affordable, True
