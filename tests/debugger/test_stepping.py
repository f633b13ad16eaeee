from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of


def test_a_step_moves_one_warp_and_stays_with_its_lane(scene):
    gdb = scene("halves")
    gdb.stop_at("halves branch")
    gdb("delete", "cuda thread 20")
    for marker in ("halves high", "halves join"):
        gdb("next")
        assert gdb.is_at(marker) and gdb.focus() == (0, 20)
    assert gdb.value("data[20]") == "-2"
    gdb("cuda thread 32")
    assert gdb.is_at("halves branch")


def test_a_step_over_a_barrier_takes_only_its_own_block_that_far(scene):
    gdb = scene("rounds")
    gdb.stop_at("rounds store")
    gdb("next", "next", "next")
    assert gdb.is_at("rounds keep") and gdb.focus() == (0, 0)
    assert gdb.value("sum") == "63"
    while not gdb.is_at("rounds load"):
        gdb("next")
        assert gdb.focus() == (0, 0)
    assert gdb.value("round") == "1"
    gdb("cuda block 1")
    assert gdb.is_at("rounds store") and gdb.value("round") == "0"


@pytest.mark.every_gdb
def test_steps_through_recursion(scene):
    gdb = scene("recurse")
    gdb.stop_at("recurse call")
    gdb("delete", "cuda thread 1", "step", "next")
    assert gdb.is_at("factorial call") and gdb.value("n") == "4"
    gdb("next")
    assert gdb.is_at("factorial return")
    assert (gdb.value("n"), gdb.value("rest"), gdb.focus()) == ("4", "6", (0, 1))
    assert "= 24" in gdb("finish")
    gdb(f"until {gdb.at('recurse store')}")
    assert (gdb.value("result"), gdb.focus()) == ("24", (0, 1))


@pytest.mark.needs("simulator")
def test_a_step_over_a_spin_loop_lets_another_block_end_it(scene):
    gdb = scene("handshake")
    gdb.stop_at("handshake wait", "blockIdx.x == 0")
    gdb("delete", "next")
    assert gdb.is_at("handshake done") and gdb.focus() == (0, 0)


def test_autostep_is_accepted(scene):
    gdb = scene("halves")
    assert "Autostep 1" in gdb(f"autostep {gdb.at('halves branch')} for 3 lines")
    assert gdb.at("halves branch") in gdb("info autosteps")
    assert "exited normally" in gdb("run")


@pytest.mark.needs("simulator")
def test_a_step_waits_for_a_lock_that_other_lanes_and_blocks_want(scene):
    gdb = scene("queue")
    gdb.stop_at("queue wait")
    gdb("delete", "cuda block 1 thread 5", "next")
    assert gdb.is_at("queue turn") and (gdb.focus(), gdb.value("*lock")) == ((1, 5), "1")
    assert "cudaSuccess 0 80" in gdb("continue")


@pytest.mark.every_gdb
def test_step_passes_over_the_toolkits_headers_unless_asked(scene):
    gdb = scene("queue")
    gdb.stop_at("queue turn")
    gdb("delete", "next", "step", "step")
    assert gdb.function().startswith("queue")
    gdb.stop_at("queue wait")
    gdb("delete", "set cuda step_into_toolkit on", "step")
    assert "atomicCAS" in gdb.function()


def test_next_from_a_branch_does_not_enter_the_inlined_call_after_it(debug):
    source = Path(__file__).with_name("inlined.cu")
    gdb = debug(nvcc.build(source, *nvcc.DEBUG))
    gdb.run_to(f"inlined.cu:{line_of(source, 'branch')}")
    for marker in ("tile", "store"):
        gdb("delete", "next")
        assert gdb.line() == line_of(source, marker)


@pytest.mark.every_gdb
def test_step_crosses_the_toolkits_inlined_code_without_asking_gdb(debug):
    source = Path(__file__).with_name("inlined.cu")
    gdb = debug(nvcc.build(source, *nvcc.DEBUG))
    gdb.run_to(f"inlined.cu:{line_of(source, 'branch')}")
    gdb("delete", "next")
    packets = gdb("with debug remote 1 -- step")
    assert packets.count("$vCont;") == 1
    assert gdb.line() == line_of(source, "store")
    gdb("step")
    assert gdb.function() == "doubled"
    assert gdb.value("rank") == "0"


def test_labels_and_the_heads_of_loops_are_not_passed(scene):
    gdb = scene("leap")
    gdb.stop_at("leap end", "threadIdx.x == 3")
    gdb("delete")
    gdb.stop_at("leap start")
    for marker in ("loop", "body", "loop", "body", "loop", "end"):
        gdb("next")
        assert gdb.is_at(f"leap {marker}")


def test_a_watchpoint_does_not_make_finish_move_other_warps(scene, device):
    gdb = scene("recurse")
    gdb.stop_at("recurse call")
    output = gdb("delete", "watch data[40]")
    assert ("--device=sim" in output) == (device != "sim")
    assert "= 6" in gdb("step", "finish")
    gdb("cuda thread 40")
    assert gdb.is_at("recurse call") and gdb.value("data[40]") == "0"


def test_next_stays_in_the_users_file_over_nested_inlined_calls(debug):
    source = Path(__file__).with_name("groups.cu")
    gdb = debug(nvcc.build(source, *nvcc.DEBUG))
    gdb.run_to("ranks")
    lines = [gdb.line()]
    for _ in range(5):
        gdb("next")
        lines.append(gdb.line())
    first = line_of(source, "first")
    assert lines == list(range(first, first + 6))
