"""What cannot start gets one message, with its cause and cure, and leaves nothing behind."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from harness import nvcc
from harness.gdb import Session, Terminal, wait_until
from harness.product import BUILD, LANESTEP, PATIENCE_SECONDS, PROGRAMS, lanestep
from session.programs import kernels, line


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def refusal(*arguments, **options):
    result = lanestep("--device=sim", "-q", "-batch", *arguments, **options)
    assert result.returncode == 125
    assert result.stderr.count("lanestep: ") == 1, result.stderr
    return result.stderr


def test_a_missing_program_or_a_wrong_word():
    assert "cannot find the program absent" in refusal("absent")
    assert "Use sim or gpu" in refusal("--device=tpu", "true")
    assert "lanestep --args" in refusal("true", __file__)
    assert "absent" in refusal("true", "absent")


def test_mistakes_get_the_cure_that_fits(tmp_path):
    (tmp_path / "k.ptx").touch()
    assert "`lanestep launch k.ptx KERNEL`" in refusal("k.ptx", cwd=tmp_path)
    assert "Did you mean `lanestep check`?" in refusal("chek", "true")
    assert "A command comes before its options" in refusal("run", "true")
    assert "Did you mean" not in refusal("app")
    assert re.search("'sm_999' is not an architecture.*sm_90", refusal("--arch=sm_999", "true"))


def with_redirection(redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", LANESTEP, *arguments]
    options = {"capture_output": True, "text": True, "timeout": PATIENCE_SECONDS}
    return subprocess.run(command, stdin=subprocess.DEVNULL, **options)


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize("words", ["--help", "--version", "doctor", "check --help"])
def test_output_that_cannot_be_written_is_a_failure(words, redirection):
    result = with_redirection(redirection, *words.split())
    assert result.returncode == 125
    assert "cannot write to standard output" in result.stderr


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.parametrize(
    "words", ["serve --device=sim", "run", "--device=sim -batch --return-child-result -ex run"]
)
def test_closed_standard_streams(words, closed):
    assert with_redirection(closed, *words.split(), kernels()).returncode == 0


RUNS_A_PROGRAM = ("-q", "-batch", "-ex", "run", "--args", "touch", "ran")


@pytest.mark.every_gdb
def test_a_failed_start_leaves_no_plain_gdb(debugger, tmp_path):
    (tmp_path / ".gdbinit").write_text("python import sys; sys.modules['lanestep.focus'] = None\n")
    environment = {**os.environ, "HOME": str(tmp_path)}
    result = lanestep(*debugger[1:], *RUNS_A_PROGRAM, cwd=tmp_path, env=environment)
    assert result.returncode == 125
    assert "extension of GDB could not start" in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.every_gdb
@pytest.mark.parametrize("module", ["lanestep.startup", "lanestep.commands.compatibility"])
def test_ctrl_c_while_starting_ends_the_session(debugger, tmp_path, module):
    hook = f"lambda event, facts: event == 'exec' and '{module.replace('.', '/')}' in str(facts[0])"
    (tmp_path / ".gdbinit").write_text(
        f"python import os, sys; sys.addaudithook({hook} and os.killpg(0, {signal.SIGINT:d}))\n"
    )
    environment = {**os.environ, "HOME": str(tmp_path)}
    terminal = Terminal([*debugger, *RUNS_A_PROGRAM], tmp_path, environment)
    try:
        assert terminal.wait() == 128 + signal.SIGINT, terminal.transcript
        assert "Traceback" not in terminal.transcript
        assert not (tmp_path / "ran").exists()
        wait_until(lambda: not terminal.processes())
    finally:
        terminal.close()


def test_a_missing_gdb_or_gdbserver(tmp_path):
    environment = {"PATH": str(tmp_path)}
    assert "apt install gdb`" in refusal("/bin/true", env=environment)
    script(tmp_path / "gdb", f'exec {shutil.which("gdb")} "$@"')
    assert "apt install gdbserver" in refusal("/bin/true", env=environment)
    script(tmp_path / "gdbserver", "echo 'gdbserver: out of order' >&2")
    assert "does not work: out of order" in refusal("/bin/true", env=environment)


def test_a_gdb_that_cannot_be_used(tmp_path):
    old = script(tmp_path / "old", 'case "$*" in *version*) echo "GNU gdb (GDB) 12.1";; esac')
    assert "GDB 12.1, which is too old" in refusal(f"--gdb={old}", "true")
    assert "not a working GDB" in refusal("--gdb=/bin/true", "true")
    broken = script(tmp_path / "broken", f'exec {shutil.which("gdb")} -D {tmp_path} "$@"')
    assert f"the Python of {broken} does not work" in refusal(f"--gdb={broken}", "true")


def test_programs_that_the_simulator_cannot_run(tmp_path):
    stripped = shutil.copy(kernels(), tmp_path / "stripped")
    subprocess.run(["strip", stripped], check=True)
    assert "-cudart shared" in refusal(stripped)

    damaged = shutil.copy(kernels(), tmp_path / "damaged")
    header = b"\x50\xed\x55\xba\x01\x00\x10\x00"
    damaged.write_bytes(re.sub(header + b"(?s:.{4})", header + b"\xff" * 4, kernels().read_bytes()))
    assert re.search("malformed fatbin.*rebuild", refusal(damaged))

    machine_code = nvcc.build(
        PROGRAMS / "needle.cu", "-gencode=arch=compute_90,code=sm_90", arch=None
    )
    assert re.search("no PTX.*-arch=sm_NN", refusal(machine_code), re.DOTALL)


def test_gdbs_options_and_exit_status_pass_through(tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    words = ["-batch", "--return-child-result", "-ex", "run", "--args", "sh", "-c", "exit 7"]
    result = lanestep("--device=sim", *words, env=environment)
    assert result.returncode == 7
    assert "lanestep: debugging on the simulated GPU" in result.stderr
    assert not list(tmp_path.iterdir())


def test_editors_can_read_gdbs_version():
    assert lanestep("--version").stdout.splitlines()[1].startswith("GNU gdb ")


def test_the_cuda_gdb_init_file_is_read(tmp_path):
    (tmp_path / ".cuda-gdbinit").write_text("set cuda coalescing off\n")
    words = ["--device=sim", "-batch", "-ex", "show cuda coalescing"]
    environment = {**os.environ, "HOME": str(tmp_path)}
    assert "off" in lanestep(*words, env=environment).stdout
    assert "off" not in lanestep("-nx", *words, env=environment).stdout


@pytest.mark.every_gdb
def test_a_gdb_elsewhere_connects_through_a_pipe(device, gdb_path):
    gdb = Session([gdb_path], ["-x", BUILD / "share/lanestep/gdb/connect.py"], kernels().parent)
    try:
        gdb(f"lanestep-connect {LANESTEP} serve --device={device} {kernels()}")
        gdb.run_to(f"kernels.cu:{line('fill store')} if index == 3")
        assert "thread (4,0,0)" in gdb("cuda thread 4")
        assert gdb.value("index") == "4"
        assert "exited normally" in gdb("continue")
    finally:
        gdb.close()


@pytest.mark.needs("simulator")
def test_mistakes_with_core_files(debug, tmp_path):
    gdb = debug(kernels())
    gdb.run_to("fill")
    core = tmp_path / "core"
    gdb(f"gcore {core}")
    assert "Open it with `lanestep PROGRAM" in refusal(core)
    assert "cannot find the program rnu" in refusal("rnu", kernels())
    assert "not of this build" in lanestep("-batch", "/bin/sh", core).stderr
    assert "not of this build" not in lanestep("-batch", kernels(), core).stderr
    for size in (core.stat().st_size - 1, core.stat().st_size - 100, 100_000):
        os.truncate(core, size)
        assert f"{core} is cut short" in refusal(kernels(), core)


@pytest.mark.every_gdb
def test_a_core_file_without_the_device_is_whole(debug, tmp_path):
    gdb = debug(kernels())
    gdb.run_to("main")
    assert f"Saved corefile {tmp_path}/core\n" in gdb(f"gcore --no-gpu {tmp_path}/core")
    assert "No CUDA kernels" in debug(options=[kernels(), tmp_path / "core"])("info cuda kernels")
