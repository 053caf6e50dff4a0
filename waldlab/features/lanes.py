"""Lanes: 64 small integers that compiled code treats as one number.

Operators work lane by lane and wrap like NumPy's; a comparison counts as 0 or 1. Everything here
emits portable LLVM vector code, and LLVM picks the instructions for the machine at hand.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_jitable,
    register_model,
    type_callable,
)
from numba.np.numpy_support import as_dtype, from_dtype

LANES = 64
I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
Emit = Callable[[Any, bool, Any, Any], Any]  # (builder, is_signed, a, b) to an LLVM value


class Lanes(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        self.signed = getattr(item, "signed", False)
        self.vector = ir.VectorType(ir.IntType(getattr(item, "bitwidth", 1)), LANES)
        super().__init__(f"Lanes({item})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def picked(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """The given lanes of two vectors laid end to end."""
    order = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(order))(order))


def converted(builder: Any, value: Any, source: Any, target: Lanes) -> Any:
    """Lanes or a plain number, as `target`."""
    item = target.vector.element
    if isinstance(source, Lanes):
        have, goal = value.type.element, target.vector
    else:
        have, goal = value.type, item
    widen = builder.sext if getattr(source, "signed", False) else builder.zext
    value = (builder.trunc if have.width > item.width else widen)(value, goal)
    if isinstance(source, Lanes):
        return value
    one = builder.insert_element(target.vector(None), value, I32(0))
    return picked(builder, one, one, [0] * LANES)


def _common(*kinds: Any, at_least: Any = np.uint8) -> Lanes:
    """The type that holds all these Lanes, by NumPy's rules. Plain numbers have no say."""
    items = [as_dtype(kind.item) for kind in kinds if isinstance(kind, Lanes)]
    dtype = np.result_type(np.bool_, *items)
    return Lanes(from_dtype(np.dtype(at_least) if dtype == np.bool_ else dtype))


def _define(name: Any, emit: Emit, *, at_least: Any = np.uint8, test: bool = False) -> None:
    """Give `name(a, b)` a meaning where a or b is Lanes: emit(builder, signed, a, b)."""

    def typer(a: Any, b: Any) -> Lanes | None:
        numbers = all(isinstance(kind, Lanes | types.Integer) for kind in (a, b))
        if not numbers or not (isinstance(a, Lanes) or isinstance(b, Lanes)):
            return None
        return Lanes(types.boolean) if test else _common(a, b, at_least=at_least)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = _common(*signature.args, at_least=at_least)
        a = converted(builder, values[0], signature.args[0], kind)
        b = converted(builder, values[1], signature.args[1], kind)
        return emit(builder, kind.signed, a, b)

    type_callable(name)(lambda context: typer)
    for kinds in (Lanes, Lanes), (Lanes, types.Integer), (types.Integer, Lanes):
        lower_builtin(name, *kinds)(lower)


def _instruction(unsigned: str, signed: str | None = None) -> Emit:
    def emit(builder: Any, is_signed: bool, a: Any, b: Any) -> Any:
        return getattr(builder, signed if signed and is_signed else unsigned)(a, b)

    return emit


def _comparison(symbol: str) -> Emit:
    def emit(builder: Any, is_signed: bool, a: Any, b: Any) -> Any:
        compare = builder.icmp_signed if is_signed else builder.icmp_unsigned
        return compare(symbol, a, b)

    return emit


def _choice(symbol: str) -> Emit:
    def emit(builder: Any, is_signed: bool, a: Any, b: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, is_signed, a, b), a, b)

    return emit


def _define_operators() -> None:
    for plain, in_place, emit, at_least in [
        (operator.add, operator.iadd, _instruction("add"), np.uint8),
        (operator.sub, operator.isub, _instruction("sub"), np.uint8),
        (operator.mul, operator.imul, _instruction("mul"), np.uint8),
        (operator.lshift, operator.ilshift, _instruction("shl"), np.uint8),
        (operator.rshift, operator.irshift, _instruction("lshr", "ashr"), np.uint8),
        (operator.and_, operator.iand, _instruction("and_"), np.bool_),
        (operator.or_, operator.ior, _instruction("or_"), np.bool_),
        (operator.xor, operator.ixor, _instruction("xor"), np.bool_),
    ]:
        _define(plain, emit, at_least=at_least)
        _define(in_place, emit, at_least=at_least)
    tests = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
    for name, symbol in tests.items():
        _define(getattr(operator, name), _comparison(symbol), test=True)
    _define(minimum, _choice("<"))
    _define(maximum, _choice(">"))


def minimum(a: Any, b: Any) -> Any:
    return np.minimum(a, b)


def maximum(a: Any, b: Any) -> Any:
    return np.maximum(a, b)


_define_operators()


@register_jitable(forceinline=True)
def excess(a: Any, b: Any) -> Any:
    """a - b, without wrapping below zero."""
    return a - minimum(a, b)


@intrinsic
def cast(_: Any, value: Any, dtype: Any) -> Any:
    """Lanes, or a number repeated in every lane, as another integer type."""
    kind = Lanes(dtype.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return converted(builder, values[0], value, kind)

    return kind(value, dtype), emit


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    kind = _common(a, b)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        yes, no = converted(builder, values[1], a, kind), converted(builder, values[2], b, kind)
        return builder.select(values[0], yes, no)

    return kind(condition, a, b), emit


@intrinsic
def bits(_: Any, condition: Any) -> Any:
    """A comparison's lanes as the bits of one integer, the first lane lowest."""
    return types.int64(condition), lambda _, builder, __, values: builder.bitcast(values[0], I64)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def interleave(_: Any, a: Any, b: Any) -> Any:
    """a0 b0 a1 b1 ..., as two Lanes."""
    kind = types.UniTuple(a, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = np.arange(2 * LANES).reshape(2, -1).T.reshape(2, -1).tolist()
        halves = [picked(builder, values[0], values[1], half) for half in order]
        return context.make_tuple(builder, kind, halves)

    return kind(a, a), emit
