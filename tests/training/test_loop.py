from fractions import Fraction

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from tussock.networks.losses import PixelLoss
from tussock.networks.network import LOGITS, Network
from tussock.training import checkpoint
from tussock.training.augmentation import Relight, Reorient, Warp
from tussock.training.budget import Budget
from tussock.training.loop import train_network
from tussock.training.patches import Patch
from tussock.training.recipe import Recipe, on_logits
from tussock.training.validation import Validation

RECIPE = Recipe(
    loss=on_logits(PixelLoss(dice=1, most_pixels=50)),
    batch=2,
    rate=0.05,
    epochs=10,
    warmup_steps=3,
    hold=Fraction(1, 4),
    augmentations=(Reorient(),),
)


class Tiny(Network):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Dropout(0.1), nn.Conv2d(1, 2, 1))

    def forward(self, values):
        return {LOGITS: self.layers(values)}


class Signs:
    """The class is the sign of the value. Each patch takes `tick` seconds of a made-up clock."""

    epoch_patches = 8

    def __init__(self, tick=lambda drawn: 0.05):
        self.now, self.drawn, self.tick = 0.0, 0, tick

    def draw(self, random):
        self.drawn += 1
        self.now += self.tick(self.drawn)
        values = random.normal(size=(1, 8, 8)).astype(np.float32)
        return Patch((values,), (values[0] > 0).astype(np.int16))

    def scaled(self, patch):
        return patch


def trained(budget, source=None, recipe=RECIPE, **options):
    network = Tiny()
    history = train_network(network, source or Signs(), recipe, budget, seed=3, **options)
    return network.layers[1].weight.detach().flatten(), history


def test_without_a_limit_the_recipes_epochs_run_and_it_learns():
    (negative, positive), history = trained(Budget())
    assert history.steps == 10 * 4
    assert positive - negative > 1


def test_the_steps_that_a_budget_bought_repeat_the_run(monkeypatch):
    source = Signs()
    monkeypatch.setattr("time.monotonic", lambda: source.now)
    timed, history = trained(Budget(deadline=6), source)
    assert history.repeatable and source.now == pytest.approx(6, abs=0.4)
    assert torch.equal(timed, trained(Budget(steps=history.steps))[0])


def test_a_machine_that_slows_down_still_keeps_the_budget(monkeypatch):
    source = Signs(lambda drawn: 0.005 if drawn < 600 else 0.03)
    monkeypatch.setattr("time.monotonic", lambda: source.now)
    _, history = trained(Budget(deadline=10), source)
    assert not history.repeatable and 9.5 < source.now < 10.8


def test_a_killed_run_continues_to_the_same_weights(tmp_path, monkeypatch):
    def dying(drawn):
        if drawn > 30:
            raise KeyboardInterrupt
        return 0

    monkeypatch.setattr(checkpoint.Checkpoint, "due", True)
    path, source = tmp_path / "state", Signs()
    with pytest.raises(KeyboardInterrupt):
        trained(Budget(steps=25), Signs(dying), checkpoint_path=path)
    weights, _ = trained(Budget(steps=25), source, checkpoint_path=path)
    assert source.drawn == 20
    assert torch.equal(weights, trained(Budget(steps=25))[0])


@pytest.mark.parametrize("killed_at", [15, 45])
def test_a_continued_run_makes_the_plan_of_an_unbroken_one(tmp_path, monkeypatch, killed_at):
    """Its first step is slow, as it reads patches and prepares kernels."""

    def attempt(path, until=None):
        def cost(drawn):
            if until and source.now > until:
                raise KeyboardInterrupt
            return 0.5 if drawn <= RECIPE.batch else 0.05

        source = Signs(cost)
        monkeypatch.setattr("time.monotonic", lambda: source.now)
        return trained(Budget(deadline=60), source, checkpoint_path=path)[1], source.now

    whole, _ = attempt(None)
    with pytest.raises(KeyboardInterrupt):
        attempt(tmp_path / "state", killed_at)
    continued, seconds = attempt(tmp_path / "state")
    assert continued.repeatable and whole.steps - 10 <= continued.steps <= whole.steps
    assert killed_at + seconds < 60 + 11


def test_the_best_weights_are_kept_and_a_stale_run_stops():
    scores, seen = iter([0.1, 0.9, 0.5, 0.6, 1.0]), []
    network = Tiny()

    def score(results):
        seen.append(network.layers[1].weight.detach().clone())
        return next(scores)

    validation = Validation("score", [Signs().draw(np.random.default_rng(0))], score)
    recipe = Recipe(RECIPE.loss, batch=2, rate=0.05, epochs=10, stop_after=2)
    history = train_network(network, Signs(), recipe, Budget(), seed=0, validation=validation)
    assert [value for _, value in history.scores] == [0.1, 0.9, 0.5, 0.6]
    assert torch.equal(network.layers[1].weight, seen[1])


def test_unlabelled_pixels_change_neither_the_loss_nor_its_gradient():
    torch.manual_seed(0)
    logits = torch.randn(2, 3, 6, 6, requires_grad=True)
    labels = torch.randint(-1, 3, (2, 6, 6))
    expected = functional.cross_entropy(logits, labels, ignore_index=-1, label_smoothing=0.1)
    torch.testing.assert_close(PixelLoss(smoothing=0.1)(logits, labels), expected)
    PixelLoss(dice=1, focus=2)(logits, labels).backward()
    assert not logits.grad.permute(0, 2, 3, 1)[labels == -1].any()
    assert PixelLoss(dice=1)(logits, torch.full_like(labels, -1)) == 0


def test_augmentation_keeps_grids_and_labels_together_and_spares_heights():
    random = np.random.default_rng(0)
    coarse = random.random((2, 3, 3)).astype(np.float32) + 1
    fine = coarse.repeat(4, 1).repeat(4, 2)
    orientations = set()
    for _ in range(60):
        patch = Reorient()(Patch((fine, coarse), fine[0]), random)
        np.testing.assert_array_equal(patch.inputs[0][:, ::4, ::4], patch.inputs[1])
        np.testing.assert_array_equal(patch.inputs[0][0], patch.labels)
        orientations.add(patch.labels.tobytes())
    assert len(orientations) == 8
    lit = Relight([np.array([True, False])], 0.2, 0.1)(Patch((fine,), fine[0]), random).inputs[0]
    assert (lit[0] != fine[0]).all() and (lit[1] == fine[1]).all()


def test_a_warp_moves_the_labels_with_the_values():
    labels = np.zeros((64, 64), np.int16)
    labels[10:30, 20:60], labels[50:] = 1, -1
    random = np.random.default_rng(0)
    for _ in range(10):
        patch = Warp(0.25)(Patch((labels[None, ::-1].astype(np.float32),), labels[::-1]), random)
        assert set(np.unique(patch.labels)) <= {-1, 0, 1} and (patch.labels != labels[::-1]).any()
        assert np.abs(patch.inputs[0][0] - patch.labels).max() <= 0.8
