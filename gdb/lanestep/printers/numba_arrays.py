"""Numba's arrays, which are structs that describe a buffer: their elements, and `a[i][j]`."""

from collections.abc import Iterator

import gdb.xmethod

import gdb
from lanestep.printers.common import Fields, Printer, prints

_PREFIX = "array("
_LARGEST_COPY = 65536
_TOO_LONG = "This array's rows are long and not contiguous: use .data and .strides."


def _numbers(values: gdb.Value) -> list[int]:
    return [int(values[index]) for index in range(values.type.range()[1] + 1)]


def _gathered(address: int, axes: list[tuple[int, int]], size: int) -> bytes:
    if not axes:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    (length, stride), rest = axes[0], axes[1:]
    return b"".join(_gathered(address + index * stride, rest, size) for index in range(length))


class _Layout:
    """What one index of an array gives, as a C value. That of a strided array is a copy."""

    def __init__(self, array: gdb.Value) -> None:
        self._data = int(array["data"])
        self._axes = list(zip(_numbers(array["shape"]), _numbers(array["strides"]), strict=True))
        self._element = self._row = array["data"].type.target()
        self._is_contiguous = True
        for length, stride in reversed(self._axes[1:]):
            self._is_contiguous &= stride == self._row.sizeof
            self._row = self._row.array(length - 1)

    def has_rows(self) -> bool:
        return self._is_contiguous or self._row.sizeof <= _LARGEST_COPY

    def row(self, index: int) -> gdb.Value:
        if not self.has_rows():
            raise gdb.GdbError(_TOO_LONG)
        address = self._data + index * self._axes[0][1]
        if self._is_contiguous:
            return gdb.Value(address).cast(self._row.pointer()).dereference()
        return gdb.Value(_gathered(address, self._axes[1:], self._element.sizeof), self._row)


class _Rows(Fields):
    def display_hint(self) -> str:
        return "array"


@prints(r"array\(\w+, [1-9]\d*d, ")
def _array(array: gdb.Value) -> Printer | None:
    shape = _numbers(array["shape"])
    if min(shape) < 0 or 0 in shape[1:]:
        return None
    layout = _Layout(array)
    if shape[0] > 0:
        if not layout.has_rows():
            return None
        array["data"].dereference().fetch_lazy()

    def rows() -> Iterator[tuple[str, gdb.Value]]:
        return ((f"[{index}]", layout.row(index)) for index in range(shape[0]))

    return _Rows(rows(), f"{array.type.name} of shape {tuple(shape)}")


class _Index(gdb.xmethod.XMethodWorker):
    def __init__(self, array_type: gdb.Type) -> None:
        self._index_type = array_type["nitems"].type

    def get_arg_types(self) -> gdb.Type | None:
        return self._index_type

    def __call__(self, *arguments: gdb.Value) -> gdb.Value:
        return _Layout(arguments[0].dereference()).row(int(arguments[1]))


class _Matcher(gdb.xmethod.XMethodMatcher):
    def match(self, class_type: gdb.Type, method_name: str) -> list[_Index]:
        is_array = (class_type.name or "").startswith(_PREFIX)
        return [_Index(class_type)] if is_array and method_name == "operator[]" else []


gdb.xmethod.register_xmethod_matcher(None, _Matcher("numba-arrays"))
