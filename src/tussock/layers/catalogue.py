"""From a layer's name, and the bands there are, to the layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tussock.errors import InputError
from tussock.layers.formulas import FUNCTIONS, names_in, substitute
from tussock.layers.indices import INDICES, ROLES
from tussock.layers.layer import STATISTICS, FormulaLayer, Layer, Statistic, TextureLayer
from tussock.layers.roles import Sensors, matching, preferred, sensor_roles, split_name
from tussock.phrases import listing

_LUMA = {"red": 0.299, "green": 0.587, "blue": 0.114}
_ORDER = {"rgb": ("rgb", "ms", "hyper"), "ms": ("ms", "hyper")}


def derive_layer(
    name: str,
    bands: Sequence[str],
    formulas: Mapping[str, str],
    units: Mapping[str, str] | None = None,
    wavelengths: Mapping[str, float] | None = None,
) -> Layer | None:
    """The index, user's formula or texture of that name, or None if there is none.

    `units` and `wavelengths` (nm) are by qualified band. A user's formula replaces an index of
    the same name.
    """
    sensors = sensor_roles(bands, wavelengths or {})
    return _Catalogue(tuple(bands), sensors, formulas, units or {}).derive(name, ())


def roles_of(index: str) -> list[str]:
    """The bands that an index of the table needs, in order of wavelength."""
    symbols = names_in(INDICES[index].formula)
    return [role for symbol, role in ROLES.items() if symbol in symbols]


@dataclass(frozen=True)
class _Catalogue:
    bands: tuple[str, ...]
    sensors: Sensors
    formulas: Mapping[str, str]
    units: Mapping[str, str]

    def derive(self, name: str, within: tuple[str, ...]) -> Layer | None:
        prefix, own = split_name(name)
        for key in self.formulas:
            if key.lower() == name.lower():
                return self._formula(name, key, "", within)
        for key in self.formulas:
            if key.lower() == own.lower() and matching(self.sensors, prefix):
                return self._formula(name, key, prefix, within)
        if own.lower() in INDICES:
            return self._index(name, own.lower(), prefix)
        for statistic in STATISTICS:
            if own.lower() == statistic:
                return self._texture(name, statistic, prefix)
            if name.lower().startswith(f"{statistic}_"):
                return self._texture(name, statistic, name[len(statistic) + 1 :])
        return None

    def _index(self, name: str, key: str, prefix: str) -> Layer:
        index, needed = INDICES[key], roles_of(key)
        able = [
            sensor
            for sensor in matching(self.sensors, prefix)
            if self.sensors[sensor].keys() >= set(needed)
        ]
        if not able:
            raise InputError(
                f"{name} needs bands named {', '.join(needed)} from one sensor, and the inputs "
                f"have {listing(self.bands)}. Name a file's bands in their order, as in "
                "blue,green,red,rededge,nir=FILE."
            )
        roles = self.sensors[preferred(key, able, _ORDER[index.family])]
        for band in (roles[role] for role in needed):
            unit = self.units.get(band, "reflectance")
            if index.needs_reflectance and unit != "reflectance":
                raise InputError(
                    f"{name} needs reflectance from 0 to 1, and {band} is in {unit}. If the file "
                    "holds scaled reflectance, write survey.toml with `tussock inspect --write` "
                    'and state unit = "reflectance" and its scale there, such as scale = 0.0001.'
                )
        formula = substitute(
            index.formula, lambda symbol: repr(roles[ROLES[symbol]]) if symbol in ROLES else symbol
        )
        return FormulaLayer(name=name, formula=formula, fitting=index.fitting)

    def _formula(self, name: str, key: str, prefix: str, within: tuple[str, ...]) -> Layer:
        text = self.formulas[key]
        try:
            if key in within:
                raise ValueError("it is defined by itself")
            if not names_in(text):
                raise ValueError("it reads no band")
            # Bare names come from one sensor where one has them all, so that units agree.
            bare = {ROLES.get(word, word) for word in names_in(text)}
            bare &= {own for roles in self.sensors.values() for own in roles}
            able = [s for s in matching(self.sensors, prefix) if self.sensors[s].keys() >= bare]
            home = preferred(key, able, _ORDER["ms"]) if bare and able else prefix
            formula = substitute(text, lambda word: self._operand(word, home, (*within, key)))
            names_in(formula)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(
                f'The formula {key} = "{text:.200}" in survey.toml cannot be used: {error}. Use '
                f"band and index names, numbers, + - * / ^, brackets and {', '.join(FUNCTIONS)}."
            ) from None
        return FormulaLayer(name=name, formula=formula)

    def _operand(self, word: str, home: str, within: tuple[str, ...]) -> str:
        """What a name in a user's formula stands for, as a formula on qualified bands."""
        if word in self.bands:
            return repr(word)
        prefix, own = split_name(ROLES.get(word, word))
        for wanted in (prefix or home, prefix):
            able = [s for s in matching(self.sensors, wanted) if own in self.sensors[s]]
            if able:
                return repr(self.sensors[preferred(own, able, _ORDER["ms"])][own])
        layer = self.derive(word, within)
        if layer is None:
            raise ValueError(f"there is no {word} among {listing(self.bands)}")
        if not isinstance(layer, FormulaLayer) or layer.fitting:
            raise ValueError(f"{word} has fitted constants, so it cannot be part of a formula")
        return layer.formula

    def _texture(self, name: str, statistic: Statistic, source: str) -> Layer | None:
        """`source` is a sensor, or one band, or empty for whichever sensor is best."""
        sensors = matching(self.sensors, source)
        if not sensors:
            bands = [band for band in self.bands if f".{band}".endswith(f".{source}")]
            if len(bands) != 1:
                return None
            return TextureLayer(name=name, statistic=statistic, grey=((bands[0], 1.0),))
        greys = {sensor: grey for sensor in sensors if (grey := grey_of(self.sensors[sensor]))}
        if not greys:
            example = next(iter(self.sensors[sensors[0]].values()))
            raise InputError(
                f"{name} needs a band named nir, or red, green and blue, and the inputs have "
                f"{listing(self.bands)}. Name a file's bands in their order, as in "
                f"red,green,blue=FILE, or name one band, as in {statistic}_{example}."
            )
        grey = greys[preferred(statistic, greys, _ORDER["rgb"])]
        return TextureLayer(name=name, statistic=statistic, grey=grey)


def grey_of(roles: Mapping[str, str]) -> tuple[tuple[str, float], ...]:
    """The bands and weights of a sensor's grey image; none where it has no evident one."""
    if "nir" in roles:
        return ((roles["nir"], 1.0),)
    if roles.keys() >= _LUMA.keys():
        return tuple((roles[role], weight) for role, weight in _LUMA.items())
    bands = set(roles.values())
    return ((bands.pop(), 1.0),) if len(bands) == 1 else ()
