from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("cooperative.cu")


@pytest.mark.parametrize("linking", [(), ("-rdc=true",)], ids=["whole", "separate"])
def test_a_cooperative_launch_has_all_its_blocks(debug, linking):
    gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG, *linking))
    thread = "blockIdx.x == 2 && blockIdx.y == 1 && threadIdx.x == 1"
    output = gdb.run_to(f"cooperative.cu:{line_of(SOURCE, 'write')} if {thread}")
    assert (gdb.value("gridDim"), gdb.value("rank")) == ("{x = 3, y = 2, z = 1}", "321")
    output += gdb("delete", "next", "next", "step", "next")
    assert gdb.value("neighbour") == "1"
    output += gdb("up")
    assert gdb.value("rank") == "321"
    assert "lanestep: " not in output
    assert "first 64" in gdb("continue")
