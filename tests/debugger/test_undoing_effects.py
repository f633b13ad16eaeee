"""Going back takes back all that a kernel did, so that the program's result stays the same."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("effects.cu")

pytestmark = pytest.mark.needs("history")


def at(marker):
    return f"{SOURCE.name}:{line_of(SOURCE, marker)}"


@pytest.fixture
def stopped(debug):
    def start(scene, location):
        gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG, "-rdc=true", "-lcudadevrt"), scene)
        gdb.run_to(location)
        gdb("delete")
        return gdb

    return start


@pytest.mark.parametrize("command", ["reverse-stepi", "reverse-next", "reverse-continue"])
def test_work_that_a_kernel_queues_runs_once(stopped, command):
    output = stopped("parent", at("parent end"))(command, "continue")
    assert "total 1, words 1 7" in output and "differs" not in output


def test_a_visit_to_a_finished_block_launches_nothing_again(stopped):
    gdb = stopped("parents", at("parent end") + " if blockIdx.x == 7")
    assert "total 8," in gdb("cuda block 0", "continue")


def test_launches_of_a_discarded_future_never_run(stopped):
    gdb = stopped("parent", at("parent end"))
    gdb.run_to(at("parent launch"), "reverse-continue")
    assert "total 20, words 1 7" in gdb("delete", "set var amount = 20", "continue")


def test_what_the_device_runtime_wrote_goes_back_and_comes_again(stopped):
    gdb = stopped("ask_runtime", at("ask end"))
    names = ("(long) allocated", "(long) made", "text")
    first = [gdb.value(name) for name in names]
    assert "thread (0,0,0)" in gdb("cuda who-wrote allocated")
    gdb.run_to(at("ask start"), "reverse-continue")
    assert [gdb.value(name) for name in names[:2]] == ["0", "0"]
    gdb.run_to(at("ask end"), "continue")
    assert [gdb.value(name) for name in names] == first


def test_freed_heap_memory_comes_back_although_it_was_reused(stopped):
    gdb = stopped("churn", at("churn end"))
    gdb.run_to(at("churn read"), "reverse-continue")
    assert [gdb.value(f"early[{i} << 18]") for i in range(6)] == ["5"] * 6
    assert "total 5," in gdb("delete", "continue")


@pytest.mark.parametrize("wanted", [0, 1])
def test_a_graph_condition_goes_back(stopped, wanted):
    gdb = stopped("graph", at("decide end"))
    gdb.run_to(at("decide set"), "reverse-continue")
    assert f"total {wanted}," in gdb("delete", f"set var wanted = {wanted}", "continue")
