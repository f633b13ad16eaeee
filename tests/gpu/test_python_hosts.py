"""Kernels that Python frameworks launch on a real GPU. A framework that is absent is skipped."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("gpu")
HOSTS = Path(__file__).parent / "hosts"


def script_for(framework, name):
    if importlib.util.find_spec(framework) is None:
        pytest.skip(f"{framework} is not installed")
    return sys.executable, HOSTS / name


def assert_ends_well(gdb):
    output = gdb("delete", "continue")
    assert "total 8016" in output
    assert "exited normally" in output


def inspect_scaling(gdb, place):
    """Each script's kernel has `value` from element `i`, and scales it by 3 on the next line."""
    gdb.run_to(f"{place} if threadIdx.x == 5")
    assert gdb.on_device()
    for _ in range(2):
        if "scaled" not in gdb("frame"):
            gdb("next")
    assert (gdb.value("i"), gdb.value("value")) == ("5", "73")
    gdb("next")
    assert gdb.value("scaled") == "219"
    assert_ends_well(gdb)


@pytest.mark.parametrize("runner", [(), ("-m", "pycuda.debug")], ids=["plain", "pycuda.debug"])
def test_pycuda(debug, runner):
    python, script = script_for("pycuda", "source_module.py")
    inspect_scaling(debug(python, *runner, script, cwd=HOSTS), "triple")


def test_cupy(debug):
    inspect_scaling(debug(*script_for("cupy", "raw_kernel.py"), cwd=HOSTS), "triple")


def test_numba(debug):
    inspect_scaling(debug(*script_for("numba", "numba_kernel.py"), cwd=HOSTS), "numba_kernel.py:13")


def test_pytorch_extension(debug):
    command = script_for("torch", "torch_extension.py")
    subprocess.run([*command, "--build-only"], check=True)
    inspect_scaling(debug(*command, cwd=HOSTS), "triple")


def test_triton(debug):
    gdb = debug(*script_for("triton", "triton_kernel.py"), cwd=HOSTS)
    assert "value = tl.load" in gdb.run_to("triton_kernel.py:11")
    assert gdb.on_device()
    assert "triple" in gdb("backtrace")
    gdb("next")
    assert gdb.line() in (10, 12, 13)
    assert_ends_well(gdb)
