"""Launches that were captured on an H100 (see record_fixtures.py), opened with no GPU."""

import os
import re
import struct
from pathlib import Path

import pytest
from harness.check import check, lines_of, marked_lines
from harness.product import lanestep

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures" / "version-1"
HOSTS = ("pytorch", "triton", "cupy")


def kernel_source(host):
    return HERE / "hosts" / ("with_triton.py" if host == "triton" else "blur.cu")


@pytest.mark.parametrize(
    "name",
    [*(f"{host}-clean" for host in HOSTS), "pointers", "textures", "tensor_maps", "cooperative"],
)
def test_replays_to_the_outputs_of_the_gpu(name):
    result = lanestep("run", FIXTURES / f"{name}.launch")
    assert result.returncode == 0, result.stderr
    assert "outputs match those of the NVIDIA H100" in result.stderr
    check(FIXTURES / f"{name}.launch").assert_clean()


@pytest.mark.parametrize("host", HOSTS)
def test_check_finds_the_overrun_of_a_tensor(host):
    finding = check(FIXTURES / f"{host}-overrun.launch").only()
    assert finding["kind"] == "out-of-bounds"
    assert "0 bytes past the end of the 4000-byte tensor" in finding["message"]
    assert lines_of(finding) == marked_lines(kernel_source(host), "overrun")
    [event] = finding["events"]
    assert "@overrun" in event["place"]["source"]
    launcher = event["host_stack"][-1]
    assert launcher["line"] in marked_lines(HERE / "hosts" / f"with_{host}.py", "launch")


@pytest.mark.parametrize("host", HOSTS)
def test_check_finds_the_race(host):
    finding = check(FIXTURES / f"{host}-race.launch").only()
    assert finding["kind"] == "race"
    assert lines_of(finding) == marked_lines(kernel_source(host), "race")


@pytest.mark.needs("simulator")
@pytest.mark.parametrize("host", HOSTS)
def test_stops_at_a_source_line(debug, host, tmp_path):
    gdb = debug(FIXTURES / f"{host}-clean.launch", cwd=tmp_path)
    gdb("set breakpoint pending off")
    [line] = marked_lines(kernel_source(host), "clean")
    # CuPy names a kernel's text by its hash.
    place = f"{kernel_source(host).name}:{line}"
    if host == "cupy":
        gdb("list blur")
        place = line
    assert "@clean" in gdb.run_to(f"{place} if blockIdx.x == 2")
    assert gdb.line() == line
    assert f"with_{host}.py" in gdb("info cuda kernel_launch_backtrace")
    assert "outputs match" in gdb("delete", "continue")


@pytest.mark.needs("simulator")
def test_memory_is_at_the_addresses_of_the_gpu_and_time_runs_backwards(debug, tmp_path):
    gdb = debug(FIXTURES / "pointers.launch", cwd=tmp_path)
    gdb.run_to("walk")
    assert gdb.value("inputs.list->next->value") == "19"
    assert gdb.value("symbol == weights") == "true"
    assert "Old value = 4\nNew value = 8" in gdb("delete", "watch visits", "continue")
    assert "atomicAdd" in gdb("reverse-continue", "backtrace")
    assert gdb.value("visits") == "4"


def test_the_launch_that_faulted_on_the_gpu_faults_here():
    result = lanestep("run", FIXTURES / "fault.launch")
    assert result.returncode == 2 and "ILLEGAL_ADDRESS, as it did on the NVIDIA" in result.stderr


@pytest.mark.needs("simulator")
def test_source_gives_an_optimised_kernel_its_variables(debug, tmp_path):
    options = ["--source", HERE / "hosts" / "blur.cu"]
    gdb = debug(FIXTURES / "pytorch-clean.launch", options=options, cwd=tmp_path)
    gdb.run_to("mean_around if i == 777")
    assert gdb.value("n") == "1000"


def test_doctor_says_what_can_be_debugged_in_it():
    result = lanestep("doctor", FIXTURES / "triton-clean.launch")
    assert "With lines but no variables: blur" in result.stdout


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[:14], "truncated"),
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:12] + struct.pack("<I", 2) + data[16:], "version 2.*Update lanestep"),
        (lambda data: flipped(data, 100), "damaged"),
        (lambda data: flipped(data, len(data) // 2), "damaged"),
        (lambda data: flipped(data, len(data) - 60), "damaged"),
        (lambda data: flipped(data, len(data) - 27), "damaged"),
        (lambda data: b"#!/bin/sh\ntouch ran\n", "not a launch file"),
    ],
)
def test_a_bad_file_gets_a_clear_message(tmp_path, change, message):
    file = tmp_path / "bad.launch"
    file.write_bytes(change((FIXTURES / "cupy-clean.launch").read_bytes()))
    file.chmod(0o755)
    for command in (["run"], ["check"], ["--batch"]):
        result = lanestep(*command, file, cwd=tmp_path)
        assert result.returncode == 125 and re.search(message, result.stderr), result.stderr
    assert list(tmp_path.iterdir()) == [file]


def test_opening_a_file_leaves_nothing_behind(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    for command in (["run"], ["check"], ["--batch", "-nx", "-ex", "break blur", "-ex", "run"]):
        file = FIXTURES / "triton-clean.launch"
        assert lanestep(*command, file, cwd=tmp_path, env=environment).returncode == 0
    assert not list(tmp_path.iterdir())
