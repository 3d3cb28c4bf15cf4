"""Which band of which sensor plays which part in a formula."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from tussock.errors import InputError
from tussock.layers.indices import WAVELENGTHS

Sensors = dict[str, dict[str, str]]
"""For each sensor, its qualified bands by their own names and by their roles."""


def split_name(name: str) -> tuple[str, str]:
    """`may.ms.nir` is the band `nir` of the sensor `may.ms`."""
    sensor, _, own = name.rpartition(".")
    return sensor, own


def sensor_roles(bands: Sequence[str], wavelengths: Mapping[str, float]) -> Sensors:
    """A band named for a role has it; failing that, the band nearest in wavelength."""
    sensors: Sensors = {}
    for band in bands:
        sensor, own = split_name(band)
        sensors.setdefault(sensor, {})[own] = band
    for roles in sensors.values():
        unnamed = [band for own, band in roles.items() if own not in WAVELENGTHS]
        for role, (centre, least, greatest) in WAVELENGTHS.items():
            near = [band for band in unnamed if least <= wavelengths.get(band, 0) <= greatest]
            if near and role not in roles:
                roles[role] = min((abs(wavelengths[band] - centre), band) for band in near)[1]
    return sensors


def matching(sensors: Iterable[str], prefix: str) -> list[str]:
    """The sensors that a prefix can mean: `may` and `ms` both mean `may.ms`."""
    sensors = list(sensors)
    if prefix in sensors:
        return [prefix]
    return [sensor for sensor in sensors if not prefix or f".{prefix}." in f".{sensor}."]


def preferred(name: str, sensors: Collection[str], order: Sequence[str]) -> str:
    """The one sensor whose kind comes first in `order`. A tie is for the user to settle."""
    ranks = {
        sensor: order.index(kind) if (kind := split_name(sensor)[1]) in order else len(order)
        for sensor in sensors
    }
    best = [sensor for sensor, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1:
        choices = " or ".join(f"{sensor}.{name}" for sensor in best)
        raise InputError(f"More than one sensor can give {name}. Write {choices}.")
    return best[0]
