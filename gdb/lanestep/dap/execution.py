"""Stepping back, and what goes with a stop: its reason, the output before it, the focus."""

from typing import Any

import gdb
from lanestep import focus, server
from lanestep.dap import adapter, output

_events = adapter.part("events")

_expected = ""
_holds_stop = False
_held_stop: adapter.Body | None = None


def expect_stop(reason: str) -> None:
    global _expected
    _expected = reason


def hold_next_stop() -> None:
    global _holds_stop
    _holds_stop = True


def drop_held_stop() -> None:
    global _holds_stop, _held_stop
    _holds_stop, _held_stop = False, None


def send_held_stop(reason: str = "") -> None:
    stop = _held_stop
    drop_held_stop()
    if stop is not None:
        expect_stop(reason or _expected)
        _send_event("stopped", stop)


def _go_back(thread_id: int, command: str) -> None:
    try:
        adapter.part("state").set_thread(thread_id)
        expect_stop("step")
        gdb.execute(command)
    except gdb.error as error:
        # The editor has had its response, and waits for a stop.
        expect_stop("")
        adapter.tell_user(str(error))
        adapter.send_stop("step")


@adapter.request("stepBack", "supportsStepBack", response=False)
def _step_back(*, threadId: int, granularity: str = "statement", **_: Any) -> None:
    _go_back(threadId, "reverse-nexti" if granularity == "instruction" else "reverse-next")


@adapter.request("reverseContinue", response=False)
def _reverse_continue(*, threadId: int, **_: Any) -> None:
    _go_back(threadId, "reverse-continue")


def _explain(stop: adapter.Body) -> None:
    last = server.request("last_stop")
    hit = stop.get("hitBreakpointIds", ())
    if last["problem"]:
        summary = last["problem"].strip().splitlines()[0]
        stop |= {"reason": "exception", "description": summary, "text": last["problem"]}
    elif any(each.number in hit and each.expression for each in gdb.breakpoints()):
        stop["reason"] = "data breakpoint"
    elif not hit and (_expected or last["ends_step"]):
        stop["reason"] = _expected or "step"
    expect_stop("")


def _send_event(event: str, body: adapter.Body | None = None) -> None:
    global _held_stop
    if event in ("stopped", "exited"):
        output.drain()
    if event == "stopped" and _holds_stop:
        _held_stop = body
        return
    if event == "stopped" and body is not None:
        _explain(body)
    _send_plain_event(event, body)
    if event == "stopped":
        announce_focus()


def announce_focus() -> None:
    adapter.send_event("cudaFocus", server.request("focus") if focus.on_device() else {})


_send_plain_event, _events.send_event = _events.send_event, _send_event
