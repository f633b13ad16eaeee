"""`lanestep run` is not to be seen between a program and whoever starts it."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pexpect
import pytest
from harness import nvcc, square
from harness.product import LANESTEP, PATIENCE_SECONDS, lanestep


def start(script, **options):
    """Starts a shell script that prints one line when it is ready, and returns that line too."""
    command = [LANESTEP, "run", "sh", "-c", script]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    )
    return process, process.stdout.readline().strip()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def test_streams_arguments_and_status_are_the_programs():
    script = 'cat; echo "$@" >&2; exit 42'
    result = lanestep("run", "sh", "-c", script, "sh", "--help", "--sms", "a b", input="in\n")
    assert (result.returncode, result.stdout, result.stderr) == (42, "in\n", "--help --sms a b\n")


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGPIPE])
def test_dies_of_the_programs_signal(number, tmp_path):
    result = lanestep("run", "sh", "-c", f"ulimit -c 0; kill -{int(number)} $$", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (-number, "")


@pytest.mark.parametrize("name", ["TERM", "HUP", "USR1"])
def test_signals_reach_the_program(name):
    process, _ = start(f"trap 'exit 7' {name}; echo ready; while :; do sleep 0.02; done")
    process.send_signal(signal.Signals["SIG" + name])
    assert process.wait(PATIENCE_SECONDS) == 7


def test_ctrl_c_is_the_programs_to_handle():
    script = "trap 'echo caught; exit 3' INT; echo ready; while :; do sleep 0.02; done"
    terminal = pexpect.spawn(str(LANESTEP), ["run", "sh", "-c", script], timeout=PATIENCE_SECONDS)
    terminal.expect("ready")
    terminal.sendintr()
    terminal.expect("caught")
    assert terminal.wait() == 3


def test_program_inherits_signal_state_and_no_descriptors():
    script = "grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    outer = ["sh", "-c", "trap '' HUP; exec \"$@\"", "sh"]
    plain, simulated = (
        subprocess.check_output([*outer, *prefix, "sh", "-c", script])
        for prefix in ([], [LANESTEP, "run"])
    )
    assert simulated == plain


def test_nothing_outlives_a_killed_lanestep(tmp_path):
    program = square.program(tmp_path)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    environment = {**os.environ, "TMPDIR": str(scratch), "XDG_RUNTIME_DIR": str(scratch)}
    process, line = start(f"echo $$ $({program}); exec sleep 1000", env=environment, cwd=scratch)
    pid, answer = line.split()
    assert answer == "49"
    process.kill()
    process.wait()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not list(scratch.iterdir())


def test_version_and_help():
    assert lanestep("--version").stdout.startswith("lanestep 0.")
    assert "lanestep run [OPTIONS]" in lanestep("--help").stdout
    assert "--max-launches N" in lanestep("run", "--help").stdout


def test_exit_does_not_wait_for_a_kernel_that_never_ends():
    program = nvcc.build(Path(__file__).with_name("unfinished.cu"))
    short, endless = lanestep("run", program), lanestep("run", program, "for-ever")
    assert (short.returncode, short.stdout, short.stderr) == (7, "kernel ended\n", "")
    assert (endless.returncode, endless.stdout) == (7, "")
    assert "abandoned, as on a GPU" in endless.stderr
