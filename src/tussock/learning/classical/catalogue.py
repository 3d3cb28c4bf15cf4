"""The four pixel methods and the 21 region methods, by name."""

from tussock.learning.classical.pixels import PIXELS_PER_CLASS, PixelMethod
from tussock.learning.classical.regions import RegionMethod
from tussock.learning.method import Method
from tussock.selection.names import CLASSIFIERS, SCHEMES

METHODS: dict[str, Method] = {
    **{name: PixelMethod(name) for name in PIXELS_PER_CLASS},
    **{
        f"{scheme}-{classifier}": RegionMethod(scheme, classifier)
        for scheme in SCHEMES
        for classifier in CLASSIFIERS
    },
}
