"""The one table of spectral indices. The table in docs/layers.md is generated from it."""

from dataclasses import dataclass
from typing import Literal

ROLES = {"B": "blue", "G": "green", "R": "red", "RE": "rededge", "N": "nir"}
WAVELENGTHS = {
    "blue": (450, 440, 510),
    "green": (560, 520, 590),
    "red": (650, 630, 690),
    "rededge": (730, 700, 750),
    "nir": (860, 770, 900),
}
"""For each role, the centre of the drone cameras' band and the range that may stand in, in nm."""

Fitting = Literal["range", "soil_line"]
CONSTANTS: dict[Fitting, tuple[str, str]] = {"range": ("low", "high"), "soil_line": ("a", "b")}


@dataclass(frozen=True)
class Index:
    formula: str
    family: Literal["rgb", "ms"]
    """The sensor that it is taken from where several could give it."""
    doubt: str = ""
    """Why another source may mean another formula by this name."""
    needs_reflectance: bool = False
    fitting: Fitting | None = None
    in_pool: bool = True
    """Whether it is one of the staged-selection paper's features."""


INDICES: dict[str, Index] = {
    "exg": Index("2*G - R - B", "rgb"),
    "exb": Index("1.4*B - G", "rgb"),
    "exr": Index("1.4*R - G", "rgb", "also published with 1.3"),
    "mexg": Index("1.262*G - 0.884*R - 0.311*B", "rgb"),
    "vdvi": Index("(2*G - R - B) / (2*G + R + B)", "rgb"),
    "ndi": Index("(G - R) / (G + R)", "rgb", "the paper's correlations suggest another form"),
    "cive": Index("0.441*R - 0.811*G + 0.385*B + 18.78745", "rgb"),
    "rgri": Index("R / G", "rgb"),
    "vari": Index("(G - R) / (G + R - B)", "rgb"),
    "mgrvi": Index("(G^2 - R^2) / (G^2 + R^2)", "rgb"),
    "rgbri": Index("(R + B) / (2*G)", "rgb", "unconfirmed; not RGBVI"),
    "gbri": Index("G / B", "rgb", "may be B / G"),
    "ikaw": Index("(R - B) / (R + B)", "rgb"),
    "ngbdi": Index("(G - B) / (G + B)", "rgb"),
    "ndvi": Index("(N - R) / (N + R)", "ms"),
    "rdvi": Index("(N - R) / sqrt(N + R)", "ms", needs_reflectance=True),
    "ndre": Index("(N - RE) / (N + RE)", "ms"),
    "ndci": Index("(RE - R) / (RE + R)", "ms"),
    "gndvi": Index("(N - G) / (N + G)", "ms"),
    "mdd": Index("(N - RE) - (RE - G)", "ms", "also published as a ratio", True),
    "evi2": Index("2.5*(N - R) / (N + 2.4*R + 1)", "ms", needs_reflectance=True),
    "ngi": Index("G / (N + RE + G)", "ms"),
    "osavi": Index("(N - R) / (N + R + 0.16)", "ms", needs_reflectance=True),
    "tvi": Index(
        "60*(N - G) - 100*(R - G)", "ms", "the triangular index, not sqrt(NDVI + 0.5)", True
    ),
    "endi": Index("(R - G) / (R + G)", "ms", "inferred from the paper's text; not ENDVI"),
    "tdvi": Index("1.5*(N - R) / sqrt(N^2 + R + 0.5)", "ms", "other forms are published", True),
    "tcari": Index("3*((RE - R) - 0.2*(RE - G)*(RE / R))", "ms", needs_reflectance=True),
    "ndrei": Index("(RE - G) / (RE + G)", "ms", "elsewhere a name for NDRE"),
    "lci": Index("(N - RE) / (N + R)", "ms"),
    "rvi": Index("N / R", "ms", "elsewhere red edge over red", in_pool=False),
    "vci": Index(
        "((N - R) / (N + R) - low) / (high - low)",
        "ms",
        "over one survey, not the usual many years",
        fitting="range",
        in_pool=False,
    ),
    "pvi": Index("(N - a*R - b) / sqrt(1 + a^2)", "ms", fitting="soil_line", in_pool=False),
}
