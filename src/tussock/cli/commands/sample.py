from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from tussock.cli import options
from tussock.cli.commands.assess import Map
from tussock.cli.display import forward, print_table

if TYPE_CHECKING:
    from tussock.workflows.sample import SampleResult

Output = Annotated[
    Path,
    Option("--output", "-o", metavar="FILE", help="Written as .gpkg, .csv and .gpx of this name."),
]
Count = Annotated[
    int | None,
    Option(metavar="N", help="How many points. Default: by --margin, or 100 with --uncertain."),
]
Margin = Annotated[
    float | None,
    Option(
        metavar="FRACTION",
        help="The precision wanted: half the 95 % interval of overall accuracy. Default: 0.05.",
    ),
]
ExpectedAccuracy = Annotated[
    float, Option(metavar="FRACTION", help="A guess at the map's accuracy, to size the sample.")
]
Uncertain = Annotated[
    bool,
    Option("--uncertain", help="Choose the places most worth labelling. They never test a model."),
]
Labels = Annotated[
    list[str] | None,
    Option(
        metavar="FILE",
        help="With --uncertain: labels to keep away from, besides those that the map records.",
    ),
]
PlotSize = Annotated[
    float | None,
    Option(metavar="METRES", help="With --uncertain: the side of your field plots. Default: 1."),
]


def command(
    map: Map,
    output: Output,
    count: Count = None,
    margin: Margin = None,
    expected_accuracy: ExpectedAccuracy = 0.8,
    uncertain: Uncertain = False,
    labels: Labels = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: PlotSize = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Choose points to check or to label in the field.

    Example: tussock sample site/map.tif --margin 0.04 -o check.gpkg

    Example: tussock sample site/map.tif --uncertain --count 40 -o next.gpkg
    """
    forward("sample", locals(), _show)


def _show(result: "SampleResult") -> None:
    print_table(
        ("Mapped as", "Share of the map", "Points"),
        [(entry.name, entry.share, entry.points) for entry in result.classes],
    )
    typer.echo(f"Wrote {result.count:,} points to {', '.join(map(str, result.files))}")
    if result.expected_margin is None:
        typer.echo(
            "Fill in the column class, and give the file to `tussock map` as more --labels, "
            "with --plot-size."
        )
    else:
        typer.echo(
            f"They should give the overall accuracy to about ± {result.expected_margin:.3f}. Fill "
            "in the column class, move no point, and give the file to `tussock assess --labels`."
        )
