"""From a PyTorch network to OpenVINO's files, and from those to 8-bit ones.

Both need PyTorch, which holds most of a gigabyte for as long as its process lives. A process that
has not loaded it does this work in a child, and then maps without it.
"""

import errno
import io
import logging
import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import openvino

from tussock.errors import InputError, TussockError
from tussock.models.network.runtime import Inputs

if TYPE_CHECKING:
    from tussock.networks.network import Network

Maker = Callable[[], openvino.Model]
_REFUSED = 2
_NO_ROOM = "Writing failed, as on a full disk"


def blank_inputs(shapes: Sequence[tuple[int, ...]]) -> Inputs:
    return [np.zeros(np.abs(shape), np.float32) for shape in shapes]


def batch_shape(shape: tuple[int, ...], batch: int) -> openvino.PartialShape:
    return openvino.PartialShape([batch, *(max(length, -1) for length in shape[1:])])


def convert(
    build: Callable[[], "Network"],
    names: Sequence[str],
    shapes: Sequence[tuple[int, ...]],
    any_batch: bool,
) -> openvino.Model:
    """A negative side in `shapes` may have any length."""
    import torch

    from tussock.models.network.head import MappingHead

    example = tuple(map(torch.from_numpy, blank_inputs(shapes)))
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # tracing warns of every size that it meets
        traced = torch.jit.trace(MappingHead(build(), names), example, check_trace=False)
        inputs = [batch_shape(shape, -1 if any_batch else 1) for shape in shapes]
        return openvino.convert_model(traced, example_input=example, input=inputs)


def quantise(graph: Path, samples: Sequence[Inputs]) -> openvino.Model:
    logging.getLogger("torch.utils.cpp_extension").disabled = True  # it warns of having no CUDA
    import nncf

    nncf.set_log_level(logging.ERROR)
    with redirect_stdout(io.StringIO()):  # its progress bars, which would spoil --json
        return nncf.quantize(
            openvino.Core().read_model(graph),
            nncf.Dataset([list(sample) for sample in samples]),
            subset_size=len(samples),
            preset=nncf.QuantizationPreset.MIXED,
        )


def write_graph(make: Maker, graph: Path, weights: Path) -> None:
    """`make` must pickle."""
    if "torch" in sys.modules:
        _serialize(make(), graph, weights)
        return
    # -P keeps a script in the user's folder from standing in for a library.
    command = [sys.executable, "-P", "-m", __name__]
    task = pickle.dumps((make, graph, weights))
    done = subprocess.run(command, input=task, capture_output=True, check=False)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if done.returncode == _REFUSED:
            raise InputError(reason)
        if reason.endswith(_NO_ROOM):
            raise OSError(errno.ENOSPC, _NO_ROOM)
        raise TussockError(f"The network could not be prepared for this processor: {reason}")


def _serialize(model: openvino.Model, graph: Path, weights: Path) -> None:
    """OpenVINO removes both files when a write fails, so the disk no longer shows the cause."""
    try:
        openvino.serialize(model, graph, weights)
    except RuntimeError as error:
        if "iostream" in str(error):
            raise OSError(errno.ENOSPC, _NO_ROOM) from error
        raise


if __name__ == "__main__":
    _make, _graph, _weights = pickle.load(sys.stdin.buffer)
    try:
        _serialize(_make(), _graph, _weights)
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(_REFUSED)
