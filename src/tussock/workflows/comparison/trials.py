"""One method's turn in a comparison. Finished turns are kept, so an interrupted run goes on."""

import io
import logging
import shutil
import time
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from tussock.arrays import Array
from tussock.errors import InputError, TussockError
from tussock.grid import Window
from tussock.labels.labels import Labels
from tussock.labels.learned import LearnedLabels
from tussock.labels.splits import SplitPlan, carve_validation, plan_split
from tussock.labels.tally import Tally
from tussock.models.model import Training
from tussock.models.network.size import Size, size_of
from tussock.models.predictor import Predictor
from tussock.models.storing import save_model
from tussock.storage.cache import cached_folder
from tussock.storage.files import whole_file
from tussock.survey.survey import Survey
from tussock.tiling.cluster import on_cluster
from tussock.tiling.threads import in_threads, thread_count
from tussock.workflows.steps.fitting import fit_plan
from tussock.workflows.steps.options import FitOptions
from tussock.workflows.steps.scoring import classes_in, score_predictor

_log = logging.getLogger(__name__)

_MODEL, _ARRAYS, _RECORD = "model.tussock", "arrays.npz", "record.json"
_VALIDATION = 0.2
_VIEW_SIDE = 640


@dataclass(frozen=True)
class Arena:
    """The split and the piece of ground that every method gets."""

    survey: Survey
    plan: SplitPlan
    validation: Labels
    """Chooses the winner. No method trains on it, and it is no part of the test."""
    scene: int
    view: Window

    @classmethod
    def of(cls, survey: Survey, plan: SplitPlan, seed: int) -> "Arena":
        carved = carve_validation(plan.final, _VALIDATION, seed)
        if carved is None:
            raise InputError(
                "The labels are too few, or too close together, to keep some aside for choosing "
                "between methods. Add labels, or train one method with `tussock map`."
            )
        if plan.description.kind == "folds":
            plan = plan_split(carved.train, f"{max(2, plan.description.folds)}fold", seed)
            said = plan.description.sentence.replace(
                "all the labels", "all but the validation labels"
            )
            plan = replace(plan, description=plan.description.model_copy(update={"sentence": said}))
        else:
            counts = {
                "train_regions": len(carved.train.regions),
                "train_pixels": int(carved.train.class_pixels.sum()),
            }
            plan = SplitPlan(carved.train, plan.splits, plan.description.model_copy(update=counts))
        block = max(carved.test.blocks, key=lambda each: np.count_nonzero(each.class_pixels))
        extent = survey.scenes[block.scene].grid
        height, width = (min(side, _VIEW_SIDE) for side in extent.shape)
        row = min(max(0, block.window.row - height // 3), extent.height - height)
        col = min(max(0, block.window.col - width // 3), extent.width - width)
        return cls(survey, plan, carved.test, block.scene, Window(row, col, height, width))


class Record(BaseModel):
    training: Training
    size: Size | None
    validation_mean_iou: float
    megapixels_per_second: float
    unmapped: int | None
    """Of the test pixels. None where there is no test."""


@dataclass(frozen=True)
class Trial:
    record: Record
    test: Tally | None
    view: Array
    """Class indices of the arena's view."""
    model: Path


@dataclass(frozen=True)
class Turn:
    options: FitOptions
    work: Path
    """Named by a fingerprint of the arena and the options."""

    @property
    def is_done(self) -> bool:
        return (self.work / _RECORD).exists()

    def keep(self, files: Mapping[str, bytes]) -> None:
        for name in (_MODEL, _ARRAYS, _RECORD):
            with whole_file(self.work / name) as partial_file:
                partial_file.write_bytes(files[name])

    def trial(self) -> Trial:
        record = Record.model_validate_json((self.work / _RECORD).read_bytes())
        with np.load(self.work / _ARRAYS) as stored:
            test = None
            if record.unmapped is not None:
                test = Tally(stored["block_counts"], stored["votes"], record.unmapped)
            return Trial(record, test, stored["view"], self.work / _MODEL)


def take_turns(
    arena: Arena, turns: Mapping[str, Turn], scheduler: str | None
) -> dict[str, Trial | Exception]:
    """One after another here, or one on each worker of a Dask `scheduler`."""
    wanted = [(name, turn) for name, turn in turns.items() if not turn.is_done]
    play = partial(_play, arena, scheduler is not None)
    played: Iterator[tuple[tuple[str, Turn], dict[str, bytes] | Exception]]
    if scheduler is not None and wanted:
        played = on_cluster(scheduler, play, wanted, alone=True)
    else:
        played = ((entry, play(entry)) for entry in wanted)
    errors = {}
    for (name, turn), outcome in played:
        if isinstance(outcome, Exception):
            errors[name] = outcome
            _log.info("%s failed: %s", name, reason(outcome))
        else:
            turn.keep(outcome)
            _log.info("%s is finished.", name)
    return {name: errors.get(name) or turn.trial() for name, turn in turns.items()}


def reason(error: Exception) -> str:
    return str(error) if isinstance(error, TussockError) else repr(error)


def _play(arena: Arena, remote: bool, entry: tuple[str, Turn]) -> dict[str, bytes] | Exception:
    """The turn's files. A worker may not see the output folder, so it works in its own cache."""
    name, turn = entry
    _log.info("Training %s.", name)
    work = cached_folder(f"training/{turn.work.name}") if remote else turn.work / "training"
    try:
        record, arrays = _train_and_score(arena, turn.options, work, work / _MODEL)
    except OSError:
        raise  # a full disk is no fault of the method's, and the same command can continue
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # they hold the method's memory
        return error
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    files = {
        _MODEL: (work / _MODEL).read_bytes(),
        _ARRAYS: packed.getvalue(),
        _RECORD: record.model_dump_json().encode(),
    }
    # Each fold's checkpoint is thrice the model's size, so a study's would fill tens of gigabytes.
    shutil.rmtree(work, ignore_errors=True)
    return files


def _train_and_score(
    arena: Arena, options: FitOptions, work: Path, path: Path
) -> tuple[Record, dict[str, Array]]:
    score = partial(score_predictor, arena.survey)
    started = time.monotonic()
    trained = fit_plan(arena.survey, arena.plan, options, started=started, work=work, score=score)
    predictor, test = trained.model.predictor, trained.folds
    if test is None and arena.plan.splits:
        test = score(predictor, arena.plan.splits[0].test)
    # The validation labels help to choose among these models, so no later score may count them.
    learned = LearnedLabels.of(arena.plan.final) | LearnedLabels.of(arena.validation)
    card = trained.model.card.model_copy(update={"learned_labels": learned.to_text()})
    save_model(replace(trained.model, card=card), path)
    validation = score(predictor, arena.validation).by_pixel.mean_iou
    view, speed = _timed_view(arena, predictor)
    record = Record(
        training=card.training,
        size=size_of(predictor),
        validation_mean_iou=validation,
        megapixels_per_second=speed,
        unmapped=test.unmapped if test else None,
    )
    tallied = {"block_counts": test.block_counts, "votes": test.votes} if test else {}
    return record, {"view": view, **tallied}


def _timed_view(arena: Arena, predictor: Predictor) -> tuple[Array, float]:
    """The view's classes, and the rate at which all cores read and classify such ground."""
    scene, run = arena.survey.scenes[arena.scene], predictor.runner("float32")
    views = [arena.view] * thread_count()
    start = time.perf_counter()
    classes, *_ = in_threads(lambda view: classes_in(scene, view, predictor, run), views)
    return classes, len(views) * classes.size / 1e6 / (time.perf_counter() - start)
