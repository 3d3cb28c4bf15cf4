"""A fused image's post-processing: sharpening, a gamma for each band, and some true colour."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from tussock.arrays import Floats
from tussock.assessment.image_quality import neighbours


class Finishing(BaseModel, frozen=True):
    """Images are (bands, height, width) from 0 to 1, with NaN for no data."""

    gammas: tuple[float, ...]
    colour: bool
    """Whether the first three bands are red, green and blue."""

    @classmethod
    def fit(cls, images: Sequence[Floats], *, colour: bool) -> "Finishing":
        """Each gamma moves its band's mean towards a half, within 0.9 to 1.1."""
        values = np.hstack([sharpened(image).reshape(len(image), -1) for image in images])
        means = np.ma.masked_invalid(values).mean(1, np.float64).filled(0.5).clip(0.01, 0.99)
        return cls(gammas=(np.log(0.5) / np.log(means)).clip(0.9, 1.1).tolist(), colour=colour)

    def apply(self, fused: Floats, stack: Floats) -> Floats:
        """It has no data where the scaled `stack` has none, and needs a pixel of context."""
        image = sharpened(np.where(np.isnan(stack), stack, fused))
        image **= np.array(self.gammas, np.float32)[:, None, None]
        if self.colour:
            image[:3] += 0.1 * (stack[:3] - image[:3])
        return image


def sharpened(image: Floats) -> Floats:
    laplacian = np.zeros_like(image)
    for neighbour in neighbours(image):
        step = neighbour - image
        np.add(laplacian, step, out=laplacian, where=step == step)  # no data is no edge
    return np.clip(image - 0.1 * laplacian, 0, 1)
