from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("streams.cu")

pytestmark = pytest.mark.needs("simulator")


def test_a_kernel_that_has_started_no_block_is_pending(debug):
    gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG))
    gdb.run_to(f"streams.cu:{line_of(SOURCE, 'mark body')} if id == 0")
    rows = [row.lstrip("* ").split() for row in gdb("info cuda kernels").splitlines()[1:]]
    assert [(row[0], row[4]) for row in rows] == [("1", "Active"), ("2", "Pending")]
    assert "Kernel 2 has no threads on the device" in gdb("cuda kernel 2")


@pytest.mark.every_gdb
def test_a_host_thread_that_cannot_go_back_stays_selected(debug):
    gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG))
    gdb.run_to(f"streams.cu:{line_of(SOURCE, 'launch end')}")
    for command in ("reverse-next", "reverse-continue", "reverse-stepi"):
        assert "only kernels run backwards" in gdb(command)
        assert gdb.line() == line_of(SOURCE, "launch end")
    assert "exited normally" in gdb("continue")
