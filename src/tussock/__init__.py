"""Vegetation maps with an accuracy statement, from drone and satellite surveys."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from tussock.errors import InputError, TussockError

# These libraries send usage data unless told otherwise before they are imported.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Large memory pages spare PyTorch a seventh of a large network's training step on Linux.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# numba keeps compiled code beside the source or at home, and fails if it can write to neither.
if (_cache := os.environ.get("TUSSOCK_CACHE")) and not os.access(__path__[0], os.W_OK):
    os.environ.setdefault("NUMBA_CACHE_DIR", f"{_cache}{os.sep}compiled")

__version__ = "0.3.0"

COMMANDS = (
    "demo",
    "inspect",
    "map",
    "train",
    "predict",
    "assess",
    "sample",
    "stack",
    "features",
    "select",
    "fuse",
    "compare",
    "explain",
    "export",
    "methods",
)
REGISTRATIONS = {
    "register_classifier": "tussock.learning.classical.registered",
    "register_network": "tussock.learning.neural.registered",
}
__all__ = ["InputError", "TussockError", *COMMANDS, *REGISTRATIONS]

if TYPE_CHECKING:
    from tussock.learning.classical.registered import register_classifier as register_classifier
    from tussock.learning.neural.registered import register_network as register_network
    from tussock.workflows.assess import assess as assess
    from tussock.workflows.compare import compare as compare
    from tussock.workflows.demo import demo as demo
    from tussock.workflows.explain import explain as explain
    from tussock.workflows.export import export as export
    from tussock.workflows.features import features as features
    from tussock.workflows.fuse import fuse as fuse
    from tussock.workflows.inspect import inspect as inspect
    from tussock.workflows.map import map as map
    from tussock.workflows.methods import methods as methods
    from tussock.workflows.predict import predict as predict
    from tussock.workflows.sample import sample as sample
    from tussock.workflows.select import select as select
    from tussock.workflows.stack import stack as stack
    from tussock.workflows.train import train as train


def __getattr__(name: str) -> Any:
    # Workflows load on first use, so that `tussock --help` does not wait for GDAL or PyTorch.
    if name in COMMANDS or name in REGISTRATIONS:
        module = REGISTRATIONS.get(name, f"tussock.workflows.{name}")
        return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'tussock' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]  # for completion in notebooks
