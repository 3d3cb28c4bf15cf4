"""A band, or something derived from bands, with every constant that it needs."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self, get_args

import numpy as np
import pydantic
from pydantic import FiniteFloat

from tussock.arrays import Array, Floats, Mask
from tussock.layers.formulas import evaluate, names_in
from tussock.layers.indices import CONSTANTS, Fitting

Statistic = Literal["harcor", "entr", "savg", "cshade", "cont"]
STATISTICS: tuple[Statistic, ...] = get_args(Statistic)
GreyLevels = Annotated[int, pydantic.Field(ge=2, le=256)]
LARGEST_WINDOW = 1023


class Layer(pydantic.BaseModel, frozen=True, extra="forbid"):
    name: str

    @property
    def bands(self) -> tuple[str, ...]:
        """The qualified bands that it reads."""
        raise NotImplementedError

    @property
    def margin(self) -> int:
        """Pixels of context that it needs on each side."""
        return 0

    @property
    def fitted(self) -> bool:
        """False until `fit_layers` has given it its constants."""
        return True

    def compute(self, bands: Mapping[str, Floats]) -> Floats:
        """Its values, in the shape of the bands, with NaN for no data."""
        raise NotImplementedError


class BandLayer(Layer, frozen=True):
    kind: Literal["band"] = "band"

    @property
    def bands(self) -> tuple[str, ...]:
        return (self.name,)

    def compute(self, bands: Mapping[str, Floats]) -> Floats:
        return bands[self.name]


class FormulaLayer(Layer, frozen=True):
    """An index. It holds its formula, so a model does not change when the table of indices does."""

    kind: Literal["formula"] = "formula"
    formula: str
    """Arithmetic on qualified band names and on the constants of `fitting`."""
    fitting: Fitting | None = None
    constants: tuple[FiniteFloat, FiniteFloat] | None = None

    @pydantic.model_validator(mode="after")
    def _is_arithmetic(self) -> Self:
        if not self.bands:
            raise ValueError("it reads no band")
        if self.constants and not self.fitting:
            raise ValueError("its constants have no names")
        return self

    @property
    def _constant_names(self) -> tuple[str, ...]:
        return CONSTANTS[self.fitting] if self.fitting else ()

    @property
    def bands(self) -> tuple[str, ...]:
        return tuple(name for name in names_in(self.formula) if name not in self._constant_names)

    @property
    def fitted(self) -> bool:
        return self.fitting is None or self.constants is not None

    def compute(self, bands: Mapping[str, Floats]) -> Floats:
        values: dict[str, Array | float] = {name: bands[name] for name in self.bands}
        values.update(zip(self._constant_names, self.constants or (), strict=True))
        return evaluate(self.formula, values).astype(np.float32, copy=False)


class TextureLayer(Layer, frozen=True):
    """One statistic of the grey-level co-occurrence matrix of the window around each pixel."""

    kind: Literal["texture"] = "texture"
    statistic: Statistic
    grey: tuple[tuple[str, FiniteFloat], ...] = pydantic.Field(min_length=1)
    """The bands of the grey image, each with its weight."""
    grey_range: tuple[FiniteFloat, FiniteFloat] | None = None
    levels: GreyLevels = 32
    distance: int = pydantic.Field(default=5, ge=1, le=LARGEST_WINDOW)
    window: int = pydantic.Field(default=25, ge=1, le=LARGEST_WINDOW)
    """Its side in pixels. An even window reaches one pixel further up and left."""

    @pydantic.model_validator(mode="after")
    def _range_rises(self) -> Self:
        if self.grey_range and self.grey_range[0] >= self.grey_range[1]:
            raise ValueError("its grey range is empty")
        return self

    @property
    def bands(self) -> tuple[str, ...]:
        return tuple(band for band, _ in self.grey)

    @property
    def margin(self) -> int:
        return self.window // 2

    @property
    def fitted(self) -> bool:
        return self.grey_range is not None

    def brightness(self, bands: Mapping[str, Floats]) -> Array:
        # In float64, so that a grey pixel of 8 is not rounded down to the level below.
        return np.asarray(sum(np.float64(weight) * bands[band] for band, weight in self.grey))

    def quantise(self, bands: Mapping[str, Floats]) -> Array:
        """Grey levels from 0, with -1 for no data."""
        if self.grey_range is None:
            raise ValueError(f"The grey range of {self.name} has not been fitted.")
        low, high = self.grey_range
        scaled = (self.brightness(bands) - low) * (self.levels / (high - low)) + 1e-9
        np.clip(scaled, 0, self.levels - 1, out=scaled)
        scaled[np.isnan(scaled)] = -1
        return scaled.astype(np.int16)

    def compute(self, bands: Mapping[str, Floats]) -> Floats:
        from tussock.layers.texture import sliding_texture  # numba is slow to import

        grey = self.quantise(bands)
        return sliding_texture(grey, self.levels, self.distance, self.window, [self.statistic])[0]


AnyLayer = Annotated[BandLayer | FormulaLayer | TextureLayer, pydantic.Field(discriminator="kind")]


def sensor_of(band: str) -> str:
    return band.rpartition(".")[0]


def layers_by_sensor(layers: Sequence[Layer]) -> dict[str, Mask]:
    """Which layers need each sensor, in order of first use. An index may need two."""
    needs = [list(map(sensor_of, layer.bands)) for layer in layers]
    sensors = dict.fromkeys(sensor for each in needs for sensor in each)
    return {sensor: np.array([sensor in each for each in needs]) for sensor in sensors}
