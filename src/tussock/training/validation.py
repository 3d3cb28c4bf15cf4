"""Score a network on held-out patches while it trains."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import torch

from tussock.networks.network import Network, Outputs
from tussock.training.patches import Batch, Patch

Score = Callable[[Iterable[tuple[Outputs, Batch]]], float]
"""Higher is better."""


@dataclass(frozen=True)
class Validation:
    name: str
    patches: Sequence[Patch]
    """Scaled, and carved from the training labels."""
    score: Score

    def run(self, network: Network, batch_size: int, device: str) -> float:
        batches = (
            Batch.of(self.patches[start : start + batch_size], device)
            for start in range(0, len(self.patches), batch_size)
        )
        network.eval()
        with torch.no_grad():
            score = self.score((network(*batch.inputs), batch) for batch in batches)
        network.train()
        return score
