"""A methods paragraph that says only what the run did, and the software that it ran on."""

import platform
import sys
from collections.abc import Iterator

import rasterio

from tussock import __version__
from tussock.layers.layer import BandLayer
from tussock.phrases import counted
from tussock.report.compass import length_text
from tussock.report.facts import MapFacts
from tussock.report.references import REFERENCES, model_in_words
from tussock.report.verdict import accuracy_interval
from tussock.report.wording import amount, crs_name, in_words, percent, score

_LIBRARIES = {
    "numpy": "NumPy",
    "rasterio": "rasterio",
    "sklearn": "scikit-learn",
    "torch": "PyTorch",
    "openvino": "OpenVINO",
}
_SENSORS = {"rgb": "RGB", "ms": "multispectral", "hyper": "hyperspectral", "ndvi": "NDVI"}


def methods_paragraph(facts: MapFacts) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    text = " ".join([*_imagery(facts), *_model(facts), *_accuracy(facts), *_areas(facts)])
    return text, [reference for key, reference in REFERENCES.items() if key in text]


def versions() -> dict[str, str]:
    """Of the libraries that this run loaded."""
    loaded = {
        name: str(getattr(sys.modules[module], "__version__", "")).split("-")[0]
        for module, name in _LIBRARIES.items()
        if module in sys.modules
    }
    own = {"Tussock": __version__, "Python": platform.python_version()}
    return {**own, "GDAL": rasterio.__gdal_version__, **loaded}


def _imagery(facts: MapFacts) -> Iterator[str]:
    grids = [each.grid for each in facts.maps]
    extent = f"{amount(facts.hectares)} ha" if facts.hectares else f"{facts.pixels:,} pixels"
    if facts.maps[0].id is not None:
        extent += f" in {counted(len(grids), 'scene')}"
    if sizes := sorted(grid.resolution for grid in grids[:200] if grid.resolution):
        ends = dict.fromkeys(length_text(float(f"{size:.3g}")) for size in (sizes[0], sizes[-1]))
        extent += f" at {' to '.join(ends)} per pixel"
    if grids[0].crs and all(grid.crs == grids[0].crs for grid in grids):
        extent += f" in {crs_name(grids[0].crs)}"
    classes = f"{len(facts.areas)} class{'es' * (len(facts.areas) != 1)}"
    if facts.model is None or facts.survey is None:
        yield (
            f"A {'simulated ' * facts.is_simulated}map of {classes}, covering {extent}, was "
            f"assessed with Tussock {__version__}."
        )
        return
    bands: dict[str, list[str]] = {}
    for band in facts.survey.bands:
        if any(band.name == used.name for used in facts.model.card.bands):
            bands.setdefault(band.sensor, []).append(band.own_name)
    sensors = []
    for sensor, names in bands.items():
        listed = ", ".join(names) if len(names) < 7 else counted(len(names), "layer")
        sensors.append(_SENSORS.get(sensor, sensor) + f" ({listed})" * (names != [sensor]))
    yield (
        f"We mapped {classes} over {extent} with Tussock {__version__}, from "
        f"{'simulated ' * facts.is_simulated}{in_words(sensors, 12)} data."
    )


def _model(facts: MapFacts) -> Iterator[str]:
    if facts.model is None:
        return
    training = facts.model.card.training
    how = [f"method {training.method}", *(f"{k}={v}" for k, v in training.settings.items())]
    how += [f"seed {training.seed}", *([counted(training.steps, "step")] if training.steps else [])]
    yield f"The classifier ({', '.join(how)}) was {(words := model_in_words(facts.model))}."
    if "ResNet" in words and training.settings.get("pretrained", "true").lower() == "true":
        yield "The ResNet had been pretrained on ImageNet."
    layers = (layer for group in facts.model.predictor.inputs for layer in group.layers)
    if derived := [layer.name for layer in layers if not isinstance(layer, BandLayer)]:
        yield f"The inputs included the derived layers {in_words(derived, 12)}."
    if facts.metrics:
        split = facts.metrics.split
        regions = counted(split.train_regions, "region")
        yield f"The training labels were {regions} ({split.train_pixels:,} pixels)."
    else:
        yield "The model had been trained in an earlier run."
    options = facts.command.options if facts.command else {}
    if "start_from" in options:
        yield "Training started from an earlier model."
    if "min_area" in options:
        unit = "m²" if facts.hectares else "pixels"
        least = float(options["min_area"][0])
        yield f"Patches under {least:g} {unit} were merged into their neighbours."


def _accuracy(facts: MapFacts) -> Iterator[str]:
    metrics = facts.scored
    if metrics is None:
        yield "The map's accuracy was not assessed."
        return
    yield metrics.split.sentence.replace("Tested on", "Accuracy was tested on", 1)
    if metrics.split.spatial:
        yield "Spatial blocks limit the optimism due to autocorrelation (Roberts et al., 2017)."
    between = accuracy_interval(metrics)
    yield (
        f"Overall accuracy was {percent(metrics.overall_accuracy)}{between}, macro F1 "
        f"{score(metrics.macro_f1)} and mean IoU {score(metrics.mean_iou)}."
    )
    if metrics.split.kind != "sample":
        yield (
            "These scores count test pixels, and are not weighted by the classes' mapped areas. "
            f"Of the test regions, {percent(metrics.by_region.overall_accuracy)} were mapped "
            "mostly as their own class."
        )
    if metrics.intervals:
        yield metrics.intervals.sentence


def _areas(facts: MapFacts) -> Iterator[str]:
    if facts.metrics and facts.metrics.adjusted_areas:
        yield "Areas were adjusted for the map's errors from the sample (Olofsson et al., 2014)."
    else:
        what = "Areas are those of the mapped pixels" if facts.hectares else "Shares count pixels"
        yield f"{what}, and are not adjusted for the map's errors."
