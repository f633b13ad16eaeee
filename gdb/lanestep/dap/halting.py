"""Stops the program unseen, for requests that GDB refuses while it runs."""

import threading

import gdb
from lanestep.dap import adapter, execution

_PATIENCE_SECONDS = 10

_halted = threading.Event()
_was_interrupted = False


def is_running() -> bool:
    # GDB cannot list the threads of a program that runs, and the selected one may have ended.
    thread = gdb.selected_thread()
    is_stopped = thread is not None and thread.is_valid() and thread.is_stopped()
    return bool(gdb.selected_inferior().pid) and not is_stopped


def _interrupt() -> bool:
    if not is_running():
        return False
    _halted.clear()
    execution.hold_next_stop()
    gdb.execute("interrupt")
    return True


def halt() -> bool:
    """Returns whether it would still be running otherwise. Any stop's event is held back."""
    if not adapter.on_gdb_thread(_interrupt):
        return False
    if not _halted.wait(_PATIENCE_SECONDS):
        adapter.on_gdb_thread(execution.send_held_stop)
        raise gdb.GdbError("The program does not stop. End it with `kill -9`.")
    return _was_interrupted


def _on_stop_or_exit(event: object) -> None:
    global _was_interrupted
    _was_interrupted = isinstance(event, gdb.SignalEvent) and event.stop_signal == "SIGINT"
    _halted.set()


gdb.events.stop.connect(_on_stop_or_exit)
gdb.events.exited.connect(_on_stop_or_exit)
