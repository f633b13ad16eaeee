"""What only a real GPU has. Run with --device=gpu, and without -n: one debugger at a time."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of, wait_until
from harness.product import BUILD, PATIENCE_SECONDS, PROGRAMS, ROOT, lanestep

pytestmark = pytest.mark.needs("gpu")
SCENES = Path(__file__).parent / "scenes.cu"
RECORDED = ROOT / "tests" / "unit" / "gpu" / "recorded_test.cpp"


def at(marker):
    return f"{SCENES.name}:{line_of(SCENES, marker)}"


def scenes():
    return nvcc.build(SCENES, *nvcc.DEBUG)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def launch():
    """Starts a scene without a debugger, and waits for its first line."""
    processes = []

    def start(scene):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen([scenes(), scene], **pipes))
        processes[-1].stdout.readline()
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_attach_to_running_kernels_twice(debug, launch):
    program = launch("server")
    gdb = debug()
    for release in (0, 1):
        gdb(f"attach {program.pid}")
        gdb.run_to(at("busy-done"), "continue")
        assert gdb.value("milliseconds") == "50"
        gdb(f"set var released = {release}", "delete")
        assert "detached" in gdb("detach")
    assert program.communicate(timeout=PATIENCE_SECONDS)[0].startswith("cudaSuccess")


def test_attach_shows_a_kernel_that_hangs(debug, launch):
    program = launch("hung")
    gdb = debug(options=["-p", program.pid])
    assert "busy(out=" in gdb("info cuda kernels")
    assert at("busy-wait") in gdb("cuda thread 0", "backtrace")
    gdb("set var released = 1", "detach")
    assert program.communicate(timeout=PATIENCE_SECONDS)[0] == "cudaSuccess 1\n"


def test_attach_before_cuda_starts(debug, launch):
    program = launch("late")
    gdb = debug(options=["-p", program.pid])
    program.stdin.write("\n")
    program.stdin.flush()
    gdb.run_to("bump", "continue")
    assert gdb.value("counter + amount") == "42"
    gdb.quit()
    assert program.communicate(timeout=PATIENCE_SECONDS)[0] == "cudaSuccess 42\n"


@pytest.mark.parametrize("victim", ["lanestep", "gdb"])
def test_no_program_is_left_stuck(debug, victim):
    gdb = debug(scenes(), "loops")
    gdb.run_to("loops")
    program = int(gdb("python print(gdb.selected_inferior().pid)"))
    own_gdb = int(gdb("python import os; print(os.getpid())"))
    os.kill(gdb.process.pid if victim == "lanestep" else own_gdb, signal.SIGKILL)
    wait_until(lambda: not is_alive(program))


def test_sass_registers_and_a_second_debugger(debug):
    gdb = debug(scenes(), "recursion")
    gdb.run_to(at("deepest") + " if n == 3")
    assert re.search(r"CALL\.REL|RET\.ABS", gdb("disassemble"))
    assert re.match(r"=> \S+ <.*>:\s+[A-Z]+", gdb("x/i $pc"))
    gdb("up 4")
    assert gdb.value("twice") == "14"
    gdb("set var twice = 15", "down 4")
    assert gdb.value("$R1") in gdb("info cuda registers R1")
    second = lanestep("--device=gpu", "-batch", scenes())
    assert second.returncode != 0
    assert "already debugging" in second.stderr
    assert "cudaSuccess 211" in gdb("continue")


def test_contexts_and_device_memory_from_the_host(debug):
    gdb = debug(scenes(), "contexts")
    gdb.run_to(at("bump") + " if amount == 2")
    assert gdb.value("counter") == "7"
    assert len(re.findall(r"0x[0-9a-f]+ +0 ", gdb("info cuda contexts"))) == 2
    gdb.run_to("printf", "continue")
    gdb("up")
    assert gdb.value("*out@2") == "{44, 0}"


def test_a_fault_in_optimised_code_names_its_line(debug):
    gdb = debug(nvcc.build(SCENES, *nvcc.LINEINFO), "wild")
    report = gdb("run")
    assert "Warp Illegal Address" in report
    assert at("wild") in report
    assert "Program terminated" in gdb("continue")


def test_faults_have_cuda_gdbs_names_at_their_lines(debug):
    gdb = debug(nvcc.build(PROGRAMS / "faults.cu", *nvcc.DEBUG))
    for bug, name, line, thread in [
        ("null_write", "Warp Illegal Address (CUDA_EXCEPTION_14)", 11, "5"),
        ("misaligned", "Warp Misaligned Address (CUDA_EXCEPTION_6)", 14, "3"),
    ]:
        assert name in gdb(f"run {bug}")
        assert (gdb.line(), gdb.value("threadIdx.x")) == (line, thread)
        assert "the program is ended" in gdb("continue")


def test_an_assert_in_optimised_code_names_its_line_and_thread(debug):
    gdb = debug(nvcc.build(SCENES, *nvcc.LINEINFO), "asserts")
    assert "Warp Assert" in gdb("run")
    assert (gdb.line(), gdb.value("threadIdx.x")) == (line_of(SCENES, "assert"), "7")


def test_failed_calls_are_reported(debug):
    gdb = debug(scenes(), "refused")
    output = gdb("run")
    assert "warning: Cuda API error detected: cudaLaunchKernel" in output
    assert re.search("a launch failed: .*1025.*1024", output)
    assert "Cuda API error detected" in gdb("set cuda api_failures stop", "run")
    assert at("refused") in gdb("backtrace")
    assert gdb.value("$cuda_api_failure_return_code") == "1"


def test_launch_blocking_holds_the_host_in_the_launch(debug):
    gdb = debug(scenes(), "loops")
    gdb("set cuda launch_blocking on")
    gdb.run_to("loops")
    assert "__device_stub__Z5loops" in gdb("thread 1", "backtrace")


def test_a_child_that_gdb_follows(debug):
    gdb = debug(scenes(), "fork")
    gdb("set follow-fork-mode child")
    gdb.run_to("bump")
    assert gdb.on_device()
    assert "cudaSuccess 42" in gdb("continue")


def test_what_needs_the_simulator_says_so(debug):
    gdb = debug(scenes(), "managed")
    gdb.run_to(at("bump"))
    for command in (
        "reverse-next",
        "reverse-continue",
        "watch out[0]",
        "cuda who-wrote out[0]",
        "info cuda access",
        "set cuda check on",
    ):
        assert "--device=sim" in gdb(command), command
    assert "cudaSuccess 43" in gdb("set var counter = 42", "continue")


@pytest.mark.parametrize("name", re.findall(r"TEST_F\(Recorded, (\w+)", RECORDED.read_text()))
def test_a_recorded_session_on_the_real_driver(device, name):
    """With LANESTEP_GPU_RECORDINGS=FOLDER, this also records it again."""
    subprocess.run(
        [BUILD / "tests" / "unit_gpu", f"--gtest_filter=Recorded.{name}"],
        cwd=ROOT,
        env={**os.environ, "LANESTEP_GPU_SCENES": str(scenes())},
        timeout=PATIENCE_SECONDS,
        check=True,
    )


def test_a_build_for_an_older_gpu_takes_conditions_before_it_runs(debug):
    """As the README builds it: the driver compiles its PTX."""
    gdb = debug(nvcc.build(ROOT / "examples" / "dot_product.cu", *nvcc.DEBUG, arch=None))
    gdb.run_to("dot_product.cu:11 if i == 70")
    assert gdb.value("product") == "140"
    gdb("next")
    assert gdb.value("partial[6]") == "140"
    assert "exited normally" in gdb("continue")
