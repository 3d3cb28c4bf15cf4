"""Open a survey as a saved model needs it: its bands, its pixel size and its units."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tussock.errors import InputError
from tussock.models.bands import check_bands
from tussock.models.gaps import Gaps
from tussock.models.model import Model, band_names
from tussock.models.withholding import withhold
from tussock.storage.fingerprint import fingerprint
from tussock.survey.opening import Inputs, MissingBands, open_survey
from tussock.survey.survey import Scene, Survey, pixel_size


def open_for_model(
    model: Model, inputs: Inputs, resolution: float | None, without: Sequence[str] | None = None
) -> tuple[Survey, list[str]]:
    """With notes on how it differs. `without` is None where no sensor may be left out."""
    card, bands = model.card, band_names(model.predictor)
    withheld = _bands_to_withhold(model, without) if without else []
    try:
        survey = open_survey(
            inputs,
            resolution=resolution,
            bands=[band for band in bands if band not in withheld],
            model_resolution=card.resolution,
        )
    except MissingBands as error:
        if card.gaps is None or without is None:
            raise
        raise InputError(
            f"{error} To map from the other sensors, at lower confidence, add --without and the "
            f"missing one: {', '.join(card.gaps.pixel_sizes)}."
        ) from None
    notes = list(_pixel_size_notes(survey, card.resolution))
    if card.gaps and withheld:
        sensor = survey.sensors[0]
        scenes = (_at_scale(s, sensor, card.gaps.pixel_sizes[sensor]) for s in survey.scenes)
        scale = fingerprint(survey.fingerprint, card.gaps.pixel_sizes)
        survey = withhold(replace(survey, scenes=tuple(scenes), fingerprint=scale), withheld)
        notes.append(_without_note(card.gaps, survey.sensors))
    check_bands(survey, [band for band in card.bands if band.name not in withheld])
    return survey, notes


def bands_of(sensors: Sequence[str], bands: Sequence[str], owner: str) -> list[str]:
    """Those of `bands` that belong to the sensors given to `--without`."""
    sensor_of = {band: band.rpartition(".")[0] for band in bands}
    known = list(dict.fromkeys(sensor_of.values()))
    for sensor in sensors:
        if sensor not in known:
            raise InputError(f"--without {sensor}: the sensors of {owner} are {', '.join(known)}.")
    if set(sensors) == set(known):
        raise InputError(f"--without leaves no sensor to map from. Keep one of {', '.join(known)}.")
    return [band for band in bands if sensor_of[band] in sensors]


def _bands_to_withhold(model: Model, without: Sequence[str]) -> list[str]:
    bands = bands_of(without, band_names(model.predictor), "the model")
    if model.card.gaps is None:
        raise InputError(
            f"--without {without[0]}: this {model.card.training.method} model never learned to do "
            "without a sensor. Train one on the sensors that you have, or train again with "
            "--method auto."
        )
    return bands


def _at_scale(scene: Scene, sensor: str, learned: float) -> Scene:
    """Without a CRS, only the finest sensor set the pixel size, and it may be the missing one."""
    ratio = pixel_size(scene.sensor_grid(sensor)) / pixel_size(scene.grid) / learned
    if scene.grid.crs or math.isclose(ratio, 1, rel_tol=0.01):
        return scene
    return replace(scene, grid=scene.grid.coarsened(ratio))


def _without_note(gaps: Gaps, given: Sequence[str]) -> str:
    missing = ", ".join(sensor for sensor in gaps.pixel_sizes if sensor not in given)
    note = f"Mapping without {missing}."
    if (trial := gaps.trial_of(given)) is None:
        return note
    return (
        f"{note} On the training survey, {', '.join(trial.sensors)} alone gave "
        f"{100 * trial.agreement:.0f} % of pixels the class that all the sensors gave them."
    )


def _pixel_size_notes(survey: Survey, learned: float | None) -> Iterator[str]:
    if learned is None:
        return
    mapped, scene = resolution_of(survey), survey.scenes[0]
    if mapped is None or not math.isclose(mapped, learned, rel_tol=0.05):
        size = "of unknown size" if mapped is None else f"of {mapped:.3g} m"
        yield (
            f"The model learned from pixels of {learned:.3g} m, and maps pixels {size}. "
            "Its accuracy may not hold."
        )
    elif all(scene.grid != scene.sensor_grid(sensor) for sensor in survey.sensors):
        yield f"Resampled to {mapped:.3g} m, the pixel size that the model learned."


def resolution_of(survey: Survey) -> float | None:
    known = [scene.grid.resolution for scene in survey.scenes if scene.grid.resolution]
    return statistics.median_low(known) if known else None
