"""How `select` reads and splits a table, before any learning."""

import numpy as np
import pandas as pd
import pytest

from tussock.errors import InputError
from tussock.labels.holdout import parse_holdout
from tussock.workflows.study.columns import column_sources, match_columns
from tussock.workflows.study.samples import read_samples
from tussock.workflows.study.splits import describe, plan_rows


def table(rows=240, seed=0, **extra):
    random = np.random.default_rng(seed)
    codes = random.integers(0, 3, rows)
    columns = {name: random.normal(codes, 1).round(4) for name in ("rgb.red", "rgb.exg", "ms.nir")}
    more = {name: make(codes, random) for name, make in extra.items()}
    return pd.DataFrame({"class": np.array(["grass", "soil", "苔草"])[codes], **columns, **more})


def read(frame, test=None, target="class", group=None, patterns=(), nodata=()):
    return read_samples(frame, test, target=target, group=group, patterns=patterns, nodata=nodata)


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["MS.*", "a"], ["a", "ms.nir", "ms.red"]),
        (["b[1]:ms.nir"], ["b[1]", "ms.nir"]),
        (["ms.nir:", "!*red"], ["ms.nir"]),
        (["!a", "!b[1]"], ["ms.nir", "ms.red"]),
    ],
)
def test_names_globs_ranges_and_exclusions(patterns, expected):
    assert match_columns(patterns, ["a", "b[1]", "ms.nir", "ms.red"], "t.csv") == expected


def test_sources_come_from_the_last_dot_unless_dots_mean_something_else():
    assert column_sources(["may.ms.nir", "height.chm", "slope"]) == ("may.ms", "height", "other")
    assert set(column_sources([f"Return.{number}.count" for number in range(9)])) == {"all"}


def test_unusable_columns_are_left_out_by_name():
    frame = table().assign(note="wet", year=2021, PlotID=np.arange(240) % 7, number=range(240))
    samples = read(frame.assign(region=range(240), x=frame["ms.nir"] ** 2, y=1.0))
    assert samples.names == ("rgb.red", "rgb.exg", "ms.nir")
    assert all(name in " ".join(samples.notes) for name in ("note", "year", "PlotID", "number"))
    assert read(frame, patterns=["PlotID"]).names == ("PlotID",)


@pytest.mark.parametrize(
    "leak",
    [
        lambda codes, random: 1100 + 7 * codes,
        lambda codes, random: codes == 1,
        lambda codes, random: 10 * codes + random.integers(0, 3, len(codes)),
        lambda codes, random: codes + random.normal(0, 1e-4, len(codes)),
    ],
)
def test_a_column_that_restates_the_target_stops_the_study(leak):
    with pytest.raises(InputError, match=r"code only restates class.*'!code'"):
        read(table(code=leak))
    assert "code" not in read(table(code=leak), patterns=["!code"]).names


def test_a_measurement_that_separates_the_classes_is_no_leak():
    assert "height" in read(table(height=lambda codes, random: random.normal(20 * codes))).names


def test_missing_values_however_they_are_spelled():
    frame = table().astype({"rgb.red": object})
    frame.loc[0, "rgb.red"], frame.loc[1, "rgb.exg"], frame.loc[2, "ms.nir"] = "#DIV/0!", np.inf, -1
    frame.loc[3, "class"] = None
    samples = read(frame, nodata=[-1])
    assert len(samples.classes) == 239
    assert np.argwhere(np.isnan(samples.features)).tolist() == [[0, 0], [1, 1], [2, 2]]


def test_a_european_export_reads_the_same(tmp_path):
    frame = table()
    untidy = frame.assign(
        **{"class": [*frame["class"][:-9], *frame["class"][-9:].str.upper() + " "]}
    )
    path = tmp_path / "plots, 2021.csv"
    path.write_text("Survey\n\n" + untidy.to_csv(sep=";", decimal=",", index=False), "utf-8")
    saved, direct = read(path), read(frame)
    assert saved.class_names == direct.class_names
    assert np.array_equal(saved.classes, direct.classes)
    assert saved.features == pytest.approx(direct.features)


def test_a_tiny_class_is_named():
    frame = table()
    frame.loc[:1, "class"] = "orchid"
    assert "orchid (2)" in " ".join(read(frame).notes)


def test_test_rows_that_were_learned_from_are_not_scored():
    train, test = table().assign(plot="a"), table(40, seed=1).assign(plot=["a"] * 10 + ["b"] * 30)
    assert read(train, pd.concat([test, train[:5]])).given_test.sum() == 40
    assert read(train, test[test.columns[::-1]], group="plot").given_test.sum() == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "clas"}, "no column 'clas'.*class"),
        ({"target": "ms.nir"}, "distinct values"),
        ({"patterns": ["nir*"]}, "matches no column"),
        ({"patterns": ["class"]}, "no column of varying numbers"),
        ({"test": table()}, "repeats a row"),
        ({"test": table(seed=1).drop(columns="ms.nir")}, "no values for ms.nir"),
        ({"test": table(seed=1).assign(**{"class": 1})}, "none of the training classes"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        read(table(), **options)


def located():
    plots = np.arange(240) % 20
    return table().assign(x=100 * (plots % 5) + np.arange(240) / 240, y=100 * (plots // 5))


@pytest.mark.parametrize(
    ("frame", "holdout", "kind", "spatial"),
    [
        (table(), None, "random", False),
        (table(60), None, "folds", False),
        (located(), None, "blocks", True),
        (located(), "3fold", "folds", True),
        (located(), "random:0.25", "random", False),
        (located(), "0", "none", False),
    ],
)
def test_the_split_is_as_spatial_as_the_table_allows(frame, holdout, kind, spatial):
    samples = read(frame)
    split = describe(samples, plan_rows(samples, holdout and parse_holdout(holdout), 0))
    assert (split.kind, split.spatial) == (kind, spatial)
    assert ("not spatial" in split.sentence) == (not spatial and kind != "none")


@pytest.mark.parametrize("plot_count", [12, 20, 60])
def test_rows_of_one_plot_are_never_on_both_sides(plot_count):
    plots = np.arange(240) % plot_count
    samples = read(table().assign(x=100 * (plots % 6) + np.arange(240) / 240, y=100 * (plots // 6)))
    split = describe(samples, plan_rows(samples, parse_holdout("5fold"), 0))
    assert split.minimum_distance > 99
    assert split.test_rows == 240


@pytest.mark.parametrize("holdout", [None, "0.2", "5fold"])
def test_one_group_cannot_be_split(holdout):
    with pytest.raises(InputError, match="too few distinct plot"):
        plan_rows(read(table().assign(plot=1), group="plot"), holdout and parse_holdout(holdout), 0)
