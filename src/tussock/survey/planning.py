"""What each scene is made of and where it lies, before heights and composites are computed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from tussock.errors import InputError
from tussock.phrases import listing
from tussock.survey.correcting import check_stated, corrected, find_alignments
from tussock.survey.derived import (
    canopy_parts,
    cloud_parts,
    common_cells,
    series_parts,
    without_outranked,
)
from tussock.survey.exports import Skipped
from tussock.survey.gathering import Gathered, gather
from tussock.survey.parts import Part, Unread, check_no_clash, check_same_units, raster_parts
from tussock.survey.placing import check_overlap, place, reference_of, working_grid
from tussock.survey.registration.alignment import Alignment
from tussock.survey.settings import Settings
from tussock.survey.survey import Band, Scene


@dataclass(frozen=True)
class ScenePlan:
    id: str | None
    parts: tuple[Part, ...]
    reference_band: str
    gathered: Gathered
    skipped: tuple[Skipped, ...]
    alignments: dict[str, Alignment]

    @property
    def bands(self) -> tuple[Band, ...]:
        return tuple(band for part in self.parts for band in part.bands)

    @property
    def reference(self) -> Part:
        return next(part for part in self.parts if part.bands[0].name == self.reference_band)

    def only(self, sensors: Collection[str]) -> "ScenePlan":
        """With those sensors, and the reference image, which gives the grid in any case."""
        kept = {*sensors, *self.reference.sensors}
        return replace(self, parts=tuple(part for part in self.parts if part.sensors & kept))

    def computed(self) -> "ScenePlan":
        return replace(self, parts=tuple(part.computed() for part in self.parts))

    def previewed(self, most_bytes: float) -> "ScenePlan":
        """Computed, but for the sensors that need more bytes than these to be worked through."""
        slow = {
            s for part in self.parts if part.bytes_to_prepare > most_bytes for s in part.sensors
        }
        parts = (
            replace(part, content=Unread(part.grid)) if part.sensors & slow else part.computed()
            for part in self.parts
        )
        return replace(self, parts=tuple(parts))

    def aligned(self, settings: Settings) -> "ScenePlan":
        found = find_alignments(
            self.parts, self.reference, settings.registration, in_collection=self.id is not None
        )
        plan = replace(self, parts=tuple(corrected(self.parts, found)), alignments=found)
        for part in plan.parts:
            if part.sensors & settings.registration.stated:
                check_overlap(part, plan.reference)
        return plan

    def scene(self, resolution: float | None) -> Scene:
        channels = {
            band.name: (part.source, index)
            for part in self.parts
            for band, index in zip(part.bands, part.indices, strict=True)
        }
        reference = self.reference
        return Scene(self.id, working_grid(reference, resolution), channels, reference.paths)


def plan_scenes(settings: Settings) -> list[ScenePlan]:
    scenes = gather(settings.inputs)
    cells = common_cells([[cloud.entry for cloud in found.clouds] for found in scenes.values()])
    plans = [_plan(scene, found, settings, cells) for scene, found in scenes.items()]
    first = plans[0]
    names = {band.name for band in first.bands}
    for plan in plans[1:]:
        if differing := names ^ {band.name for band in plan.bands}:
            raise InputError(
                f"The scenes {first.id} and {plan.id} have different bands: "
                f"{listing(sorted(differing))} are in only one of {first.reference.paths[0]} and "
                f"{plan.reference.paths[0]} or their companions. Export them alike, or name the "
                "bands as BANDS=FILE."
            )
        check_same_units(first.bands, f"scene {first.id}", plan.bands, f"scene {plan.id}")
    return plans


def _plan(
    scene: str | None, found: Gathered, settings: Settings, cells: Mapping[str, float]
) -> ScenePlan:
    stated = settings.registration
    in_order = sorted(found.rasters, key=lambda pair: (pair[0].origin, pair[1].path))
    rasters = raster_parts([reading for _, reading in in_order])
    clouds = cloud_parts([cloud.entry for cloud in found.clouds], rasters, cells)
    rasters, outranked = without_outranked(rasters, clouds)
    parts = place([*rasters, *clouds], stated.control_points)

    images = [part for part in parts if part.is_image and part.grid.crs]
    within = reference_of(images).grid if images and found.series else None
    if series := series_parts([one.entry for one in found.series], within, settings):
        parts = place([*series, *parts], stated.control_points)
    check_no_clash(parts)
    parts += canopy_parts(parts)

    fixed = [part for part in parts if not part.sensors & stated.control_points.keys()]
    reference = reference_of(fixed or parts)
    check_stated(stated, parts, reference)
    for part in parts:
        if not part.sensors & stated.stated:
            check_overlap(part, reference)
    skipped = (*found.skipped, *outranked)
    return ScenePlan(scene, tuple(parts), reference.bands[0].name, found, skipped, {})
