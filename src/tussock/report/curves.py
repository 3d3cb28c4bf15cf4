"""Each class's spectral and seasonal curves, and a network's training curves."""

import calendar
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tussock.labels.labels import Labels
from tussock.labels.sampling import sample_pixels
from tussock.layers.indices import WAVELENGTHS
from tussock.layers.layer import BandLayer
from tussock.report.charts import Chart, Series, line_chart
from tussock.survey.survey import Band, Survey

Curves = Mapping[str, Sequence[tuple[int, float]]]

MOST_CLASSES, PIXELS_PER_CLASS = 12, 100
_MOST_WITH_SPREAD, _MOST_CHARTS = 6, 12
_LIGHT = ("counts", "reflectance")


def class_curves(survey: Survey, labels: Labels, used: Sequence[str], seed: int) -> list[Chart]:
    """For the sensors of the `used` bands, and the classes with most labels."""
    sensors = {survey.sensor_of(band) for band in used}
    axes = list(_axes([band for band in survey.bands if band.sensor in sensors]))[:_MOST_CHARTS]
    if not axes:
        return []
    commonest = np.argsort(-labels.class_regions, kind="stable")[:MOST_CLASSES]
    drawn = labels.subset(np.isin(labels.regions.class_index, commonest))
    layers = [BandLayer(name=band.name) for _, _, bands, _ in axes for band in bands]
    values, classes, _ = sample_pixels(survey, drawn, layers, per_class=PIXELS_PER_CLASS, seed=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        quartiles = {
            labels.classes[index]: np.nanpercentile(values[classes == index], [25, 50, 75], axis=0)
            for index in np.unique(classes)
        }
    charts, start = [], 0
    for title, x_title, bands, names in axes:
        x = np.arange(len(bands)) if names else np.array([band.wavelength for band in bands])
        series = []
        for entry, own in quartiles.items():
            low, middle, high = own[:, start : start + len(bands)]
            spread = (low, high) if len(quartiles) <= _MOST_WITH_SPREAD else None
            series.append(Series(entry.name, entry.colour, x, middle, spread))
        charts.append(line_chart(title, x_title, bands[0].unit, series, names))
        start += len(bands)
    return charts


def training_curves(curves: Curves) -> list[Chart]:
    """A chart for each, since a loss and a score share no scale."""
    return [
        line_chart(name, "Step", "", [Series(name, "#0072b2", *np.array(points, float).T)])
        for name, points in curves.items()
        if points
    ]


def _axes(bands: Sequence[Band]) -> Iterator[tuple[str, str, list[Band], list[str]]]:
    """Title, axis title, bands in order, and their names unless they lie by wavelength."""
    groups: dict[tuple[str, str], list[Band]] = defaultdict(list)
    for band in bands:
        period = re.fullmatch(r"(.+)_[^_]+", band.own_name)
        if band.unit in _LIGHT:
            groups[band.sensor, ""].append(band)
        elif period and band.unit in ("index", "dB"):
            groups[band.sensor, period[1]].append(band)
    for (sensor, quantity), members in groups.items():
        if len(members) < 2:
            continue
        if quantity:
            title = quantity if quantity == sensor else f"{sensor} {quantity}"
            yield f"{title}, by season", "", members, [_period_name(band) for band in members]
        elif all(band.wavelength for band in members):
            members.sort(key=lambda band: band.wavelength or 0)
            yield f"{sensor}, by wavelength", "Wavelength, nm", members, []
        else:
            if all(band.own_name in WAVELENGTHS for band in members):
                members.sort(key=lambda band: WAVELENGTHS[band.own_name])
            yield f"{sensor}, by band", "", members, [band.own_name for band in members]


def _period_name(band: Band) -> str:
    period = band.own_name.rpartition("_")[2]
    return calendar.month_abbr[int(period)] if re.fullmatch("0[1-9]|1[012]", period) else period
