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
    """A margin is half the width of the 95 % interval. Hectares are None without a CRS."""

    id: int
    name: str
    mapped_hectares: float | None
    hectares: float | None
    margin_hectares: float | None
    low_hectares: float | None
    high_hectares: float | None
    mapped_share: float
    share: float
    margin_share: float


def adjusted_areas(
    sample: StratifiedSample, classes: ClassTable, square_metres: float
) -> list[AdjustedArea]:
    rows = []
    for entry, mapped, share, margin in zip(
        classes, sample.weights, sample.shares, Z * sample.share_errors, strict=True
    ):
        rows.append(
            AdjustedArea(
                entry.id,
                entry.name,
                mapped_hectares=in_hectares(mapped * square_metres),
                hectares=in_hectares(share * square_metres),
                margin_hectares=in_hectares(margin * square_metres),
                low_hectares=in_hectares(max(share - margin, 0) * square_metres),
                high_hectares=in_hectares(min(share + margin, 1) * square_metres),
                mapped_share=six_digits(mapped),
                share=six_digits(share),
                margin_share=six_digits(margin),
            )
        )
    return rows


def write_adjusted(path: Path, areas: Sequence[AdjustedArea]) -> None:
    write_csv(path, [field.name for field in fields(AdjustedArea)], map(astuple, areas))
