"""Commands whose arguments GDB has to evaluate."""

import re

import gdb
from lanestep.commands.common import ask, define, owner_of, path_of, rows, run, variables_named
from lanestep.printers import managed
from lanestep.printers.common import elements_of

_HALF_TYPES = {"__half": "f2", "__nv_bfloat16": "bf2"}
_ARRAY_HELP = "\nARRAY is an array, a container, or FIRST@COUNT as in *data@1000, of any size."


def _address_of(value: gdb.Value, text: str) -> int:
    if value.address is None:
        raise gdb.GdbError(f"{text} is not in memory.")
    return int(value.address)


def _evaluate(text: str) -> gdb.Value:
    value = gdb.parse_and_eval(text)
    is_reference = value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
    return value.referenced_value() if is_reference or managed.name_of(value) else value


def _element_name(kind: gdb.Type) -> str:
    if (name := kind.name or "") in _HALF_TYPES:
        return _HALF_TYPES[name]
    if kind.code == gdb.TYPE_CODE_FLT:
        return f"f{kind.sizeof}"
    if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM):
        return f"{'i' if kind.is_signed else 'u'}{kind.sizeof}"
    raise gdb.GdbError(f"The elements are {kind}, not numbers.")


def _array(text: str) -> str:
    """Describes the array to the server. GDB's own @ would fetch it, and refuse a large one."""
    first, *counts = text.split("@")
    value = _evaluate(first)
    shape = [int(gdb.parse_and_eval(count)) for count in reversed(counts)]
    if container := elements_of(value):
        value = container.first[0]
        shape.append(container.count)
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_PTR:
        raise gdb.GdbError(f"{first} is a pointer. Give its elements as *{first}@COUNT.")
    while kind.code == gdb.TYPE_CODE_ARRAY:
        shape.append(kind.range()[1] + 1)
        kind = kind.target().strip_typedefs()
    address = _address_of(value, first)
    head = f"{_element_name(kind.unqualified())} {' '.join(map(str, shape or [1]))}"
    if owner_of(address) != "host":
        return f"{head} at {address}"
    size = kind.sizeof
    for extent in shape:
        size *= max(extent, 0)
    return f"{head} is {bytes(gdb.selected_inferior().read_memory(address, size)).hex()}"


def _take_file(argument: str, ending: str) -> tuple[str, str]:
    """Splits off a last word with that ending, which may be quoted, and gives its path."""
    end = re.escape(ending)
    word = re.search(rf"""\s("[^"]*{end}"|'[^']*{end}'|(?:\\ |\S)+{end})$""", argument)
    return (argument[: word.start()].rstrip(), path_of(word[1])) if word else (argument, "")


def _stats(argument: str) -> None:
    if not argument:
        raise gdb.GdbError("Usage: cuda stats ARRAY")
    run(f"internal stats {_array(argument)}")


def _plot(argument: str) -> None:
    rest, file = _take_file(argument, ".png")
    parts = re.fullmatch(r"(.*?[\w\])])(?:\s+(\$?\w+))?", rest)
    if parts is None:
        raise gdb.GdbError("Usage: cuda plot ARRAY [WIDTH] [FILE.png]")
    array, width = parts.groups()
    columns = int(gdb.parse_and_eval(width)) if width else 0
    run(f"internal plot {_array(array)} {columns} {file}")


def _save(argument: str) -> None:
    array, file = _take_file(argument, ".npy")
    if not file:
        raise gdb.GdbError("Usage: cuda save ARRAY FILE.npy")
    run(f"internal save {_array(array)} {file}")


class _Writes:
    """Remembers the place last asked about, so that `cuda goto-write` needs no argument."""

    def __init__(self) -> None:
        self._place = ""

    def _ask(self, argument: str, suffix: str) -> None:
        if argument:
            value = _evaluate(argument)
            address = _address_of(value, argument)
            if owner_of(address) == "host":
                raise gdb.GdbError(f"{argument} is in the host's memory. Use `watch` for that.")
            self._place = f"{address} {value.type.sizeof}"
        elif not self._place:
            raise gdb.GdbError("Argument required (an expression in device memory).")
        run(f"internal who_wrote {self._place} {suffix}")

    def who_wrote(self, argument: str) -> None:
        self._ask(argument, "")

    def go_to(self, argument: str) -> None:
        self._ask(argument, "go")


def _info_managed(_argument: str) -> None:
    found = [each for each in rows(ask("internal module_variables")) if each["managed"]]
    gdb.write("Static managed variables are:\n" if found else "No static managed variables.\n")
    for variable in found:
        symbol = variables_named(variable["name"]).get(int(variable["address"]))
        gdb.write(f"{variable['name']} = {symbol.value() if symbol else '<unavailable>'}\n")


def _info_line(argument: str) -> None:
    gdb.execute(f"info line *({argument or '$pc'})")


def _define_all() -> None:
    writes = _Writes()
    expression = gdb.COMPLETE_EXPRESSION
    commands = {
        "cuda stats ARRAY": (_stats, "Show an array's minimum, maximum, mean and NaN count."),
        "cuda plot ARRAY [WIDTH] [FILE.png]": (_plot, "Draw an array as a heat map."),
        "cuda save ARRAY FILE.npy": (_save, "Write an array to a file for NumPy."),
        "cuda who-wrote EXPRESSION": (writes.who_wrote, "Name the last write to device memory."),
        "cuda goto-write [EXPRESSION]": (writes.go_to, "Go back to just before the last write."),
        "info cuda line [ADDRESS]": (_info_line, "Show the source line of a device address."),
        "info cuda managed": (_info_managed, "Show the __managed__ variables."),
    }
    for usage, (action, summary) in commands.items():
        name = re.split(r" [A-Z\[]", usage)[0]
        more = _ARRAY_HELP if "ARRAY" in usage else ""
        define(name, f"{summary}\nUsage: {usage}{more}", action, expression)


_define_all()
