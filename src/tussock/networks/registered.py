"""A user's own PyTorch module, behind the interface of Tussock's networks."""

from collections.abc import Callable

from torch import Tensor, nn

from tussock.errors import InputError
from tussock.networks.network import LOGITS, Network, Outputs

Builder = Callable[[int, int], nn.Module]
"""From the numbers of bands and of classes to a module that gives logits."""
BUILDERS: dict[str, Builder] = {}


class Registered(Network):
    """A model file names the module and holds its weights. Its code never comes from the file."""

    explained_layer = "logits"

    def __init__(
        self, bands: tuple[int, ...], classes: int, *, pretrained: bool, name: str
    ) -> None:
        super().__init__()
        if name not in BUILDERS:
            raise InputError(
                f"The model's network, {name!r}, is not one of Tussock's, and a model file holds "
                f"no code. In Python, call tussock.register_network({name!r}, ...) as in training."
            )
        self.module, self.logits = BUILDERS[name](bands[0], classes), nn.Identity()

    def forward(self, *inputs: Tensor) -> Outputs:
        return {LOGITS: self.logits(self.module(*inputs))}
