"""ImageNet encoders from timm, with weights from the user's folder or a one-time download."""

import logging
import os
from pathlib import Path
from typing import Any

import timm
from huggingface_hub import hf_hub_download, try_to_load_from_cache

from tussock.errors import TussockError

_log = logging.getLogger(__name__)
_FILE = "model.safetensors"
_NARROW = {"layers": (1,) * 4, "channels": (8, 16, 16, 32), "stem_type": "deep", "stem_width": 4}

# timm reports the classifier weights that an encoder leaves unused.
logging.getLogger("timm").setLevel(logging.ERROR)


def create_encoder(name: str, bands: int, *, pretrained: bool, **options: Any) -> Any:
    """The timm model `name`. Its first layer is adapted to `bands` inputs."""
    if pretrained:
        options["pretrained_cfg_overlay"] = {"file": str(weights_file(name))}
    return timm.create_model(name, pretrained=pretrained, in_chans=bands, **options)


def create_resnet(depth: int, bands: int, *, pretrained: bool, narrow: bool, **options: Any) -> Any:
    """Gives the features of the stages `out_indices`, from 0 at stride 2 to 4 at stride 32."""
    options |= _NARROW if narrow else {}
    name = f"resnet{depth}.a1_in1k"
    return create_encoder(name, bands, pretrained=pretrained, features_only=True, **options)


def weights_file(name: str) -> Path:
    repository = f"timm/{name}"
    remedy = (
        f"Download https://huggingface.co/{repository}/resolve/main/{_FILE} on any machine, save "
        f"it in a folder as {name}.safetensors, and set TUSSOCK_WEIGHTS to that folder."
    )
    if folder := os.environ.get("TUSSOCK_WEIGHTS"):
        path = Path(folder) / f"{name}.safetensors"
        if not path.is_file():
            raise TussockError(f"The pretrained weights {path} are missing. {remedy}")
        return path
    # The hub's own call would ask the server for a newer version on every run.
    if isinstance(known := try_to_load_from_cache(repository, _FILE), str):
        return Path(known)
    _log.info("Downloading the pretrained weights %s, once.", repository)
    try:
        return Path(hf_hub_download(repository, _FILE))
    except Exception as error:  # the hub lets its HTTP client's own errors through
        raise TussockError(
            f"The pretrained weights {repository} could not be downloaded. {remedy}"
        ) from error
