"""Running the server's commands, which src/debug/commands defines, and showing their replies."""

import contextlib
import os
import re
from collections.abc import Callable

import gdb
from lanestep import focus, server


def ask(line: str) -> server.Answer:
    return server.request("cuda", line=line)


def rows(answer: server.Answer) -> list[dict[str, str]]:
    table = answer["table"]
    names = [column["field"] for column in table["columns"]]
    return [dict(zip(names, row, strict=True)) for row in table["rows"]]


def _reread_watched_values() -> None:
    """GDB keeps them from the last stop, and reads one anew only when it is enabled."""
    for watch in gdb.breakpoints():
        if watch.expression and watch.enabled:
            watch.enabled = False
            watch.enabled = True


def follow(answer: server.Answer) -> None:
    """Brings GDB to where the reply says that the focus is."""
    if answer["focus_changed"]:
        focus.switched()
    if answer["moved_in_time"]:
        _reread_watched_values()


def _function_at(address: int) -> str:
    try:
        block = gdb.block_for_pc(address)
    except RuntimeError:
        block = None
    while block is not None and block.function is None:
        block = block.superblock
    if block is not None and block.function is not None:
        return block.function.print_name
    symbol = gdb.execute(f"info symbol {address}", to_string=True)
    return (
        "??" if symbol.startswith("No symbol") else symbol.split(" in section")[0].split(" + ")[0]
    )


def first_of_users(names: list[str]) -> int:
    """nvcc launches through stubs, which a host function with the kernel's own name calls."""
    stubs = [n for n, name in enumerate(names) if "__device_stub_" in name]
    return stubs[-1] + 2 if stubs and stubs[-1] + 2 < len(names) else 0


def _write_host_stack(addresses: list[int]) -> None:
    names = [_function_at(address - 1) for address in addresses]
    first = first_of_users(names)
    for level, (address, name) in enumerate(zip(addresses[first:], names[first:], strict=True)):
        place = gdb.find_pc_line(address - 1)
        at = f" at {os.path.basename(place.symtab.filename)}:{place.line}" if place.symtab else ""
        gdb.write(f"#{level:<2} {address:#018x} in {name}{at}\n")
        if name.partition("(")[0] == "main":
            break


def run(line: str) -> None:
    """Runs a command for a person."""
    answer = ask(line)
    gdb.write(answer["text"])
    fields = answer["fields"]
    _write_host_stack([int(word, 16) for word in fields.get("host_stack", "").split()])
    gdb.write(fields.get("epilogue", ""))
    follow(answer)
    if answer["focus_changed"] and focus.select_users_frame(past_toolkit=False):
        gdb.execute("frame")
    elif answer["focus_changed"]:
        gdb.write(gdb.execute("frame", to_string=True).splitlines()[-1] + "\n")


def path_of(argument: str) -> str:
    """Without its quotes, and in full, since GDB's folder need not be the server's."""
    quoted = re.fullmatch(r"""(["'])(.*)\1""", argument)
    path = quoted[2] if quoted else argument.replace("\\ ", " ")
    return os.path.abspath(os.path.expanduser(path)) if path else ""


def variables_named(name: str) -> dict[int, gdb.Symbol]:
    """By address. A device variable has a stand-in of the same name in the host."""
    found = {}
    for symbol in [*gdb.lookup_static_symbols(name), gdb.lookup_global_symbol(name)]:
        if symbol is not None and symbol.is_variable and not symbol.needs_frame:
            with contextlib.suppress(gdb.error):
                if (address := symbol.value().address) is not None:
                    found[int(address)] = symbol
    return found


def owner_of(address: int) -> str:
    """ "host", "thread" for a CUDA thread's own memory, or "device"."""
    return str(ask(f"internal owner {address}")["fields"]["owner"])


def pinned(address: int) -> int:
    """An address of the same byte that still means it when the focus has moved."""
    return int(ask(f"internal pinned {address}")["fields"]["address"])


def frame_argument() -> str:
    """Tells the server which real frame of the device thread is selected."""
    depth = 0
    frame = gdb.selected_frame().newer() if focus.on_device() else None
    while frame is not None:
        depth += frame.type() != gdb.INLINE_FRAME
        frame = frame.newer()
    return f"frame {depth} " if depth else ""


def define(
    name: str,
    documentation: str,
    action: Callable[[str], None],
    completion: int | list[str] = gdb.COMPLETE_NONE,
    prefix: bool = False,
) -> None:
    def invoke(_self: gdb.Command, argument: str, _from_tty: bool) -> None:
        try:
            action(argument.strip())
        except (gdb.error, OSError) as error:
            raise gdb.GdbError(str(error)) from None

    def complete(_self: gdb.Command, _text: str, word: str | None) -> int | list[str]:
        if isinstance(completion, int):
            return completion
        return [choice for choice in completion if choice.startswith(word or "")]

    members = {"__doc__": documentation, "invoke": invoke, "complete": complete}
    kind = gdb.COMMAND_STATUS if name.startswith(("info", "show")) else gdb.COMMAND_RUNNING
    type("Command", (gdb.Command,), members)(name, kind, prefix=prefix)


def hook(name: str, action: Callable[[], None]) -> None:
    """GDB knows a hook by its name, but only if it is a command of the user's."""
    define(f"maintenance lanestep-{name}", f"Runs as {name}.", lambda _: action())
    gdb.execute(f"define {name}\nmaintenance lanestep-{name}\nend", to_string=True)
