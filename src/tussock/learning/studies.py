"""Each paper's whole comparison, as a list of methods and their settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from tussock.errors import InputError
from tussock.learning.catalogue import DUAL_BRANCH, REGION_METHODS, SEGMENTERS, WETLAND


@dataclass(frozen=True)
class Contender:
    method: str
    settings: Mapping[str, str] = field(default_factory=dict)
    variant: str | None = None
    """Stands in the name for settings that are too long to read there."""

    @property
    def name(self) -> str:
        pairs = (f"{key}={value}" for key, value in self.settings.items())
        return ",".join([self.method, *([self.variant] if self.variant else pairs)])


def _plain(*methods: str) -> tuple[Contender, ...]:
    return tuple(map(Contender, dict.fromkeys(methods)))


def _ablation(variant: str, *branches_off: str) -> Contender:
    return Contender("afdfnet", dict.fromkeys([*branches_off, "auxiliary"], "false"), variant)


# A study's first contender is its paper's choice. The others are tested against it.
STUDIES = {
    "grassland": (
        *_plain("unetpp-se", *(name for name in SEGMENTERS if "-" in name), "unetpp"),
        *(Contender("unetpp-se", {"loss": loss}) for loss in ("focal", "dice")),
        Contender("mspf+unetpp-se"),
    ),
    "forest": _plain("swinunet-se", *DUAL_BRANCH),
    "selection": _plain("ts-spa-lr", *REGION_METHODS),
    "wetland": (
        *_plain(*WETLAND),
        _ablation("baseline", "large_kernel", "frequency"),
        _ablation("large-kernel", "frequency"),
        _ablation("frequency", "large_kernel"),
        _ablation("both-branches"),
    ),
}


def study_named(name: str) -> tuple[Contender, ...]:
    if name not in STUDIES:
        raise InputError(
            f"--study {name}: there is no such study. There are: {', '.join(STUDIES)}."
        )
    return STUDIES[name]
