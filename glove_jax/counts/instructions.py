"""Two processor instructions for numba kernels, by way of LLVM, which has them for every processor."""

from typing import Any

import numba
from llvmlite import ir
from numba import extending

intrinsic: Any = extending.intrinsic  # it drops the first argument, which a type checker cannot follow


@intrinsic
def trailing_zeros(typing_context: Any, number: Any) -> Any:
    """The place of the lowest set bit of a number that is not 0."""
    return number(number), lambda context, builder, signature, args: builder.cttz(args[0], ir.IntType(1)(1))


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading `array[index]`. Harmless out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer())
        flags = [ir.IntType(32)(n) for n in (0, 3, 1)]  # for reading, into every cache, data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(flag.type for flag in flags)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), [address, *flags]
        )

    return numba.void(array, numba.intp), generate
