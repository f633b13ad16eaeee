"""Tells the server which inserted breakpoints are the user's, and the text of their conditions.

The protocol shows GDB's own breakpoints just like the user's, and leaves out any condition that
touches a float.
"""

import re

import gdb
from lanestep import listing, server

_KINDS = (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)

_sent: dict[str, object] = {}
_device_code = range(0)
_has_dprintf = False
_sent_passing = ""


def is_device_code(address: int) -> bool:
    return address in _device_code


def device_addresses(breakpoint: gdb.Breakpoint) -> set[int]:
    return {each.address for each in breakpoint.locations if is_device_code(each.address)}


def may_have_conditions() -> bool:
    return _has_dprintf or any(breakpoint.condition for breakpoint in gdb.breakpoints())


def function_at(address: int) -> gdb.Symbol | None:
    """The innermost, which may be inlined, but for the helpers that nvcc's stubs call."""
    block = gdb.block_for_pc(address)
    while block and (not block.function or "__device_stub_" in block.function.name):
        block = block.superblock
    return block.function if block else None


def _identity(function: gdb.Symbol | None) -> str:
    """What a kernel has in common with its host stub: "fill:12"."""
    name = re.search(r"(\w+)(?:[(<]|$)", function.name) if function else None
    return f"{name[1]}:{function.line}" if function and name else ""


def _slide(breakpoint: gdb.Breakpoint, location: gdb.BreakpointLocation) -> dict[str, object]:
    """From where to where GDB has moved a line breakpoint, if it has."""
    asked = re.search(r"(?:^|:|-line )(\d+)$", breakpoint.location or "")
    if not asked or not location.source or location.source[1] == int(asked[1]):
        return {}
    function = function_at(location.address)
    if not function or not location.fullname:
        return {}
    lines = {"asked_line": int(asked[1]), "function_line": function.line}
    return {"file": location.fullname, **lines}


def _locations(breakpoint: gdb.Breakpoint) -> list[dict[str, object]]:
    invalid = listing.invalid_addresses(breakpoint) if device_addresses(breakpoint) else set()
    return [
        {
            "number": breakpoint.number,
            "address": location.address,
            "condition": breakpoint.condition or "",
            "function": _identity(function_at(location.address)),
            **_slide(breakpoint, location),
        }
        for location in breakpoint.locations
        if location.enabled and location.address not in invalid
    ]


def _dprintf_locations() -> list[dict[str, object]]:
    """GDB's Python does not show these. The server would take them for GDB's own, and pass them."""
    found: list[dict[str, object]] = []
    for number, entry in listing.entries() if _has_dprintf else ():
        if not re.match(r"dprintf +\w+ +y ", entry):
            continue
        facts = {"number": int(number), "condition": listing.condition_in(entry)}
        for address, function in re.findall(r"\by +(0x[0-9a-f]+) +(?:in (.*) at )?", entry):
            found.append({**facts, "address": int(address, 16), "function": function})
    return found


def note_dprintf() -> None:
    global _has_dprintf
    _has_dprintf = True


def before_resume() -> None:
    """No event tells of a change to a dprintf."""
    if _has_dprintf:
        _send()


def _may_pass(breakpoint: gdb.Breakpoint) -> bool:
    return breakpoint.ignore_count > 0 or hasattr(breakpoint, "stop")


def _send_passing(enabled: list[gdb.Breakpoint], dprintfs: list[dict[str, object]]) -> None:
    """Which hits GDB may go on from, although the server reports them."""
    global _sent_passing
    watches = any(each.expression and (each.condition or _may_pass(each)) for each in enabled)
    words = ["watches"] if watches else []
    words += [str(each.number) for each in enabled if each.type in _KINDS and _may_pass(each)]
    words += [str(each["number"]) for each in dprintfs]
    if (passing := " ".join(words)) != _sent_passing:
        server.request("cuda", line=f"internal passing {passing}")
        _sent_passing = passing


def _send(deleted: gdb.Breakpoint | None = None) -> None:
    global _sent
    enabled = [each for each in gdb.breakpoints() if each is not deleted and each.enabled]
    users = [breakpoint for breakpoint in enabled if breakpoint.type in _KINDS]
    dprintfs = _dprintf_locations()
    _send_passing(enabled, dprintfs)
    state: dict[str, object] = {
        "locations": [location for breakpoint in users for location in _locations(breakpoint)]
        + dprintfs,
        "specs": [breakpoint.location or "" for breakpoint in users if breakpoint.visible],
    }
    if state != _sent:
        server.request("breakpoints", **state)
        _sent = state


def install(device_code: range) -> None:
    global _device_code
    _device_code = device_code
    _send()
    changed = server.quietly(lambda _: _send())
    gdb.events.breakpoint_created.connect(changed)
    gdb.events.breakpoint_modified.connect(changed)
    gdb.events.breakpoint_deleted.connect(server.quietly(_send))
