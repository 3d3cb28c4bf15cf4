"""The pure task of mapping one window, which any thread or worker can run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tussock.arrays import Array, Floats, Mask
from tussock.grid import Window
from tussock.models.deciding import decide
from tussock.models.feeding import read_feed, run_feed
from tussock.models.gaps import RIM, Gaps, discounted
from tussock.models.novelty.detector import NOVEL, Detector
from tussock.models.predictor import PROBABILITIES, Precision, Predictor
from tussock.models.shared_tiles import SharedTiles
from tussock.report.preview import Preview
from tussock.survey.survey import Scene
from tussock.tiling.engine import Chunk
from tussock.tiling.rasters import RasterOutput


@dataclass(frozen=True)
class MapChunk:
    scene: Scene
    predictor: Predictor
    precision: Precision
    outputs: Mapping[str, RasterOutput]
    class_ids: tuple[int, ...] = ()
    shared: SharedTiles = field(default_factory=SharedTiles)
    gaps: Gaps | None = None
    detector: Detector | None = None
    probabilities: Mapping[str, int] = field(default_factory=dict)
    """The index of the class whose probability each of these outputs is."""
    inside: Callable[[Window], Mask] | None = None
    """Where to map, if not everywhere."""
    preview: Preview | None = None

    def __call__(self, window: Window) -> Chunk:
        inside = self.inside(window) if self.inside else np.True_
        if not inside.any():
            return Chunk()
        margin = max(RIM if self.gaps else 0, self.detector.margin if self.detector else 0)
        feed = read_feed(self.scene, window, self.predictor, margin)
        trust = self.gaps.trust(feed) if self.gaps else None
        valid = feed.complete if trust is None else trust > 0
        touched = feed.touched
        if self.inside:
            valid, touched = valid & inside, touched & inside
        mapped = int(np.count_nonzero(valid))
        counts = {"mapped": mapped, "partly covered": int(np.count_nonzero(touched)) - mapped}
        if not mapped:
            return Chunk(counts=counts)
        if trust is not None:
            counts["gaps"] = int(np.count_nonzero(valid & (trust < 1)))

        # The runner may overwrite the inputs, so all else that needs them comes first.
        arrays: dict[str, Array] = {}
        files: Mapping[Path, bytes] = {}
        if self.preview:
            files = self.preview.keep(feed.inputs, feed.context, window)
        if self.detector:
            novelty = self.detector.novelty(feed, self.predictor.inputs)
            counts["novel"] = int(np.count_nonzero(valid & (novelty >= NOVEL)))
            arrays["novelty"] = novelty[None]
        run = self.predictor.runner(self.precision)
        arrays.update(run_feed(feed, valid, self.predictor, run, self.shared))
        if PROBABILITIES in arrays:
            arrays.update(self._decided(arrays.pop(PROBABILITIES), trust))
        if mapped < valid.size:
            for name, values in arrays.items():
                np.copyto(values, self.outputs[name].nodata, "unsafe", ~valid)
        return Chunk(arrays, counts, files)

    def _decided(self, probabilities: Floats, trust: Floats | None) -> dict[str, Array]:
        index, best = decide(probabilities)
        arrays = {"map": np.array(self.class_ids, self.outputs["map"].dtype).take(index)[None]}
        asked = {name: probabilities[number] for name, number in self.probabilities.items()}
        for name, values in {"confidence": best, **asked}.items():
            percent = discounted(values, trust, len(probabilities)) * 100 + 0.5
            arrays[name] = percent.astype(np.uint8)[None]
        return arrays
