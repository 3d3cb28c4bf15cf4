"""Small matrix products. BLAS repacks each matrix first, which costs a third of the time."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from tussock.arrays import Floats
from tussock.winograd.prefetching import prefetch
from tussock.winograd.suiting import CHANNELS

_ROWS = 6  # of 16 columns, which take 12 of AVX2's 16 registers
_ROW = ir.VectorType(ir.FloatType(), CHANNELS)
_FIRST_LANE = ir.VectorType(cgutils.int32_t, CHANNELS)(None)


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    left, right, out = (
        context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(3)
    )
    top, column, ahead, add = arguments[3:]
    rows, depth = cgutils.unpack_tuple(builder, left.shape)

    def at(matrix: Any, kind: Any, *indices: Any) -> Any:
        address = builder.bitcast(matrix.data, cgutils.voidptr_t)
        strides = cgutils.unpack_tuple(builder, matrix.strides)
        for index, stride in zip(indices, strides, strict=True):
            address = builder.gep(address, [builder.mul(index, stride)])
        return builder.bitcast(address, kind.as_pointer())

    # Rows past the end repeat the last one.
    wanted = (builder.add(top, top.type(n)) for n in range(_ROWS))
    last = builder.sub(rows, rows.type(1))
    numbers = [builder.select(builder.icmp_signed("<", n, rows), n, last) for n in wanted]
    places = [at(out, _ROW, number, column) for number in numbers]
    sums = [cgutils.alloca_once_value(builder, _ROW(None)) for _ in places]
    with builder.if_then(add):
        for total, place in zip(sums, places, strict=True):
            builder.store(builder.load(place, align=4), total)
    with cgutils.for_range(builder, depth) as loop:
        source = at(right, _ROW, loop.index, column)
        factors = builder.load(source, align=4)
        prefetch(builder, source, ahead)
        for number, total in zip(numbers, sums, strict=True):
            value = builder.load(at(left, _ROW.element, number, loop.index))
            lone = builder.insert_element(_ROW(None), value, cgutils.int32_t(0))
            spread = builder.shuffle_vector(lone, lone, _FIRST_LANE)
            product = builder.fmul(spread, factors, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
    for total, place in zip(sums, places, strict=True):
        builder.store(builder.load(total), place, align=4)
    return context.get_dummy_value()


def _signature(
    typing: Any, left: Any, right: Any, out: Any, top: Any, column: Any, ahead: Any, add: Any
) -> Any:
    return numba.void(left, right, out, *[numba.intp] * 3, numba.boolean), _generate


_block: Any = intrinsic(_signature)
"""Six rows by 16 columns of a product, summed in registers."""


@numba.njit("void(f4[:, :, :], f4[:, :, :], f4[:, :, :], intp, boolean)", cache=True, nogil=True)
def multiply(left: Floats, right: Floats, out: Floats, plane: int, add: bool) -> None:
    """One plane of `left @ right`, put in `out` or added to it. Those two have adjacent columns."""
    _, rows, columns = out.shape
    first, second, result = left[plane], right[plane], out[plane]
    for column in range(0, columns, CHANNELS):
        # The next strip of `right`, or else the first of its next plane.
        ahead = 4 * CHANNELS if column + CHANNELS < columns else right.strides[0] - 4 * column
        for top in range(0, rows, _ROWS):
            _block(first, second, result, top, column, ahead, add)
