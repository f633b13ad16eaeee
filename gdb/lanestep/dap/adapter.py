"""All that is used of the inside of GDB's adapter, which is no public interface."""

import importlib
from collections.abc import Callable
from typing import Any

import gdb

Body = dict[str, Any]
Handler = Callable[..., Any]


def part(name: str) -> Any:
    return importlib.import_module(f"gdb.dap.{name}")


_server = part("server")
send_event: Callable[[str, Body], None] = _server.send_event


def send_output(text: str) -> None:
    """At once: an event that is held back until a response can be overtaken by later ones."""
    body = {"category": "stdout", "output": text}
    _server._server._send_json({"type": "event", "event": "output", "body": body})


def tell_user(text: str) -> None:
    send_event("output", {"category": "important", "output": text + "\n"})


def send_stop(reason: str) -> None:
    thread = gdb.selected_thread().global_num
    send_event("stopped", {"reason": reason, "threadId": thread, "allThreadsStopped": True})


def request(name: str, capability: str = "", **options: bool) -> Callable[[Handler], Handler]:
    """Defines a request, which runs on GDB's thread. It replaces one of the same name."""

    def define(handler: Handler) -> Handler:
        # GDB checks the arguments against these, but has no check for Any, nor GDB 14 for `|`.
        hints = handler.__annotations__.items()
        handler.__annotations__ = {
            key: hint for key, hint in hints if "Any" not in str(hint) and "|" not in str(hint)
        }
        _server._commands.pop(name, None)
        _server.request(name, **options)(handler)
        if capability:
            _server._capabilities[capability] = True
        return handler

    return define


def wrap(name: str) -> Callable[[Handler], Handler]:
    """Puts a function around a request. It runs on the adapter's thread, and is given the request's
    own handler before the arguments."""

    def define(wrapper: Handler) -> Handler:
        original = _server._commands[name]
        _server._commands[name] = lambda **arguments: wrapper(original, **arguments)
        return wrapper

    return define


def has_request(name: str) -> bool:
    return name in _server._commands


def is_running() -> bool:
    return bool(part("events").inferior_running)


def on_gdb_thread(action: Callable[[], Any]) -> Any:
    return _server.send_gdb_with_response(action)


def select_frame(frame_id: int | None) -> None:
    if frame_id is not None:
        part("frames").select_frame(frame_id)


def knows_frame(frame_id: int) -> bool:
    return 0 <= frame_id < len(part("frames")._all_frames)


def knows_variable(reference: int) -> bool:
    return 0 < reference <= len(part("varref").all_variables)


def forget_frames() -> None:
    """Drops the frames and variables that were handed out, as resuming does."""
    part("frames")._clear_frame_ids(None)
    part("scopes").clear_scopes(None)
    part("varref").clear_vars(None)
