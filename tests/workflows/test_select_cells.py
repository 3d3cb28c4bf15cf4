"""Single cells of a table that are not as the others."""

import numpy as np
import pandas as pd
import pytest

from tussock.errors import InputError
from tussock.workflows.study.samples import read_samples


def read(**changes):
    values = np.random.default_rng(0).normal(size=(20, 3))
    frame = pd.DataFrame(values, columns=["x", "y", "ndvi"])
    frame = frame.assign(cover=["dry heath", "sand"] * 10).assign(**changes)
    return read_samples(frame, None, target="cover", group=None, patterns=[], nodata=[])


def test_the_kind_of_space_does_not_split_a_class():
    samples = read(cover=["dry heath", "dry\u00a0heath", "dry  heath ", "sand"] * 5)
    assert samples.class_names == ("dry heath", "sand")


def test_an_empty_target_is_named():
    with pytest.raises(InputError, match="no values in cover"):
        read(cover="")


def test_rows_without_coordinates_are_counted():
    assert not read().notes
    assert "2 of the rows lack x or y" in read(x=[np.nan, np.nan, *range(18)]).notes[0]


def test_a_usual_mark_of_no_data_is_missing_and_a_doubtful_one_is_named():
    values = np.random.default_rng(1).random(20)
    samples = read(ndvi=[-9999, -32768, 65535, 65535, *values[4:]], green=values)
    ndvi = samples.features[:, samples.names.index("ndvi")]
    assert np.isnan(ndvi).sum() == 2 and np.nanmax(ndvi) == 65535
    assert any("add --nodata 65535" in note for note in samples.notes)


@pytest.mark.parametrize(
    "foot", [{"Total": "sum"}, {"Gesamt": "sum"}, {"SUM:": "sum", "Mean": "mean", "SD": "std"}]
)
def test_summary_rows_at_the_foot_are_no_class(tmp_path, foot):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 2)), columns=["red", "ndvi"])
    summaries = frame.agg(list(foot.values())).round(2).assign(cover=list(foot))
    pd.concat([frame.assign(cover=["heath", "sand"] * 10), summaries]).to_csv(
        tmp_path / "plots.csv", index=False
    )
    samples = read_samples(
        tmp_path / "plots.csv", None, target="cover", group=None, patterns=[], nodata=[]
    )
    assert samples.class_names == ("heath", "sand")
    assert samples.features == pytest.approx(frame.to_numpy())
    assert all(any(repr(name) in note for note in samples.notes) for name in foot)


def test_a_rare_class_in_the_last_row_and_a_class_called_total_stay():
    assert "moss" in read(cover=["heath", *["heath", "sand"] * 9, "moss"]).class_names
    assert read(cover=["partial", "total"] * 10).class_names == ("partial", "total")
