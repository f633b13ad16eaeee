"""Announces a switch of focus to an editor. To GDB it is the same thread, so GDB says nothing."""

import os

import gdb
from lanestep import focus, text


def _quoted(value: object) -> str:
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _announce() -> None:
    if not focus.on_device():
        return
    frame = gdb.selected_frame()
    place = frame.find_sal()
    fields = {"level": 0, "addr": f"{frame.pc():#018x}", "func": frame.name() or "??"}
    if place.symtab:
        fields |= {"file": place.symtab.filename, "fullname": place.symtab.fullname()}
        fields["line"] = place.line
    described = ",".join(f"{name}={_quoted(value)}" for name, value in fields.items())
    record = f'=thread-selected,id="{gdb.selected_thread().global_num}",frame={{{described}}}\n'
    # GDB 13 has no gdb.notify_mi. lanestep reads this stream, and adds the CudaFocus field.
    os.write(1, text.to_bytes(record))


focus.listeners.append(_announce)
