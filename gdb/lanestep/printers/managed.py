"""The host's code reaches a __managed__ variable through a pointer of the same name."""

import gdb
from lanestep.printers.common import Fields

# The names of those pointers, by their addresses.
pointers: dict[int, str] = {}


def name_of(value: gdb.Value) -> str | None:
    """If the value is one of those pointers."""
    if not pointers or value.type.code != gdb.TYPE_CODE_PTR or value.address is None:
        return None
    return pointers.get(int(value.address))


class _Lookup:
    name = "cuda-managed"
    enabled = True

    def __call__(self, value: gdb.Value) -> Fields | None:
        name = name_of(value)
        return Fields([(f"*{name}", value.dereference())], hex(int(value))) if name else None


gdb.pretty_printers.append(_Lookup())  # type: ignore[arg-type]
