"""Whether the parts of a model that was read from a file fit together, and are of a sane size.

A fault raises ValueError with its cause, before memory or time is spent on the model.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tussock.limits import BANDS, CLASSES, MODEL_WINDOW, NETWORK_TILE, NETWORK_WIDTH
from tussock.models.fusion.chain import ChainPredictor, block_tiling
from tussock.models.model import Model, band_names
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import Predictor

_RATIO = re.compile(r"[1-9]\d{0,5}(/[1-9]\d{0,5})?")


def check_document(document: Any) -> None:
    """What must be known before it is parsed: `Fraction("1e999999999")` would never return."""
    for key, value in _pairs(document["predictor"]):
        _require(key != "ratio" or _RATIO.fullmatch(str(value)), "a ratio of pixel sizes")


def check_model(model: Model, source: object) -> None:
    card, predictor = model.card, model.predictor
    CLASSES.check(len(card.classes), source)
    _require(0 < len({entry.id for entry in card.classes}) == len(card.classes), "its class ids")
    _require(all(0 <= entry.id < 2**32 - 1 for entry in card.classes), "its class ids")
    _require(card.resolution is None or 0 < card.resolution < math.inf, "its resolution")
    _check_feeding(predictor, source)
    _require({band.name for band in card.bands} <= set(band_names(predictor)), "its bands")
    _require(math.isfinite(sum(b.peak for b in card.bands)), "its bands")
    if classifier := getattr(predictor, "classifier", None):
        _require(classifier.class_count == len(card.classes), "its number of classes")
    own = [predictor] if isinstance(predictor, NetworkPredictor) else []
    networks = getattr(predictor, "networks", own)
    for network in networks:
        _check_feeding(network, source)
        _check_network(network, source)
    if isinstance(predictor, ChainPredictor):
        _check_chain(predictor)
    if networks:
        last = networks[-1].settings.network
        _require(last.classes == len(card.classes), "its number of classes")


def _check_feeding(predictor: Predictor, source: object) -> None:
    groups, tiling = predictor.inputs, predictor.tiling
    _require(0 < len({group.name for group in groups}) == len(groups), "its inputs")
    BANDS.check(sum(len(group.layers) for group in groups), source)
    _require(tiling.margin >= 0 and tiling.align >= 1, "its tiling")
    MODEL_WINDOW.check(2 * tiling.margin + tiling.align, source)
    # Beyond half a tile, the work grows without bound as the overlap nears a whole one.
    _require(tiling.tile is None or 0 <= 2 * tiling.overlap <= tiling.tile > 0, "its tiling")
    for group in groups:
        _require(group.layers and all(layer.fitted for layer in group.layers), "its layers")
        sides = tiling.align, tiling.tile or 0, tiling.overlap
        whole = all(side % group.ratio.numerator == 0 for side in sides)
        _require(group.ratio >= 1 and whole, "a ratio of pixel sizes")
    # These become the names of files.
    _require(all(re.fullmatch("[a-z_]{1,64}", name) for name in predictor.outputs), "its outputs")


def _check_network(network: NetworkPredictor, source: object) -> None:
    settings, tiling = network.settings, network.tiling
    spec, counts = settings.network, tuple(len(group.layers) for group in network.inputs)
    NETWORK_TILE.check(max(tiling.tile or 0, 2 * tiling.margin + tiling.align), source)
    _require(spec.bands == counts and 0 <= spec.classes <= CLASSES.most, "its network's size")
    for name, value in spec.options.items():
        if isinstance(value, int | float):
            _require(value >= 0, f"its network's {name}")
            (NETWORK_TILE if name == "side" else NETWORK_WIDTH).check(value, source)
    if spec.architecture in ("compact", "combined"):
        halves = (tiling.tile or tiling.align) % 32 == 0
        _require(halves and spec.options.get("side") == tiling.tile, "its tiling")
    _require(len(settings.scalings) == len(counts), "its scaling")
    for scaling, count in zip(settings.scalings, counts, strict=True):
        rows = scaling.low, scaling.high, scaling.centre, scaling.spread
        _require(all(len(row) == count for row in rows), "its scaling")
        _require(np.all(np.abs(rows) < 1e38) and min(scaling.spread) > 1e-38, "its scaling")
    _require(network.weights, "its weights")
    _require(not any(np.isnan(values).any() for values in network.weights.values()), "its weights")


def _check_chain(chain: ChainPredictor) -> None:
    fusion, segmenter = (network.settings for network in chain.networks)
    _require(segmenter.tiling.tile and fusion.tiling.tile, "its tiling")
    _require(fusion.tiling.tile == block_tiling(segmenter.tiling).tile, "its tiling")
    _require(len(fusion.output_names) == 1, "its outputs")
    gammas = chain.fuser.finishing.gammas
    _require(fusion.network.bands == segmenter.network.bands == (len(gammas),), "its layers")
    _require(all(0 < gamma < 10 for gamma in gammas), "its finishing")


def _pairs(value: Any) -> Iterator[tuple[object, Any]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield key, inner
            yield from _pairs(inner)


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"{part} cannot be right")
