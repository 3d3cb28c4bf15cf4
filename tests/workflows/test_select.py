import json

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import tussock
from tussock.cli.commands.select import command
from tussock.labels.holdout import Holdout
from tussock.selection.trial import Scheme
from tussock.workflows.study import feature_tables
from tussock.workflows.study.runs import Runner
from tussock.workflows.study.samples import read_samples
from tussock.workflows.study.splits import plan_rows

NAMES = ["<b>grass</b>", "=soil", r"$\bad{$"]


@pytest.fixture
def small_forest(monkeypatch):
    monkeypatch.setattr(feature_tables, "_TREES", 20)


def table(rows=150, seed=0):
    """Each sensor has one feature that tells one class from the rest."""
    random = np.random.default_rng(seed)
    codes = np.arange(rows) % 3
    signal = {"rgb.exg": 5 * (codes == 0), "rgb.red": 0, "ms.nir": 5 * (codes == 1), "ms.entr": 0}
    columns = {name: random.normal(mean, 1, rows) for name, mean in signal.items()}
    return pd.DataFrame({"class": np.array(NAMES)[codes], "plot": np.arange(rows) // 10, **columns})


def test_the_command_writes_the_whole_study(tmp_path, small_forest):
    table().assign(depth=np.arange(150) % 4).to_csv(tmp_path / "table.csv", index=False)
    app = typer.Typer()
    app.command()(command)
    output = tmp_path / "study"
    arguments = [str(tmp_path / "table.csv"), "--columns", "rgb.*", "ms.*", "--target", "class"]
    arguments += ["--group", "plot", "--repeats", "1", "-o", str(output), "--json"]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)

    metrics = json.loads((output / "metrics.json").read_text("utf-8"))
    assert json.loads(done.stdout) == {**metrics, "output": str(output)}
    assert metrics["columns"] == ["rgb.exg", "rgb.red", "ms.nir", "ms.entr"]
    assert set(metrics["features"][:2]) == {"rgb.exg", "ms.nir"}
    assert metrics["overall_accuracy"] == np.trace(metrics["confusion"]) / 30 > 0.9
    assert len(metrics["comparisons"]) == 12
    schemes = pd.read_csv(output / "schemes.csv")
    assert len(schemes) == 3 * (7 + 2 * 4)
    assert schemes[schemes["scheme"].str.contains(":")]["overall_accuracy"].max() < 0.9
    assert pd.read_csv(output / "shap.csv").query("rank == 1")["feature"].tolist() == [
        "rgb.exg",
        "ms.nir",
    ]
    assert set(pd.read_csv(output / "splits.csv")["seed"]) == {0, 12}
    assert "'=soil" in (output / "separability.csv").read_text("utf-8")
    page = (output / "report.html").read_text("utf-8")
    assert "<b>grass</b>" not in page
    assert page.count("<img") == 9
    assert CliRunner().invoke(app, arguments).exit_code == 2


def test_without_test_rows_no_accuracy_is_claimed(tmp_path, small_forest):
    result = tussock.select(table(45), target="class", columns="ms.*", holdout=0, output=tmp_path)
    assert result.overall_accuracy is None
    assert result.features[0] == "ms.nir"
    assert not (tmp_path / "comparisons.csv").exists()


def runner(frame, rule, schemes):
    samples = read_samples(frame, None, target="class", group="plot", patterns=(), nodata=())
    return Runner(samples, plan_rows(samples, rule, 0), schemes, 3, 0, lambda amount: None)


def test_held_out_rows_change_no_selection_scaling_or_setting():
    study = runner(table(), Holdout("folds", folds=2), [Scheme("ts-spa"), Scheme("os-relieff")])
    before = study.run().trials[0]
    test = study.plan.folds[0][1]
    study.samples.features[test] = 1000 * np.random.default_rng(0).normal(size=(len(test), 4))
    study.samples.classes[test] = study.samples.classes[test][::-1]
    after = study.run().trials[0]
    assert (after.choices, after.best) == (before.choices, before.best)
    for scheme, choice in before.choices.items():
        one, other = (
            before.search.fit(choice, "svm"),
            after.search.fit(after.choices[scheme], "svm"),
        )
        assert one.settings == other.settings
        np.testing.assert_equal(vars(one.scaling), vars(other.scaling))


@pytest.mark.parametrize("ranked_once", [True, False])
def test_selecting_from_noise_scores_no_better_than_chance(monkeypatch, ranked_once):
    if ranked_once:
        monkeypatch.setattr("tussock.selection.search.FEW_ROWS", 0)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 400))).add_prefix("f")
    frame = noise.assign(**{"class": np.arange(100) % 2, "plot": np.arange(100) // 2})
    run = runner(frame, Holdout("folds", folds=4), [Scheme("os-spa")]).run()
    assert (run.trials[0].choices[Scheme("os-spa")].tuned["lr"].accuracy > 0.7) == ranked_once
    assert run.confusion(run.headline).overall_accuracy < 0.62


def test_a_table_named_like_a_result_is_never_replaced(tmp_path):
    table().to_csv(path := tmp_path / "classes.csv", index=False)
    for given, holdout in ((path, None), (table(), path)):
        with pytest.raises(tussock.InputError, match="would be replaced"):
            tussock.select(given, target="class", holdout=holdout, output=tmp_path, overwrite=True)


@pytest.mark.slow
def test_conifers_need_few_of_their_83_metrics(real_data, tmp_path):
    result = tussock.select(
        real_data / "conifers" / "TreeData.csv", target="Species", group="Plot_Number",
        columns="Total.return.count:", holdout="5fold", max_features=10, repeats=0, output=tmp_path,
    )  # fmt: skip
    assert result.overall_accuracy >= 0.87
    assert result.split.test_rows == 575


def test_a_crop_code_among_the_cereal_columns_is_caught(real_data, tmp_path):
    with pytest.raises(tussock.InputError, match="ewoc_code only restates label_full"):
        tussock.select(
            real_data / "cereal" / "samples.csv", target="label_full", output=tmp_path / "a"
        )
    assert not (tmp_path / "a").exists()
