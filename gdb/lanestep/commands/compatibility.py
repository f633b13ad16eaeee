"""cuda-gdb's commands outside `cuda`: `gcore`, `autostep`, and the device's registers."""

import contextlib
import os
import re

import gdb
from lanestep import focus
from lanestep.commands.common import ask, define, frame_argument, run

_autosteps: list[gdb.Breakpoint] = []
# About the kernel's vsyscall page, and mapped device memory, which the device's part holds.
_HARMLESS_WARNINGS = re.compile(
    r"warning: (Memory read failed .* at 0x(ffffffffff600000|2[0-9a-f]{11})\.|.*/cmdline .*)\n"
)
# GDB only warns, and then says that the file is saved.
_WRITE_FAILURE = re.compile(
    r"warning: (?:Failed to write corefile contents|writing note section|cannot close .*:) "
    r"\(?([^()\n]*)"
)


def _write_core(path: str, with_device: bool) -> str:
    """Returns what there is to say about it."""
    shown = gdb.execute(f"generate-core-file {path}", to_string=True)
    if failure := _WRITE_FAILURE.search(shown):
        raise gdb.GdbError(f"Cannot write the core file: {failure[1]}. Nothing was saved.")
    shown = _HARMLESS_WARNINGS.sub("", shown)
    return shown + (ask(f"internal append_core {path}")["text"] if with_device else "")


def _gcore(argument: str) -> None:
    words = argument.split()
    if option := next((word for word in words if word.startswith("--") and word != "--no-gpu"), ""):
        raise gdb.GdbError(f"lanestep writes one whole core file, and has no {option}.")
    name = " ".join(word for word in words if word != "--no-gpu")
    path = os.path.expanduser(name or f"core.{gdb.selected_inferior().pid}")
    if os.path.exists(path) and not os.path.isfile(path):
        raise gdb.GdbError(f"{path} is not a regular file. Name one for the core.")
    # An older file stays until the new one is whole.
    destination = os.path.realpath(path)
    unfinished = f"{destination}.{os.getpid()}.part"
    try:
        shown = _write_core(unfinished, with_device="--no-gpu" not in words)
        os.replace(unfinished, destination)
    finally:
        with contextlib.suppress(OSError):
            os.remove(unfinished)
    gdb.write(shown.replace(unfinished, path))


def _autostep(argument: str) -> None:
    """It takes a breakpoint's number, so that scripts can delete or disable it."""
    location = re.sub(r"(^|\s)for\s.*", "", argument) or f"*{gdb.selected_frame().pc()}"
    window = gdb.Breakpoint(location)
    window.enabled = False
    window.condition = "0"
    _autosteps.append(window)
    gdb.write(
        f"Autostep {window.number} has nothing to do: "
        "lanestep shows every fault at the instruction that made it.\n"
    )


def _info_autosteps(_argument: str) -> None:
    lines = [f"{each.number:<4}{each.location}\n" for each in _autosteps if each.is_valid()]
    gdb.write("".join(["Num Where\n", *lines]) if lines else "No autosteps.\n")


def _info_registers(argument: str) -> None:
    """GDB's own would show the x86-64 registers that a CUDA thread only pretends to have."""
    if not focus.on_device() or argument.lstrip("$") == "pc":
        gdb.execute(f"info all-registers {argument or 'general'}")
    else:
        run(f"info cuda registers {frame_argument()}{argument}")


define(
    "info registers",
    "List the registers of the selected frame, on the host or in a CUDA thread.\n"
    "Usage: info registers [REGISTER|GROUP...]",
    _info_registers,
)
define(
    "gcore",
    "Save the host and the CUDA device in one core file, for `lanestep PROGRAM FILE`.\n"
    "Usage: gcore [--no-gpu] [FILE]",
    _gcore,
    gdb.COMPLETE_FILENAME,
)
for _name in ("autostep", "astep"):
    define(
        _name,
        f"Accepted for cuda-gdb's scripts.\nUsage: {_name} [LOCATION] [for LENGTH]",
        _autostep,
        gdb.COMPLETE_LOCATION,
    )
define("info autosteps", "List the autosteps.", _info_autosteps)
