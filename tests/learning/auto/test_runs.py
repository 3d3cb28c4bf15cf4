"""Whole trainings: their time, repeating and resuming them, and what each stage learns from."""

import re

import numpy as np
import pytest
from chequered import camera, cube, imagery, plots, task_of, train, truth

from tussock.errors import TussockError
from tussock.learning.catalogue import load_method
from tussock.learning.neural.compact import choosing, linear, method, stages
from tussock.models.predictor import predictor_digest
from tussock.models.storing import load_model
from tussock.networks import frozen
from tussock.training import checkpoint, optimising


def digest(result):
    return predictor_digest(load_model(result.model).predictor)


def muddled(folder):
    """Imagery that tells little, so that there is room for DINOv2 to do better."""
    return camera(folder, imagery(truth()) + np.random.default_rng(0).normal(0, 9, (3, 288, 288)))


@pytest.mark.parametrize("steps", [1, 7, 9])
def test_it_takes_the_steps_that_it_is_given(tmp_path, steps):
    assert load_method("auto").fit(task_of(camera(tmp_path), steps=steps)).steps == steps


@pytest.mark.parametrize(
    ("seconds", "least_steps", "advice"), [(45, 200, None), (45, 5, "off"), (60, 200, "try")]
)
def test_steps_repeat_a_timed_run(tmp_path, clock, monkeypatch, seconds, least_steps, advice):
    monkeypatch.setattr(choosing, "_LEAST_STEPS", least_steps)
    clock.step, image = 4, camera(tmp_path)
    timed = train(tmp_path, image, budget=seconds)
    assert 0.7 * seconds < clock.now <= seconds and "too few steps" in str(timed.training.notes)
    settings = dict(re.findall(r"--steps, add --set (\w+)=(\w+)", str(timed.training.notes)))
    assert settings.get("dinov2") == advice
    again = train(tmp_path, image, name="again", steps=timed.training.steps, settings=settings)
    assert digest(again) == digest(timed)


def test_the_first_fold_does_not_pay_alone_for_encoding(tmp_path, clock, monkeypatch):
    steps, fit, forward = [], method.fit_of, frozen.Dinov2.forward

    def slow(*arguments):
        clock.now += 40
        return forward(*arguments)

    monkeypatch.setattr(frozen.Dinov2, "forward", slow)
    monkeypatch.setattr(method, "fit_of", lambda *each: steps.append(each[2].steps) or fit(*each))
    clock.step = 4
    train(tmp_path, camera(tmp_path), budget=160, holdout="2fold", settings={"dinov2": "teach"})
    assert min(steps) >= 4 and steps[-1] > max(steps[:-1]) and clock.now <= 160


@pytest.mark.parametrize("killed_at", [pytest.param(6, marks=pytest.mark.slow), 16])
def test_a_killed_run_continues_in_either_stage(tmp_path, monkeypatch, killed_at):
    image, options = camera(tmp_path), {"steps": 16, "settings": {"dinov2": "teach"}}
    whole = train(tmp_path, image, name="whole", **options)
    taken, step = [], optimising.Optimiser.step

    def mortal(*arguments):
        taken.append(1)
        if len(taken) == killed_at:
            raise KeyboardInterrupt
        return step(*arguments)

    monkeypatch.setattr(optimising.Optimiser, "step", mortal)
    monkeypatch.setattr(
        checkpoint.Checkpoint, "due", property(lambda _: len(taken) + 1 == killed_at)
    )
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, image, **options)
    assert digest(train(tmp_path, image, **options)) == digest(whole) and len(taken) == 17


def test_no_held_out_label_trains_teaches_or_calibrates(tmp_path):
    """Whatever the test labels say, the model is the same."""
    inputs = [camera(tmp_path), cube(tmp_path, imagery(truth(), 5))]
    right = plots(range(5, 6))
    wrong = right.assign(**{"class": np.roll(right["class"], 1)})
    options = {"labels": plots(range(5)), "settings": {"dinov2": "teach"}}
    one, other = (
        train(tmp_path, inputs, name=name, holdout=test, **options)
        for name, test in (("right", right), ("wrong", wrong))
    )
    assert digest(one) == digest(other)
    assert one.metrics.overall_accuracy > 0.9 and other.metrics.overall_accuracy < 0.1


def test_calibration_labels_are_learned_only_after_it(tmp_path, monkeypatch):
    events = []

    def record(owner, name, labels_of):
        original = getattr(owner, name)

        def recorded(*arguments, **options):
            events.append((name, set(labels_of(arguments).regions.number)))
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, recorded)

    record(stages.Stages, "_train", lambda arguments: arguments[1])
    record(linear.Table, "fit", lambda arguments: arguments[1])
    record(method, "calibrate", lambda arguments: arguments[3].test)
    inputs = [camera(tmp_path), cube(tmp_path, imagery(truth(), 5))]
    load_method("auto").fit(task_of(inputs, settings={"dinov2": "teach"}))
    names, regions = zip(*events, strict=True)
    assert names == ("_train", "fit", "calibrate", "fit", "_train", "fit", "fit")
    assert not regions[2] & (regions[0] | regions[1] | regions[3])
    assert {len(each) for each in regions[4:]} == {36}


def test_dinov2_is_taken_only_where_it_sees_more(tmp_path, monkeypatch):
    def tile(image):
        fit = load_method("auto").fit(task_of(image, steps=1, settings={"dinov2": "try"}))
        return fit.predictor.tiling.tile

    assert tile(camera(tmp_path / "plain")) is None
    assert tile(muddled(tmp_path / "hard")) is None
    cover = frozen.torch.tensor(truth()[4::8, 4::8] == np.arange(384)[:, None, None] % 3)
    monkeypatch.setattr(frozen.Dinov2, "forward", lambda *_: [cover[None].float()])
    assert tile(muddled(tmp_path / "seen")) == 288


def test_missing_dinov2_weights_stop_only_those_who_ask_for_it(tmp_path, monkeypatch):
    from tussock.networks.pretrained import create_encoder

    def partly(name, *arguments, **options):
        return (create_encoder if name == frozen.DINOV2 else tiny)(name, *arguments, **options)

    tiny, image = frozen.create_encoder, muddled(tmp_path)
    monkeypatch.setattr(frozen, "create_encoder", partly)
    monkeypatch.setenv("TUSSOCK_WEIGHTS", str(tmp_path))
    monkeypatch.setattr(choosing, "_LEAST_STEPS", 1)
    assert "was not tried" in str(load_method("auto").fit(task_of(image, steps=1)).notes)
    with pytest.raises(TussockError, match="TUSSOCK_WEIGHTS"):
        load_method("auto").fit(task_of(image, settings={"dinov2": "keep"}))


def test_the_demos_time_is_too_short_for_a_second_download():
    from inspect import signature

    from tussock.training.budget import Budget
    from tussock.workflows.demo import demo
    from tussock.workflows.steps.options import parse_seconds

    seconds = parse_seconds(signature(demo).parameters["budget"].default)
    assert not choosing.affords_dinov2(Budget(whole_seconds=seconds).share(0.5))


def test_with_two_sensors_and_few_labels_a_guide_teaches_the_gaps(tmp_path, monkeypatch):
    guides, step = [], optimising.Optimiser.step

    def watched(optimiser, batch, rate):
        guides.extend(zip(batch.inputs[0].flatten(2).any(2), batch.guide, strict=True))
        return step(optimiser, batch, rate)

    monkeypatch.setattr(optimising.Optimiser, "step", watched)
    inputs = [camera(tmp_path), cube(tmp_path, imagery(truth(), 5))]
    fit = load_method("auto").fit(task_of(inputs, steps=3, settings={"dinov2": "try"}))
    taught = {tuple(has_data.tolist()) for has_data, guide in guides if guide.any()}
    assert taught == {(True,) * 3 + (False,) * 5}
    assert fit.predictor.module().compact.stand_in
