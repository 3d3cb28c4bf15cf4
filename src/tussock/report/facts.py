"""Everything that is known of a finished map, from which its report and figure are made."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tussock.labels.classes import ClassTable
from tussock.maps.areas import ClassArea
from tussock.maps.class_map import ClassMap
from tussock.maps.metrics import Metrics
from tussock.report.command import Command
from tussock.report.wording import says_simulated

if TYPE_CHECKING:
    from tussock.attribution.occlusion import Ranking
    from tussock.labels.labels import Labels
    from tussock.labels.splits import SplitPlan
    from tussock.maps.change import Change
    from tussock.maps.landscape import ClassPattern
    from tussock.models.model import Model
    from tussock.report.preview import Preview
    from tussock.survey.survey import Survey


@dataclass(frozen=True)
class MapFacts:
    maps: Sequence[ClassMap]
    classes: ClassTable
    """Holds the classes of the maps and of all the labels."""
    areas: Sequence[ClassArea]
    metrics: Metrics | None
    notes: Sequence[str]
    """What was assumed about the inputs, and what was left out."""
    _: KW_ONLY
    command: Command | None = None
    zones: "Sequence[ClassPattern]" = ()
    patches: "Sequence[ClassPattern]" = ()
    change: "Change | None" = None
    test: "Labels | None" = None
    """What `assess` scored. The rest is known only to the run that made the map."""
    model: "Model | None" = None
    survey: "Survey | None" = None
    plan: "SplitPlan | None" = None
    sensors: "Ranking | None" = None
    previews: "Sequence[Preview | None]" = ()
    rasters: Sequence[Mapping[str, Path]] = ()
    """Each scene's `confidence` and `novelty`, from 0 to 100."""
    novel_share: float | None = None
    gap_pixels: int = 0
    run_notes: Sequence[str] = ()
    """What happened in training and mapping."""

    @property
    def scored(self) -> Metrics | None:
        return self.metrics if self.metrics and self.metrics.overall_accuracy is not None else None

    @property
    def pixels(self) -> int:
        return sum(area.pixels for area in self.areas)

    @property
    def hectares(self) -> float | None:
        return sum(area.hectares or 0 for area in self.areas) or None

    @property
    def is_simulated(self) -> bool:
        return says_simulated(self.notes) or "SIMULATED" in self.maps[0].tags
