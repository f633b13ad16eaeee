"""Numba's arrays, which are structs that describe a buffer: their elements, and `a[i][j]`."""

from collections.abc import Iterator

import gdb.xmethod

import gdb
from lanestep.printers.common import Fields, Printer, prints

_PREFIX = "array("
_LARGEST_COPY = 65536


def _numbers(values: gdb.Value) -> list[int]:
    return [int(values[index]) for index in range(values.type.range()[1] + 1)]


def _gathered(address: int, axes: list[tuple[int, int]], size: int) -> bytes:
    if not axes:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    (length, stride), rest = axes[0], axes[1:]
    return b"".join(_gathered(address + index * stride, rest, size) for index in range(length))


def _row(array: gdb.Value, index: int) -> gdb.Value:
    """What one index gives, as a C value. That of a strided array is a copy."""
    element = kind = array["data"].type.target()
    axes = list(zip(_numbers(array["shape"]), _numbers(array["strides"]), strict=True))
    is_contiguous = True
    for length, stride in reversed(axes[1:]):
        is_contiguous &= stride == kind.sizeof
        kind = kind.array(length - 1)
    address = int(array["data"]) + index * axes[0][1]
    if is_contiguous:
        return gdb.Value(address).cast(kind.pointer()).dereference()
    if kind.sizeof > _LARGEST_COPY:
        raise gdb.GdbError("This array's rows are long and not contiguous: use .data and .strides.")
    return gdb.Value(_gathered(address, axes[1:], element.sizeof), kind)


class _Rows(Fields):
    def display_hint(self) -> str:
        return "array"


@prints(r"array\(\w+, [1-9]\d*d, ")
def _array(array: gdb.Value) -> Printer | None:
    shape = _numbers(array["shape"])
    if min(shape) < 0 or 0 in shape[1:]:
        return None
    if shape[0] > 0:
        array["data"].dereference().fetch_lazy()
        try:
            _row(array, 0)
        except gdb.GdbError:
            return None

    def rows() -> Iterator[tuple[str, gdb.Value]]:
        return ((f"[{index}]", _row(array, index)) for index in range(shape[0]))

    return _Rows(rows(), f"{array.type.name} of shape {tuple(shape)}")


class _Index(gdb.xmethod.XMethodWorker):
    def __init__(self, array_type: gdb.Type) -> None:
        self._index_type = array_type["nitems"].type

    def get_arg_types(self) -> gdb.Type | None:
        return self._index_type

    def __call__(self, *arguments: gdb.Value) -> gdb.Value:
        return _row(arguments[0].dereference(), int(arguments[1]))


class _Matcher(gdb.xmethod.XMethodMatcher):
    def match(self, class_type: gdb.Type, method_name: str) -> list[_Index]:
        is_array = (class_type.name or "").startswith(_PREFIX)
        return [_Index(class_type)] if is_array and method_name == "operator[]" else []


gdb.xmethod.register_xmethod_matcher(None, _Matcher("numba-arrays"))
