"""What every network offers to the training loop and to mapping."""

from collections.abc import Iterator

from torch import Tensor, nn

Outputs = dict[str, Tensor]

LOGITS = "logits"
"""The output with one channel for each class."""


class Network(nn.Module):
    """Takes one scaled (batch, bands, height, width) tensor for each group of inputs.

    Its outputs are named, and have the size of the first input. In training it may add outputs of
    any shape for its loss. A subclass is built as `Subclass(bands, classes, pretrained=…,
    **options)`, where `bands` holds the band count of each group.
    """

    explained_layer: str
    """The submodule that Grad-CAM++ reads, as `get_submodule` names it: the last decoder block.

    It runs once in a pass, and gives (batch, channels, height, width) over the whole input.
    """

    def forward(self, *inputs: Tensor) -> Outputs:
        raise NotImplementedError

    def encoder_parameters(self) -> Iterator[nn.Parameter]:
        """Those that start from pretrained weights, and so may learn more slowly."""
        return iter(())
