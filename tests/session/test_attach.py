"""Attaching to a program that is already running, and letting it go."""

import os
import signal
import subprocess

import pytest
from harness.gdb import Terminal, wait_until
from harness.product import LANESTEP
from session.programs import kernels, line, place

pytestmark = pytest.mark.every_gdb


@pytest.fixture
def waiting(device):
    """The program's terminal and its id, while it waits for a line before it first uses CUDA."""
    started = []

    def start(mode):
        runner = [LANESTEP, "run"] if device == "sim" else []
        started.append(Terminal([*runner, kernels(), mode]))
        started[-1].expect("pid ")
        return started[-1], int(started[-1].expect("\n"))

    yield start
    for program in started:
        program.close()


def test_attach_before_cuda_then_break_and_detach(debug, waiting):
    program, pid = waiting("wait")
    gdb = debug(options=["-p", pid], cwd=kernels().parent)
    program.type("\n")
    gdb.run_to(f"{place('fill store')} if index == 6", "continue")
    assert "thread (6,0,0)" in gdb("cuda thread")
    assert "detached" in gdb("detach")
    assert program.wait() == 0
    assert "cudaSuccess 200" in program.transcript

    gdb("delete")
    gdb.run_to("fill")
    assert gdb.line() == line("fill first")


def test_attach_between_launches_with_breakpoints_set_before(debug, waiting):
    program, pid = waiting("pause")
    gdb = debug(kernels())
    gdb("break scale<float>", f"attach {pid}", "detach", f"attach {pid}")
    program.type("\n")
    assert "factor=0.5" in gdb("continue")
    assert "exited normally" in gdb("continue")
    assert program.wait() == 0


@pytest.mark.needs("simulator")
def test_the_program_goes_on_when_the_debugger_is_killed(debug, waiting):
    program, pid = waiting("wait")
    gdb = debug(options=["-p", pid], cwd=kernels().parent)
    program.type("\n")
    gdb(f"break {place('copy')}")
    gdb.run_to("fill", "continue")
    gdb.process.send_signal(signal.SIGKILL)
    assert program.wait() == 0
    assert "cudaSuccess 200" in program.transcript


@pytest.mark.needs("simulator")
def test_the_debugger_is_told_why_it_cannot_attach_during_a_kernel(debug):
    program = Terminal([LANESTEP, "run", "sh", "-c", '"$0" spin; exec "$0" wait', kernels()])
    try:
        program.expect("spinning")
        (pid,) = [pid for pid, name in program.processes().items() if name == "kernels"]
        gdb = debug(options=["-p", pid], cwd=kernels().parent)
        assert "has a kernel under way" in gdb.greeting

        os.kill(pid, signal.SIGKILL)
        assert "lanestep:" not in program.expect("pid ")
        pid = int(program.expect("\n"))
        wait_until(lambda: "under way" not in gdb(f"attach {pid}"))
        program.type("\n")
        gdb.run_to("fill", "continue")
        assert gdb.on_device()
    finally:
        program.close()


@pytest.mark.needs("simulator")
def test_processes_that_have_no_simulated_device(debug):
    gdb = debug()
    said = gdb("attach 4194303")
    assert "there is no process 4194303" in said and "lanestep run" not in said
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert "only its host code" in gdb(f"attach {other.pid}")
        assert "detached" in gdb("detach")
    assert other.returncode == 0
