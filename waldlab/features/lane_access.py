"""Lanes to and from arrays. Nothing checks bounds here unless NUMBA_BOUNDSCHECK is set."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from waldlab.features.lanes import I8, I32, I64, LANES, Lanes, converted, picked

_TABLE = ir.VectorType(I8, 16)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, target: Any) -> Any:
    """A pointer to a `target` that starts `at` items into a contiguous array of any shape."""
    if kind.layout != "C":
        raise TypeError("lanes need a C-contiguous array")
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        items = target.count * target.element.width // kind.dtype.bitwidth
        for index in at, builder.add(at, I64(items - 1)):
            with builder.if_then(builder.icmp_unsigned(">=", index, array.nitems)):
                context.call_conv.return_user_exc(builder, IndexError, ("lanes out of bounds",))
    first = builder.gep(array.data, [at], source_etype=ir.IntType(kind.dtype.bitwidth))
    return builder.bitcast(first, target.as_pointer())


def _read(context: Any, builder: Any, kind: Any, array: Any, at: Any, target: Any) -> Any:
    pointer = _address(context, builder, kind, array, at, target)
    return builder.load(pointer, align=1, typ=target)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The 64 items from flat index `at` on."""
    kind = Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _read(context, builder, array, values[0], values[1], kind.vector)

    return kind(array, types.int64), emit


@intrinsic
def load_pairs(_: Any, array: Any, at: Any) -> Any:
    """128 bytes from flat index `at` on, as 16-bit lanes: (those at even places, those at odd)."""
    kind = Lanes(types.uint16)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = _read(context, builder, array, values[0], values[1], kind.vector)
        return _halves(context, builder, words)

    return types.UniTuple(kind, 2)(array, types.int64), emit


def _halves(context: Any, builder: Any, words: Any) -> Any:
    low = builder.and_(words, words.type([255] * LANES))
    high = builder.lshr(words, words.type([8] * LANES))
    return context.make_tuple(builder, types.UniTuple(Lanes(types.uint16), 2), [low, high])


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Write 64 items from flat index `at` on, converted to the array's type."""
    kind = Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _address(context, builder, array, values[0], values[1], kind.vector)
        builder.store(converted(builder, values[2], lanes, kind), pointer, align=1)

    return types.none(array, types.int64, lanes), emit


@intrinsic
def load_each(_: Any, array: Any, at: Any, offsets: Any) -> Any:
    """A tuple of `load(array, at + offset)` for a tuple of offsets."""
    kind = types.UniTuple(Lanes(array.dtype), offsets.count)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        shifts = cgutils.unpack_tuple(builder, values[2])
        places = [builder.add(values[1], builder.sext(shift, I64)) for shift in shifts]
        loaded = [_read(context, builder, array, values[0], p, kind.dtype.vector) for p in places]
        return context.make_tuple(builder, kind, loaded)

    return kind(array, types.int64, offsets), emit


@intrinsic(prefer_literal=True)
def row_of(_: Any, table: Any, row: Any, count: Any) -> Any:
    """`tuple(table[row])` for a table that is `count` wide."""
    kind = types.UniTuple(table.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        items = _row(context, builder, table, values[0], values[1], kind.count)
        return context.make_tuple(builder, kind, items)

    return kind(table, types.int64, count), emit


def _row(context: Any, builder: Any, kind: Any, table: Any, row: Any, count: int) -> list[Any]:
    item = ir.IntType(kind.dtype.bitwidth)
    at = builder.mul(row, I64(count))
    first = _address(context, builder, kind, table, at, ir.VectorType(item, count))
    pointers = (builder.gep(first, [I64(i)], source_etype=item) for i in range(count))
    return [builder.load(pointer, typ=item) for pointer in pointers]


def _joined(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [picked(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
    return parts[0]


def _shuffled(context: Any, builder: Any, tables: list[Any], indices: Any) -> Any:
    """Each run of 16 index bytes looked up in its own 16-byte table.

    LLVM does not find the one instruction for this by itself, so it is named where it exists.
    """
    triple, _, features = context.codegen().magic_tuple()
    known = [
        ("+avx512bw" in features, 4, "llvm.x86.avx512.pshuf.b.512"),
        ("+avx2" in features, 2, "llvm.x86.avx2.pshuf.b"),
        ("+ssse3" in features, 1, "llvm.x86.ssse3.pshuf.b.128"),
        (triple.startswith(("aarch64", "arm64")), 1, "llvm.aarch64.neon.tbl1.v16i8"),
        (True, 1, None),
    ]
    group, name = next((group, name) for present, group, name in known if present)
    parts = []
    for first in range(0, len(tables), group):
        table = _joined(builder, tables[first : first + group])
        part = picked(builder, indices, indices, range(16 * first, 16 * (first + group)))
        if name:
            kind = ir.FunctionType(part.type, [part.type, part.type])
            shuffle = cgutils.get_or_insert_function(builder.module, kind, name)
            part = builder.call(shuffle, [table, part])
        else:
            for lane in map(I32, range(16)):
                item = builder.extract_element(table, builder.extract_element(part, lane))
                part = builder.insert_element(part, item, lane)
        parts.append(part)
    return _joined(builder, parts)


@intrinsic
def look_up(_: Any, tables: Any, row: Any, bins: Any) -> Any:
    """`tables[row, bins]` for byte tables 16 wide and byte lanes below 16."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        at = builder.mul(values[1], I64(16))
        table = _read(context, builder, tables, values[0], at, _TABLE)
        return _shuffled(context, builder, [table] * 4, values[2])

    return Lanes(tables.dtype)(tables, types.int64, Lanes(types.uint8)), emit


@intrinsic
def gather_pairs(_: Any, array: Any, starts: Any, steps: Any, block: Any) -> Any:
    """Two nearby bytes for each lane, as `load_pairs` gives them.

    Lane i reads `array[starts[block, i // 8] + steps[block, i]]`, where a step is a pair below 16.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        firsts = _row(context, builder, starts, values[1], values[3], 8)
        places = [builder.sext(first, I64) for first in firsts]
        tables = [_read(context, builder, array, values[0], at, _TABLE) for at in places]
        at = builder.mul(values[3], I64(2 * LANES))
        indices = _read(context, builder, steps, values[2], at, ir.VectorType(I8, 2 * LANES))
        pairs = _shuffled(context, builder, tables, indices)
        return _halves(context, builder, builder.bitcast(pairs, Lanes(types.uint16).vector))

    return types.UniTuple(Lanes(types.uint16), 2)(array, starts, steps, types.int64), emit
