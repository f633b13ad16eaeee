"""Keeps a breakpoint's condition alive in device code when it is invalid in host code.

A kernel shares its name with its host stub, and often with functions of host libraries.
"""

import re

import gdb
from lanestep import breakpoints, listing, server

_NOTE = (
    "Breakpoint {} is set in the device code. The warning is only about host code of the same "
    "name, such as a kernel's launch stub.\n"
)


def force(number: int | str, condition: str) -> None:
    gdb.execute(f"condition -force {number} {condition}", to_string=True)


def _is_found(location: str) -> bool:
    try:
        return bool(gdb.decode_line(location)[1])
    except gdb.error:
        return False


def _set_pending_conditions() -> None:
    """Once a library has the name, GDB 13 would fail to read the condition, aloud, at every library
    until the kernel has come. Any sooner, setting it would make GDB disable the breakpoint."""
    for breakpoint in gdb.breakpoints():
        if breakpoint.expression or not breakpoint.pending or breakpoint.condition:
            continue
        unread = re.search(r"<PENDING> .*? if\b *(.*)", listing.entry_of(breakpoint))
        if not unread or re.search(r"\b(thread|task) +\d|-force", unread[0]):
            continue
        if _is_found(breakpoint.location or ""):
            force(breakpoint.number, unread[1])


def _revalidate() -> None:
    """As symbols come and go, GDB passes "invalid" from a stub on to the kernel of that name."""
    for number, entry in listing.entries() if breakpoints.may_have_conditions() else ():
        condition = listing.condition_in(entry)
        if condition and any(map(breakpoints.is_device_code, listing.invalid_in(entry))):
            force(number, condition)


@server.quietly
def _on_new_objfile(_event: gdb.NewObjFileEvent) -> None:
    _set_pending_conditions()
    _revalidate()


@server.quietly
def _on_created(breakpoint: gdb.Breakpoint) -> None:
    if invalid := listing.invalid_addresses(breakpoint):
        on_device = breakpoints.device_addresses(breakpoint)
        if on_device and not on_device & invalid:
            gdb.write(_NOTE.format(breakpoint.number), gdb.STDERR)


def install() -> None:
    """After symbols.install(), so that a file's device symbols are there by the time."""
    gdb.events.new_objfile.connect(_on_new_objfile)
    gdb.events.breakpoint_created.connect(_on_created)
