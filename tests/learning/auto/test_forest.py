"""For satellite pixels, `auto` is `forest` with a second one for gaps."""

import numpy as np
import pytest
from chequered import imagery, plots, raster, train, truth
from survey_files import write

import tussock
from tussock.labels import sampling


def sensors(folder, gap=np.s_[:0]):
    cover = truth((72, 72), 12)
    heat = np.float32(10 + 5 * cover + np.random.default_rng(0).normal(0, 1, cover.shape))
    heat[gap] = np.nan
    image = write(folder / "rgb.tif", imagery(cover), 10, names=("red", "green", "blue"))
    return [image, f"thermal={write(folder / 'heat.tif', heat, 10)}"]


def test_it_equals_the_forest_where_every_sensor_has_data_and_maps_the_rest(tmp_path):
    whole, holed = sensors(tmp_path / "whole"), sensors(tmp_path / "holed", np.s_[:30])
    labels, found = plots(side=6, pixel=10, square=12), {}
    for method in ("auto", "forest"):
        model = train(tmp_path, whole, labels, method, method=method, steps=None).model
        tussock.predict(model, holed, output=tmp_path / method)
        found[method] = [raster(tmp_path / method / f"{n}.tif") for n in ("map", "confidence")]
    for own, forests in zip(*found.values(), strict=True):
        assert np.array_equal(own[30:], forests[30:])
    classes, confidence = found["auto"]
    assert np.mean(classes[:30] == 1 + truth((30, 72), 12)) > 0.98
    assert not np.isin(found["forest"][0][:30], (1, 2, 3)).any()
    assert confidence[:30].mean() < confidence[30:].mean()
    with pytest.raises(tussock.InputError, match="random forest"):
        train(tmp_path, whole, labels, start_from=tmp_path / "auto.tussock")


def test_both_forests_learn_from_one_reading_of_the_labelled_pixels(tmp_path, monkeypatch):
    sizes, draw = [], sampling.draw_pixels

    def counted(labels, per_class, random):
        sizes.append(per_class)
        return draw(labels, per_class, random)

    monkeypatch.setattr(sampling, "draw_pixels", counted)
    images, labels = sensors(tmp_path), plots(side=6, pixel=10, square=12)
    train(tmp_path, images, labels, "forest", method="forest", steps=None)
    alone = sizes.copy()
    train(tmp_path, images, labels, "auto", method="auto", steps=None)
    assert alone and sizes == 2 * alone
