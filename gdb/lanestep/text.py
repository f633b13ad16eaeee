"""Carries any bytes between GDB and the server, whatever the locale: a path is not always text."""

import codecs
import contextlib
import sys

import gdb

_ASCII = ("ANSI_X3.4-1968", "ASCII")
_OUR_PACKAGES = ("lanestep", "gdb")
_BAD_BYTES = (UnicodeDecodeError, UnicodeEncodeError)


def to_bytes(text: str) -> bytes:
    return text.encode(gdb.host_charset(), "surrogateescape")


def from_bytes(data: bytes) -> str:
    return data.decode(gdb.host_charset(), "surrogateescape")


def _escape_unless_for_user(error: UnicodeError) -> tuple[str | bytes, int]:
    caller = sys._getframe().f_back
    package = caller.f_globals.get("__name__", "").partition(".")[0] if caller else "gdb"
    if package not in _OUR_PACKAGES or not isinstance(error, _BAD_BYTES):
        raise error
    return codecs.lookup_error("surrogateescape")(error)


def accept_any_bytes() -> None:
    # GDB converts each string for Python strictly, and has no setting for that.
    codecs.register_error("strict", _escape_unless_for_user)
    if gdb.host_charset() in _ASCII:
        with contextlib.suppress(gdb.error):
            gdb.execute("set host-charset UTF-8")
