"""How long a fit may take: until a deadline, or for a number of steps."""

import time
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Budget:
    """With neither limit, a method takes as long as its own recipe says."""

    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    steps: int | None = None

    @property
    def seconds_left(self) -> float | None:
        return None if self.deadline is None else self.deadline - time.monotonic()

    def share(self, fraction: float) -> "Budget":
        """That part of the remaining time, for one stage or fold. Each gets all the steps."""
        if self.seconds_left is None:
            return self
        return replace(self, deadline=time.monotonic() + fraction * self.seconds_left)
