"""Figures of each source's leading features: importance, distributions and correlations."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from tussock.arrays import Array
from tussock.report.panels import panels, short

Top = Mapping[str, list[str]]
"""The leading features of each source."""

_GREEN = "#3c7a50"


def importance_bars(shap: pd.DataFrame) -> Figure:
    sources = shap.groupby("source", sort=False)
    figure, axes = panels(len(sources), min(2, len(sources)), 2.5)
    for axis, (source, rows) in zip(axes, sources, strict=True):
        axis.bar_label(
            axis.barh(rows["rank"], rows["percent"], color=_GREEN), fmt="%.1f", padding=2
        )
        axis.set_yticks(rows["rank"], map(short, rows["feature"]))
        axis.set(title=short(source), xlabel="Share of mean |SHAP| (%)")
        axis.margins(x=0.1)
        axis.invert_yaxis()
    return figure


def distributions(features: pd.DataFrame, classes: Array, separability: pd.DataFrame) -> Figure:
    names = np.unique(classes)
    figure, axes = panels(features.shape[1], 5, 0.2 * len(names) + 0.8, sharey=True)
    for axis, (feature, cells) in zip(axes, features.items(), strict=True):
        rows = separability[separability["feature"] == feature]
        places = np.searchsorted(names, rows["class"].to_numpy(dtype=str))
        axis.boxplot(
            [cells[classes == name].dropna() for name in rows["class"]],
            positions=places,
            widths=0.6,
            orientation="horizontal",
            manage_ticks=False,
            showfliers=False,
            medianprops={"color": _GREEN, "linewidth": 2},
        )
        for place, letters in zip(places, rows["letters"], strict=True):
            axis.text(
                1, place, letters, transform=axis.get_yaxis_transform(), ha="right", va="center"
            )
        low, high = axis.get_xlim()
        axis.set_xlim(low, high + (high - low) * 0.08 * rows["letters"].str.len().max())
        axis.set_title(short(feature, 22), size=8)
        axis.locator_params(axis="x", nbins=3)
        axis.tick_params(labelsize=7.5)
    axes[0].set_yticks(range(len(names)), [short(name, 20) for name in names])
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    return figure


def correlations(rho: pd.DataFrame, p: pd.DataFrame, top: Top) -> Figure:
    figure, axes = panels(len(top), min(2, len(top)), 4.2)
    for axis, (source, names) in zip(axes, top.items(), strict=True):
        image = _heat_map(axis, rho.loc[names, names], "RdBu_r", -1)
        for row, column in np.argwhere(np.tril(rho.loc[names, names].notna(), -1)):
            value, chance = (table.at[names[row], names[column]] for table in (rho, p))
            stars = "*" * (int(chance < 0.05) + int(chance < 0.01))
            _label(axis, row, column, f"{value:.2f}", value)
            _label(axis, column, row, stars, value)
        axis.set_title(short(source))
    figure.colorbar(image, ax=axes, shrink=0.7 / ((len(top) + 1) // 2), label="ρ")
    return figure


def across_sources(rho: pd.DataFrame, top: Top) -> Figure:
    """Each source against the later ones."""
    order = {name: number for number, names in enumerate(top.values()) for name in names}
    rows = [name for name, number in order.items() if number < len(top) - 1]
    columns = [name for name, number in order.items() if number > 0]
    later = np.less.outer([order[name] for name in rows], [order[name] for name in columns])
    sizes = rho.loc[rows, columns].abs().where(later)
    figure, (axis,) = panels(1, 1, 0.22 * len(rows) + 1.6)
    image = _heat_map(axis, sizes, "Greens", 0)
    for row, column in np.argwhere(sizes.notna()) if len(columns) <= 30 else ():
        _label(axis, row, column, f"{sizes.iat[row, column]:.2f}", sizes.iat[row, column])
    figure.colorbar(image, ax=axis, shrink=0.7, label="|ρ|")
    return figure


def _heat_map(axis: Axes, values: pd.DataFrame, colours: str, lowest: float) -> AxesImage:
    image = axis.imshow(values, cmap=colours, vmin=lowest, vmax=1, aspect="auto")
    labels = [short(name, 22) for name in values.columns]
    axis.set_xticks(range(len(labels)), labels, rotation=45, ha="right", size=7)
    axis.set_yticks(range(len(values)), [short(name, 22) for name in values.index], size=7)
    return image


def _label(axis: Axes, row: int, column: int, text: str, value: float) -> None:
    colour = "white" if abs(value) > 0.65 else "black"
    axis.text(column, row, text, ha="center", va="center", size=6, color=colour)
