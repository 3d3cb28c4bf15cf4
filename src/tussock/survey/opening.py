"""From what the user gave to a survey."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from tussock.errors import InputError
from tussock.phrases import listing
from tussock.progress import track
from tussock.storage.fingerprint import fingerprint
from tussock.survey.arguments import Inputs, parse_inputs
from tussock.survey.placing import cover
from tussock.survey.planning import ScenePlan, plan_scenes
from tussock.survey.settings import Settings
from tussock.survey.survey import Band, Survey

__all__ = ["Inputs", "MissingBands", "describe_plans", "open_survey", "survey_of"]

_WELL_COVERED = 0.9


class MissingBands(InputError):
    """The inputs lack bands that a model reads."""


def open_survey(
    inputs: Inputs,
    *,
    resolution: float | None = None,
    bands: Collection[str] | None = None,
    layers: Sequence[str] | None = None,
    model_resolution: float | None = None,
) -> Survey:
    """Open the inputs, compute what they need once (heights, composites), and align them.

    With a model's qualified `bands`, or the names of `layers`, only the sensors that give them
    are prepared and kept. `model_resolution` goes before that of survey.toml, and applies only to
    scenes that are georeferenced.
    """
    settings = parse_inputs(inputs, resolution)
    plans = plan_scenes(settings)
    found = plans[0].bands
    if layers is not None:
        resolved = Survey((), found, "", formulas=settings.formulas).layers(layers)
        bands = [band for layer in resolved for band in layer.bands]
    if bands is not None:
        _check_present(bands, plans[0])
        sensors = {band.sensor for band in found if band.name in bands}
        found = tuple(band for band in found if band.sensor in sensors)
        plans = [plan.only(sensors) for plan in plans]
    with track("Preparing", len(plans)) as advance:
        for place, plan in enumerate(plans):
            plans[place] = plan.computed().aligned(settings)
            advance(1)
    return survey_of(plans, found, settings, None if resolution else model_resolution)


def survey_of(
    plans: Sequence[ScenePlan],
    bands: tuple[Band, ...],
    settings: Settings,
    model_resolution: float | None = None,
) -> Survey:
    scenes = tuple(
        plan.scene((model_resolution if plan.reference.grid.crs else None) or settings.resolution)
        for plan in plans
    )
    keys = [(plan.id, [part.key for part in plan.parts]) for plan in plans]
    return Survey(
        scenes=scenes,
        bands=bands,
        fingerprint=fingerprint(
            keys, bands, settings.resolution, model_resolution, settings.formulas
        ),
        notes=describe_plans(plans),
        label_files=settings.labels,
        formulas=settings.formulas,
        files=frozenset(path.resolve() for plan in plans for path in plan.gathered.paths),
    )


def describe_plans(plans: Sequence[ScenePlan]) -> tuple[str, ...]:
    """What was assumed. Of a collection's many notes, those of its first scene stand for all."""
    first = plans[0]
    notes = list(dict.fromkeys(_notes(first)))
    if first.id is None:
        return (*notes, *(f"{name}: {found.note}" for name, found in first.alignments.items()))
    moved = Counter(name for plan in plans for name, one in plan.alignments.items() if one.applied)
    return (
        *(f"{first.id}, the first scene: {note}" for note in notes),
        *(f"{name} was moved in {count} of {len(plans)} scenes." for name, count in moved.items()),
    )


def _notes(plan: ScenePlan) -> Iterator[str]:
    if plan.skipped:
        names = [skipped.path.name for skipped in plan.skipped]
        yield f"Skipped, for reasons that `tussock inspect` lists: {listing(names)}."
    for part in plan.parts:
        yield from part.notes
        for reading in part.readings[:1]:
            yield from reading.notes
        if part is not plan.reference and (
            (share := cover(part.grid, plan.reference.grid)) < _WELL_COVERED
        ):
            yield (
                f"{part.bands[0].sensor} spans only {math.floor(share * 100)} % of the extent of "
                f"{plan.reference.bands[0].sensor}."
            )


def _check_present(wanted: Collection[str], plan: ScenePlan) -> None:
    names = [band.name for band in plan.bands]
    if absent := [name for name in dict.fromkeys(wanted) if name not in names]:
        sensor = absent[0].rpartition(".")[0]
        example = [name for name in absent if name.startswith(f"{sensor}.")]
        form = f"{sensor}=FILE" if len(example) > 8 else f"{','.join(example)}=FILE"
        raise MissingBands(
            f"The model needs {listing(absent)}, and {plan.reference.paths[0]} and the other "
            f"inputs give {listing(names)}. Add the missing input, or name a file's bands in "
            f"their own order, as in {form}."
        )
