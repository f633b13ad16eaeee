"""`lanestep capture`, and replaying what it saved. With --device=gpu this goes through CUPTI."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import nvcc
from harness.check import check, lines_of, marked_lines
from harness.product import ROOT, lanestep

HERE = Path(__file__).parent
SOURCE = HERE / "scenes.cu"
FRAMEWORKS = ROOT / ".tools" / "python-frameworks" / "bin" / "python"
SAXPY = """
__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i]%s;
}
"""


def assert_replays(*arguments):
    result = lanestep("run", *arguments)
    assert result.returncode == 0 and "outputs match" in result.stderr, result.stderr
    return result


def test_saves_the_chosen_launch_and_only_what_it_can_reach(capture, tmp_path):
    result = capture("steps", "--kernel", "sax.y", "--skip", "2")
    assert (result.returncode, result.stdout) == (0, "cudaSuccess, sum 2997000.00\n")
    assert "holds the program's data, 2.3 MiB" in result.stderr
    assert list(tmp_path.iterdir()) == [result.file]

    replay = assert_replays(result.file, "--save", tmp_path / "out")
    assert re.search(
        rf"from steps at .*scenes.cu:{min(marked_lines(SOURCE, 'launch'))}", replay.stderr
    )
    assert np.array_equal(np.load(tmp_path / "out/saxpy.y.npy")[:1000], 6 * np.arange(1000))
    assert (tmp_path / "out/source/scenes.cu").read_text() == SOURCE.read_text()


@pytest.mark.parametrize(
    "scene, options",
    [
        ("pointers", ["--kernel", "walk", "--skip", "1"]),
        ("textures", []),
        ("tensor_maps", []),
        ("cooperative", []),
    ],
)
def test_everything_that_a_kernel_can_reach_is_replayed(capture, scene, options):
    result = capture(scene, *options)
    assert result.returncode == 0, result.stderr
    assert_replays(result.file)
    check(result.file).assert_clean()


def test_handles_among_the_arguments_are_not_taken_for_pointers(capture, tmp_path):
    assert_replays(capture("textures", "--kernel", "copy_row").file, "--save", tmp_path)
    assert np.load(tmp_path / "copy_row.out.npy").tolist() == list(range(16))


def test_on_fault_finds_the_launch_that_faults(capture):
    result = capture("fault", "--on-fault")
    assert result.returncode == 0 and "scatter, after 2 others" in result.stderr, result.stderr
    replay = lanestep("run", result.file)
    assert replay.returncode == 2 and "ILLEGAL_ADDRESS, as it did on" in replay.stderr
    assert lines_of(check(result.file).only()) == marked_lines(SOURCE, "scatter")


def test_on_fault_says_when_the_second_run_lacks_its_input(scenes, device, tmp_path):
    command = ["sh", "-c", 'read scene; "$0" "${scene:-steps}"', scenes]
    options = ["--on-fault", f"--device={device}"]
    result = lanestep("capture", *options, *command, input="fault\n", cwd=tmp_path)
    assert result.returncode == 125 and "not launched the second time" in result.stderr


def test_run_takes_the_device_option_of_the_other_commands(capture):
    file = capture("steps").file
    assert_replays("--device=sim", file)
    assert lanestep("check", "--device=sim", file).returncode == 0
    result = lanestep("run", "--device=gpu", file)
    assert result.returncode == 125 and "uses only the simulator" in result.stderr


def test_stop_ends_the_program(capture):
    result = capture("steps", "--stop")
    assert (result.returncode, result.stdout) == (0, "")
    assert_replays(result.file)


@pytest.mark.parametrize(
    "scene, options, reason",
    [
        ("pointers", ["--kernel", "wlak"], "These were launched:\n  construct\n  walk"),
        ("steps", ["--skip", "3"], "3 launches matched, and --skip is 3"),
        ("steps", ["--on-fault"], "no launch faulted"),
        ("fault", ["--kernel", "saxpy", "--skip", "3"], "--on-fault finds"),
        ("graph", [], "CUDA graph"),
        ("none", [], "did not use CUDA"),
        ("steps", ["--kernel", "("], "not a regular expression"),
    ],
)
def test_says_why_nothing_was_saved_and_keeps_the_old_file(
    capture, tmp_path, scene, options, reason
):
    (tmp_path / f"{scene}.launch").write_text("old")
    result = capture(scene, *options)
    assert result.returncode == 125 and reason in result.stderr, result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_bad_output_path_is_told_before_the_program_runs(capture):
    result = capture("steps", "-o", "/no/such/folder/a.launch")
    assert (result.returncode, result.stdout) == (125, "") and "cannot write" in result.stderr


@pytest.mark.parametrize(
    "output, command",
    [
        ("a.cu", ["a.cu"]),
        ("bin/app", ["./bin/app"]),
        ("bin/app", ["app"]),
        ("a.cu", ["app", "a.cu"]),
    ],
)
def test_the_output_never_replaces_an_input(scenes, tmp_path, output, command):
    (tmp_path / "bin").mkdir()
    shutil.copy(scenes, tmp_path / "bin/app")
    shutil.copy(SOURCE, tmp_path / "a.cu")
    before = (tmp_path / output).read_bytes()
    environment = {**os.environ, "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    result = lanestep("capture", "-o", output, *command, "steps", cwd=tmp_path, env=environment)
    assert result.returncode == 125 and "an output would replace it" in result.stderr
    assert (tmp_path / output).read_bytes() == before


@pytest.mark.parametrize(
    "scene, options, status",
    [("watchdog", "", 3), ("steps", "--skip 1 --max-launches 1", 0)],
)
def test_a_program_can_exit_in_the_launch_that_is_saved(capture, scene, options, status):
    result = capture(scene, "--device=sim", *options.split())
    assert result.returncode == status and "only its inputs are saved" in result.stderr
    assert result.file.exists()


def test_a_kernel_without_ptx_gets_a_clear_message(device, tmp_path):
    sources = [ROOT / "tests" / "run" / name for name in ("square.cu", "main.c")]
    program = nvcc.build(sources, "-gencode=arch=compute_90,code=sm_90", arch=None)
    result = lanestep("capture", f"--device={device}", program, cwd=tmp_path)
    assert result.returncode == 125 and "no PTX" in result.stderr
    assert not list(tmp_path.iterdir())


def test_source_reruns_the_inputs_with_an_edited_kernel(capture, tmp_path):
    file = capture("steps", "--skip", "1").file
    edited = tmp_path / "edited.cu"
    edited.write_text(SAXPY % " + (i >= 700)")
    result = lanestep("run", file, "--source", edited)
    assert result.returncode == 1
    page = (ROOT / "docs" / "capture.md").read_text()
    shown = page.split("lanestep: the outputs differ")[1].split("\n", 1)[1].split("```")[0]
    assert "element 700" in shown and shown in result.stderr
    report = check(file, "--source", edited)
    assert (report.status, report.findings) == (1, []) and shown in report.text

    edited.write_text(SAXPY % " + x[i - 1]")
    assert f"--source {edited}" in check(file, "--source", edited).only()["debug_command"]

    edited.write_text((SAXPY % "").replace("float a", "double a"))
    result = lanestep("run", "--source", edited, file)
    assert result.returncode == 125 and "does not take the saved arguments" in result.stderr


def test_says_when_bounds_are_only_a_pools(scenes, device, tmp_path):
    """As in a C++ program that has PyTorch's allocator, which only Python can be asked about."""
    library = tmp_path / "libc10_cuda.so"
    command = ["cc", "-shared", "-xc", "/dev/null", f"-Wl,-soname,{library.name}", "-o", library]
    subprocess.run(command, check=True)
    environment = {**os.environ, "LD_PRELOAD": str(library)}
    saved = lanestep(
        "capture", f"--device={device}", scenes, "steps", cwd=tmp_path, env=environment
    )
    for text in (saved.stderr, check(tmp_path / "capture.launch").text):
        assert re.search("bounds of (x, y|y, x) are only the memory pool's", text), text


@pytest.mark.skipif(not FRAMEWORKS.exists(), reason="run scripts/setup-python-frameworks")
def test_cupy_gives_its_stack_its_source_and_the_bounds_of_its_arrays(tmp_path):
    for name in ("with_cupy.py", "blur.cu"):
        shutil.copy(HERE / "hosts" / name, tmp_path)
    options = ["--device=sim", "--kernel", "overrun", "--stop"]
    result = lanestep("capture", *options, FRAMEWORKS, "with_cupy.py", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    finding = check(tmp_path / "capture.launch").only()
    assert "0 bytes past the end of the 4000-byte tensor" in finding["message"]
    [event] = finding["events"]
    assert "@overrun" in event["place"]["source"]
    assert event["host_stack"][-1]["line"] in marked_lines(tmp_path / "with_cupy.py", "launch")


@pytest.mark.needs("history")
def test_the_debugger_saves_a_launch_as_it_began(debug, scenes, tmp_path):
    gdb = debug(scenes, "steps", cwd=tmp_path)
    assert "No kernel is running" in gdb("cuda capture a.launch")
    line = min(marked_lines(SOURCE, "after"))
    gdb.run_to(f"scenes.cu:{line} if a == 2 && i == 999")
    assert "holds the program's data" in gdb("cuda capture a.launch")
    assert (gdb.line(), gdb.value("y[i]")) == (line, "2997")

    early = lanestep("run", "a.launch", "--save", ".", cwd=tmp_path)
    assert "no outputs to compare with" in early.stderr
    assert np.load(tmp_path / "saxpy.y.npy")[999] == 2997
    assert "sum 2997000.00" in gdb("delete", "continue")
    assert_replays(tmp_path / "a.launch")


@pytest.mark.needs("history")
def test_the_debugger_saves_a_launch_that_has_faulted(debug, scenes, tmp_path):
    gdb = debug(scenes, "fault", cwd=tmp_path)
    gdb("run", "cuda capture a.launch")
    assert gdb.value("threadIdx.x") == "1"
    # After any journey into the past, a fault is reported anew.
    assert "cudaErrorIllegalAddress" in gdb("continue", "continue")
    assert "ILLEGAL_ADDRESS, as it did" in lanestep("run", tmp_path / "a.launch").stderr

    gdb("set cuda history_limit 0", "run")
    assert "history_limit` is 0" in gdb("cuda capture b.launch")


@pytest.mark.needs("history")
@pytest.mark.parametrize(
    "scene, kernel", [("pointers", "walk"), ("textures", "sample"), ("tensor_maps", "tiles")]
)
def test_the_debugger_saves_everything_too(debug, scenes, tmp_path, scene, kernel):
    gdb = debug(scenes, scene, cwd=tmp_path)
    gdb.run_to(kernel)
    gdb("next", "next", "cuda capture a.launch", "delete", "continue")
    assert_replays(tmp_path / "a.launch")
