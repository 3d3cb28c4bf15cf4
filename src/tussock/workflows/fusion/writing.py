"""Fuse a survey in blended blocks, then post-process it, both through the tile engine."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tussock.arrays import Floats
from tussock.grid import Window
from tussock.models.feeding import chunk_side, read_groups
from tussock.models.fusion.fuser import Fuser
from tussock.models.predictor import predictor_digest
from tussock.models.shared_tiles import SharedTiles
from tussock.storage.fingerprint import fingerprint
from tussock.survey.rasters.source import open_raster
from tussock.survey.source import Source
from tussock.survey.survey import Scene, Survey
from tussock.tiling.engine import Chunk, Job, run_jobs
from tussock.workflows.steps.chunks import MapChunk
from tussock.workflows.steps.mapping import other_outputs, raster_path, settle_precision

CHUNK_SIDE = 512


@dataclass(frozen=True)
class FusedScene:
    scene: Scene
    fuser: Fuser
    raw: Source
    """The network's stitched output, before post-processing."""

    def around(self, window: Window, margin: int) -> Window:
        """Context stops at the scene's border, where it is mirrored."""
        return window.padded(margin).intersection(self.scene.grid.window) or window

    def read(self, window: Window) -> tuple[Floats, Floats]:
        """The network's output and the unfused stack, with the same gaps."""
        stack = self.fuser.stack(read_groups(self.scene, window, self.fuser.network.inputs)[0])
        raw = self.raw.read(self.scene.grid.crop(window), range(len(stack)))
        gaps = np.isnan(stack) | np.isnan(raw)
        stack[gaps] = raw[gaps] = np.nan
        return raw, stack

    def finished(self, window: Window) -> Chunk:
        context = self.around(window, 1)
        image = self.fuser.finishing.apply(*self.read(context))[:, *window.slices_in(context)]
        return Chunk() if np.isnan(image).all() else Chunk({"fused": image})


def write_fused(
    survey: Survey, fuser: Fuser, folder: Path, name: str, work: Path
) -> tuple[list[FusedScene], list[Path]]:
    """Write each scene's finished image in `folder`, under `name`."""
    network = fuser.network
    work = work / fingerprint(predictor_digest(network), fuser.finishing, survey.fingerprint)
    blending, shared = [], SharedTiles()
    precision = settle_precision(network, survey, work, "auto")
    for scene in survey.scenes:
        outputs = other_outputs(network, work, scene)
        compute = MapChunk(scene, network, precision, outputs, shared=shared)
        blending.append(Job(scene.grid, compute, outputs, chunk_side(network, 0)))
    run_jobs(blending, work / "blocks", "Fusing")
    scenes, finishing = [], []
    for scene, job in zip(survey.scenes, blending, strict=True):
        (raw,) = job.outputs.values()
        scenes.append(FusedScene(scene, fuser, open_raster(raw.path)))
        output = replace(raw, path=raster_path(folder, name, scene))
        finishing.append(Job(scene.grid, scenes[-1].finished, {"fused": output}, CHUNK_SIDE))
    run_jobs(finishing, work / "finished", "Post-processing")
    return scenes, [job.outputs["fused"].path for job in finishing]
