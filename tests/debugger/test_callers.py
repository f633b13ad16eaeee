"""A stop shows the user's own line, wherever the thing itself happened."""

import re
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

CALLERS = Path(__file__).with_name("callers.cu")
pytestmark = pytest.mark.every_gdb


def line(marker):
    return line_of(CALLERS, marker)


def place(marker):
    return f"callers.cu:{line(marker)}"


@pytest.fixture
def callers(debug):
    return lambda scene: debug(nvcc.build(CALLERS, *nvcc.DEBUG), scene)


@pytest.mark.needs("watchpoints")
def test_a_watch_stops_in_the_call_that_queued_the_write(callers):
    gdb = callers("copies")
    gdb.run_to(place("main ready"))
    gdb("watch -l *watched")
    for operation, marker in [("a memset", "main memset"), ("a copy", "main copy")]:
        named = re.findall(r"The access was by (.*)\.", gdb("continue"))
        assert named == [f"{operation}, called at {place(marker)}"]
        assert gdb.line() == line(marker)
    # This one cannot run until the host has gone on.
    assert f"a memset, called at {place('main blocked memset')}" in gdb("continue")
    assert "cudaSuccess" in gdb("delete", "continue")


@pytest.mark.needs("watchpoints", "history")
def test_an_atomic_is_shown_at_the_line_that_called_it(callers):
    gdb = callers("tally")
    gdb.run_to(place("tally start"))
    assert place("tally global") in gdb("delete", "watch count", "continue")
    assert (gdb.line(), gdb.value("step")) == (line("tally global"), "1")
    for variable, marker in [("in_block", "tally shared"), ("count", "tally global")]:
        assert f"in tally at {place(marker)}, through atomicAdd" in gdb(
            f"cuda who-wrote {variable}"
        )
    assert gdb("frame 0", "info locals").endswith("No locals.\n")
    gdb("cuda goto-write count")
    assert gdb.line() == line("tally global")


@pytest.mark.needs("exact_faults")
def test_a_trap_is_shown_at_the_line_that_called_it(callers):
    gdb = callers("trap")
    assert "CUDA Exception" in gdb("run")
    assert (gdb.line(), gdb.value("reason")) == (line("give_up trap"), "5")


@pytest.mark.needs("watchpoints", "history")
def test_the_old_value_is_that_of_the_moment_moved_to(callers):
    gdb = callers("tally")
    gdb.run_to(place("tally start"))
    gdb("delete", "watch count", "continue")
    for move in ("cuda block 599 thread 0", "cuda goto-write count"):
        gdb(move)
        before = int(gdb.value("count"))
        assert f"Old value = {before}\nNew value = {before + 32}" in gdb("continue")


@pytest.mark.needs("simulator")
def test_a_finding_at_a_call_stops_the_host_with_its_whole_report(callers):
    gdb = callers("too_long")
    output = gdb("set cuda check on", "run")
    assert "bad-copy" in output and "called by" in output
    assert gdb.line() == line("main too long")
    assert "exited normally" in gdb("continue")
    output = gdb("run streams")
    assert "race between streams" in output and place("main racing copy") in output
    assert "SIGTRAP" in output and "exited normally" in gdb("continue")
