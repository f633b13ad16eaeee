"""Ending a session. GDB can neither kill a program that runs nor detach from it."""

from typing import Any

import gdb
from lanestep.dap import adapter, halting


def _has_process() -> bool:
    return bool(adapter.on_gdb_thread(lambda: gdb.selected_inferior().pid))


@adapter.wrap("terminate")
def _terminate(terminate: adapter.Handler, **arguments: Any) -> None:
    halting.halt()
    if _has_process():
        terminate(**arguments)
    else:
        adapter.on_gdb_thread(lambda: adapter.send_event("terminated", {}))


@adapter.wrap("disconnect")
def _disconnect(disconnect: adapter.Handler, **arguments: Any) -> Any:
    halting.halt()
    # GDB refuses to kill a program that has ended, and would then stay.
    if not _has_process():
        arguments["terminateDebuggee"] = False
    return disconnect(**arguments)


@adapter.request("restart", expect_stopped=False)
def _restart(**_: Any) -> None:
    raise gdb.GdbError("This adapter cannot restart. Disconnect, and launch again.")
