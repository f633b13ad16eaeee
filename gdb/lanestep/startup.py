"""Connects GDB to the server, and installs the other modules."""

import importlib
import os
import signal
import warnings

import gdb
from lanestep import (
    breakpoints,
    conditions,
    disassembler,
    ending,
    focus,
    launch,
    server,
    symbols,
    text,
)

_SETTINGS = (
    # Device code cannot be copied elsewhere and run there.
    "set displaced-stepping off",
    # A device that replays or steps on a GPU can take a while, and no packet is ever lost.
    "set remotetimeout unlimited",
    # These run on the way into a launch, and nobody means to step into them.
    "skip -rfunction ^dim3::dim3",
)


def _import_plug_ins(package: str) -> None:
    """Importing each module registers what it defines."""
    for file in sorted(os.listdir(os.path.join(os.path.dirname(__file__), package))):
        if file.endswith(".py") and file != "__init__.py":
            importlib.import_module(f"{__package__}.{package}.{file[:-3]}")


def _use_system_printers() -> None:
    """A GDB from conda does not look where the system keeps libstdc++'s pretty printers."""
    folder = "/usr/share/gdb/auto-load"
    if os.path.isdir(folder) and gdb.parameter("data-directory") != os.path.dirname(folder):
        gdb.execute(f"add-auto-load-scripts-directory {folder}")
        gdb.execute(f"add-auto-load-safe-path {folder}")
        # They were written for the system's Python, which may be older.
        warnings.filterwarnings("ignore", category=SyntaxWarning, module=".*libstdcxx")


def _write_whole_lines() -> None:
    """GDB writes a target's notices a letter at a time, so the program's output splits them."""
    try:
        import ctypes
    except ImportError:
        return
    libc, line_buffered, size = ctypes.CDLL(None), 1, ctypes.c_size_t(4096)
    libc.malloc.restype = ctypes.c_void_p
    buffer = ctypes.c_void_p(libc.malloc(size))
    libc.setvbuf(ctypes.c_void_p.in_dll(libc, "stderr"), buffer, line_buffered, size)


def _connect(target: str, file_prefix: str = "") -> server.Answer:
    text.accept_any_bytes()
    # First, since the server may still be waiting for a GPU's driver.
    _import_plug_ins("printers")
    for setting in _SETTINGS:
        gdb.execute(setting, to_string=True)
    if "--with-expat" not in gdb.execute("show configuration", to_string=True):
        # It cannot read gdbserver's description, and would take a bare process id for i386.
        gdb.execute("set architecture i386:x86-64", to_string=True)
    gdb.execute(f"target extended-remote {target}", to_string=True)
    facts = server.request("start")
    gdb.write(f"lanestep: debugging on {facts['device']}\n", gdb.STDERR)
    symbols.install(file_prefix + facts["anchor"])
    breakpoints.install(range(*facts["device_code"]))
    conditions.install()
    focus.install()
    disassembler.install()
    _import_plug_ins("commands")
    return facts


def _accept_interrupts() -> None:
    """lanestep starts GDB with them blocked, since one would leave the extension half installed."""
    if signal.SIGINT in signal.sigpending():
        os._exit(128 + signal.SIGINT)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})


def start(target: int, requests: int, questions: int, lifeline: int, *dap: int, mi: int) -> None:
    """Called by lanestep, with the descriptors that it gave to GDB."""
    for descriptor in (target, requests, questions, lifeline, *dap):
        os.set_inheritable(descriptor, False)
    ending.follow_server(lifeline)
    server.connect(requests, ending.end_without_server)
    launch.answer_questions(questions)
    # The files are this machine's; otherwise GDB would copy each through the connection.
    gdb.execute("set sysroot")
    # These need no server, which may still be waiting for a GPU's driver.
    _use_system_printers()
    _write_whole_lines()
    facts = _connect(f"/proc/self/fd/{target}")
    ending.remove_at_exit(facts["source_folder"])
    if mi:
        importlib.import_module("lanestep.mi")
    if dap:
        importlib.import_module("lanestep.dap").install(*dap)
    _accept_interrupts()
    gdb.set_convenience_variable("_lanestep_started", 1)  # for require_started.gdb


def await_kernels() -> None:
    """A script's kernels all come later. GDB would ask, and in a command file answer no."""
    if gdb.parameter("breakpoint pending") is None:
        gdb.execute("set breakpoint pending on")


def start_remotely(command: str) -> None:
    """`command` runs `lanestep serve`, wherever the program is."""
    program = _connect(f"| {command}", "target:")["program"]
    gdb.execute(f"set remote exec-file {program}")
    symbols.open_program(f"target:{program}")


def open_core(pid: int, signal_number: int) -> None:
    """The server presents a core file as a process that can be attached to."""
    shown = gdb.execute(f"with suppress-cli-notifications on -- attach {pid}", to_string=True)
    gdb.write("".join(shown.partition("CUDA Exception")[1:]))
    if server.request("focus"):
        focus.switched()
    elif signal_number:
        gdb.write(f"Program stopped with signal: {signal.strsignal(signal_number)}.\n")
    focus.select_users_frame(past_toolkit=True)
    gdb.execute("frame")
