"""What happens at each stop that the user sees, and when the program has ended."""

import gdb
from lanestep import breakpoints, focus, listing, server
from lanestep.commands import convenience, shadows
from lanestep.commands.common import ask, first_of_users

_modules = ""
_DEEPEST_CALL = 32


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
        shadows.redirect()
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
    shadows.forget()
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
