"""What happens at each stop that the user sees, and when the program has ended."""

import gdb
from lanestep import breakpoints, focus, listing, server
from lanestep.commands import convenience
from lanestep.commands.common import ask, first_of_users, owner_of, rows, variables_named
from lanestep.printers import managed

# Device addresses whose stand-in in the host has been looked for in this run.
_shadowed: set[str] = set()
_modules = ""
_DEEPEST_CALL = 32


def _host_shadow(name: str, file: str) -> int | None:
    addresses = [
        address
        for address, symbol in variables_named(name).items()
        if owner_of(address) == "host" and symbol.symtab.filename.endswith((file, ".h", ".cuh"))
    ]
    return addresses[0] if len(addresses) == 1 else None


def _redirect_host_shadows() -> None:
    """From a host frame GDB finds the stand-in that nvcc makes for a device variable."""
    for variable in rows(ask("internal module_variables")):
        if variable["address"] in _shadowed:
            continue
        _shadowed.add(variable["address"])
        shadow = _host_shadow(variable["name"], variable["file"].rpartition("/")[2])
        if shadow is None:
            continue
        if variable["managed"]:
            managed.pointers[shadow] = variable["name"]
        ask(f"internal shadow {shadow} {variable['address']} {variable['size']}")


def _is_watch_hit(event: gdb.StopEvent) -> bool:
    hit = event.breakpoints if isinstance(event, gdb.BreakpointEvent) else ()
    return any(each.expression for each in hit if each.is_valid())


def _is_told_by_device(event: gdb.StopEvent) -> bool:
    """A failed call, a checker's finding, or a copy into watched memory."""
    if isinstance(event, gdb.BreakpointEvent):
        return _is_watch_hit(event)
    if server.request("last_stop")["problem"]:
        return True
    return not isinstance(event, gdb.SignalEvent) and convenience.has("cuda_api_failure_func_name")


def _select_caller_of_cuda() -> None:
    """The host thread is then deep inside the call, in our library."""
    frames = [gdb.newest_frame()]
    while len(frames) < _DEEPEST_CALL and (older := frames[-1].older()):
        frames.append(older)
    ours = [
        n for n, each in enumerate(frames) if "/lib/lanestep/" in (gdb.solib_name(each.pc()) or "")
    ]
    callers = frames[ours[-1] + 1 :] if ours else []
    callers = callers[first_of_users([each.name() or "" for each in callers]) :]
    if callers:
        callers[0].select()
        gdb.execute("frame")


@server.quietly
def _on_stop(event: gdb.StopEvent) -> None:
    global _modules
    answer = ask("internal stop_seen")
    gdb.write(answer["text"])
    convenience.refresh()
    if answer["fields"]["modules"] != _modules:
        _modules = answer["fields"]["modules"]
        _redirect_host_shadows()
    if not focus.on_device():
        if _is_told_by_device(event):
            _select_caller_of_cuda()
    elif _is_watch_hit(event) or isinstance(event, gdb.SignalEvent):
        if focus.select_users_frame(past_toolkit=True):
            gdb.execute("frame")


def _is_where_asked(breakpoint: gdb.Breakpoint, location: gdb.BreakpointLocation) -> bool:
    """GDB slides a breakpoint on a line without code to the next line that has some."""
    line = (breakpoint.location or "").rpartition(":")[2]
    if not line.isdigit() or location.source is None or not location.source[0].endswith(".cu"):
        return True
    function = breakpoints.function_at(location.address)
    return function is None or function.line < int(line)


def _was_never_hit(breakpoint: gdb.Breakpoint) -> bool:
    # GDB does not count the hits that a `stop` method passes, as a logpoint's does.
    if hasattr(breakpoint, "stop") and breakpoint.locations:
        return False
    return breakpoint.hit_count == 0


def _explain(breakpoint: gdb.Breakpoint) -> None:
    words = [str(breakpoint.number)]
    if breakpoint.condition:
        words.append("conditional")
    meant = breakpoints.device_addresses(breakpoint) or {at.address for at in breakpoint.locations}
    if meant and meant <= listing.invalid_addresses(breakpoint):
        words.append("invalid")
    if any(_is_where_asked(breakpoint, location) for location in breakpoint.locations):
        words.append("host")
    words += [str(location.address) for location in breakpoint.locations]
    gdb.write(ask(f"internal explain {' '.join(words)} = {breakpoint.location}")["text"])


@server.quietly
def _on_exit(event: gdb.ExitedEvent) -> None:
    global _modules
    _modules = ""
    _shadowed.clear()
    managed.pointers.clear()
    convenience.refresh()
    # A program that was killed had no chance to get there.
    if not hasattr(event, "exit_code"):
        return
    for breakpoint in gdb.breakpoints():
        is_code = breakpoint.type in (gdb.BP_BREAKPOINT, gdb.BP_HARDWARE_BREAKPOINT)
        if is_code and breakpoint.visible and breakpoint.enabled and _was_never_hit(breakpoint):
            _explain(breakpoint)


gdb.events.stop.connect(_on_stop)
gdb.events.exited.connect(_on_exit)
