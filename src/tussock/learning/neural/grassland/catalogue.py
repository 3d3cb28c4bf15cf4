"""The grassland methods by name."""

from tussock.learning.catalogue import FUSIONS, SEGMENTERS
from tussock.learning.method import Method
from tussock.learning.neural.grassland.chains import ChainMethod
from tussock.learning.neural.grassland.segmenting import SegmenterMethod

METHODS: dict[str, Method] = {
    **{name: SegmenterMethod(name) for name in SEGMENTERS},
    **{f"{fusion}+{name}": ChainMethod(fusion, name) for fusion in FUSIONS for name in SEGMENTERS},
}
