"""Tells the server how to start the program.

The remote protocol loses the quoting of arguments, and has no place for GDB's own folder, `tty` or
`exec-wrapper`. No event comes between `run` taking its arguments and GDB sending vRun, so the
server asks, and a thread answers. That is safe only because GDB is then just waiting for the reply.
"""

import _thread
import os
import signal
from collections.abc import Callable

import gdb
from lanestep import text


def _parameter(name: str) -> object:
    if not gdb.VERSION.startswith("13."):
        return gdb.parameter(name)
    # In GDB 13 gdb.parameter misses what `run`, --args and MI have set.
    shown = gdb.execute(f"show {name}", to_string=True)
    return shown[shown.index('"') + 1 : shown.rindex('"')]


def _program() -> str | None:
    """With its links left unresolved: a Python finds its virtual environment by that name."""
    space = gdb.selected_inferior().progspace
    named = (file.username for file in space.objfiles() if file.filename == space.filename)
    return getattr(space, "executable_filename", None) or next(named, None)


def _settings() -> list[str]:
    program = _program()
    arguments, terminal = _parameter("args"), _parameter("inferior-tty")
    wrapper = gdb.parameter("exec-wrapper")
    return [str(value or "") for value in (program, arguments, os.getcwd(), terminal, wrapper)]


def _serve(socket: int) -> None:
    while os.read(socket, 1):
        try:
            answer = ",".join(text.to_bytes(value).hex() for value in _settings())
        except (gdb.error, OSError, ValueError):
            answer = ""  # the server makes do with what the protocol gave it
        with open(socket, "w", closefd=False) as stream:
            stream.write(answer + "\n")


def start_thread(work: Callable[[], None]) -> None:
    # GDB needs every signal to come to its main thread, and a new thread inherits the mask.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    _thread.start_new_thread(work, ())
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def answer_questions(socket: int) -> None:
    start_thread(lambda: _serve(socket))
