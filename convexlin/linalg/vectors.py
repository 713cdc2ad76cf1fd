"""Short vectors of floats as values inside compiled loops, for what a compiler will not keep in registers itself.

They take ``+``, ``−``, ``*`` and ``at_least``, with each other and with numbers. LLVM splits one into as many
registers as the processor needs.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_WORD = ir.IntType(32)


class Vector(numba.types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__(f"Vector({lanes})")
        self.lanes = lanes
        self.machine_type = ir.VectorType(ir.DoubleType(), lanes)


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.machine_type))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Vector) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, values[0])
    entry = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, values[1:3])
    return builder.bitcast(entry, vector.machine_type.as_pointer())


def loader(lanes: int) -> Any:
    """The function ``load(matrix, row, column)`` for vectors of this length."""
    vector = Vector(lanes)

    def load(context: Any, matrix: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature, values, vector), align=8)

        return vector(matrix, numba.int64, numba.int64), generate

    return intrinsic(load)


def _store(context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[3], _address(context, builder, signature, values, vector), align=8)

    return numba.void(matrix, numba.int64, numba.int64, vector), generate


def _greatest(context: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [vector.machine_type])
        reduction = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fmax.v{vector.lanes}f64")
        return builder.call(reduction, values, fastmath=("nnan", "nsz"))

    return numba.float64(vector), generate


def _entrywise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(context: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def spread(builder: Any, value: Any) -> Any:
            if value.type == vector.machine_type:
                return value
            first = builder.insert_element(vector.machine_type(None), value, _WORD(0))
            return builder.shuffle_vector(first, first, ir.VectorType(_WORD, vector.lanes)(None))

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return operation(builder, *(spread(builder, value) for value in values))

        return vector(*(kind if kind == vector else numba.float64 for kind in (left, right))), generate

    return intrinsic(typed)


def _define(symbol: Any, instruction: str) -> None:
    apply = _entrywise(lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"]))

    def choose(left: Any, right: Any) -> Any:
        def body(left: Any, right: Any) -> Any:
            return apply(left, right)

        return body if isinstance(left, Vector) or isinstance(right, Vector) else None

    overload(symbol, jit_options={"forceinline": True})(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

#: ``store(matrix, row, column, vector)``, and the ``greatest`` entry of a vector without NaN.
store, greatest = intrinsic(_store), intrinsic(_greatest)
at_least = _entrywise(lambda builder, x, least: builder.select(builder.fcmp_ordered(">", x, least), x, least))
