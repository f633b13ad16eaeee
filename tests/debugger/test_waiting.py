"""A step over a loop that waits for another warp lets that warp run."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("waiting.cu")


@pytest.mark.needs("simulator")
@pytest.mark.parametrize("command", ["next", "step"])
def test_a_step_over_a_spin_loop_ends(debug, command):
    gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG))
    gdb.run_to(f"{SOURCE.name}:{line_of(SOURCE, 'wait')} if threadIdx.x == 0")
    gdb("delete", command)
    assert gdb.line() == line_of(SOURCE, "after") and gdb.value("threadIdx.x") == "0"
