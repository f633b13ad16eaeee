"""Data breakpoints, which GDB's adapter lacks."""

from collections.abc import Sequence
from typing import Any

import gdb
from lanestep.commands.common import pinned
from lanestep.dap import adapter

_KINDS = {"write": gdb.WP_WRITE, "read": gdb.WP_READ, "readWrite": gdb.WP_ACCESS}

_watchpoints: list[gdb.Breakpoint] = []


def _expression_for(value: gdb.Value) -> str:
    """It names the location, so that it holds in every frame and thread."""
    if value.address is None:
        raise gdb.error("It is not in memory.")
    address = pinned(int(value.address))
    kind = value.type.strip_typedefs().unqualified()
    if kind.code not in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_BOOL):
        return f"*(unsigned char (*)[{kind.sizeof}]) {address:#x}"
    return f"*({kind} *) {address:#x}"


@adapter.request("dataBreakpointInfo", "supportsDataBreakpoints")
def _describe(
    *, name: str, variablesReference: int = 0, frameId: int | None = None, **_: Any
) -> adapter.Body:
    try:
        if variablesReference:
            parent = adapter.part("varref").find_variable(variablesReference)
            child = parent.find_child_by_name(name)
            value = child._value if hasattr(child, "_value") else child.value
        else:
            adapter.select_frame(frameId)
            value = gdb.parse_and_eval(name)
        return {"dataId": _expression_for(value), "description": name, "accessTypes": list(_KINDS)}
    except gdb.error as error:
        return {"dataId": None, "description": str(error)}


def _watch(wanted: adapter.Body) -> adapter.Body:
    try:
        kind = _KINDS[wanted.get("accessType", "write")]
        watchpoint = gdb.Breakpoint(wanted["dataId"], gdb.BP_WATCHPOINT, kind)
    except gdb.error as error:
        return {"verified": False, "message": str(error)}
    try:
        watchpoint.condition = wanted.get("condition") or None
    except gdb.error as error:
        watchpoint.delete()
        return {"verified": False, "message": str(error)}
    _watchpoints.append(watchpoint)
    return {"id": watchpoint.number, "verified": True}


@adapter.request("setDataBreakpoints")
def _set(*, breakpoints: Sequence[Any], **_: Any) -> adapter.Body:
    with adapter.part("breakpoint").suppress_new_breakpoint_event():
        while _watchpoints:
            if (watchpoint := _watchpoints.pop()).is_valid():
                watchpoint.delete()
        return {"breakpoints": [_watch(wanted) for wanted in breakpoints]}
