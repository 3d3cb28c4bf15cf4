"""The simulated ground: what grows where, and the detail that every sensor sees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.grid import Window
from tussock.simulation.noise import Noise, enlarge, lattice, shrunk

PIXEL_METRES = 0.05


@dataclass(frozen=True)
class Community:
    name: str
    colour: str
    """On a map."""
    dryness: float
    """From 0, lush, to 1, straw. It sets the colour, the spectrum and the temperature."""
    height: float
    near_infrared: float = 1.0
    clumped: bool = False


_TURF = Community("Grazed turf", "#88ccaa", dryness=0.15, height=0.15)
_DRY = Community("Dry fescue", "#ddcc77", dryness=0.8, height=0.3)
COMMUNITIES = (
    _TURF,
    replace(_TURF, name="Tall meadow", colour="#117733", height=0.6),
    replace(_TURF, name="Sedge flush", colour="#4477aa", near_infrared=0.72),
    _DRY,
    replace(_DRY, name="Tussock grass", colour="#aa4466", clumped=True),
)
"""Class ids count from 1 in this order."""

_PATCH = 64  # pixels between the centres of patches
_COARSE = 4  # broad fields are summed on a lattice this much coarser, which is most of the speed


@dataclass(frozen=True)
class Sward:
    """One window of the ground, in the RGB camera's pixels. Fields are made when first asked."""

    noise: Noise
    window: Window
    shape: tuple[int, int]
    """Of the whole survey."""
    ragged: bool

    @cached_property
    def community(self) -> Array:
        """Positions in `COMMUNITIES`."""
        best = np.full(self.window.shape, -np.inf, np.float32)
        community = np.zeros(self.window.shape, np.uint8)
        for index, claim in enumerate(self._claims):
            fine = enlarge(claim, self.window, _COARSE)
            np.putmask(community, fine > best, index)
            np.maximum(best, fine, out=best)
        return community

    @cached_property
    def flown(self) -> Mask:
        """Inside the flight's boundary."""
        rows, cols = self._positions(self.window)
        inside = (rows < self.shape[0]) & (cols < self.shape[1])
        if not self.ragged:
            return inside
        down, across = np.abs(2 * rows / self.shape[0] - 1), np.abs(2 * cols / self.shape[1] - 1)
        scale = int(np.clip(min(self.shape) // 100, 2, 64))
        wobble = self._broad("boundary", {scale: 0.09, scale // 2: 0.05, 2: 0.012})
        return inside & (down**6 + across**6 + wobble < 0.78)

    @cached_property
    def dryness(self) -> Floats:
        drift = self._broad("dryness", {48: 0.09, 10: 0.06, 3: 0.06, 1: 0.05})
        # Green grades into straw, so colour alone does not give the boundary away.
        dry = np.array([kind.dryness == _DRY.dryness for kind in COMMUNITIES])
        lead = self._claims[dry].max(axis=0) - self._claims[~dry].max(axis=0)
        share = enlarge(0.5 + 0.35 * np.tanh(9 * lead) + 0.15 * np.tanh(lead), self.window, _COARSE)
        return np.clip(_TURF.dryness + (_DRY.dryness - _TURF.dryness) * share + drift, -0.15, 1.15)

    @cached_property
    def mottle(self) -> Floats:
        """Thick and thin growth, near standard normal."""
        return self._broad("mottle", {6: 0.4, 2: 0.45}) + 0.8 * self.noise.smooth(
            "mottle", self.window, 2
        )

    @cached_property
    def bare(self) -> Floats:
        """The share of soil showing, on scrapes and sheep tracks in every community alike."""
        scrapes = self._broad("scrapes", {12: 0.55, 2: 0.55, 1: 0.6}) - 2.0
        tracks = 0.75 - 24 * np.abs(self._broad("tracks", {56: 1.0, 8: 0.04}))
        return np.clip(np.maximum(2 * scrapes, tracks) - 0.12 * self.mottle - 0.1, 0, 0.85)

    @cached_property
    def grain(self) -> Floats:
        """Leaves or clumps. Both are standard normal, so no single pixel tells them apart."""
        leaves = self.noise.blurred("leaves", self.window, 0.55)
        clumps = 0.92 * self.noise.blurred("clumps", self.window, 1.9) + 0.392 * leaves
        return np.where(self.trait("clumped") > 0, clumps, leaves)

    @cached_property
    def height(self) -> Floats:
        """Metres of vegetation."""
        vigour = np.exp(self._broad("vigour", {20: 0.2, 3: 0.15}) + 0.15 * self.mottle)
        return self.trait("height") * vigour * (1 - self.bare)

    @cached_property
    def terrain(self) -> Array:
        """Metres above the sea."""
        rows, cols = self._positions(self.window)
        slope = (0.04 * cols - 0.02 * rows) * PIXEL_METRES
        return 420 + slope + self._broad("terrain", {96: 0.9, 20: 0.1})

    def trait(self, name: str) -> Floats:
        values = np.array([getattr(kind, name) for kind in COMMUNITIES], np.float32)
        return values.take(self.community)

    @cached_property
    def _claims(self) -> Floats:
        """How well each community would do, on the coarse lattice. The best one grows."""
        nodes = lattice(self.window, _COARSE)
        # Chance could leave a community out of a small survey, so the first corner is dealt out.
        wild = np.clip(np.hypot(*self._positions(nodes)) * _COARSE / 250 - 0.9, 0, 1)
        owners = self._patch_owners(lattice(nodes, _PATCH // _COARSE))
        wetness = self._octaves("wetness", {40: 0.1, 12: 0.09}) - 0.04
        claims = []
        for index, kind in enumerate(COMMUNITIES):
            dealt = enlarge((owners == index).astype(np.float32), nodes, _PATCH // _COARSE)
            drawn = self._octaves(kind.name, {20: 0.2, 10: 0.26})
            drawn += wetness if kind.dryness == _TURF.dryness else -wetness
            fringe = self._octaves(kind.name, {5: 0.11, 2: 0.06, 1: 0.04})
            claims.append(dealt + (drawn - dealt) * wild + fringe)
        return np.array(claims)

    def _patch_owners(self, nodes: Window) -> Array:
        """Each 2 × 3 group of patches holds every community."""
        whole = nodes.aligned(6)
        draws = self.noise.uniform("owners", whole).reshape(whole.height // 2, 2, -1, 3)
        groups = draws.swapaxes(1, 2).reshape(whole.height // 2, -1, 6)
        owners = np.array([*range(len(COMMUNITIES)), 0])[groups.argsort(axis=-1)]
        laid_out = owners.reshape(whole.height // 2, -1, 2, 3).swapaxes(1, 2).reshape(whole.shape)
        return laid_out[nodes.slices_in(whole)]

    def _broad(self, name: str, weights: dict[int, float]) -> Floats:
        return enlarge(self._octaves(name, weights), self.window, _COARSE)

    def _octaves(self, name: str, weights: dict[int, float]) -> Floats:
        nodes = lattice(self.window, _COARSE)
        total = np.zeros(nodes.shape, np.float32)
        for scale, weight in weights.items():
            total += weight * self.noise.smooth(name, nodes, scale)
        return total

    @staticmethod
    def _positions(window: Window) -> tuple[Floats, Floats]:
        rows = np.arange(window.row, window.row + window.height, dtype=np.float32)
        cols = np.arange(window.col, window.col + window.width, dtype=np.float32)
        return rows[:, None] + 0.5, cols + 0.5

    def sensor_noise(self, name: str, ratio: int) -> Floats:
        """Standard normal noise in the pixels of a sensor `ratio` times as coarse."""
        return self.noise.white(name, shrunk(self.window, ratio))
