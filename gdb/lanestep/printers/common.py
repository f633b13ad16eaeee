"""Registers printers by the names of their types."""

import re
from collections.abc import Callable, Iterable, Iterator

import gdb

_NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)


class Text:
    def __init__(self, text: str | gdb.Value) -> None:
        self._text = text

    def to_string(self) -> str | gdb.Value:
        # Of a value given back here, GDB prints no pointer.
        is_plain = isinstance(self._text, str) or self._text.type.strip_typedefs().code in _NUMBERS
        return self._text if is_plain else str(self._text)


class Fields:
    def __init__(self, children: Iterable[tuple[str, gdb.Value]], title: str | None = None) -> None:
        self._children = children
        self._title = title

    def to_string(self) -> str | None:
        return self._title

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        return iter(self._children)


class Elements(Fields):
    def __init__(self, title: str | None, first: gdb.Value, count: int) -> None:
        # A container that is not constructed yet must fail here, where that is caught.
        if count > 0:
            first[0].fetch_lazy()
        super().__init__((), title and f"{title} of length {count}")
        self.first, self.count = first, count

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        return ((f"[{index}]", self.first[index]) for index in range(self.count))

    def display_hint(self) -> str:
        return "array"


Printer = Text | Fields
Maker = Callable[[gdb.Value], Printer | None]
_makers: list[tuple[re.Pattern[str], Maker]] = []


def prints(pattern: str) -> Callable[[Maker], Maker]:
    def register(maker: Maker) -> Maker:
        _makers.append((re.compile(pattern), maker))
        return maker

    return register


def members(value: gdb.Value, name: str) -> Iterator[gdb.Value]:
    """Those of that name, also in bases and in members, which nvcc makes of bases."""
    for field in value.type.strip_typedefs().fields():
        if field.type is None or not hasattr(field, "bitpos"):
            continue
        if field.name == name:
            yield value[field]
        elif field.type.strip_typedefs().code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            yield from members(value[field], name)


def member(value: gdb.Value, name: str) -> gdb.Value:
    return next(members(value, name))


class _Lookup:
    name = "cuda"
    enabled = True

    def __call__(self, value: gdb.Value) -> Printer | None:
        kind = value.type.strip_typedefs().unqualified()
        if kind.code != gdb.TYPE_CODE_STRUCT or not kind.name:
            return None
        for pattern, maker in _makers:
            if pattern.match(kind.name):
                try:
                    return None if value.is_optimized_out else maker(value)
                except (gdb.error, StopIteration):
                    return None  # another version's layout, or garbage: show the raw members
        return None


def elements_of(value: gdb.Value) -> Elements | None:
    """If the value is a container whose elements lie side by side."""
    printer = _Lookup()(value)
    return printer if isinstance(printer, Elements) else None


gdb.pretty_printers.append(_Lookup())  # type: ignore[arg-type]
