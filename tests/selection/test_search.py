import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tussock.errors import InputError
from tussock.selection.fitted import refit
from tussock.selection.folds import deal, make_folds
from tussock.selection.names import CLASSIFIERS
from tussock.selection.search import Search, search_scheme
from tussock.selection.spa import SPA
from tussock.selection.tuning import GRIDS, Tuned, Tuner

PEERS = {
    "svm": SVC(),
    "knn": KNeighborsClassifier(),
    "lr": LogisticRegression(solver="newton-cg", tol=1e-8),
}


def table(classes=3, rows=300):
    features, target = make_classification(
        rows, 8, n_informative=3, n_redundant=1, n_classes=classes, n_clusters_per_class=1,
        flip_y=0.05, shuffle=False, random_state=1,
    )  # fmt: skip
    features[::17, 1] = np.nan
    return features * 10.0 ** np.arange(8), 2 * target + 3


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_every_setting_scores_as_in_scikit_learn(classifier, classes):
    features, target = table(classes)
    folds = make_folds(target, None, 2, 0)
    ours = Tuner(features, target, folds).accuracies([range(5)], [classifier])[0][classifier]
    expected = []
    for settings in GRIDS[classifier]:
        model = PEERS[classifier].set_params(**settings)
        pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), model)
        expected.append(cross_val_score(pipeline, features[:, :5], target, cv=folds).mean())
    # A row within the SVM solver's tolerance of a boundary may fall either way.
    assert ours == pytest.approx(expected, abs=1.1 / 300 if classifier == "svm" else 1e-12)
    assert np.mean(np.isclose(ours, expected)) >= 0.9


@pytest.mark.parametrize(
    ("scheme", "classifier"), [("ts-spa", "lr"), ("os-mrmr", "svm"), ("direct", "knn")]
)
def test_a_searched_scheme_predicts_new_rows(scheme, classifier):
    features, target = table()
    fitted = search_scheme(
        features[::2], target[::2], scheme=scheme, classifier=classifier, sources="abababab"
    )
    assert np.mean(fitted.predict(features[1::2]) == target[1::2]) > 0.75
    chosen = features[::2][:, fitted.columns]
    assert fitted.scaling.fill == pytest.approx(np.nanmedian(chosen, axis=0))


@pytest.mark.parametrize(("rows", "fold_count", "in_each_fold"), [(200, 15, True), (201, 5, False)])
def test_up_to_200_rows_each_fold_ranks_for_itself(rows, fold_count, in_each_fold):
    """In noise, only a ranking that has seen a fold's answers can beat chance there."""
    features, target = np.random.default_rng(0).normal(size=(rows, 300)), np.arange(rows) % 2
    search = Search(features, target, "a" * 300)
    assert len({tuple(test) for _, test in search.folds}) == fold_count
    ranking = search.rank("os-spa", 3)
    selector = SPA(min_features=3, max_features=3)
    assert ranking.columns == tuple(selector.fit(features, target).order_)

    tuned = search.choose(ranking, ["lr"]).curve[3]["lr"]
    model = make_pipeline(StandardScaler(), PEERS["lr"].set_params(**tuned.settings))
    once = cross_val_score(model, features[:, ranking.columns], target, cv=search.folds).mean()
    each = cross_val_score(make_pipeline(selector, model), features, target, cv=search.folds).mean()
    assert each < once
    assert tuned.accuracy == pytest.approx(each if in_each_fold else once)


@pytest.mark.parametrize("scheme", ["os-spa", "ts-mrmr", "os-relieff"])
def test_a_fold_that_learns_from_one_class_can_still_rank(scheme):
    features, target = table(2, rows=12)
    fitted = search_scheme(
        features, target, scheme=scheme, classifier="lr", sources="abababab", groups=target,
        max_features=2,
    )  # fmt: skip
    assert fitted.cv_accuracy == 0
    assert np.mean(fitted.predict(features) == target) >= 0.5


def test_a_deadline_that_has_passed_still_gives_a_model():
    features, target = table()
    fitted = search_scheme(
        features, target, scheme="os-mrmr", classifier="lr", sources="a" * 8, deadline=0
    )
    assert len(fitted.columns) == 8
    assert "time to try 1 of 8" in fitted.notes[0]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_five_rows_an_empty_column_and_a_class_of_one(classifier):
    features = np.c_[[0, 0.1, 0.2, 0.3, 9], np.full(5, np.nan), np.ones(5)]
    fitted = search_scheme(
        features, np.array([0, 0, 0, 0, 1]), scheme="ts-relieff", classifier=classifier,
        sources="abb",
    )  # fmt: skip
    assert fitted.columns == (0,)
    assert fitted.predict(features)[0] == 0


def test_one_class_is_refused():
    with pytest.raises(InputError, match="only one class"):
        search_scheme(np.eye(3), np.zeros(3), scheme="direct", classifier="lr", sources="aaa")


@given(st.integers(0, 1000), st.integers(2, 40))
def test_folds_test_every_row_once_and_split_no_group(seed, group_count):
    random = np.random.default_rng(seed)
    classes, groups = random.integers(0, 4, 200), random.integers(0, group_count, 200)
    folds = make_folds(classes, groups, 5, seed)
    assert len(folds) == min(5, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


def test_each_class_is_dealt_in_proportion_and_a_lone_row_is_learned_from():
    classes = np.repeat([0, 1, 2], [200, 40, 1])
    held_out = np.bincount(classes, deal(classes, None, [0.75, 0.25], 0))
    assert held_out == pytest.approx([50, 10, 0], abs=1)
    assert held_out[2] == 0


def test_an_svm_on_many_rows_learns_from_a_sample_that_holds_every_class():
    classes = np.repeat([0, 1, 2], [24_000, 1, 12_000])
    features = np.random.default_rng(0).normal(10 * classes, 1)[:, None]
    tuned = Tuned({"C": 40.0, "gamma": 0.5}, 1.0)
    fitted = refit(features, classes, (0,), "svm", tuned)
    assert fitted.estimator.shape_fit_[0] == pytest.approx(10_000, abs=3)
    assert np.array_equal(fitted.predict(features), classes)
    assert "10,000" in fitted.notes[0]
    assert not refit(features[::4], classes[::4], (0,), "svm", tuned).notes
