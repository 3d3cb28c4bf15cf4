"""An OpenVINO graph with Winograd's convolution in the place of its own, wherever it is faster."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import openvino
from openvino import opset13 as operations

from tussock.arrays import Floats
from tussock.winograd.suiting import suits

_PLAIN = {"strides": [1, 1], "dilations": [1, 1], "pads_begin": [1, 1], "pads_end": [1, 1]}
_REPEATING = {
    "mode": "nearest",
    "shape_calculation_mode": "scales",
    "coordinate_transformation_mode": "asymmetric",
    "nearest_mode": "floor",
}
# With fewer inputs, a convolution gains less than it costs to move their channels last.
_WIDE = 64
_TO_PIXELS, _TO_BANDS = [0, 2, 3, 1], [0, 3, 1, 2]

# What lies between convolutions. Done with the channels last, it needs no transposing.
_BY_PIXEL: dict[str, Callable[..., openvino.Node]] = {
    "Add": lambda _, *inputs: operations.add(*inputs),
    "Relu": lambda _, values: operations.relu(values),
    "Clamp": lambda limits, values: operations.clamp(values, limits["min"], limits["max"]),
    "Concat": lambda place, *inputs: operations.concat(list(inputs), _TO_BANDS[place["axis"]]),
}


def suited_work(graph: openvino.Model) -> int:
    """Most of the multiply-accumulates that `rewrite` would take. The shapes must be fixed."""
    wide = filter(_is_wide, _suited(graph))
    return sum(math.prod(node.shape) * math.prod(node.input_value(1).shape[1:]) for node in wide)


def rewrite(graph: openvino.Model) -> list[Floats]:
    """Keep the weights that it returns for as long as the graph is run."""
    from tussock.models.network.fast_convolution import Convolution, transformed

    suited = {node.get_instance_id() for node in _suited(graph)}
    weights: list[Floats] = []
    transposed: dict[int, openvino.Output] = {}  # by the node that turns each back

    def by_pixel(values: openvino.Output) -> openvino.Output:
        return transposed.get(values.get_node().get_instance_id()) or _channels_last(values)

    for node in graph.get_ordered_ops():
        inputs, again = node.input_values(), _BY_PIXEL.get(node.get_type_name())
        follows = any(each.get_node().get_instance_id() in transposed for each in inputs)
        result: openvino.Node
        if node.get_instance_id() in suited and (follows or _is_wide(node)):
            weights.append(transformed(inputs[1].get_node().data))
            result = Convolution([by_pixel(inputs[0])], weights[-1])
        elif follows and again and all(each.get_partial_shape().rank == 4 for each in inputs):
            result = again(node.get_attributes(), *map(by_pixel, inputs))
        elif follows and _is_doubling(node):
            result = _doubled(by_pixel(inputs[0]))
        else:
            continue
        back = operations.transpose(result, _TO_BANDS)
        transposed[back.get_instance_id()] = result.output(0)
        node.output(0).replace(back.output(0))
    return weights


def _suited(graph: openvino.Model) -> Iterator[openvino.Node]:
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Convolution" and _has(node, _PLAIN):
            filters, shape = node.input_value(1).get_node(), node.get_output_partial_shape(0)
            pixels = math.prod(shape.to_shape()) / filters.shape[0] if shape.is_static else math.inf
            is_fixed = filters.get_type_name() == "Constant"
            is_float32 = node.get_element_type() == openvino.Type.f32
            if is_fixed and is_float32 and suits(list(filters.shape), pixels):
                yield node


def _is_wide(convolution: openvino.Node) -> bool:
    return convolution.input_value(1).shape[1] >= _WIDE


def _is_doubling(node: openvino.Node) -> bool:
    if node.get_type_name() != "Interpolate" or not _has(node, _REPEATING):
        return False
    scales_and_axes = [getattr(each.get_node(), "data", ()) for each in node.input_values()[1:]]
    return [np.ravel(each).tolist() for each in scales_and_axes] == [[2, 2], [2, 3]]


def _has(node: openvino.Node, attributes: dict[str, list[int]] | dict[str, str]) -> bool:
    return attributes.items() <= node.get_attributes().items()


def _doubled(values: openvino.Output) -> openvino.Node:
    """Each pixel twice, and then each row twice."""
    pixels = operations.concat([values, values], 3)
    shape = operations.multiply(operations.shape_of(values), np.array([1, 2, 2, 1], np.int64))
    return operations.reshape(operations.concat([pixels, pixels], 2), shape, False)


def _channels_last(values: openvino.Output) -> openvino.Output:
    """As matrices, which OpenVINO transposes faster than images."""
    matrices = operations.transpose(operations.reshape(values, [0, 0, -1], True), [0, 2, 1])
    shape = operations.gather(operations.shape_of(values), _TO_PIXELS, 0)
    return operations.reshape(matrices, shape, False).output(0)
