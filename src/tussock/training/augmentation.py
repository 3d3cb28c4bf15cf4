"""Random changes to a patch that keep its labels true."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tussock.arrays import Array, Mask
from tussock.training.patches import Patch

Augmentation = Callable[[Patch, np.random.Generator], Patch]


@dataclass(frozen=True)
class Reorient:
    """Mirrors and quarter turns, of every group and the labels together."""

    vertical: bool = True
    turns: bool = True

    def __call__(self, patch: Patch, random: np.random.Generator) -> Patch:
        across, down, diagonal = random.random(3) < 0.5

        def moved(values: Array) -> Array:
            values = values[..., ::-1] if across else values
            values = values[..., ::-1, :] if down and self.vertical else values
            return values.swapaxes(-1, -2) if diagonal and self.turns else values

        guide = None if patch.guide is None else moved(patch.guide)
        return Patch(tuple(map(moved, patch.inputs)), moved(patch.labels), guide)


@dataclass(frozen=True)
class Warp:
    """A turn by any angle and a zoom, about the centre. The corners are filled by mirroring."""

    zoom: float
    """The largest change of scale, as a natural logarithm."""

    def __call__(self, patch: Patch, random: np.random.Generator) -> Patch:
        angle, scale = random.uniform(0, 90), np.exp(random.uniform(-self.zoom, self.zoom))

        def warped(plane: Array, kind: int = cv2.INTER_LINEAR) -> Array:
            side = len(plane)
            move = cv2.getRotationMatrix2D(((side - 1) / 2, (side - 1) / 2), angle, scale)
            return cv2.warpAffine(plane, move, (side, side), None, kind, cv2.BORDER_REFLECT)

        def by_plane(planes: Array) -> Array:
            return np.stack([warped(plane) for plane in planes])

        labels = warped(patch.labels, cv2.INTER_NEAREST)
        guide = None if patch.guide is None else by_plane(patch.guide)
        return Patch(tuple(map(by_plane, patch.inputs)), labels, guide)


@dataclass(frozen=True)
class Relight:
    """Another exposure: one random gain for the patch, and a smaller one for each band."""

    bands: Sequence[Mask]
    """For each group, the bands that measure light. Heights and temperatures stay as they are."""
    exposure: float
    colour: float

    def __call__(self, patch: Patch, random: np.random.Generator) -> Patch:
        shared = random.normal(0, self.exposure)
        inputs = []
        for values, lit in zip(patch.inputs, self.bands, strict=True):
            gains = np.exp(lit * (shared + random.normal(0, self.colour, len(lit))))
            inputs.append(values * gains.astype(np.float32)[:, None, None])
        return replace(patch, inputs=tuple(inputs))


@dataclass(frozen=True)
class HideSensors:
    """In a share of the patches, some sensors have no data. One alone is the commonest case."""

    sensors: Sequence[Sequence[Mask]]
    """For each sensor, the layers of each group that need it."""
    share: float

    def __call__(self, patch: Patch, random: np.random.Generator) -> Patch:
        if random.random() >= self.share:
            return patch
        count = min(random.geometric(0.75), len(self.sensors) - 1)
        inputs = tuple(values.copy() for values in patch.inputs)
        for number in random.permutation(len(self.sensors))[:count]:
            for values, layers in zip(inputs, self.sensors[number], strict=True):
                values[layers] = np.nan
        return replace(patch, inputs=inputs)


@dataclass(frozen=True)
class Jitter:
    """In half of the patches, brightness and contrast change by up to the share `strength`."""

    bands: Sequence[Mask]
    """For each group, the bands that change."""
    strength: float

    def __call__(self, patch: Patch, random: np.random.Generator) -> Patch:
        if random.random() < 0.5:
            return patch
        brightness, contrast = 1 + random.uniform(-self.strength, self.strength, 2)
        inputs = tuple(values.copy() for values in patch.inputs)
        for values, chosen in zip(inputs, self.bands, strict=True):
            if (present := np.isfinite(values[chosen])).any():
                mean = values[chosen][present].mean()
                values[chosen] = brightness * (mean + contrast * (values[chosen] - mean))
        return replace(patch, inputs=inputs)
