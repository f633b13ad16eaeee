"""Ends GDB quietly when lanestep is terminated or killed.

By itself GDB would report each thing that then fails, with tracebacks, and sometimes crash.
"""

import _thread
import contextlib
import os
import signal
from typing import NoReturn

import gdb
from lanestep import launch

_source_folder = ""
_ending = _thread.allocate_lock()


def _remove_source_folder() -> None:
    if os.path.exists(_source_folder):
        import shutil  # slow to import, and seldom needed

        shutil.rmtree(_source_folder, ignore_errors=True)


def remove_at_exit(source_folder: str) -> None:
    """The server does this too, unless it was killed."""
    global _source_folder
    _source_folder = source_folder
    gdb.events.gdb_exiting.connect(lambda _: _remove_source_folder())


def _silence_errors() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def end_without_server() -> NoReturn:
    _ending.acquire()
    with contextlib.suppress(OSError):
        os.write(2, b"\nlanestep: its server has died, so the session is over.\n")
    _silence_errors()
    _remove_source_folder()
    os._exit(1)


def _follow(lifeline: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(lifeline, 1):
            _silence_errors()
            os.kill(os.getpid(), signal.SIGTERM)
    end_without_server()


def follow_server(lifeline: int) -> None:
    """The server writes a byte there for a SIGTERM, of which it has told the user."""
    launch.start_thread(lambda: _follow(lifeline))
