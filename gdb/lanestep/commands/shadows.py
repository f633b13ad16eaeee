"""From a host frame GDB finds the stand-in that nvcc makes for a device variable, which never
holds its value. The server is told to read the variable in its place."""

import os

import gdb
from lanestep.commands.common import ask, owner_of, rows, variables_named
from lanestep.printers import managed

# Device addresses whose stand-in has been looked for in this run.
_shadowed: set[str] = set()


def _is_compiled_from(symbol: gdb.Symbol, source: str) -> bool:
    """The symbol itself may be from a header."""
    blocks = (symbol.symtab.global_block(), symbol.symtab.static_block())
    files = {each.symtab.fullname() for block in blocks for each in block if each.symtab}
    return os.path.realpath(source) in map(os.path.realpath, files)


def _host_shadow(name: str, source: str) -> int | None:
    endings = (os.path.basename(source), ".h", ".cuh", ".hpp")
    found = {
        address: symbol
        for address, symbol in variables_named(name).items()
        if owner_of(address) == "host" and symbol.symtab.filename.endswith(endings)
    }
    addresses = [
        at for at, symbol in found.items() if len(found) == 1 or _is_compiled_from(symbol, source)
    ]
    return addresses[0] if len(addresses) == 1 else None


def redirect() -> None:
    for variable in rows(ask("internal module_variables")):
        if variable["address"] in _shadowed:
            continue
        _shadowed.add(variable["address"])
        shadow = _host_shadow(variable["name"], variable["file"])
        if shadow is None:
            continue
        if variable["managed"]:
            managed.pointers[shadow] = variable["name"]
        ask(f"internal shadow {shadow} {variable['address']} {variable['size']}")


def forget() -> None:
    _shadowed.clear()
    managed.pointers.clear()
