"""Fits GDB's watchpoints to memory that many threads write, and to variables in registers."""

import functools
import re

import gdb
from lanestep import focus, server
from lanestep.commands.common import ask, hook, owner_of, pinned

_NOT_LOADED = (
    "{} is a device variable, and its module is not loaded yet. Set the watchpoint after the "
    "program's first CUDA call, or at a stop in a kernel."
)


def _names_in(expression: str) -> list[str]:
    return re.findall(r"(?<![\w.$>:])[A-Za-z_][\w:]*", expression.removeprefix("-location "))


def _symbols_in(expression: str) -> list[gdb.Symbol]:
    try:
        found = [gdb.lookup_symbol(name)[0] for name in _names_in(expression)]
    except gdb.error:  # there is no frame
        found = [gdb.lookup_static_symbol(name) for name in _names_in(expression)]
    return [symbol for symbol in found if symbol and (symbol.is_variable or symbol.is_argument)]


def _module_variable_in(expression: str) -> str | None:
    for name in _names_in(expression):
        for symbol in gdb.lookup_static_symbols(name):
            if symbol.is_variable and "by lanestep" in (symbol.symtab.producer or ""):
                return name
    return None


def _depends_on_focus(symbol: gdb.Symbol) -> bool:
    if symbol.needs_frame or not focus.on_device():
        return symbol.needs_frame
    address = int(symbol.value(gdb.selected_frame()).address or 0)
    return pinned(address) != address or owner_of(address) != "device"


def _drop(watch: gdb.Breakpoint, reason: object) -> None:
    """GDB itself would keep it, and then miss every write or fail without a reason."""
    gdb.write(f"Watchpoint {watch.number} is deleted. {reason}\n", gdb.STDERR)
    watch.delete()


def drop_watches_on_module_variables() -> None:
    """In a new run, GDB would watch the variable's stand-in in the host."""
    for watch in gdb.breakpoints():
        if name := _module_variable_in(watch.expression or ""):
            _drop(watch, _NOT_LOADED.format(name))


class _Preparation:
    """Lets one `watch` take a variable that has no value yet, and a value of any size."""

    def __init__(self) -> None:
        self._limit: int | None = None
        self._under_way = False

    def begin(self) -> None:
        self.end()
        self._under_way = True
        limit = gdb.parameter("max-value-size")
        self._limit = limit if isinstance(limit, int) else None
        gdb.execute("set max-value-size unlimited")
        ask("internal watching hold")

    def end(self, size: int = 0) -> None:
        if not self._under_way:
            return
        self._under_way = False
        ask("internal watching keep")
        if self._limit is not None:
            gdb.execute(f"set max-value-size {max(self._limit, size)}")


def _replace(watch: gdb.Breakpoint, command: str, size: int) -> None:
    condition = f" if {watch.condition}" if watch.condition else ""
    gdb.write(f"To mean one place in every thread, watchpoint {watch.number} becomes:\n")
    watch.delete()
    _preparation.begin()  # no hook runs inside a hook
    try:
        gdb.execute(command + condition)
    finally:
        _preparation.end(size)


def _after_watch(command: str) -> None:
    watch = gdb.breakpoints()[-1]
    expression = watch.expression or ""
    place = expression.removeprefix("-location ")
    size = 0
    try:
        value = gdb.parse_and_eval(place)
        size = value.type.sizeof
    except gdb.error:
        return  # GDB lets one watch what cannot be read yet
    finally:
        _preparation.end(size)
    if value.address is not None:
        owner = owner_of(int(value.address))
    else:
        owner = "thread" if focus.on_device() else "host"
    symbols = _symbols_in(expression)
    if owner == "host":
        name = _module_variable_in(expression)
        if name and not any(symbol.name == name and symbol.needs_frame for symbol in symbols):
            _drop(watch, _NOT_LOADED.format(name))
        return
    try:
        ask("internal require_simulator A watchpoint on the device")
    except gdb.GdbError as refusal:
        _drop(watch, refusal)
        return
    if value.address is None:
        return
    if (address := pinned(int(value.address))) != int(value.address):
        # A pointer into local or shared memory means that of whichever thread has the focus.
        name = f"_watched{watch.number}"
        gdb.set_convenience_variable(name, gdb.Value(address).cast(value.address.type))
        _replace(watch, f"{command} -location *${name}", size)
    elif place == expression and any(map(_depends_on_focus, symbols)):
        # GDB evaluates the expression anew in whichever thread has the focus, where `x` is another
        # variable and `data[i]` another element, or nothing at all.
        _replace(watch, f"{command} -location {expression}", size)


@server.quietly
def _on_deleted(deleted: gdb.Breakpoint) -> None:
    others = [each for each in gdb.breakpoints() if each is not deleted]
    if deleted.expression and not any(each.expression for each in others):
        ask("internal watching release")


_preparation = _Preparation()
# A command that fails runs no hook after it.
server.before_each_prompt(_preparation.end)
gdb.events.stop.connect(server.quietly(lambda _: _preparation.end()))
gdb.events.breakpoint_deleted.connect(_on_deleted)
for _name in ("watch", "rwatch", "awatch"):
    hook(f"hook-{_name}", _preparation.begin)
    hook(f"hookpost-{_name}", functools.partial(_after_watch, _name))
