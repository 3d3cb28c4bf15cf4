"""Class areas corrected for the map's errors, with 95 % intervals."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from tussock.assessment.intervals import Z
from tussock.assessment.stratified import StratifiedSample
from tussock.labels.classes import ClassTable
from tussock.maps.areas import in_hectares, six_digits
from tussock.storage.tables import write_csv


@dataclass(frozen=True)
class AdjustedArea:
    """`low` and `high` bound the 95 % interval. Hectares are None without a CRS."""

    id: int
    name: str
    mapped_hectares: float | None
    hectares: float | None
    low_hectares: float | None
    high_hectares: float | None
    olofsson_margin_hectares: float | None
    """1.96 standard errors, as that paper has it. Too small where few errors were met."""
    mapped_share: float
    share: float
    low_share: float
    high_share: float
    olofsson_margin_share: float


def adjusted_areas(
    sample: StratifiedSample, classes: ClassTable, square_metres: float
) -> list[AdjustedArea]:
    columns = (sample.weights, sample.shares, *sample.share_limits, Z * sample.share_errors)
    return [
        AdjustedArea(
            entry.id,
            entry.name,
            mapped_hectares=in_hectares(mapped * square_metres),
            hectares=in_hectares(share * square_metres),
            low_hectares=in_hectares(low * square_metres),
            high_hectares=in_hectares(high * square_metres),
            olofsson_margin_hectares=in_hectares(margin * square_metres),
            mapped_share=six_digits(mapped),
            share=six_digits(share),
            low_share=six_digits(low),
            high_share=six_digits(high),
            olofsson_margin_share=six_digits(margin),
        )
        for entry, mapped, share, low, high, margin in zip(classes, *columns, strict=True)
    ]


def write_adjusted(path: Path, areas: Sequence[AdjustedArea]) -> None:
    write_csv(path, [field.name for field in fields(AdjustedArea)], map(astuple, areas))
