"""Every method by name. A family's module loads only when one of its methods is used."""

import difflib
import importlib
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from tussock.errors import InputError
from tussock.selection.names import CLASSIFIERS, SCHEMES

if TYPE_CHECKING:
    from tussock.learning.method import Method


@dataclass(frozen=True)
class Family:
    module: str
    """Holds `METHODS`, a mapping from each of `names` to its method."""
    names: tuple[str, ...]
    summary: str
    needs: str = "any"
    timed: bool = False
    """Whether it has no natural end, and so needs a budget."""
    adapts: bool = False
    """Whether it can start from an earlier model."""


def _names(*parts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple("-".join(filter(None, words)) for words in product(*parts))


REGION_METHODS = _names(SCHEMES, CLASSIFIERS)
FUSIONS = ("mspf", "rcaf", "daef", "daf")
SEGMENTERS = _names(("unetpp", "deeplabv3plus", "pspnet", "fpn"), ("", "se", "eca", "cbam"))
_BACKBONES = ("unet", "swinunet")
_FUSED = _names(_BACKBONES, ("concat", "gmu", "se"))
DUAL_BRANCH = (*_BACKBONES, *_FUSED)
WETLAND = ("afdfnet", "unet-transposed", "deeplabv3", "segformer", "transunet", "dlinknet", "mcca")
_GRASSLAND_NEEDS = "any; rgb, ms, thermal and height for the paper's ten layers"
FAMILIES = (
    Family(
        "auto",
        ("auto",),
        "the compact network, a linear classifier or a forest, as the data call for",
        timed=True,
        adapts=True,
    ),
    Family(
        "neural.compact.method",
        ("compact",),
        "small pretrained network for a CPU",
        timed=True,
        adapts=True,
    ),
    Family("classical.catalogue", ("forest", *CLASSIFIERS), "classifier of single pixels"),
    Family(
        "classical.catalogue",
        REGION_METHODS,
        "classifier of regions, on bands, indices and texture",
        "any; rgb and ms for the paper's 46 features",
    ),
    Family(
        "neural.grassland.catalogue",
        SEGMENTERS,
        "decoder on a pretrained ResNet-34, plain or with attention",
        _GRASSLAND_NEEDS,
    ),
    Family(
        "neural.grassland.catalogue",
        tuple(f"{fusion}+{segmenter}" for fusion in FUSIONS for segmenter in SEGMENTERS),
        "self-supervised fusion of the layers, then that segmenter",
        _GRASSLAND_NEEDS,
    ),
    Family(
        "neural.dual.segmenting",
        _BACKBONES,
        "U-Net or Swin-UNet from random weights",
        "any; it reads only the finest sensor",
    ),
    Family(
        "neural.dual.segmenting",
        _FUSED,
        "the same, with a second branch for coarse sensors on their own grid",
        "two or more; rgb, ndvi and radar in the paper",
    ),
    Family(
        "neural.wetland",
        ("afdfnet", "deeplabv3", "dlinknet", "mcca"),
        "AFDFNet, or a network that it is compared with, on a pretrained ResNet",
        "any; rgb in the paper",
    ),
    Family(
        "neural.wetland",
        ("unet-transposed", "segformer", "transunet"),
        "compared with AFDFNet; no pretrained weights",
        "any; rgb in the paper",
    ),
    Family(
        "neural.mfsp.segmenting",
        ("mfsp",),
        "MFSP-Net, which also writes a fused image and each sensor's weight",
        "two or more; rgb, thermal and height in the paper",
    ),
)
REGISTERED: dict[str, Family] = {}
"""Users' own methods, by name."""


def family_of(name: str) -> Family:
    for family in (*FAMILIES, *REGISTERED.values()):
        if name in family.names:
            return family
    known = [known for family in FAMILIES for known in family.names]
    hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, known, 1))
    raise InputError(f"There is no method {name!r}.{hint} `tussock methods` lists them all.")


def load_method(name: str) -> "Method":
    return importlib.import_module(f"tussock.learning.{family_of(name).module}").METHODS[name]
