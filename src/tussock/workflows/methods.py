"""`tussock methods`."""

from dataclasses import dataclass

from tussock.learning.catalogue import FAMILIES


@dataclass(frozen=True)
class MethodEntry:
    name: str
    sensors: str
    summary: str


def methods() -> list[MethodEntry]:
    """Every name that `method` accepts, with the sensors that it needs."""
    return [
        MethodEntry(name, family.needs, family.summary)
        for family in FAMILIES
        for name in family.names
    ]
