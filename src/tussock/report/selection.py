"""The page of the feature-selection study."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from tussock.arrays import Array
from tussock.assessment.correlation import STRONG, WEAK
from tussock.report import feature_figures, scheme_figures
from tussock.report.pages import write_page
from tussock.report.panels import page_style
from tussock.report.pictures import figure_uri


def write_selection_report(
    path: Path,
    title: str,
    result: object,
    tables: Mapping[str, pd.DataFrame],
    features: pd.DataFrame,
    classes: Array,
) -> None:
    """`tables` are the study's, by file name. `features` and `classes` are its training rows."""
    described = tables["shap"][tables["shap"]["feature"].isin(tables["separability"]["feature"])]
    top = {
        source: list(rows["feature"]) for source, rows in described.groupby("source", sort=False)
    }
    kept = tables["rankings"][tables["rankings"]["kept"]]
    with page_style():
        figures = {
            "kept": scheme_figures.kept_grid(kept),
            "mix": scheme_figures.type_mix(kept),
            "curves": scheme_figures.count_curves(tables["curves"]),
            "shap": feature_figures.importance_bars(described),
            "spearman": feature_figures.correlations(tables["spearman"], tables["spearman_p"], top),
        }
        if "splits" in tables:
            figures["scores"] = scheme_figures.score_bars(tables["schemes"])
        if len(top) > 1:
            figures["across"] = feature_figures.across_sources(tables["spearman"], top)
        pictures = {name: figure_uri(figure) for name, figure in figures.items()}
        distributions = {
            source: figure_uri(
                feature_figures.distributions(features[names], classes, tables["separability"])
            )
            for source, names in top.items()
        }
    splits = []
    if "splits" in tables:
        accuracy = tables["splits"].groupby(["scheme", "classifier"], sort=False)[
            "overall_accuracy"
        ]
        splits = accuracy.agg(["count", "mean", "min", "max"]).reset_index().to_dict("records")
    write_page(
        "select.html",
        path,
        table=title,
        result=result,
        pictures=pictures,
        distributions=distributions,
        splits=splits,
        thresholds=tables["thresholds"].to_dict("records"),
        strong=STRONG,
        weak=WEAK,
    )
