"""Adds CUDA to GDB's own debug adapter, which is Python too."""

import importlib

# Those that wrap a request come after the one that defines it.
_REQUESTS = ("start", "execution", "end", "scopes", "watch", "cuda", "while_running", "stale_ids")


def install(program_output: int, from_editor: int, to_adapter: int) -> None:
    importlib.import_module("lanestep.dap.output").install(program_output)
    for module in _REQUESTS:
        importlib.import_module(f"lanestep.dap.{module}")
    importlib.import_module("lanestep.dap.held_input").release(from_editor, to_adapter)
