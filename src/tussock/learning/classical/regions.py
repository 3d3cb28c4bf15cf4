"""The staged-selection methods: describe regions, select features, tune and fit a classifier."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pydantic

from tussock.arrays import Array
from tussock.errors import InputError
from tussock.grid import Grid
from tussock.labels.labels import Labels
from tussock.labels.splits import spatial_folds
from tussock.layers.layer import Layer, TextureLayer
from tussock.learning.classical.table import RegionTable, bands_by_sensor, pixel_ratio, region_table
from tussock.learning.fitted_layers import LayerSettings
from tussock.learning.method import Fit, Task
from tussock.models.classifiers.classifier import Classifier
from tussock.models.classifiers.regions import RegionPredictor, View
from tussock.selection.names import MAX_FEATURES
from tussock.survey.survey import Scene, Survey

# Mapping slows with the window's side, and a mean or a texture has long settled by this one.
_LARGEST_WINDOW = 255


class RegionSettings(LayerSettings, frozen=True):
    max_features: int = pydantic.Field(MAX_FEATURES, ge=1)


@dataclass(frozen=True)
class RegionMethod:
    scheme: str
    classifier: str

    def fit(self, task: Task) -> Fit:
        from tussock.selection.search import search_scheme  # scikit-learn is slow to import

        settings = task.parse_settings(RegionSettings)
        survey, regions = task.survey, task.labels.regions
        if task.labels.class_regions.max() < 2:
            raise InputError(
                "The training labels have one region for each class, and a region method learns "
                "from one row a region. Label more regions, or use a pixel method such as forest."
            )
        ratios = {sensor: _ratio(survey, sensor) for sensor in survey.sensors}

        def mapping_grid(scene: Scene, sensor: str) -> Grid:
            # Resampling softens texture, so regions are read exactly as the map's windows will be.
            return scene.grid.coarsened(ratios[sensor])

        table = region_table(task, mapping_grid)
        windows = {sensor: _window(side) for sensor, side in table.sides.items()}
        usable = _usable(table, survey, windows)
        fitted = search_scheme(
            table.values[:, usable],
            regions.class_index,
            scheme=self.scheme,
            classifier=self.classifier,
            sources=[survey.sensor_of(table.features[column].bands[0]) for column in usable],
            folds=_folds(task.labels, task.seed),
            max_features=settings.max_features,
            seed=task.seed,
            deadline=task.budget.share(0.8).deadline,
        )
        features = tuple(table.features[usable[column]] for column in fitted.columns)
        views = tuple(
            View(sensor=sensor, bands=tuple(bands), ratio=ratios[sensor], window=windows[sensor])
            for sensor, bands in bands_by_sensor(survey, features).items()
        )
        classes = len(task.labels.classes)
        classifier = Classifier.of(self.classifier, fitted.estimator, fitted.scaling, classes)
        chosen = ", ".join(f"{key} = {value:.3g}" for key, value in fitted.settings.items())
        sides = " and ".join(f"{view.window} pixels of {view.sensor}" for view in views)
        notes = (
            f"Learned from {len(regions):,} regions, with {chosen}.",
            f"Uses {len(features)} of {len(usable)} features: "
            f"{', '.join(feature.name for feature in features)}.",
            f"Maps by a window as wide as the median region: {sides}.",
            *fitted.notes,
        )
        return Fit(RegionPredictor(views, features, classifier), notes=notes)


def _ratio(survey: Survey, sensor: str) -> Fraction:
    """A simple fraction near the sensor's pixel size, since chunks must hold whole pixels of it."""
    scene = survey.scenes[0]
    ratio = max(1.0, pixel_ratio(scene.sensor_grid(sensor), scene.grid))
    halves = Fraction(round(2 * ratio), 2)
    return (
        halves if abs(halves / ratio - 1) < 0.01 or ratio > 6 else Fraction(24, round(24 / ratio))
    )


def _window(side: float) -> int:
    """The nearest odd number, so that the window is centred on its pixel."""
    return min(2 * int(side / 2 + 1e-6) + 1, _LARGEST_WINDOW)


def _usable(table: RegionTable, survey: Survey, windows: dict[str, int]) -> list[int]:
    """The columns that have values, less textures of which a one-pixel window could give none."""

    def can_map(layer: Layer) -> bool:
        return not isinstance(layer, TextureLayer) or windows[survey.sensor_of(layer.bands[0])] > 1

    known = np.isfinite(table.values).sum(axis=0)
    usable = [i for i, layer in enumerate(table.features) if known[i] and can_map(layer)]
    if not usable:
        raise InputError(
            f"None of {', '.join(layer.name for layer in table.features)} has a value in regions "
            "as small as these. Add a band to --layers, or give points a --plot-size."
        )
    return usable


def _folds(labels: Labels, seed: int) -> list[tuple[Array, Array]] | None:
    """Spatial folds as rows of the table, or None where the labels allow fewer than two."""
    numbers = labels.regions.number
    folds = [
        tuple(np.searchsorted(numbers, part.regions.number) for part in (split.train, split.test))
        for split in spatial_folds(labels, 5, seed)
    ]
    return [(train, test) for train, test in folds] if len(folds) > 1 else None
