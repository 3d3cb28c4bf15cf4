"""A network as runtimes take it: tensors in, a fixed row of tensors out."""

from collections.abc import Sequence

from torch import Tensor, nn

from tussock.models.predictor import PROBABILITIES
from tussock.networks.network import LOGITS, Network


class MappingHead(nn.Module):
    def __init__(self, network: Network, names: Sequence[str]) -> None:
        super().__init__()
        self.network, self.names = network, names
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(*inputs)
        return tuple(
            outputs[LOGITS].float().softmax(1) if name == PROBABILITIES else outputs[name].float()
            for name in self.names
        )
