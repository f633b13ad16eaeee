"""A hit that does not stop leaves the user's command, and the focus, alone."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("passing.cu")

pytestmark = [pytest.mark.needs("simulator"), pytest.mark.every_gdb]


def at(marker):
    return f"{SOURCE.name}:{line_of(SOURCE, marker)}"


def is_at(gdb, marker, thread=1):
    return (gdb.line(), gdb.value("threadIdx.x")) == (line_of(SOURCE, marker), str(thread))


@pytest.fixture
def stopped(debug):
    def start(marker):
        gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG))
        gdb("set cuda launch_blocking on")  # or the host might come back before the hits
        gdb.run_to(f"{at(marker)} if threadIdx.x == 1")
        gdb("delete")
        return gdb

    return start


@pytest.mark.parametrize("command", ["next", "step", f"advance {at('call')}"])
def test_a_step_goes_on_after_another_warps_dprintf(stopped, command):
    gdb = stopped("barrier")
    output = gdb(f'dprintf {at("store")},"stored %d\\n",t', command)
    assert output.count("stored 32") == 1 and "Switching focus" not in output
    assert is_at(gdb, "call")
    assert "exited normally" in gdb("continue")


def test_next_keeps_its_lane_through_ignored_hits(stopped):
    gdb = stopped("branch")
    gdb(f"break {at('even')}", "ignore 2 9", "next")
    assert is_at(gdb, "odd")
    gdb("next")
    assert is_at(gdb, "atomic") and "hit 1 time" in gdb("info breakpoints")


def test_next_goes_on_after_a_hit_deep_in_a_call(stopped):
    gdb = stopped("call")
    assert gdb(f'dprintf {at("inner")},"in %d\\n",value', "next").count("in 1\n") == 1
    assert is_at(gdb, "branch")


def test_a_real_stop_after_a_passed_hit_ends_the_step(stopped):
    gdb = stopped("barrier")
    gdb(f'dprintf {at("store")},"stored\\n"', f"break {at('barrier')} if t == 40")
    assert "Breakpoint 3, " in gdb("next") and is_at(gdb, "barrier", 40)
    gdb("delete", "next")
    assert is_at(gdb, "call", 40)


@pytest.mark.parametrize(
    ("start", "watched", "end"), [("barrier", "tile[40]", "call"), ("atomic", "total", "end")]
)
def test_next_goes_on_after_a_watchpoint_with_a_false_condition(stopped, start, watched, end):
    gdb = stopped(start)
    assert "Switching focus" not in gdb(f"watch {watched} if {watched} < 0", "next")
    assert is_at(gdb, end)


def test_the_focus_is_told_only_where_the_program_stops(stopped):
    gdb = stopped("store")
    output = gdb(f"break {at('end')} if t % 32 == 5", "ignore 2 3", "continue")
    assert output.count("Switching focus") == 1 and gdb.value("blockIdx.x") == "1"


def test_reverse_next_heeds_a_condition_deep_in_a_call(stopped):
    gdb = stopped("branch")
    gdb(f"break {at('inner')} if value == 77", "reverse-next")
    assert is_at(gdb, "call")
    gdb("next", "condition 2 value == 1")
    assert "Breakpoint 2, " in gdb("reverse-next") and is_at(gdb, "inner")


def test_next_off_the_end_reaches_the_host_through_passed_hits(stopped):
    gdb = stopped("end")
    output = gdb(f'dprintf {at("store")},"stored\\n"', "next", "next")
    assert "stored" in output and not gdb.on_device() and gdb.function() == "main"
    assert "exited normally" in gdb("continue")
