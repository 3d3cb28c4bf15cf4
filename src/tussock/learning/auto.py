"""The default method: a forest for satellite pixels, and otherwise the planned network."""

from dataclasses import replace
from typing import Literal

from tussock.learning.fitted_layers import LayerSettings
from tussock.learning.method import Fit, Task

# At this size a pixel is a stand of its own, and a plot is a few of them.
_SATELLITE_METRES = 5


class AutoSettings(LayerSettings, frozen=True):
    pretrained: bool = True
    detail: bool | None = None
    dinov2: Literal["try", "off", "teach", "keep"] | None = None
    """Given the time, it is tried on the training labels, and kept only for a small survey."""


class AutoMethod:
    # Each branch imports its own libraries: PyTorch alone takes longer than a small forest.
    def fit(self, task: Task) -> Fit:
        settings = task.parse_settings(AutoSettings)
        metres = task.survey.scenes[0].grid.resolution or 0
        asks_for_network = task.start or settings.detail is not None or settings.dinov2
        if metres >= _SATELLITE_METRES and not asks_for_network:
            from tussock.learning.classical.gaps import fit_forest_for_gaps

            shared = settings.model_dump(include=set(LayerSettings.model_fields))
            fit = fit_forest_for_gaps(replace(task, settings=shared))
            note = f"A random forest classifies each pixel, because pixels are {metres:.3g} m wide."
            return replace(fit, notes=(note, *fit.notes))
        from tussock.learning.neural.compact.method import CompactSettings, fit_compact

        own = CompactSettings.model_validate(settings.model_dump(exclude={"dinov2"}))
        return fit_compact(task, own, helped=True, dinov2=settings.dinov2)


METHODS = {"auto": AutoMethod()}
