"""Mapping where some of a model's sensors have no data, or are withheld."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import rasterio
from survey_files import write

import tussock
from tussock.layers.layer import BandLayer
from tussock.models.gaps import measure_gaps
from tussock.models.model import Model
from tussock.models.predictor import PROBABILITIES, InputGroup, Predictor, Tiling
from tussock.models.storing import load_model
from tussock.survey.opening import open_survey
from tussock.workflows.steps import mapping

# Stripes of four classes. The camera and the multispectral sensor each show all of them, though
# the model needs the heights to part the last two by camera. Heights alone show only the last.
TRUTH = np.broadcast_to(np.arange(128) // 8 % 4, (128, 128))
LAYERS = {"rgb.green": (50, 100, 150, 150), "ms.nir": (1, 2, 3, 4), "height.chm": (1, 1, 1, 5)}


@dataclass(frozen=True)
class Cocksure(Predictor):
    """Picks the class nearest to the layers that have data, and is always 90 % sure."""

    inputs = (InputGroup("layers", tuple(BandLayer(name=name) for name in LAYERS)),)
    tiling = Tiling(gaps=True)
    outputs = {}  # noqa: RUF012

    def runner(self, precision):
        usual = np.array(list(LAYERS.values()), np.float32).T[..., None, None]

        def run(tile):
            nearest = np.nansum(np.abs(tile["layers"] / usual - 1), axis=1).argmin(axis=0)
            chosen = nearest == np.arange(4)[:, None, None]
            return {PROBABILITIES: np.where(chosen, 0.9, 0.1 / 3).astype(np.float32)}

        return run

    def store(self):
        return {}, {}


def flight(folder, pixel=1.0, **holes):
    """The multispectral pixels are twice as long. Holes are given in the camera's pixels."""
    inputs = {}
    for name, usual in LAYERS.items():
        sensor, values = name.partition(".")[0], np.float32(usual)[TRUTH]
        values[holes.get(sensor, np.s_[:0])] = np.nan
        step = 2 if sensor == "ms" else 1
        path = write(folder / f"{sensor}.tif", values[::step, ::step], pixel and pixel * step)
        inputs[sensor] = f"{name}={path}"
    return inputs


@pytest.fixture(scope="module", params=[1.0], ids=["metres"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    inputs = list(flight(folder, request.param).values())
    labels = write(folder / "labels.tif", np.uint8(TRUTH + 1), request.param)
    path = tussock.train(inputs, labels=labels, output=folder / "m", method="lr", holdout=0).model
    gaps = measure_gaps(Cocksure(), open_survey(inputs))
    return path, Model(
        load_model(path).card.model_copy(update={"gaps": gaps, "novelty": None}), Cocksure()
    )


@pytest.fixture
def predict(trained, tmp_path, monkeypatch):
    def run(inputs, model=trained[1], **options):
        monkeypatch.setattr("tussock.workflows.predict.load_model", lambda _: model)
        output = tmp_path / "out"
        result = tussock.predict("m", list(inputs), output=output, overwrite=True, **options)
        return result, band(output / "map.tif"), band(output / "confidence.tif")

    return run


def band(path):
    with rasterio.open(path) as file:
        return file.read(1)


def test_a_gap_is_mapped_with_no_more_confidence_than_it_deserves(predict, tmp_path):
    hole = np.s_[32:64, 32:96]
    result, classes, confidence = predict(flight(tmp_path, ms=hole, height=hole).values())
    right = (classes == TRUTH + 1)[hole].mean()
    assert right == 0.75
    assert 0.55 < confidence[hole].mean() / 100 < 0.9 * right + 0.02
    assert (confidence[:28] == 90).all()
    assert result.gap_pixels == np.count_nonzero(confidence < 90) >= 32 * 64
    assert result.partly_covered_pixels == 0


def test_confidence_falls_even_where_the_missing_sensor_added_nothing(predict, tmp_path):
    _, classes, confidence = predict(flight(tmp_path, ms=np.s_[64:]).values())
    np.testing.assert_array_equal(classes[68:], TRUTH[68:] + 1)
    assert 80 < confidence[68:].min() <= confidence[68:].max() < 90


def test_beyond_the_imagery_only_sensors_that_part_the_classes_map(predict, tmp_path):
    inputs = flight(tmp_path, rgb=np.s_[32:], ms=np.s_[96:])
    result, classes, _ = predict(inputs.values())
    assert (classes[:76] == TRUTH[:76] + 1).mean() > 0.85 and (classes[:76] != 255).all()
    assert (classes[96:] == 255).all()
    assert result.partly_covered_pixels == np.count_nonzero(classes == 255)


def test_a_coarse_sensors_overhang_is_no_part_of_the_map(predict, tmp_path):
    inputs = flight(tmp_path, rgb=np.s_[61:], ms=np.s_[68:], height=np.s_[68:])
    _, classes, _ = predict(inputs.values())
    assert (classes[:61] != 255).all() and (classes[61:] == 255).all()


def test_gaps_map_alike_in_any_chunks(predict, tmp_path, monkeypatch):
    inputs = flight(tmp_path, rgb=np.s_[20:, 50:], ms=np.s_[90:, 30:], height=np.s_[:40]).values()
    whole = predict(inputs)
    monkeypatch.setattr(mapping, "chunk_side", lambda *_: 37)
    np.testing.assert_array_equal(predict(inputs)[1:], whole[1:])


@pytest.mark.parametrize("trained", [1.0, None], ids=["metres", "pixels"], indirect=True)
def test_without_the_finest_sensor_the_map_has_the_models_pixels(predict, trained, tmp_path):
    inputs = flight(tmp_path, trained[1].card.resolution)
    with pytest.raises(tussock.InputError, match=r"needs .*rgb\.green.*--without"):
        predict([inputs["ms"]])
    result, classes, confidence = predict([inputs["ms"]], without="RGB,height")
    assert classes.shape == TRUTH.shape and (classes == TRUTH + 1).mean() > 0.85
    assert confidence.max() < 90 and result.gap_pixels == TRUTH.size


def test_a_withheld_sensor_is_not_read_even_if_it_is_given(predict, tmp_path):
    inputs = flight(tmp_path).values()
    assert (predict(inputs, without=["ms", "height"])[1] == TRUTH + 1).mean() == 0.75


def test_other_models_leave_gaps_unmapped_and_refuse_without(predict, trained, tmp_path):
    model, inputs = load_model(trained[0]), flight(tmp_path, height=np.s_[:10]).values()
    result, classes, _ = predict(inputs, model)
    assert (classes[:10] == 255).all() and result.partly_covered_pixels == 10 * 128
    with pytest.raises(tussock.InputError, match="never learned to do without"):
        predict(inputs, model, without="ms")


@pytest.mark.parametrize(
    ("without", "message"), [("lidar", "rgb, ms, height"), ("rgb,ms,height", "no sensor")]
)
def test_without_names_some_of_the_models_sensors(predict, tmp_path, without, message):
    with pytest.raises(tussock.InputError, match=message):
        predict(flight(tmp_path).values(), without=without)


def test_map_without_a_sensor_does_not_learn_from_it(trained, tmp_path):
    result = tussock.map(
        list(flight(tmp_path).values()), labels=trained[0].with_name("labels.tif"),
        output=tmp_path / "out", method="lr", holdout=0, without="ms",
    )  # fmt: skip
    card = load_model(result.folder / "model.tussock").card
    assert {band.name for band in card.bands} == {"rgb.green", "height.chm"}


def test_probabilities_are_written_under_safe_names_and_sum_to_one(predict, trained, tmp_path):
    card, names = trained[1].card, ("../up", "CON", "羊草 <b>", "con")
    classes = [c.model_copy(update={"name": n}) for c, n in zip(card.classes, names, strict=True)]
    model = replace(trained[1], card=card.model_copy(update={"classes": tuple(classes)}))
    inputs = flight(tmp_path, ms=np.s_[64:], height=np.s_[64:]).values()
    _, found, confidence = predict(inputs, model, probability=["../UP", "2", "羊草 <b>", "4"])
    files = sorted((tmp_path / "out" / "probability").glob("*.tif"))
    assert [path.stem for path in files] == ["1_up", "2_CON", "3_羊草_b", "4_con"]
    percentages = np.array([band(path) for path in files])
    np.testing.assert_allclose(percentages.sum(axis=0), 100, atol=2)
    np.testing.assert_array_equal(
        np.take_along_axis(percentages, found[None] - 1, 0)[0], confidence
    )
    predict(inputs, model)
    assert not (tmp_path / "out" / "probability").exists()
    with pytest.raises(tussock.InputError, match="no such class"):
        predict(inputs, model, probability="heath")


def test_a_model_with_large_fixed_tiles_is_measured_in_one_pass_for_each_subset(tmp_path):
    shapes = []

    class Tiled(Cocksure):
        tiling = Tiling(gaps=True, tile=640)

        def runner(self, precision):
            run = super().runner(precision)
            return lambda tile: shapes.append(tile["layers"].shape[1:]) or run(tile)

    truth = np.broadcast_to(np.arange(1280) // 8 % 4, (1280, 1280))
    inputs = [
        f"{name}={write(tmp_path / f'{name}.tif', np.float32(usual)[truth])}"
        for name, usual in LAYERS.items()
    ]
    survey = open_survey(inputs)
    tiled, free = (measure_gaps(model, survey) for model in (Tiled(), Cocksure()))
    assert shapes == [(640, 640)] * 7
    assert [t.agreement for t in tiled.trials] == pytest.approx(
        [t.agreement for t in free.trials], abs=0.02
    )
