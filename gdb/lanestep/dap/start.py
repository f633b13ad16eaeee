"""Launching and attaching.

These replace GDB's own requests. GDB 14 and 15 start the program before the editor has set its
breakpoints; later ones read it only afterwards, and none tells the editor when a start fails.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import gdb
from lanestep import server, symbols
from lanestep.dap import adapter, execution

_command = ""
_is_configured = False


def _start() -> None:
    method = "attach" if _command.startswith("attach") else "launch"
    program = gdb.selected_inferior().progspace.filename
    adapter.send_event("process", {"name": program, "startMethod": method})
    execution.expect_stop("attach" if method == "attach" else "")
    # GDB 18 aborts if it tells the editor that a process runs before it has selected a thread.
    adapter.part("events")._suppress_cont = method == "attach"
    try:
        gdb.execute(_command)
    except gdb.error as error:
        adapter.tell_user(str(error))
        adapter.send_event("terminated", {})


def _start_if_ready() -> None:
    """Editors send configurationDone before or after they ask for the program."""
    if _command and _is_configured:
        gdb.post_event(_start)


def _require_device(*, device: Any = None, **_: Any) -> None:
    if device is not None:
        server.request("require_device", device=str(device))


def _configure(*, breakOnLaunch: bool = False, initCommands: Sequence[str] = (), **_: Any) -> None:
    if breakOnLaunch:
        gdb.execute("set cuda break_on_launch application")
    for command in initCommands:
        gdb.execute(command)


@adapter.request("launch")
def _launch(
    *,
    program: str = "",
    args: Sequence[str] = (),
    cwd: str = "",
    env: Mapping[str, Any] = {},
    stopAtBeginningOfMainSubprogram: bool = False,
    stopOnEntry: bool = False,
    **settings: Any,
) -> None:
    global _command
    if not program:
        raise gdb.GdbError('The configuration names no "program".')
    _require_device(**settings)
    if "\n" in cwd:
        raise gdb.GdbError("GDB cannot change to a folder with a newline in its name.")
    if cwd:
        gdb.execute(f"cd {cwd}", to_string=True)
    # The server has a folder of its own, but finds a bare name on PATH.
    path = os.path.abspath(program) if os.path.exists(program) else program
    symbols.open_program(server.request("prepare", program=path)["program"])
    inferior: Any = gdb.selected_inferior()
    inferior.arguments = args
    for name, value in env.items():
        if value is None:
            inferior.unset_env(name)
        else:
            inferior.set_env(name, str(value))
    _configure(**settings)
    _command = "start &" if stopAtBeginningOfMainSubprogram or stopOnEntry else "run &"
    _start_if_ready()


@adapter.request("attach")
def _attach(*, pid: Any = None, program: str = "", **settings: Any) -> None:
    global _command
    # An editor's process picker gives the id as text.
    if not str(pid).isdigit():
        raise gdb.GdbError('The configuration names no "pid".')
    if not os.path.exists(f"/proc/{pid}"):
        raise gdb.GdbError(f"There is no process {pid}.")
    _require_device(**settings)
    symbols.open_program(program or os.readlink(f"/proc/{pid}/exe"))
    _configure(**settings)
    _command = f"attach {pid}"
    _start_if_ready()


@adapter.request("configurationDone")
def _configuration_done(**_: Any) -> None:
    global _is_configured
    _is_configured = True
    _start_if_ready()
