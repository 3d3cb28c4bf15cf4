"""Figures of what the selection schemes kept, and how they scored."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from tussock.report.panels import panels, short

_CLASSIFIERS = {"svm": "#0072b2", "knn": "#e69f00", "lr": "#009e73"}


def score_bars(schemes: pd.DataFrame) -> Figure:
    names = list(schemes["scheme"].unique())
    figure, axes = panels(2, 2, 0.34 * len(names) + 0.7, sharey=True)
    titles = {"overall_accuracy": "Overall accuracy", "kappa": "Kappa"}
    for axis, (score, title) in zip(axes, titles.items(), strict=True):
        for place, (classifier, colour) in enumerate(_CLASSIFIERS.items()):
            values = schemes[score][schemes["classifier"] == classifier].fillna(0)
            rows = np.arange(len(names)) + 0.27 * (place - 1)
            bars = axis.barh(rows, values, 0.27, color=colour, label=classifier.upper())
            axis.bar_label(bars, fmt="%.3f", fontsize=6, padding=2)
        axis.set(title=title, xlim=(min(0, schemes[score].min()), 1.08))
    axes[0].set_yticks(range(len(names)), map(short, names))
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def count_curves(curves: pd.DataFrame) -> Figure:
    ranked = curves[~curves["scheme"].str.endswith("direct")].groupby("scheme", sort=False)
    figure, axes = panels(len(ranked), 3, 2.0, sharey=True)
    for axis, (scheme, rows) in zip(axes, ranked, strict=True):
        for classifier, colour in _CLASSIFIERS.items():
            own = rows[rows["classifier"] == classifier]
            axis.plot(own["features"], own["cv_accuracy"], ".-", c=colour, label=classifier.upper())
        axis.axvline(rows["features"][rows["chosen"]].iloc[0], c="0.4", ls=":")
        axis.set_title(short(scheme))
        axis.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.supxlabel("Number of features")
    figure.supylabel("Cross-validated accuracy")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def kept_grid(kept: pd.DataFrame) -> Figure:
    ranks = kept.pivot(index="feature", columns="scheme", values="rank")
    order = kept.groupby(["source", "feature"], sort=False).size().reset_index(name="times")
    order = order.sort_values(["source", "times"], ascending=[True, False], kind="stable")
    ranks = ranks.loc[order["feature"], kept["scheme"].unique()]
    figure, (axis,) = panels(1, 1, 0.17 * len(ranks) + 1.0)
    axis.pcolormesh(ranks.notna(), cmap="Greens", vmin=-0.1, vmax=2.2, edgecolors="white")
    for row, column in np.argwhere(ranks.notna()):
        text = f"{ranks.iat[row, column]:.0f}"
        axis.text(column + 0.5, row + 0.55, text, ha="center", va="center", size=7)
    axis.set_yticks(np.arange(len(ranks)) + 0.5, map(short, ranks.index), size=7.5)
    axis.xaxis.tick_top()
    columns = np.arange(ranks.shape[1]) + 0.5
    axis.set_xticks(columns, map(short, ranks.columns), rotation=35, ha="left")
    axis.invert_yaxis()
    return figure


def type_mix(kept: pd.DataFrame) -> Figure:
    kinds = (kept["source"].map(short) + ": " + kept["type"]).str.removeprefix("all: ")
    counts = pd.crosstab(kept["scheme"], kinds.str.removesuffix(": other"))
    counts = counts.loc[kept["scheme"].unique()]
    figure, (axis,) = panels(1, 1, 0.22 * max(len(counts), counts.shape[1]) + 0.6)
    starts = counts.cumsum(axis=1) - counts
    bars = [
        axis.barh(range(len(counts)), counts[kind], left=starts[kind], ec="w")[0] for kind in counts
    ]
    axis.set_yticks(range(len(counts)), map(short, counts.index))
    axis.set(xlabel="Features kept", ylim=(len(counts) - 0.5, -0.5))
    axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(bars, counts.columns, loc="outside right upper")
    return figure
