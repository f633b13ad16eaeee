"""Addresses, classes and names mean in the debugger what they mean in the program."""

import re
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("objects.cu")
OTHER = Path(__file__).with_name("other_unit.cu")


def at(marker):
    return f"objects.cu:{line_of(SOURCE, marker)}"


@pytest.fixture
def gdb(debug):
    return debug(nvcc.build([SOURCE, OTHER], *nvcc.DEBUG, "-rdc=true"))


def test_a_variable_has_the_address_that_the_program_uses(gdb):
    stop = gdb.run_to(f"{at('follow')} if ours == &tile[2] && mine - own == 2")
    assert "one thread at a time" not in stop
    assert gdb.value("t") == "2"
    assert (gdb.value("mine == &own[2]"), gdb.value("ours - tile")) == ("true", "2")
    assert "false" not in gdb("cuda across warp ours == &tile[t]")
    gdb("set var mine = &own[3]")
    assert "followed 4," in gdb("continue")


def test_an_address_that_only_the_debugger_has_is_not_stored(gdb):
    gdb.run_to(f"{at('follow')} if t == 2")
    assert "Cannot access memory" in gdb("set var mine = &t")
    assert "followed 3," in gdb("continue")


@pytest.mark.every_gdb
@pytest.mark.parametrize("condition", ["sized[t] == 4", "$laneid == 4", "$tid.x == 4"])
def test_a_condition_picks_its_thread(gdb, condition):
    assert "Error" not in gdb.run_to(f"{at('follow')} if {condition}")
    assert gdb.value("t") == "4"


def test_a_cast_from_a_second_base_moves_the_pointer(gdb):
    gdb.run_to(f"{at('call')} if ((Both*)second)->first == 3")
    assert gdb.value("t") == "3"


def test_a_virtual_base_is_not_read_from_the_wrong_place(gdb):
    gdb.run_to(at("call"))
    shown = gdb.value("*right")
    assert "right = 13" in shown and "root" not in shown


def test_step_enters_a_virtual_function_of_a_second_base(gdb):
    gdb.run_to(at("call"))
    gdb("delete", "step")
    assert gdb.line() == line_of(SOURCE, "weight")
    while gdb.function() == "Both::weight":
        gdb("step")
    assert gdb.function() == "derive"


def test_step_enters_the_constructor_of_a_base(gdb):
    gdb.run_to(at("make"))
    gdb("delete", "step")
    lines = []
    while gdb.function() != "derive":
        lines.append(gdb.line())
        gdb("step")
    assert line_of(SOURCE, "construct") in lines and 0 not in lines


def test_each_linked_source_has_its_own_static_variables(gdb):
    gdb.run_to(f"{at('follow')} if bias == 10")
    assert (gdb.value("bias"), gdb.value("'other_unit.cu'::bias")) == ("10", "20")
    gdb("delete")
    gdb.run_to(f"other_unit.cu:{line_of(OTHER, 'other')} if bias == 20", "continue")
    assert (gdb.value("bias"), gdb.value("shared_name")) == ("20", "3")
    assert gdb.value("'objects.cu'::bias") == "10"
    assert "other 102" in gdb("set var bias = 99", "continue")


@pytest.mark.needs("history")
def test_who_wrote_follows_the_hosts_pointer_to_a_managed_variable(gdb):
    gdb.run_to(at("pointed"))
    assert "through atomicAdd" in gdb("cuda who-wrote total")


def test_a_static_kernel_of_a_linked_program_has_its_own_name(gdb):
    assert re.search(r"Breakpoint [\d.]+, other \(out=", gdb.run_to("other"))
    assert gdb.on_device()


def test_the_host_sees_the_static_variable_of_each_source(gdb):
    gdb.run_to(at("pointed"))
    assert (gdb.value("'objects.cu'::bias"), gdb.value("'other_unit.cu'::bias")) == ("10", "20")


@pytest.mark.needs("watchpoints")
@pytest.mark.parametrize(
    ("place", "values"),
    [("own[0]", (1, 6)), ("*first", (1, 6)), ("step", (5, 10)), ("out[40]", (0, 7))],
)
def test_a_watchpoint_stays_with_its_place_when_the_focus_moves(gdb, place, values):
    gdb.run_to(f"{at('change')} if t == 5")
    output = gdb("delete", f"watch {place}", "cuda thread 9", "continue")
    assert "Old value = {}\nNew value = {}\n".format(*values) in output
