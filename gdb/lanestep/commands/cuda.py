"""`cuda`, `info cuda`, `set cuda` and `show cuda`, made from the server's lists of them."""

import functools

import gdb
from lanestep.commands.common import ask, define, frame_argument, path_of, rows, run

_AXES = {
    "device": "N",
    "sm": "N",
    "warp": "N",
    "lane": "N",
    "kernel": "N",
    "grid": "N",
    "cluster": "X[,Y[,Z]]",
    "clusterDim": "X[,Y[,Z]]",
    "block": "X[,Y[,Z]]",
    "thread": "X[,Y[,Z]]",
}
_COORDINATE_WORDS = [*_AXES, "current", "any", "all"]
_FILTER_HELP = """
A FILTER is a list of coordinates, such as "block (1,0,0) thread all": see "help cuda"."""
_CUDA_HELP = """Show or move the CUDA focus, or look across threads.
Usage: cuda COORDINATE...         shows where the focus is: "cuda block thread"
       cuda COORDINATE VALUE...   moves it: "cuda block 1 thread (3,0,0)"
A value may also be "current", "any" or "all". What is left out stays as it is."""
_IN_SELECTED_FRAME = ("cuda across", "info cuda registers")


def _forward(name: str, argument: str) -> None:
    run(f"{name} {frame_argument() if name in _IN_SELECTED_FRAME else ''}{argument}")


def _forward_file(name: str, argument: str) -> None:
    run(f"{name} {path_of(argument)}")


def _define_prefix(name: str, documentation: str) -> None:
    def list_commands(argument: str) -> None:
        if argument:
            raise gdb.GdbError(f'Undefined {name} command: "{argument}".  Try "help {name}".')
        gdb.execute(f"help {name}")

    define(name, documentation, list_commands, gdb.COMPLETE_COMMAND, prefix=True)


def _define_commands() -> None:
    define("cuda", _CUDA_HELP, functools.partial(_forward, "cuda"), prefix=True)
    for axis, value in _AXES.items():
        name = f"cuda {axis}"
        usage = f"Show or choose the {axis} in focus.\nUsage: {name} [{value}] [COORDINATE...]"
        define(name, usage, functools.partial(_forward, name), _COORDINATE_WORDS)
    _define_prefix("info cuda", "Show the state of the CUDA devices.")
    _define_prefix("info cuda launch", "Show which kernels launched which.")
    for command in rows(ask("internal commands")):
        name, arguments = command["name"], command["arguments"]
        usage = f"{command['help']}\nUsage: {name} {arguments}"
        completion: int | list[str] = gdb.COMPLETE_NONE
        if "FILTER" in arguments:
            usage, completion = usage + _FILTER_HELP, _COORDINATE_WORDS
        elif "EXPRESSION" in arguments:
            completion = gdb.COMPLETE_EXPRESSION
        elif arguments == "FILE":
            define(name, usage, functools.partial(_forward_file, name), gdb.COMPLETE_FILENAME)
            continue
        define(name, usage, functools.partial(_forward, name), completion)


def _define_settings() -> None:
    settings = rows(ask("internal settings"))

    def show_all(argument: str) -> None:
        for name in [argument] if argument else sorted(each["name"] for each in settings):
            run(f"show cuda {name}")

    _define_prefix("set cuda", "Set an option of CUDA debugging.")
    define("show cuda", "Show the options of CUDA debugging.", show_all, prefix=True)
    for setting in settings:
        choices = setting["choices"].split()
        name = f"set cuda {setting['name']}"
        usage = f"Set {setting['help']}.\nUsage: {name} {'|'.join(choices) or 'NUMBER'}"
        define(name, usage, functools.partial(_forward, name), choices)
        name = f"show cuda {setting['name']}"
        define(name, f"Show {setting['help']}.", functools.partial(_forward, name))


_define_commands()
_define_settings()
