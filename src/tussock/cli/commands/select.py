from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import tussock
from tussock.cli import options
from tussock.cli.display import format_value, print_table, run

if TYPE_CHECKING:
    from tussock.workflows.select import SelectResult


def command(
    words: Annotated[
        list[str], Argument(metavar="TABLE", help="A CSV or xlsx file with a row for each sample.")
    ],
    target: Annotated[str, Option(metavar="COLUMN", help="The column that holds the class.")],
    output: options.OutputFolder,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Rows that share it, such as a plot, are never split up."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(
            metavar="GLOB...",
            help="The features: names, globs such as 'ms.*', ranges FIRST:LAST, and '!NAME' to "
            "leave one out. Default: every column of numbers but identifiers and coordinates.",
        ),
    ] = None,
    nodata: Annotated[
        list[float] | None,
        Option(metavar="VALUE", help="A number that means a missing value. Repeatable."),
    ] = None,
    max_features: Annotated[
        int, Option(metavar="N", help="The most features that a scheme may keep.")
    ] = 20,
    holdout: Annotated[
        str | None,
        Option(
            metavar="HOW",
            help="Test rows: a fraction, a table, 5fold, random:0.25, or 0. Default: 0.2 by group "
            "or spatial block, else 0.25 at random; folds where that leaves under 30 rows.",
        ),
    ] = None,
    repeats: Annotated[
        int, Option(metavar="N", help="Further splits, to show how much the split matters.")
    ] = 4,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find the few features of a table that tell its classes apart.

    Example: tussock select features.csv --target class --columns 'rgb.*' 'ms.*' -o study/
    """
    # An option takes one word, so the further globs of --columns arrive beside the table.
    table = next((word for word in words if Path(word).is_file()), words[0])
    words.remove(table)
    if words and not columns:
        raise typer.BadParameter(f"Give one table; {words[0]!r} is extra.", param_hint="TABLE")
    run(
        lambda: tussock.select(
            table,
            target=target,
            output=output,
            group=group,
            columns=[*(columns or ()), *words],
            nodata=nodata,
            max_features=max_features,
            holdout=holdout,
            repeats=repeats,
            seed=seed,
            overwrite=overwrite,
        ),
        _show,
        as_json=as_json,
    )


def _show(result: "SelectResult") -> None:
    fields = "scheme", "classifier", "features", "cv_accuracy", "overall_accuracy", "kappa"
    print_table(
        ("Scheme", "Classifier", "Features", "Training CV", "Test accuracy", "Test kappa"),
        (
            [row.get(field) for field in fields]
            for row in result.schemes
            if ":" not in row["scheme"]
        ),
    )
    typer.echo(
        f"Cross-validation chose {result.scheme} with {result.classifier} and "
        f"{result.feature_count} of {len(result.columns)} features: {', '.join(result.features)}"
    )
    if result.overall_accuracy is not None:
        accuracy, kappa = map(format_value, (result.overall_accuracy, result.kappa))
        typer.echo(f"Overall accuracy {accuracy}, kappa {kappa}.")
    typer.echo(f"{result.split.sentence}\nWrote {result.output / 'report.html'}")
