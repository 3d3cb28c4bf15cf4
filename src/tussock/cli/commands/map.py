from tussock.cli import options
from tussock.cli.display import forward
from tussock.cli.summaries import show_map


def command(
    inputs: options.Inputs,
    output: options.OutputFolder,
    labels: options.OptionalLabels = None,
    method: options.Method = "auto",
    budget: options.Budget = None,
    steps: options.Steps = None,
    holdout: options.Holdout = None,
    layers: options.Layers = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    start_from: options.StartFrom = None,
    resolution: options.Resolution = None,
    class_field: options.ClassField = None,
    classes: options.Classes = None,
    plot_size: options.PlotSize = None,
    zones: options.Zones = None,
    zone_field: options.ZoneField = None,
    probability: options.Probability = None,
    without: options.Without = None,
    min_area: options.MinArea = None,
    polygons: options.Polygons = False,
    precision: options.Precision = "auto",
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Train, map, score and report, in one go.

    Example: tussock map ortho.tif ms.tif cloud.laz --labels plots.gpkg -o site
    """
    forward("map", locals(), show_map)
