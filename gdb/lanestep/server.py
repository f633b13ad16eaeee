"""Requests to the lanestep server; src/remote/extension.cpp answers them."""

import functools
import json
import os
import signal
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import gdb
from lanestep import text

Answer = dict[str, Any]
_Event = TypeVar("_Event")

_socket: int | None = None
_on_lost: Callable[[], NoReturn]


def connect(socket: int, on_lost: Callable[[], NoReturn]) -> None:
    global _socket, _on_lost
    _socket, _on_lost = socket, on_lost


def is_local() -> bool:
    return _socket is not None


def _over_socket(socket: int, line: bytes) -> bytes:
    # Ctrl-C in the middle would leave this answer to be taken for the next one.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        while line:
            line = line[os.write(socket, line) :]
        answer = bytearray()
        while not answer.endswith(b"\n"):
            part = os.read(socket, 1 << 16)
            if not part:
                _on_lost()
            answer += part
        return bytes(answer)
    except ConnectionError:
        _on_lost()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _over_packets(line: bytes) -> bytes:
    shown = gdb.execute(f"maint packet qLanestep:{line.hex()}", to_string=True)
    return bytes.fromhex(shown.rsplit('"', 2)[1])


def request(name: str, **arguments: object) -> Answer:
    """Returns the answer's fields. A refusal is raised as an error that GDB shows plainly."""
    line = text.to_bytes(json.dumps({"request": name, **arguments}, ensure_ascii=False)) + b"\n"
    reply = _over_packets(line) if _socket is None else _over_socket(_socket, line)
    answer: Answer = json.loads(text.from_bytes(reply))
    if "error" in answer:
        raise gdb.GdbError(answer["error"])
    return answer


def quietly(handler: Callable[[_Event], None]) -> Callable[[_Event], None]:
    """For event handlers, whose exceptions GDB would show as Python tracebacks."""

    @functools.wraps(handler)
    def guarded(event: _Event) -> None:
        try:
            handler(event)
        except (gdb.error, gdb.GdbError, OSError) as error:
            gdb.write(f"lanestep: {error}\n", gdb.STDERR)

    return guarded


def before_each_prompt(action: Callable[[], None]) -> None:
    handler = quietly(lambda _: action())
    gdb.events.before_prompt.connect(lambda *_: handler(None))
