"""Winograd's convolution as an operation of OpenVINO, on images with their channels last."""

import threading
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import openvino

from tussock.arrays import Floats
from tussock.winograd.convolving import convolve, planes
from tussock.winograd.transforms import FILTERS, transform

_TYPE = openvino.DiscreteTypeInfo("WinogradConvolution", "tussock")


def transformed(filters: Floats) -> Floats:
    """From (outputs, inputs, 3, 3)."""
    weights = planes(filters.shape[1], filters.shape[0])
    transform(FILTERS, np.array(filters.transpose(1, 2, 3, 0), order="C"), 0, weights)
    return weights


class Convolution(openvino.Op):
    """OpenVINO never frees an operation written in Python.

    So this does not own its `weights`, and when they go it lets go of the graph before it.
    """

    def __init__(self, inputs: Sequence[openvino.Output], weights: Floats) -> None:
        super().__init__(self)
        self._weights: Any = weakref.ref(weights, lambda _: self.set_arguments([]))
        self._channels = weights.shape[2]
        self._spares: dict[int, Convolution] = {}
        self.set_arguments(inputs)
        self.constructor_validate_and_infer_types()

    def get_type_info(self) -> openvino.DiscreteTypeInfo:
        return _TYPE

    def validate_and_infer_types(self) -> None:
        *sides, _ = self.get_input_partial_shape(0)
        shape = openvino.PartialShape([*sides, self._channels])
        self.set_output_type(0, openvino.Type.f32, shape)

    def clone_with_new_inputs(self, inputs: Sequence[openvino.Output]) -> "Convolution":
        if inputs[0].get_node().get_type_name() != "Constant":
            return Convolution(inputs, self._weights())
        # Whenever a window's size changes, OpenVINO asks a copy outside the graph for its shape.
        if (thread := threading.get_ident()) not in self._spares:
            self._spares[thread] = Convolution(inputs, self._weights())
        self._spares[thread].set_arguments(inputs)
        self._spares[thread].validate_and_infer_types()
        return self._spares[thread]

    def visit_attributes(self, visitor: Any) -> bool:
        # OpenVINO merges operations whose inputs and attributes are the same.
        visitor.on_attributes({"weights": str(id(self._weights()))})
        return True

    def has_evaluate(self) -> bool:
        return True

    def evaluate(self, outputs: list[openvino.Tensor], inputs: list[openvino.Tensor]) -> bool:
        images = inputs[0].data
        outputs[0].shape = openvino.Shape([*images.shape[:3], self._channels])
        convolve(images, self._weights(), outputs[0].data, 0, 1)
        return True
