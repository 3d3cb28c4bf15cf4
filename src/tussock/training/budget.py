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
    source: "tuple[Budget, float] | None" = field(default=None, compare=False, repr=False)
    """The budget that this one is a share of, and the fraction."""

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
        deadline = time.monotonic() + fraction * self.seconds_left
        return replace(self, deadline=deadline, source=(self, fraction))

    def renewed(self) -> "Budget":
        """The same share of what is left now, after work that the later shares will reuse."""
        return self.source[0].share(self.source[1]) if self.source else self
