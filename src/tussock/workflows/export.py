"""`tussock export`."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from tussock import __version__
from tussock.errors import InputError
from tussock.models.fusion.chain import ChainPredictor
from tussock.models.model import ModelCard
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.predictor import PROBABILITIES
from tussock.models.storing import load_model
from tussock.storage.files import FilePath, check_destination, whole_file
from tussock.workflows.result import Result


@dataclass(frozen=True)
class ExportResult(Result):
    file: Path
    inputs: dict[str, list[str]]
    """The layers of each input of the graph, in order."""
    outputs: dict[str, list[str]]
    """The bands of each output."""


def export(model: FilePath, *, output: FilePath, overwrite: bool = False) -> ExportResult:
    """Write a model's network as one ONNX file, with its scaling, layer names and classes."""
    source, path = Path(model), Path(output)
    fitted = load_model(source)
    if path.exists() and path.samefile(source):
        raise InputError(f"{path} is the model itself. Choose another -o, such as model.onnx.")
    check_destination(path, overwrite=overwrite)
    predictor, card = fitted.predictor, fitted.card
    if not isinstance(predictor, NetworkPredictor):
        is_chain = isinstance(predictor, ChainPredictor)
        holds = "two networks with filtering between them" if is_chain else "no network"
        raise InputError(
            f"{source} was trained with --method {card.training.method}, which has {holds}, and "
            "export writes a single network. Map with `tussock predict`, or train a model such "
            "as --method auto or unetpp-se."
        )
    from onnx.helper import set_model_props

    from tussock.models.network.exporting import onnx_graph

    inputs = {group.name: [layer.name for layer in group.layers] for group in predictor.inputs}
    outputs = {PROBABILITIES: [entry.name for entry in card.classes]}
    outputs.update({name: list(bands) for name, bands in predictor.outputs.items()})
    facts = {**_facts(card, predictor), "outputs": outputs}
    graph = onnx_graph(predictor)
    graph.producer_name, graph.producer_version = "tussock", __version__
    set_model_props(graph, {k: json.dumps(v, ensure_ascii=False) for k, v in facts.items()})
    with whole_file(path) as partial:
        partial.write_bytes(graph.SerializeToString())
    return ExportResult(path, inputs, outputs)


def _facts(card: ModelCard, predictor: NetworkPredictor) -> dict[str, object]:
    """All that another tool needs. Where the training labels lay is left out."""
    inputs = {
        group.name: {
            "layers": [layer.model_dump(mode="json") for layer in group.layers],
            "pixel_ratio": float(group.ratio),
        }
        for group in predictor.inputs
    }
    return {
        "method": card.training.method,
        "classes": [entry.model_dump(mode="json") for entry in card.classes],
        "inputs": inputs,
        "units": {band.name: band.unit for band in card.bands},
        "resolution": card.resolution,
        "tiling": asdict(predictor.tiling),
    }
