"""The grassland methods by name."""

from tussock.methods.catalogue import FUSIONS, SEGMENTERS
from tussock.methods.method import Method
from tussock.methods.neural.grassland.chains import ChainMethod
from tussock.methods.neural.grassland.segmenting import SegmenterMethod

METHODS: dict[str, Method] = {
    **{name: SegmenterMethod(name) for name in SEGMENTERS},
    **{f"{fusion}+{name}": ChainMethod(fusion, name) for fusion in FUSIONS for name in SEGMENTERS},
}
