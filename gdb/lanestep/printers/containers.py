"""Thrust's vectors and pointers, and the containers of cuda::std."""

import re

import gdb.xmethod

import gdb
from lanestep.printers.common import (
    Elements,
    Fields,
    Printer,
    Text,
    elements_of,
    member,
    members,
    prints,
)

# In device code nvcc drops the namespace, and only the members tell these from the user's own.
_THRUST = r"(thrust::(\w+::)?)?"
_STD = r"(cuda::std::(\w+::)?)?"
_VECTOR = _THRUST + r"(device|host|universal)_vector<"
# The containers that can be indexed, and a member of each.
_INDEXED = {_VECTOR: "m_storage", _STD + "array<": "__elems_", _STD + "span<": "__data_"}


def _raw_pointer(iterator: gdb.Value) -> gdb.Value:
    while iterator.type.strip_typedefs().code != gdb.TYPE_CODE_PTR:
        iterator = member(iterator, "m_iterator")
    return iterator


@prints(_VECTOR)
def _thrust_vector(value: gdb.Value) -> Printer:
    kind = (value.type.strip_typedefs().name or "").partition("<")[0].rpartition("::")[2]
    first = _raw_pointer(member(value["m_storage"], "m_begin"))
    return Elements(f"thrust::{kind}", first, int(value["m_size"]))


@prints(_THRUST + r"device_ptr<")
def _thrust_pointer(value: gdb.Value) -> Printer:
    return Text(_raw_pointer(value))


@prints(_STD + r"array<")
def _array(value: gdb.Value) -> Printer:
    elements = member(value, "__elems_")
    return Elements(None, elements, elements.type.strip_typedefs().range()[1] + 1)


@prints(_STD + r"span<")
def _span(value: gdb.Value) -> Printer | None:
    size = next(members(value, "__size_"), None)
    extent = (value.type.strip_typedefs().name or "").rpartition(",")[2].strip(" >ulUL")
    if size is None and not extent.isdigit():
        return None
    count = int(extent if size is None else size)
    return Elements("cuda::std::span", member(value, "__data_"), count)


@prints(_STD + r"pair<")
def _pair(value: gdb.Value) -> Printer | None:
    if not any(field.is_base_class for field in value.type.strip_typedefs().fields()):
        return None
    return Fields([(name, member(value, name)) for name in ("first", "second")])


@prints(_STD + r"tuple<")
def _tuple(value: gdb.Value) -> Printer | None:
    leaves = members(member(value, "__base_"), "__value_")
    elements = [(f"[{index}]", each) for index, each in enumerate(leaves)]
    return Fields(elements, "cuda::std::tuple") if elements else None


@prints(_STD + r"optional<")
def _optional(value: gdb.Value) -> Printer:
    if not member(value, "__engaged_"):
        return Text("cuda::std::optional [no contained value]")
    return Fields([("[contained value]", member(value, "__val_"))], "cuda::std::optional")


@prints(_STD + r"complex<")
def _complex(value: gdb.Value) -> Printer:
    return Fields([("real", member(value, "__re_")), ("imag", member(value, "__im_"))])


@prints(r"(cuda::(\w+::)*)?atomic<")
def _atomic(value: gdb.Value) -> Printer:
    return Text(member(value, "__a_value"))


def _has_member(kind: gdb.Type, name: str) -> bool:
    return any(
        field.name == name or (field.is_base_class and field.type and _has_member(field.type, name))
        for field in kind.strip_typedefs().fields()
    )


class _Index(gdb.xmethod.XMethodWorker):
    def get_arg_types(self) -> gdb.Type:
        return gdb.lookup_type("unsigned long")

    def __call__(self, *arguments: gdb.Value) -> gdb.Value:
        elements = elements_of(arguments[0].dereference())
        if elements is None:
            raise gdb.GdbError("The container's elements cannot be read.")
        return elements.first[int(arguments[1])]


class _Matcher(gdb.xmethod.XMethodMatcher):
    def match(self, class_type: gdb.Type, method_name: str) -> list[_Index]:
        is_indexed = method_name == "operator[]" and any(
            re.match(pattern, class_type.name or "") and _has_member(class_type, mark)
            for pattern, mark in _INDEXED.items()
        )
        return [_Index()] if is_indexed else []


gdb.xmethod.register_xmethod_matcher(None, _Matcher("cuda-containers"))
