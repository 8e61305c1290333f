"""Vectors of float32, for kernels whose sums must stay in registers. numba's own loops cannot ask that."""

import operator
from typing import Any

from llvmlite import ir
from numba import float32, intp, types, void
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    """With the four operations of arithmetic between two of them."""


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


@intrinsic
def _spread(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(float32), generate


@intrinsic
def _load(_: Any, array: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, intp), generate


@intrinsic
def _store(_: Any, array: Any, start: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return void(array, intp, _lanes), generate


@intrinsic
def _at_most(_: Any, values: Any, limits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.uitofp(builder.fcmp_ordered("<=", *arguments), _VECTOR)

    return _lanes(_lanes, _lanes), generate


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda one, other: _lanes if one == other == _lanes else None)
    lower_builtin(operation, _Lanes, _Lanes)(
        lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments, flags=["contract"])
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
spread: Any = _spread  # (number): in every lane
load: Any = _load  # (array, start): `array[start : start + LANES]`, unchecked
store: Any = _store  # (array, start, values)
at_most: Any = _at_most  # (values, limits): 1 or 0
