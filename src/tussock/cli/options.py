"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

Inputs = Annotated[
    list[str],
    Argument(
        metavar="INPUT...",
        help="Rasters, point clouds, export folders or a survey.toml. Name bands as "
        "red,nir=FILE and a set as NAME=INPUT; pair many scenes with {id}, dates with {date}.",
    ),
]
Resolution = Annotated[
    float | None,
    Option(metavar="METRES", help="Pixel size to work at. Default: the finest image's own grid."),
]
Layers = Annotated[
    str | None, Option(metavar="A,B,C", help="Bands, indices and textures to use, by name.")
]

OptionalLabels = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Polygons, points, a table of GNSS points or a mask. Repeatable."),
]
ClassField = Annotated[
    str | None, Option(metavar="COLUMN", help="The labels' class column, where several could be.")
]
Classes = Annotated[
    Path | None, Option(metavar="CSV", help="A table of id,name[,colour] that names the classes.")
]
PlotSize = Annotated[
    float | None, Option(metavar="METRES", help="Make points into squares of this side.")
]

Method = Annotated[str, Option(metavar="NAME", help="One of those that `tussock methods` lists.")]
Holdout = Annotated[
    str | None,
    Option(
        metavar="HOW",
        help="Test labels: a fraction in spatial blocks, a label file, 5fold, random:0.25, or 0. "
        "Default: 0.2, or folds where that leaves under 30 test regions.",
    ),
]
Budget = Annotated[
    str | None, Option(metavar="TIME", help="Wall time for training, such as 120s or 10m.")
]
Steps = Annotated[
    int | None, Option(metavar="N", help="Train a network for this many steps, however long.")
]
Seed = Annotated[int, Option(metavar="N", help="Seed of every random choice.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A setting of the method's own. Repeatable."),
]

MinArea = Annotated[
    float | None,
    Option(
        metavar="M2", help="Merge smaller patches into their neighbours. Pixels, without a CRS."
    ),
]
Polygons = Annotated[
    bool, Option("--polygons", help="Also write polygons.gpkg, to correct and use as labels.")
]
Precision = Annotated[
    str,
    Option(
        metavar="auto|float32", help="auto takes the fastest arithmetic that agrees with float32."
    ),
]
Zones = Annotated[
    str | None,
    Option(metavar="FILE", help="Polygons of paddocks or plots, to measure the cover in each."),
]
ZoneField = Annotated[str | None, Option(metavar="COLUMN", help="The column that names the zones.")]
Probability = Annotated[
    list[str] | None,
    Option(metavar="CLASS", help="Also write this class's probability. Repeatable."),
]
Without = Annotated[
    list[str] | None,
    Option(metavar="SENSOR", help="Do without this sensor, such as thermal. Repeatable."),
]
StartFrom = Annotated[
    Path | None,
    Option(metavar="MODEL", help="Adapt this model to a new flight or to corrected labels."),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler: tcp://HOST:8786."),
]

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.tussock file.")]
OutputFolder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder to write to.")]
OutputFile = Annotated[Path, Option("--output", "-o", metavar="FILE", help="File to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a finished result.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON document.")]


def parse_settings(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise typer.BadParameter(f"{pair!r} is not KEY=VALUE.", param_hint="--set")
    return dict(pair.split("=", 1) for pair in pairs or ())
