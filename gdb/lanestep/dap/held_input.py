"""Passes the editor's requests to the adapter, which GDB 14 starts before it loads any script."""

import contextlib
import os

from lanestep import launch
from lanestep.dap.adapter import is_running

_DISCONNECT = b'{"seq": 0, "type": "request", "command": "disconnect"}'


def _copy(editor: int, adapter: int) -> None:
    with contextlib.suppress(OSError), open(adapter, "wb") as stream:
        while data := os.read(editor, 1 << 16):
            stream.write(data)
            stream.flush()
        # The editor has gone, and GDB cannot quit while the program runs.
        if is_running():
            stream.write(b"Content-Length: %d\r\n\r\n%s" % (len(_DISCONNECT), _DISCONNECT))


def release(editor: int, adapter: int) -> None:
    launch.start_thread(lambda: _copy(editor, adapter))
