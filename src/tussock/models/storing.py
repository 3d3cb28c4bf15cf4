"""The model file: one JSON document and plain arrays, in a safetensors container.

Opening one runs no code from it.
"""

import json
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tussock import __version__
from tussock.arrays import Array
from tussock.errors import InputError
from tussock.limits import MODEL_BYTES
from tussock.models.model import Model, ModelCard
from tussock.models.predictor import Predictor
from tussock.models.soundness import check_document, check_model
from tussock.storage.files import whole_file
from tussock.storage.remote import refuse_url
from tussock.storage.user_json import parse_json

FORMAT_VERSION = 3
"""Raised whenever an earlier release, which skips the keys that it lacks, would map differently."""

# By path, so that a network loads without the classifiers' compiler, and the other way round.
_PREDICTORS = {
    "network": "tussock.models.network.predictor:NetworkPredictor",
    "pixels": "tussock.models.classifiers.pixels:PixelPredictor",
    "pixels-with-gaps": "tussock.models.classifiers.gaps:GapPredictor",
    "regions": "tussock.models.classifiers.regions:RegionPredictor",
    "chain": "tussock.models.fusion.chain:ChainPredictor",
}


def save_model(model: Model, path: Path) -> None:
    settings, arrays = model.predictor.store()
    document = {
        "format": FORMAT_VERSION,
        "written_by": __version__,
        "card": model.card.model_dump(mode="json"),
        "kind": model.predictor.kind,
        "predictor": settings,
    }
    # safetensors writes an array's memory as it lies, whatever its strides.
    contiguous = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    with whole_file(path) as partial:
        partial.write_bytes(save(contiguous, {"tussock": json.dumps(document)}))


def load_model(path: Path) -> Model:
    refuse_url(path)
    if not path.is_file():
        raise InputError(
            f"{path}: no such model file. `tussock train` and `tussock map` write one."
        )
    MODEL_BYTES.check(path.stat().st_size, path)
    try:
        with safe_open(path, "numpy") as file:
            document = parse_json(file.metadata()["tussock"], path)
            if document["format"] > FORMAT_VERSION or document["kind"] not in _PREDICTORS:
                raise InputError(
                    f"{path} was written by Tussock {document['written_by']}, in a newer format "
                    f"than {__version__} reads. Upgrade Tussock."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        check_document(document)
        predictor = restore_predictor(document["kind"], document["predictor"], arrays)
        model = Model(ModelCard.model_validate(document["card"]), predictor)
        check_model(model, path)
    except InputError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            f"{path} is not a Tussock model, or is damaged. Give the model.tussock that "
            "`tussock train` or `tussock map` wrote, before the inputs."
        ) from error
    return model


def restore_predictor(
    kind: str, settings: Mapping[str, Any], arrays: Mapping[str, Array]
) -> Predictor:
    return pkgutil.resolve_name(_PREDICTORS[kind]).restore(settings, arrays)
