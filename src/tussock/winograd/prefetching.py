"""The instruction that asks for memory before it is needed."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

_KIND = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])


def prefetch(builder: Any, pointer: Any, bytes_ahead: Any) -> None:
    """It is harmless at any address."""
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], _KIND)
    address = builder.gep(builder.bitcast(pointer, cgutils.voidptr_t), [bytes_ahead])
    for_reading, kept_near, of_data = map(cgutils.int32_t, (0, 3, 1))
    builder.call(function, [address, for_reading, kept_near, of_data])
