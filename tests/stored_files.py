"""Files as a release wrote them, which every later version must open with the same predictions.

To add those of a new release, run this file with that release installed and the names of the models
that it changed, and commit the folder that it makes in tests/stored. Never change an earlier
folder. The data are simulated.

A real network takes up to 100 MB. So all but two are kept as *outlines*: the release's own JSON and
the names and shapes of its weights, whose values come from a fixed rule.
"""

import gzip
import hashlib
import json
import math
import sys
import tempfile
from pathlib import Path
from unittest import mock

import geopandas
import numpy as np
import rasterio
import shapely
from rasterio.windows import from_bounds
from safetensors import safe_open
from safetensors.numpy import save_file

import tussock
from tussock.models.feeding import predict_window
from tussock.models.network.predictor import NetworkPredictor
from tussock.models.storing import load_model
from tussock.simulation.grassland import simulate_grassland
from tussock.survey.opening import open_survey

STORED = Path(__file__).parent / "stored"

_DERIVED = "rgb,ms.nir,thermal,chm,ndvi,vci,pvi,entr_rgb,mine"
_NARROW = {"pretrained": False, "narrow": True}
_WHOLE = {
    "forest": {"layers": _DERIVED, "settings": {"pixels": 60, "trees": 9}},
    **{name: {"layers": _DERIVED, "settings": {"pixels": 25}} for name in ("svm", "knn", "lr")},
    "direct-lr": {"layers": "rgb.green,ms.nir,ndvi,chm,entr_rgb,cont_ms"},
    "auto": {"layers": "rgb.green,chm"},  # made to take the plan for satellite pixels
    "pspnet-se": {"steps": 30, "settings": _NARROW},
    "mspf+pspnet": {"steps": 30, "settings": {**_NARROW, "width": 4, "fusion_steps": 10}},
}
_OUTLINED = {
    "auto-detail": ("auto", {"pretrained": False, "detail": True}),
    "auto-dinov2": ("auto", {"detail": False, "dinov2": "keep"}),
    "compact": ("compact", {"pretrained": False, "detail": False}),
    "compact-detail": ("compact", {"pretrained": False, "detail": True}),
    **{name: (name, {"narrow": True}) for name in ("unet-gmu", "unet-concat", "swinunet-se")},
    **{
        name: (name, _NARROW)
        for name in (
            *("unetpp-se", "deeplabv3plus-eca", "fpn-cbam", "afdfnet", "unet-transposed"),
            *("deeplabv3", "segformer", "transunet", "dlinknet", "mcca", "mfsp"),
        )
    },
}
_EDITS = """
[registration]
automatic = false
shifts.thermal = [0.1, -0.05]

[formulas]
mine = "(nir - rededge) * chm"
"""


def mapped(model, survey, output):
    """Class ids and confidence, from the public command."""
    tussock.predict(model, survey, output=output, precision="float32")
    with (
        rasterio.open(output / "map.tif") as ids,
        rasterio.open(output / "confidence.tif") as confidence,
    ):
        return np.stack([ids.read(1), confidence.read(1)])


def sampled_outputs(model, survey):
    """Every output at every ninth pixel. It runs in PyTorch, since converting takes seconds."""
    import torch

    predictor, scene = load_model(model).predictor, open_survey(survey).scenes[0]
    with torch.no_grad():
        found = predict_window(scene, scene.grid.window, predictor, _eager(predictor)).outputs
    return np.vstack([found[name][:, ::9, ::9] for name in sorted(found)])


def _eager(predictor, precision="float32"):
    from tussock.models.network.torch_runtime import TorchRuntime

    run = TorchRuntime(predictor.module(), predictor.settings.output_names, "cpu")
    return lambda tile: run.prepared(precision)(predictor.scaled(tile))


def fill_outline(outline, model):
    parts = json.loads(gzip.decompress(outline.read_bytes()))
    arrays = {name: np.array(values, dtype) for name, (dtype, values) in parts["fixed"].items()}
    for name, shape in parts["learned"].items():
        # A hash, because NumPy does not promise that its generators stay the same.
        noise = hashlib.shake_128(name.encode()).digest(math.prod(shape))
        values = np.frombuffer(noise, np.uint8).reshape(shape) / 127.5 - 1
        if len(shape) > 1:
            values = values * 2 / math.sqrt(math.prod(shape[1:]))
        else:
            values = values / 4 + (not name.endswith(("bias", "mean")))
        arrays[name] = np.asarray(values, np.float32)
    save_file(arrays, model, {"tussock": parts["document"]})
    return model


def _write_outline(model, outline):
    learned = dict(load_model(model).predictor.module().named_parameters(remove_duplicate=False))
    with safe_open(model, "numpy") as file:
        parts = {"document": file.metadata()["tussock"], "learned": {}, "fixed": {}}
        for name in file.keys():  # noqa: SIM118
            array = file.get_tensor(name)
            if name in learned or name.endswith(("running_mean", "running_var")):
                parts["learned"][name] = array.shape
            else:
                parts["fixed"][name] = array.dtype.name, array.tolist()
    outline.write_bytes(gzip.compress(json.dumps(parts).encode(), mtime=0))


def _write_settings(folder, labels):
    inputs = [folder / f"{name}.tif" for name in ("rgb", "ms", "thermal", "chm")]
    tussock.inspect(inputs, labels=labels, write=folder / "survey.toml")
    with (folder / "survey.toml").open("a") as file:
        file.write(_EDITS)
    return folder / "survey.toml"


def _write_clip(whole, labels, folder):
    """64 pixels square, so that the test's inputs do not depend on a later simulation."""
    plots = geopandas.read_file(labels)
    corners = [(500_000 + 1.6 * x, 5_199_974.4 + 1.6 * y) for x in range(15) for y in range(15)]
    boxes = [shapely.box(x, y, x + 3.2, y + 3.2) for x, y in corners]
    box = max(boxes, key=lambda box: plots.clip(box.buffer(-0.2))["class"].nunique())
    plots.clip(box).to_file(folder / "plots.geojson", COORDINATE_PRECISION=3)
    for name in ("rgb.tif", "ms.tif", "thermal.tif", "chm.tif"):
        with rasterio.open(whole / name) as source:
            window = from_bounds(*box.bounds, source.transform).round_lengths().round_offsets()
            place = {"transform": source.window_transform(window), "compress": "deflate"}
            size = {"width": window.width, "height": window.height}
            with rasterio.open(folder / name, "w", **source.meta | place | size) as clip:
                clip.write(source.read(window=window))
                clip.descriptions, clip.units = source.descriptions, source.units
                clip.scales, clip.offsets = source.scales, source.offsets
                clip.update_tags(**source.tags())
    return _write_settings(folder, folder / "plots.geojson")


def _make(folder, scratch, names):
    folder.mkdir(parents=True)
    simulated = simulate_grassland(scratch, size=512, ragged=False)
    whole = _write_settings(scratch, simulated.labels)
    clip, expected = _write_clip(scratch, simulated.labels, folder), {}
    for method in sorted(names & _WHOLE.keys()):
        model = folder / f"{method}.tussock"
        with (
            mock.patch("tussock.learning.auto._SATELLITE_METRES", 0),
            mock.patch("tussock.learning.classical.gaps._PIXELS_PER_CLASS", 15),
            mock.patch.dict("tussock.learning.classical.pixels.PIXELS_PER_CLASS", forest=30),
        ):
            survey = clip if method == "auto" else whole
            tussock.train(survey, output=model, method=method, holdout=0, **_WHOLE[method])
        expected[model.name] = mapped(model, clip, scratch / method)
    for name in sorted(names & _OUTLINED.keys()):
        method, settings = _OUTLINED[name]
        model, outline = scratch / f"{name}.tussock", folder / f"{name}.json.gz"
        with mock.patch.object(NetworkPredictor, "runner", _eager):
            tussock.train(clip, output=model, method=method, holdout=0, steps=1, settings=settings)
        _write_outline(model, outline)
        expected[outline.name] = sampled_outputs(fill_outline(outline, model), clip)
    np.savez_compressed(folder / "expected.npz", **expected)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        _make(STORED / tussock.__version__, Path(temporary), set(sys.argv[1:]))
