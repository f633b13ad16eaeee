"""What editors ask of a program that runs: its threads, and changes to its breakpoints."""

from typing import Any

import gdb
from lanestep.dap import adapter, execution, halting

_STEPS = ("next", "stepIn", "stepOut", "stepBack", "reverseContinue")
_BREAKPOINT_CHANGES = (
    "setBreakpoints",
    "setFunctionBreakpoints",
    "setInstructionBreakpoints",
    "setExceptionBreakpoints",
    "setDataBreakpoints",
)

_threads: list[gdb.InferiorThread] = []
_is_stepping = False


def _on_new_thread(event: gdb.NewThreadEvent) -> None:
    _threads[:] = [*(each for each in _threads if each.is_valid()), event.inferior_thread]


def _threads_if_running() -> adapter.Body | None:
    if not halting.is_running():
        return None
    alive = [each for each in _threads if each.is_valid()]
    return {"threads": [{"id": each.global_num, "name": each.name or "Thread"} for each in alive]}


@adapter.wrap("threads")
def _list_threads(stopped_threads: adapter.Handler, **arguments: Any) -> Any:
    return adapter.on_gdb_thread(_threads_if_running) or stopped_threads(**arguments)


def _note_resume(is_step: bool) -> adapter.Handler:
    def resume(handler: adapter.Handler, **arguments: Any) -> Any:
        global _is_stepping
        _is_stepping = is_step
        return handler(**arguments)

    return resume


def _go_on(was_interrupted: bool) -> None:
    # GDB cannot take a step up again, so the user sees where it was cut short.
    if was_interrupted and not _is_stepping:
        execution.drop_held_stop()
        gdb.execute("continue &", to_string=True)
    else:
        execution.send_held_stop("pause" if was_interrupted else "")


def _change_breakpoints(handler: adapter.Handler, **arguments: Any) -> Any:
    was_interrupted = halting.halt()
    try:
        return handler(**arguments)
    finally:
        adapter.on_gdb_thread(lambda: _go_on(was_interrupted))


gdb.events.new_thread.connect(_on_new_thread)
for _name in (*_STEPS, "continue"):
    adapter.wrap(_name)(_note_resume(_name in _STEPS))
for _name in _BREAKPOINT_CHANGES:
    adapter.wrap(_name)(_change_breakpoints)
