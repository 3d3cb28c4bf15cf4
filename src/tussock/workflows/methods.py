"""`tussock methods`."""

from dataclasses import dataclass

from tussock.learning.catalogue import FAMILIES, REGISTERED
from tussock.workflows.result import Result


@dataclass(frozen=True)
class MethodEntry:
    name: str
    sensors: str
    summary: str


class Methods(list[MethodEntry], Result):
    pass


def methods() -> Methods:
    """Every name that `method` accepts, with the sensors that it needs."""
    return Methods(
        MethodEntry(name, family.needs, family.summary)
        for family in (*FAMILIES, *REGISTERED.values())
        for name in family.names
    )
