"""The calendar of a series: which year is mapped, and which dates make each layer."""

import calendar
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tussock.arrays import Mask
from tussock.errors import InputError
from tussock.grid import Grid, transformer
from tussock.survey.series.images import Image
from tussock.survey.series.sampling import Sampler
from tussock.survey.series.smoothing import FEWEST_MONTHS

Month = tuple[int, int]
Views = dict[Month, Mask]
"""For each year and month, the sampled pixels that were seen clearly."""


@dataclass(frozen=True)
class Period:
    suffix: str
    own: frozenset[Month]
    spare: frozenset[Month] = frozenset()
    """The same months of the years before and after, for pixels that the own months lack."""

    @classmethod
    def of(cls, suffix: str, year: int, months: Sequence[int]) -> "Period":
        """A season across New Year, such as (12, 1, 2), starts in the year before `year`."""
        own = {(year - (month > months[-1] and months[0] > months[-1]), month) for month in months}
        spare = {(own_year + step, month) for own_year, month in own for step in (-1, 1)}
        return cls(suffix, frozenset(own), frozenset(spare))

    def seen(self, views: Views) -> Mask:
        nothing = np.zeros_like(next(iter(views.values())))
        return np.any([views.get(month, nothing) for month in self.own | self.spare], axis=0)


def month_of(image: Image) -> Month:
    return image.date.year, image.date.month


def clear_views(images: Sequence[Image], sampler: Sampler) -> Views:
    """What each month saw of the pixels that were ever seen."""
    views: Views = {}
    for image in images:
        seen = ~np.isnan(sampler.seen(image))
        views[month_of(image)] = seen | views.get(month_of(image), False)
    ever = np.any(list(views.values()), axis=0)
    if not ever.any():
        raise InputError(
            f"{images[0].path} and the rest of its series show nothing of the mapped area: every "
            "date is cloud or no data there. Add clear dates, or check the cloud masks."
        )
    return {month: seen[ever] for month, seen in views.items()}


def clearest_year(views: Views) -> int:
    """The year with most months that are at least half clear; then the clearer, then the later."""

    def merit(year: int) -> tuple[int, float, int]:
        shares = [float(seen.mean()) for month, seen in views.items() if month[0] == year]
        return sum(share >= 0.5 for share in shares), round(sum(shares), 1), year

    return max({year for year, _ in views}, key=merit)


def monthly_periods(views: Views, year: int) -> tuple[list[Period], list[str]]:
    """All twelve months or, where too few were seen to fit a year, only those that were."""
    periods = [Period.of(f"_{month:02}", year, [month]) for month in range(1, 13)]
    seen = np.array([period.seen(views) for period in periods])
    shares = seen.mean(axis=1)
    if np.median(seen.sum(axis=0)) < FEWEST_MONTHS:
        kept = np.flatnonzero((shares >= min(0.5, shares.max())) & (shares > 0))
        note = (
            f"Fewer than {FEWEST_MONTHS} months are clear, too few to fit a year, so the layers "
            f"are the plain medians of {_listed(kept + 1)}."
        )
        return [periods[index] for index in kept], [note]
    own = np.array([np.mean(views.get((year, month), 0)) for month in range(1, 13)])
    gaps = {
        "Filled mostly from the years before and after": (own < 0.5) & (shares >= 0.5),
        "Mostly unseen in any of those years, and so given by the fit alone": shares < 0.5,
    }
    notes = [f"{why}: {_listed(np.flatnonzero(m) + 1)}." for why, m in gaps.items() if m.any()]
    return periods, notes


def seasonal_periods(
    views: Views, year: int, seasons: Mapping[str, Sequence[int]]
) -> tuple[list[Period], list[str]]:
    periods, notes = [], []
    for name, months in seasons.items():
        period = Period.of(f"_{name}", year, months)
        if not period.seen(views).any():
            notes.append(f"There is no radar image of {name} ({_listed(months)}), so no layer.")
            continue
        periods.append(period)
        source = "" if period.own & set(views) else ", from the years before and after"
        notes.append(f"Radar {name} is {_listed(months)}{source}.")
    return periods, notes


def usual_seasons(grid: Grid) -> dict[str, tuple[int, ...]]:
    """Winter and summer in the grid's hemisphere; the northern ones where it has no CRS."""
    winter, summer = (12, 1, 2), (6, 7, 8)
    if grid.crs and (grid.crs.is_geographic or grid.crs.is_projected):
        centre = grid.to_map(np.array(grid.width / 2), np.array(grid.height / 2))
        if transformer(grid.crs, "EPSG:4326").transform(*centre)[1] < 0:
            winter, summer = summer, winter
    return {"winter": winter, "summer": summer}


def _listed(months: Sequence[int] | np.ndarray) -> str:
    return ", ".join(calendar.month_name[month] for month in months)
