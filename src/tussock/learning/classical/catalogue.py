"""The four pixel methods and the 21 region methods, by name."""

from tussock.learning.classical.pixels import PIXELS_PER_CLASS, PixelMethod
from tussock.learning.classical.regions import RegionMethod
from tussock.learning.method import Method

_SCHEMES = (
    "direct",
    *(f"{stages}-{name}" for stages in ("os", "ts") for name in ("spa", "mrmr", "relieff")),
)

METHODS: dict[str, Method] = {
    **{name: PixelMethod(name) for name in PIXELS_PER_CLASS},
    **{
        f"{scheme}-{classifier}": RegionMethod(scheme, classifier)
        for scheme in _SCHEMES
        for classifier in ("svm", "knn", "lr")
    },
}
