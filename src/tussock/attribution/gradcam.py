"""Grad-CAM++ (Chattopadhay and others, 2018), for a class's logit summed over its pixels."""

from itertools import product

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tussock.arrays import Floats, Mask
from tussock.grid import Window
from tussock.models.fusion.chain import ChainPredictor
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import Predictor, Tile
from tussock.networks.network import LOGITS


def activation_map(activations: Tensor, gradients: Tensor) -> Tensor:
    """From (channels, height, width) to (height, width), not yet scaled."""
    totals = activations.sum((1, 2), keepdim=True)
    denominator = 2 * gradients**2 + gradients**3 * totals
    alpha = torch.where(denominator != 0, gradients**2 / denominator, 0)
    weights = (alpha * gradients.relu()).sum((1, 2), keepdim=True)
    return (weights * activations).sum(0).relu()


class GradCam:
    """Of a network, or of a chain's segmenter on the fused image."""

    def __init__(self, predictor: Predictor) -> None:
        self._chain = predictor if isinstance(predictor, ChainPredictor) else None
        segmenter = self._chain.segmenter if self._chain else predictor
        assert isinstance(segmenter, NetworkPredictor)
        self._segmenter = segmenter
        self._network = segmenter.module().requires_grad_(False)
        self._network.get_submodule(self._network.explained_layer).register_forward_hook(self._keep)

    def __call__(self, tile: Tile, mask: Mask, class_index: int) -> Floats:
        """From 0 to 1, in the mask's shape. A chain's is NaN beyond one tile of its segmenter."""
        if not self._chain:
            return self._explain(tile, mask, class_index)
        side, whole = self._segmenter.tiling.tile or 0, Window(0, 0, *mask.shape)
        corners = product((0, whole.height - side), repeat=2)
        tiles = (Window(row, col, side, side).slices_in(whole) for row, col in corners)
        fullest = max(tiles, key=lambda part: mask[part].sum())
        fused = {self._segmenter.inputs[0].name: self._chain.fuser.fuse_block(tile)[:, *fullest]}
        heat = np.full(mask.shape, np.nan, np.float32)
        heat[fullest] = self._explain(fused, mask[fullest], class_index)
        return heat

    def _keep(self, module: nn.Module, inputs: object, output: Tensor) -> Tensor:
        # The graph starts here, so nothing earlier is kept. What follows may work in place.
        self._activations = output.detach().requires_grad_()
        return self._activations.clone()

    def _explain(self, tile: Tile, mask: Mask, class_index: int) -> Floats:
        with torch.enable_grad():
            logits = self._network(*map(torch.from_numpy, self._segmenter.scaled(tile)))[LOGITS]
            total = logits[0, class_index][torch.tensor(mask)].sum()
            (gradients,) = torch.autograd.grad(total, self._activations)
        heat = activation_map(self._activations.detach()[0].double(), gradients[0].double())
        heat = functional.interpolate(heat[None, None], mask.shape, mode="bilinear")[0, 0]
        return (heat / (heat.max().item() or 1)).float().numpy()
