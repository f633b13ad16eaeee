"""What only `info breakpoints` tells of breakpoints, and GDB's Python does not."""

import re

import gdb


def entries(number: int | str = "") -> list[tuple[str, str]]:
    """Each breakpoint's number, and the rest of its lines."""
    listing = gdb.execute(f"info breakpoints {number}", to_string=True)
    return re.findall(r"(?m)^(\d+) +(.*(?:\n(?!\d+ ).*)*)", listing)


def entry_of(breakpoint: gdb.Breakpoint) -> str:
    found = entries(breakpoint.number) if breakpoint.visible else []
    return found[0][1] if found else ""


def condition_in(entry: str) -> str:
    condition = re.search(r"(?m)stop only if (.*?)(?: \(\w+ evals\))?$", entry)
    return condition[1] if condition else ""


def invalid_in(entry: str) -> set[int]:
    """The locations that GDB has disabled because it cannot evaluate the condition there."""
    return {int(address, 16) for address in re.findall(r" N\* +(0x[0-9a-f]+)", entry)}


def invalid_addresses(breakpoint: gdb.Breakpoint) -> set[int]:
    return invalid_in(entry_of(breakpoint)) if breakpoint.condition else set()
