"""One session holds both sides: breakpoints, stepping and Ctrl-C cross between them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of
from session.programs import KERNELS, kernels, line, place

PLUGIN = Path(__file__).with_name("plugin.cu")
pytestmark = pytest.mark.every_gdb


def test_no_breakpoint_stops_in_a_host_stub(debug):
    gdb = debug(kernels())
    gdb.run_to("fill")
    assert (gdb.on_device(), gdb.line()) == (True, line("fill first"))
    gdb("delete")
    for marker in ("fill opens", "fill closes"):
        gdb.run_to(place(marker))
        assert gdb.on_device()
        assert "cudaSuccess 200" in gdb("continue")
        gdb("delete")


@pytest.mark.parametrize("host_level", ["-O0", "-O2"])
def test_static_and_template_kernels_stop_on_the_device(debug, host_level):
    program = kernels() if host_level == "-O0" else nvcc.build(KERNELS, *nvcc.DEBUG, host_level)
    gdb = debug(program, "queue")
    gdb("break slow", "break hidden", "break scale")
    for command in ("run", *["continue"] * 4):
        assert '"CUDA" hit Breakpoint' in gdb(command)
    assert "exited normally" in gdb("continue")


def test_a_template_in_a_header_stops_in_each_instance(debug):
    gdb = debug(kernels())
    header = KERNELS.with_name("scale.cuh")
    assert "scale<int>" in gdb.run_to(f"scale.cuh:{line_of(header, 'scale')}")
    assert "factor=0.5" in gdb("continue")
    assert "scale<float>" in gdb("backtrace")
    assert "exited normally" in gdb("continue")


def test_a_condition_set_before_run_holds_in_each_run(debug):
    gdb = debug(kernels())
    gdb(f"break {place('fill store')} if index == 9 && base > 0.5f")
    for _ in range(2):
        assert "Breakpoint 1, " in gdb("run")
        assert gdb.value("threadIdx.x") == "9"


def test_stepping_into_a_kernel_and_off_its_end(debug):
    gdb = debug(kernels())
    gdb.run_to(place("launch"))
    gdb("step")
    assert (gdb.on_device(), gdb.line()) == (True, line("fill first"))
    gdb("next", "next", "next")
    assert (gdb.on_device(), gdb.function()) == (False, "main")
    assert gdb.line() in (line("launch"), line("after launch"))
    assert "cudaSuccess 200" in gdb("continue")


def test_stepping_into_a_launch_passes_the_kernels_queued_before_it(debug):
    gdb = debug(kernels(), "queue")
    gdb.run_to(place("behind others"))
    gdb("step")
    assert gdb.on_device() and "hidden" in gdb.function()


def test_a_child_that_uses_cuda_is_announced(debug):
    output = debug(kernels(), "child")("break fill", "run")
    assert "is not debugged" in output or "was not debugged" in output
    assert "cudaSuccess 200" in output


def test_a_second_program_is_refused_while_the_first_lives(debug):
    gdb = debug(kernels())
    gdb.run_to(place("fill store"))
    assert "another inferior" in gdb("clone-inferior", "inferior 2", "run")
    assert "cudaSuccess 200" in gdb("inferior 1", "continue")


def test_stepping_off_a_kernel_waits_for_the_host_to_leave_cuda(debug):
    gdb = debug(kernels())
    gdb.run_to(place("fill closes"))
    gdb("next")
    assert (gdb.on_device(), gdb.function()) == (False, "main")


def test_stepping_into_a_launch_that_fails_stays_on_the_host(debug):
    gdb = debug(kernels(), "refused")
    gdb.run_to(place("launch"))
    gdb("step")
    assert (gdb.on_device(), gdb.function()) == (False, "main")
    assert gdb.line() in (line("launch"), line("after launch"))


def test_ctrl_c_and_host_stops_find_the_running_kernel(debug):
    gdb = debug(kernels(), "spin")
    gdb.run_to(place("while spinning"))
    assert not gdb.on_device()
    assert '"CUDA"' in gdb("info threads")
    gdb.send("continue")
    gdb.expect("spinning")
    assert "received signal SIGINT" in gdb.interrupt()
    assert (gdb.on_device(), gdb.function()) == (True, "spin")
    assert "cannot call functions" in gdb('print (int) puts("no")')
    assert "cudaSuccess 200" in gdb("set var go[0] = 1", "continue")


@pytest.mark.needs("simulator")
def test_a_breakpoint_on_the_runtime_stops_once_for_each_call(debug):
    gdb = debug(kernels())
    gdb.run_to("cudaMemcpy")
    assert "main" in gdb("backtrace")
    assert "= 100 'd'" in gdb('print *(char*) getenv("TERM")')
    assert "cudaSuccess 200" in gdb("continue")


def call_from_cpp(library, _folder):
    return nvcc.build(PLUGIN.with_name("caller.cpp"), "-cudart", "none", "-ldl"), library


def call_from_python(library, _folder):
    script = f"import ctypes; print('gave', ctypes.CDLL('{library}').plugin_run(5))"
    return Path(sys.executable).resolve(), "-c", script


def call_from_c_sharp(_library, folder):
    if not shutil.which("mcs"):
        pytest.skip("Mono's compiler, mcs, is not installed")
    subprocess.run(["mcs", PLUGIN.with_name("caller.cs"), f"-out:{folder}/caller.exe"], check=True)
    return shutil.which("mono"), folder / "caller.exe"


@pytest.mark.parametrize("caller", [call_from_cpp, call_from_python, call_from_c_sharp])
def test_a_library_that_another_language_loads(debug, caller, tmp_path):
    library = nvcc.build(PLUGIN, *nvcc.DEBUG, "-shared", "-Xcompiler=-fPIC", output="plugin.so")
    gdb = debug(*caller(library, tmp_path), cwd=library.parent)
    gdb(f"break plugin.cu:{line_of(PLUGIN, 'triple')} if value == 12")
    gdb.run_to(f"plugin.cu:{line_of(PLUGIN, 'plugin launch')}")
    assert gdb.value("calls") == "1"
    gdb("step")
    assert (gdb.on_device(), gdb.line()) == (True, line_of(PLUGIN, "compute first"))
    assert "triple (value=12)" in gdb("continue")
    assert gdb.value("threadIdx.x") == "7"
    assert "gave 21" in gdb("continue")
