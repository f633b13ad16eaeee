"""Steps that must wait at a barrier for a warp that is far behind."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("laggard.cu")


@pytest.fixture
def gdb(debug):
    session = debug(nvcc.build(SOURCE, *nvcc.DEBUG))
    session.run_to(f"laggard.cu:{line_of(SOURCE, 'start')}")
    session("delete", "cuda thread 0", "next", "next")
    assert session.line() == line_of(SOURCE, "barrier")
    return session


def test_a_step_over_the_barrier_brings_the_other_warp(gdb):
    gdb("next")
    assert gdb.line() == line_of(SOURCE, "past")
    gdb("next", "next")
    assert (gdb.line(), gdb.value("sum")) == (line_of(SOURCE, "store"), "1")
    gdb("cuda thread 32")
    assert gdb.line() >= line_of(SOURCE, "barrier")


@pytest.mark.parametrize("turn", [2, 97, 99])
def test_a_thread_that_waits_in_the_barrier_can_be_stepped(gdb, turn):
    gdb.run_to(f"laggard.cu:{line_of(SOURCE, 'turn')} if turn == {turn}", "continue")
    gdb("delete", "cuda thread 0")
    # A GPU shows a waiting warp at the next instruction.
    for _ in range(line_of(SOURCE, "store") - gdb.line()):
        gdb("next")
    assert (gdb.line(), gdb.value("sum")) == (line_of(SOURCE, "store"), "1")
