"""The one GDB thread that stands for the CUDA thread in focus."""

from collections.abc import Callable

import gdb
from lanestep import server

# Inferior::kDeviceTid in src/remote/inferior.hpp.
_DEVICE_TID = (1 << 22) + 1

# Called after each switch of focus.
listeners: list[Callable[[], None]] = []


def is_device_thread(thread: gdb.InferiorThread | None) -> bool:
    return thread is not None and thread.is_valid() and thread.ptid[1] == _DEVICE_TID


def on_device() -> bool:
    return is_device_thread(gdb.selected_thread())


def flush() -> None:
    """Makes GDB read again all that it has of the device's state."""
    # With only the first, GDB shows the new lane's line with the old lane's variables.
    gdb.execute("maint flush register-cache", to_string=True)
    gdb.execute("maint flush dcache", to_string=True)


def switched() -> None:
    """The server has moved the focus: selects the device thread's innermost frame."""
    for thread in gdb.selected_inferior().threads():
        if is_device_thread(thread):
            thread.switch()
    flush()
    for listener in listeners:
        listener()


def select_users_frame(past_toolkit: bool) -> bool:
    """Goes up from the compiler's helpers, which have no lines, and maybe from the toolkit's
    headers. Returns whether it did."""
    newest = gdb.newest_frame() if on_device() else None
    if newest is None or (newest.find_sal().symtab and not past_toolkit):
        return False
    frame: gdb.Frame | None = newest
    while frame is not None:
        source = frame.find_sal().symtab
        line = f"internal is_users_file {source.filename if source else ''}"
        if "users" in server.request("cuda", line=line)["fields"]:
            frame.select()
            return frame != newest
        frame = frame.older()
    return False


def _on_new_thread(event: gdb.NewThreadEvent) -> None:
    if is_device_thread(event.inferior_thread):
        event.inferior_thread.name = "CUDA"


def _tell_of_stop() -> None:
    # A request that goes as a packet cannot be sent while the program runs.
    thread = gdb.selected_thread()
    running = bool(thread and thread.is_running())
    if server.is_local() or not running:
        server.request("prompt", running=running)


def install() -> None:
    gdb.events.new_thread.connect(_on_new_thread)
    gdb.events.stop.connect(server.quietly(lambda _: _tell_of_stop()))
    server.before_each_prompt(_tell_of_stop)
