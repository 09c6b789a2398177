"""Asking for pixels before they are needed. A processor does not foresee a jump to another row, and would wait."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from celmnav.pipeline.jit import helper

_CACHE_LINE_BYTES = 64


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        to_read, every_cache, data = word(0), word(3), word(1)
        function = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), to_read, every_cache, data])

    return types.void(types.intp), build


@helper
def prefetch(line: Any) -> None:
    """A hint, which changes no result."""
    for offset in range(0, len(line) * line.itemsize, _CACHE_LINE_BYTES):
        _prefetch(types.intp(line.ctypes.data) + offset)
