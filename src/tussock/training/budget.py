"""How long a fit may take: until a deadline, or for a number of steps."""

import time
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Budget:
    """With neither limit, a method takes as long as its own recipe says."""

    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    steps: int | None = None
    whole_seconds: float | None = field(default=None, compare=False)
    """Of the budget that this one is a share of, so that every fold makes the same plan."""

    def __post_init__(self) -> None:
        if self.whole_seconds is None:
            object.__setattr__(self, "whole_seconds", self.seconds_left)

    @property
    def seconds_left(self) -> float | None:
        return None if self.deadline is None else self.deadline - time.monotonic()

    def share(self, fraction: float) -> "Budget":
        """That part of the remaining time, for one stage or fold. Each gets all the steps."""
        if self.seconds_left is None:
            return self
        return replace(self, deadline=time.monotonic() + fraction * self.seconds_left)
