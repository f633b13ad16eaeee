"""Loads the symbols of the device code in a host file together with that file's own.

Breakpoints and conditions can then be set in kernels before `run`, and do not slide to host code.
Modules that are made at run time come through GDB's JIT interface, for which the anchor is.
"""

import os

import gdb
from lanestep import server

_anchor = ""
# The device symbol file of each host file. The program's own is under "", so `file` replaces it.
_companions: dict[tuple[gdb.Progspace, str], str] = {}


def _is_loaded(file: str) -> bool:
    return any(objfile.username == file for objfile in gdb.objfiles())


def _load(file: str) -> None:
    if file and not _is_loaded(file):
        gdb.execute(f"with confirm off -- add-symbol-file {file}", to_string=True)


def _unload(file: str) -> None:
    if file and _is_loaded(file) and file not in _companions.values():
        gdb.execute(f"with confirm off -- remove-symbol-file {file}", to_string=True)


@server.quietly
def _on_new_objfile(event: gdb.NewObjFileEvent) -> None:
    objfile = event.new_objfile
    path, space = objfile.filename or "", objfile.progspace
    prefix = "target:" if path.startswith("target:") else ""
    path = path.removeprefix(prefix)
    if objfile.owner or not os.path.isabs(path) or path.startswith("/proc/"):
        return
    if not space or space != gdb.current_progspace():
        return
    _load(_anchor)
    file = server.request("preload", path=path)["file"]
    key = (space, "" if objfile.filename == space.filename else path)
    old, _companions[key] = _companions.get(key, ""), file and prefix + file
    _unload(old)
    _load(_companions[key])


def open_program(path: str) -> None:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"')
    gdb.execute(f'with confirm off -- file "{escaped}"', to_string=True)


@server.quietly
def _on_exited(_event: gdb.ExitedEvent) -> None:
    """GDB has just dropped what came through the JIT interface. Without those symbols it would
    disable their breakpoints at the next `run`."""
    if file := server.request("keep_symbols")["file"]:
        _load(("target:" if _anchor.startswith("target:") else "") + file)


def install(anchor: str) -> None:
    global _anchor
    _anchor = anchor
    gdb.events.new_objfile.connect(_on_new_objfile)
    gdb.events.exited.connect(_on_exited)
    gdb.events.gdb_exiting.connect(lambda _: gdb.events.exited.disconnect(_on_exited))
