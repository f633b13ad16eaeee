"""Refuses frames and variables that a resume or a switch of focus has dropped."""

from typing import Any

import gdb
from lanestep.dap import adapter

_TAKE_IDS = (
    "scopes",
    "variables",
    "evaluate",
    "completions",
    "setExpression",
    "setVariable",
    "dataBreakpointInfo",
    "cuda",
)


def _refuse(thing: str, request: str) -> None:
    raise gdb.GdbError(
        f"There is no {thing}: ids last only until the program resumes or the CUDA focus changes. "
        f"Send {request} again."
    )


def _guard(handler: adapter.Handler, /, **arguments: Any) -> Any:
    # While it runs, GDB has an answer that editors know.
    if not adapter.is_running():
        frame, reference = arguments.get("frameId"), arguments.get("variablesReference")
        if isinstance(frame, int) and not adapter.knows_frame(frame):
            _refuse(f"frame {frame}", "stackTrace")
        if reference and isinstance(reference, int) and not adapter.knows_variable(reference):
            _refuse(f"variable {reference}", "stackTrace and scopes")
    return handler(**arguments)


for _name in filter(adapter.has_request, _TAKE_IDS):
    adapter.wrap(_name)(_guard)
