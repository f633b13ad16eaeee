"""$laneid, $tid and the other convenience variables, which follow the focus."""

import re

import gdb
from lanestep import breakpoints, conditions, focus, server
from lanestep.commands.common import ask

_REFRESH = "_cuda_refresh"

_variables: dict[str, str] = {}


def _to_value(name: str, text: str) -> gdb.Value:
    if text.startswith('"'):
        return gdb.Value(text[1:])
    if name == "errorpc":
        return gdb.parse_and_eval(f"(void (*)()) {text}")
    if "," not in text:
        return gdb.Value(int(text) if text.lstrip("-").isdigit() else float(text))
    numbers = text.rstrip(",")
    if name == "cuda_present_kernel_ids":
        return gdb.parse_and_eval(f"{{{numbers}}}")
    data = b"".join(int(number).to_bytes(4, "little") for number in numbers.split(","))
    index = gdb.lookup_global_symbol("threadIdx") or gdb.lookup_static_symbol("threadIdx")
    kind = index.type if index and index.type else gdb.lookup_type("unsigned int").array(2)
    is_list = name == "cuda_present_block_idxs"
    return gdb.Value(data, kind.array(len(data) // kind.sizeof - 1) if is_list else kind)


def has(name: str) -> bool:
    return name in _variables


def refresh() -> None:
    global _variables
    fresh: dict[str, str] = ask("internal variables")["fields"]
    for name in _variables.keys() - fresh.keys():
        gdb.set_convenience_variable(name, None)
    for name, text in fresh.items() - _variables.items():
        gdb.set_convenience_variable(name, _to_value(name, text))
    _variables = fresh


class _Refresh(gdb.Function):
    """Sets $laneid and its kin for the thread that has hit a breakpoint, and returns true."""

    def invoke(self, *_arguments: gdb.Value) -> bool:
        refresh()
        return True


def _may_be_ours(name: str) -> bool:
    return has(name) or gdb.convenience_variable(name) is None


@server.quietly
def _refresh_in_condition(breakpoint: gdb.Breakpoint) -> None:
    """No event comes between a hit and the test of its condition, so the condition must do it."""
    condition = breakpoint.condition or ""
    names = re.findall(r"\$([A-Za-z]\w*)", condition)
    if _REFRESH in condition or not any(map(_may_be_ours, names)):
        return
    if breakpoint.expression or breakpoints.device_addresses(breakpoint):
        conditions.force(breakpoint.number, f"${_REFRESH}() && ({condition})")


_Refresh(_REFRESH)
gdb.events.breakpoint_created.connect(_refresh_in_condition)
gdb.events.breakpoint_modified.connect(_refresh_in_condition)
focus.listeners.append(refresh)
