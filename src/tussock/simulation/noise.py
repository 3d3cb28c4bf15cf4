"""Random fields that depend on position alone, so any window can be made without the rest."""

import zlib
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import cv2
import numpy as np

from tussock.arrays import Array, Floats
from tussock.grid import Window

_QUANTILE_BITS = 12


@dataclass(frozen=True)
class Noise:
    """A family of independent fields, told apart by name."""

    seed: int

    def uniform(self, name: str, window: Window) -> Floats:
        """Independent values from 0 to just under 1."""
        return (self._bits(name, window) >> 8).astype(np.float32) / np.float32(2**24)

    def white(self, name: str, window: Window) -> Floats:
        """Independent standard normal values."""
        return _normal_quantiles().take(self._bits(name, window) >> (32 - _QUANTILE_BITS))

    def blurred(self, name: str, window: Window, sigma: float) -> Floats:
        """Standard normal values whose grain is `sigma` pixels: only their arrangement varies."""
        reach = round(3 * sigma)
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
        kernel /= np.linalg.norm(kernel)
        around = window.padded(reach)
        field = cv2.sepFilter2D(self.white(name, around), -1, kernel, kernel)
        return np.asarray(field[window.slices_in(around)], np.float32)

    def smooth(self, name: str, window: Window, scale: int) -> Floats:
        """Near standard normal hills and hollows, about four times `scale` pixels across."""
        nodes = lattice(window, scale)
        return enlarge(self.blurred(f"{name}/{scale}", nodes, 1.0), window, scale)

    def _bits(self, name: str, window: Window) -> Array:
        key = np.uint32(zlib.crc32(f"{self.seed}/{name}".encode()))
        rows = np.arange(window.row, window.row + window.height).astype(np.uint32)
        cols = np.arange(window.col, window.col + window.width).astype(np.uint32)
        return _scramble(_scramble(rows ^ key)[:, None] + _scramble(cols + ~key))


def lattice(window: Window, step: int) -> Window:
    """The nodes, `step` pixels apart, that `enlarge` needs to fill `window`."""
    return shrunk(window.aligned(step), step).padded(1)


def enlarge(nodes: Floats, window: Window, step: int) -> Floats:
    """Interpolate values on `lattice(window, step)` to the pixels of `window`."""
    around = window.aligned(step).padded(step)
    field = cv2.resize(nodes, (around.width, around.height), interpolation=cv2.INTER_LINEAR)
    return np.asarray(field[window.slices_in(around)], np.float32)


def shrunk(window: Window, step: int) -> Window:
    """An aligned window in pixels `step` times as long."""
    return Window(
        window.row // step, window.col // step, window.height // step, window.width // step
    )


def _scramble(bits: Array) -> Array:
    bits = bits * np.uint32(0x9E3779B1)
    bits ^= bits >> 15
    bits *= np.uint32(0x85EBCA6B)
    bits ^= bits >> 13
    bits *= np.uint32(0xC2B2AE35)
    return bits


@cache
def _normal_quantiles() -> Floats:
    count = 2**_QUANTILE_BITS
    return np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)], np.float32)
