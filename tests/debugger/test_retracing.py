"""The history shows what the way forwards showed, or would have."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("retrace.cu")

pytestmark = [pytest.mark.needs("history"), pytest.mark.every_gdb]


def at(marker):
    return f"{SOURCE.name}:{line_of(SOURCE, marker)}"


def thread_of(gdb):
    return int(gdb.value("blockIdx.x")), int(gdb.value("threadIdx.x"))


@pytest.fixture
def stopped(debug):
    def start(scene, location):
        gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG), scene)
        gdb.run_to(location)
        gdb("delete")
        return gdb

    return start


@pytest.mark.parametrize("kernel", ["calls", "loops", "recursion", "inlining"])
def test_reverse_next_retraces_next(stopped, kernel):
    gdb = stopped(kernel, kernel)
    way = []
    while gdb.line() != line_of(SOURCE, f"{kernel} end"):
        way.append((gdb.line(), gdb.value("$pc")))
        gdb("next")
    for place in reversed(way):
        gdb("reverse-next")
        assert (gdb.line(), gdb.value("$pc")) == place


@pytest.mark.parametrize("kernel", ["calls", "loops", "recursion", "inlining"])
def test_reverse_step_retraces_step(stopped, kernel):
    gdb = stopped(kernel, kernel)
    start, way, back = gdb.value("$pc"), [], []
    while gdb.line() != line_of(SOURCE, f"{kernel} end"):
        way.append(gdb.line())
        gdb("step")
    while gdb.value("$pc") != start:
        gdb("reverse-step")
        back.insert(0, gdb.line())
        assert len(back) < 100
    # As on the host, GDB also stops at a function's heading, and in a line that a call returns to.
    headings = {
        n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if "__device__" in text
    }
    rest = iter(back)
    assert all(line in rest for line in way), (way, back)
    assert set(back) <= set(way) | headings


@pytest.mark.parametrize("scene", ["warps", "barrier"])
@pytest.mark.parametrize("thread", [0, 40])
def test_breakpoints_see_warps_on_their_way_to_a_shared_stop(stopped, scene, thread):
    gdb = stopped(scene, at("warps end"))
    gdb(f"break {at('warps call')} if threadIdx.x == {thread}")

    def stop_after(command):
        assert "Breakpoint 2, " in gdb(command)
        assert gdb.line() == line_of(SOURCE, "warps call") and gdb.value("a") == str(thread)
        return thread_of(gdb)

    assert [stop_after("reverse-continue") for _ in range(2)] == [(1, thread), (0, thread)]
    assert "history" in gdb("reverse-continue")
    assert [stop_after("continue") for _ in range(2)] == [(0, thread), (1, thread)]
    assert "exited normally" in gdb("continue")


def test_a_shared_stop_stays_one_when_another_breakpoint_interrupts_it(stopped):
    gdb = stopped("warps", at("warps end"))
    gdb("reverse-continue", f"break {at('warps end')}")
    gdb(f"break {at('warps call')} if threadIdx.x == 40")
    assert "Breakpoint 3, " in gdb("continue") and thread_of(gdb) == (0, 40)
    assert "Breakpoint 3, " in gdb("continue") and thread_of(gdb) == (1, 40)
    assert "Breakpoint 2, " in gdb("continue")
    assert "exited normally" in gdb("continue")


@pytest.mark.parametrize("scene", ["warps", "barrier"])
@pytest.mark.parametrize("thread", [0, 40])
def test_reverse_finish_from_a_shared_stop(stopped, scene, thread):
    gdb = stopped(scene, at("twice return"))
    gdb(f"cuda block 1 thread {thread}", "reverse-finish")
    assert gdb.line() == line_of(SOURCE, "warps call") and thread_of(gdb) == (1, thread)


def test_a_breakpoint_sees_a_warp_that_waited_long_where_a_step_left_it(stopped):
    gdb = stopped("long_turns", at("turns start"))
    gdb("next", "cuda block 1", "next")
    gdb.run_to(at("turns end"), "continue")
    gdb("delete", f"break {at('turns second')}")
    blocks = []
    while "Breakpoint 3, " in gdb("reverse-continue"):
        blocks.append(thread_of(gdb)[0])
    assert sorted(blocks) == [0, 1]
