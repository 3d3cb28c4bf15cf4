import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from tussock.assessment.correlation import spearman
from tussock.layers.formulas import evaluate
from tussock.layers.indices import INDICES
from tussock.selection.mrmr import MRMR
from tussock.selection.relieff import ReliefF
from tussock.selection.spa import SPA
from tussock.selection.two_stage import TwoStage

SELECTORS = [SPA, MRMR, ReliefF]
X, Y = make_classification(
    200, 12, n_informative=4, n_redundant=0, n_classes=3, n_clusters_per_class=1,
    weights=[0.5, 0.3], class_sep=2, shuffle=False, random_state=0,
)  # fmt: skip


@parametrize_with_checks([SPA(), MRMR(), ReliefF(), TwoStage(SPA())])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_pipeline_keeps_informative_columns_and_their_names(selector):
    frame = pd.DataFrame(X, columns=[f"{'rgb' if i % 2 else 'ms'}.f{i}" for i in range(12)])
    pipeline = make_pipeline(TwoStage(selector(max_features=2)), LogisticRegression())
    names = np.array(list("abc"))[Y]
    assert pipeline.fit(frame, names).score(frame, names) > 0.7
    assert set(pipeline[0].get_feature_names_out()) <= set(frame.columns[:4])


@pytest.mark.parametrize("selector", SELECTORS)
def test_two_stages_choose_among_what_each_source_kept(selector):
    staged = TwoStage(selector(), ["a", "b"] * 6).fit(X, Y)
    union = {2 * i + side for side in (0, 1) for i in selector().fit(X[:, side::2], Y).order_}
    assert set(staged.stage_one_) == union
    assert set(staged.order_) <= union


@pytest.mark.parametrize("selector", SELECTORS)
def test_thresholds_ties_and_constants(selector):
    assert len(selector(threshold=1e9).fit(X, Y).order_) == 1
    assert len(selector(threshold=1e9, min_features=4).fit(X, Y).order_) == 4
    order = selector(threshold=-np.inf).fit(np.c_[np.ones(200), X, X], Y).order_
    assert 0 not in order
    assert order[0] <= 12


def deciles(values):
    return pd.qcut(values, 10, labels=False)


def test_mrmr_follows_its_definition():
    chosen, scores = [], []
    for _ in range(5):
        merit = {
            f: mutual_info_score(deciles(X[:, f]), Y)
            - np.mean([mutual_info_score(deciles(X[:, f]), deciles(X[:, s])) for s in chosen] or 0)
            for f in range(12)
            if f not in chosen
        }
        chosen.append(max(merit, key=merit.get))
        scores.append(merit[chosen[-1]])
    fitted = MRMR(threshold=-np.inf, max_features=5).fit(X, Y)
    assert fitted.order_.tolist() == chosen
    assert fitted.scores_ == pytest.approx(scores)


def test_spa_follows_its_definition():
    def fisher(values):
        parts = [values[c == Y] for c in range(3)]
        between = sum(len(part) * (part.mean() - values.mean()) ** 2 for part in parts)
        return between / sum(len(part) * part.var() for part in parts)

    centred = X - X.mean(axis=0)
    chosen = [np.argmax([mutual_info_score(deciles(column), Y) for column in X.T])]
    while len(chosen) < 12:
        basis = centred[:, chosen]
        residuals = centred - basis @ np.linalg.lstsq(basis, centred)[0]
        scores = [0 if f in chosen else fisher(residuals[:, f]) for f in range(12)]
        if max(scores) < 0.007:
            break
        chosen.append(np.argmax(scores))
    assert SPA().fit(X, Y).order_.tolist() == chosen


def test_relieff_follows_its_definition():
    scaled = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    prior = np.bincount(Y) / len(Y)
    weights = np.zeros(12)
    for row, own in enumerate(Y):
        differences = np.abs(scaled - scaled[row])
        nearest = [other for other in np.argsort(differences.sum(axis=1)) if other != row]
        for c in range(3):
            mean = differences[[other for other in nearest if Y[other] == c][:10]].mean(axis=0)
            weights += (-mean if c == own else prior[c] / (1 - prior[own]) * mean) / len(Y)
    fitted = ReliefF(threshold=-np.inf).fit(X, Y)
    assert fitted.order_.tolist() == np.argsort(-weights).tolist()
    assert fitted.scores_ == pytest.approx(weights[fitted.order_])


def rgb_features(names):
    colours = np.random.default_rng(0).uniform(40, 200, (3, 200)) + 15 * Y
    bands = dict(zip("RGB", colours, strict=True))
    return np.transpose([evaluate(INDICES[n].formula if n in INDICES else n, bands) for n in names])


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_spa_keeps_at_most_three_of_the_bands_and_their_affine_indices(precision):
    features = rgb_features(["R", "G", "B", "exg", "exb", "exr", "mexg", "cive"])
    assert len(SPA(threshold=0).fit(features.astype(precision), Y).order_) == 3


@pytest.mark.parametrize(
    "pair", [("ndi", "rgri"), ("mgrvi", "ndi"), ("vdvi", "rgbri"), ("ngbdi", "gbri")]
)
def test_the_monotone_pairs_rank_alike(pair):
    assert abs(spearman(rgb_features(pair))[0][0, 1]) == pytest.approx(1)


def test_relieff_on_a_sample_of_many_rows_gives_the_weights_of_all(monkeypatch):
    random = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], [1200, 600, 3])
    features = random.normal(size=(len(classes), 4)) + np.outer(classes, [0, 3, 1, 2])
    whole = ReliefF(min_features=4).fit(features, classes)
    monkeypatch.setattr("tussock.selection.relieff._MOST_VISITED", 600)
    sampled = ReliefF(min_features=4).fit(features, classes)
    assert list(sampled.order_) == list(whole.order_) == [1, 3, 2, 0]
    assert sampled.scores_ == pytest.approx(whole.scores_, abs=0.01)
    assert not np.array_equal(sampled.scores_, whole.scores_)
