"""What cannot start gets one message, with its cause and cure, and leaves nothing behind."""

import os
import re
import shutil
import subprocess

import pytest
from harness import nvcc
from harness.gdb import Session
from harness.product import BUILD, LANESTEP, PROGRAMS, lanestep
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
    core.write_bytes(core.read_bytes()[:100_000])
    assert f"{core} is cut short" in refusal(kernels(), core)
