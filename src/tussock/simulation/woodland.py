"""The simulated forest's ground: its stands, their crowns, and their year."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from tussock.arrays import Array, Floats
from tussock.grid import Window
from tussock.simulation.noise import Noise

_STAND = 100  # fine pixels between the centres of stands


@dataclass(frozen=True)
class ForestType:
    name: str
    colour: str
    """On a map."""
    foliage: tuple[int, int, int]
    crown: float
    """The grain of its canopy, in fine pixels."""
    relief: float
    summer: float
    winter: float
    """NDVI at the height of each."""
    vv: float
    vh: float
    """Summer backscatter in dB."""


_BROADLEAF = ForestType(
    "Evergreen broadleaf", "#117733", (66, 104, 52), 2.6, 0.3, 0.86, 0.74, -7.5, -13.0
)
TYPES = (
    ForestType("Conifer", "#332288", (44, 78, 56), 1.4, 0.36, 0.78, 0.7, -8.5, -14.5),
    _BROADLEAF,
    replace(_BROADLEAF, name="Deciduous broadleaf", colour="#cc6677", winter=0.34),
    ForestType("Shrubland", "#999933", (98, 122, 66), 0.9, 0.15, 0.68, 0.42, -10.0, -16.5),
    ForestType("Open ground", "#ddcc77", (152, 146, 108), 4.0, 0.04, 0.38, 0.2, -12.5, -20.5),
)
"""Class ids count from 1 in this order."""


def stands(noise: Noise, window: Window) -> Array:
    """Positions in `TYPES`. Each pixel joins the nearest centre, along a wandering boundary."""
    shape = -(-window.height // _STAND), -(-window.width // _STAND)
    sites = Window(0, 0, *shape)
    # Dealt like cards, so that every type occurs and no place favours any.
    owners = noise.uniform("owners", sites).ravel().argsort().reshape(shape) % len(TYPES)
    wander = [
        9 * noise.smooth(axis, window, 16) + 2.5 * noise.smooth(axis, window, 4) for axis in "yx"
    ]
    places = (np.indices(window.shape, np.float32) + wander) / _STAND
    jitter = np.array([0.2 + 0.6 * noise.uniform(f"site {axis}", sites) for axis in "yx"])
    nearest = np.full(window.shape, np.inf)
    kinds = np.zeros(window.shape, np.uint8)
    for down, across in np.ndindex(2, 2):
        rows = np.clip(places[0] - 0.5 + down, 0, shape[0] - 1).astype(int)
        cols = np.clip(places[1] - 0.5 + across, 0, shape[1] - 1).astype(int)
        distance = np.hypot(*(jitter[:, rows, cols] + (rows, cols) - places))
        kinds = np.where(distance < nearest, owners[rows, cols], kinds).astype(np.uint8)
        nearest = np.minimum(distance, nearest)
    return kinds


def trait(name: str, kinds: Array) -> Floats:
    return np.array([getattr(kind, name) for kind in TYPES], np.float32)[kinds]


def summer_image(noise: Noise, window: Window, kinds: Array) -> Array:
    """8-bit RGB of sunlit crowns. Types of one grain share one canopy, with no seam between."""
    light = np.zeros(window.shape, np.float32)
    for crown in {kind.crown for kind in TYPES}:
        canopy = noise.blurred(f"crowns {crown}", window, crown)
        slope = cv2.Sobel(canopy, cv2.CV_32F, 1, 0) + cv2.Sobel(canopy, cv2.CV_32F, 0, 1)
        np.putmask(light, trait("crown", kinds) == np.float32(crown), canopy + crown / 8 * slope)
    light = (
        1 + trait("relief", kinds) * np.tanh(0.7 * light) + 0.04 * noise.smooth("vigour", window, 6)
    )
    bands = [
        foliage * (light + 0.04 * noise.smooth(name, window, 3)) + 2 * noise.white(name, window)
        for name, foliage in zip("rgb", trait("foliage", kinds).transpose(2, 0, 1), strict=True)
    ]
    return np.clip(bands, 1, 254).astype(np.uint8)


def leafiness(day_of_year: int) -> float:
    """From 0 in winter to 1 from late May to September."""
    return float(np.tanh((day_of_year - 105) / 16) - np.tanh((day_of_year - 300) / 18)) / 2
