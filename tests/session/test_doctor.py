import os
import shutil
import subprocess

from harness import nvcc
from harness.product import PROGRAMS, lanestep
from session.programs import kernels


def test_a_debug_build_has_no_problem():
    result = lanestep("doctor", "--device=sim", kernels())
    assert result.returncode == 0, result.stdout
    lines = [line.split(None, 2) for line in result.stdout.splitlines()]
    assert {"gdb", "gdbserver", "nvcc", "program"} <= {s for v, s, _ in lines if v == "ok"}
    assert "With lines and variables: " in result.stdout
    assert "scale<float>" in result.stdout


def test_an_optimised_build_is_told_its_flags():
    output = lanestep("doctor", nvcc.build(PROGRAMS / "needle.cu", *nvcc.OPTIMISED)).stdout
    assert "Add -g -O0" in output
    assert "With no lines or variables: scale, spin. Add -G" in output


def test_a_linked_library_is_examined(tmp_path):
    (tmp_path / "library.cu").write_text("__global__ void inside() {}\nvoid call() {}\n")
    (tmp_path / "main.cpp").write_text("void call();\nint main() { call(); }\n")
    shared = ["nvcc", "-shared", "-Xcompiler=-fPIC", "library.cu", "-o", "libinside.so"]
    subprocess.run([*shared, "-G"], cwd=tmp_path, check=True)
    link = ["c++", "main.cpp", "-L.", "-linside", "-Wl,-rpath,$ORIGIN"]
    subprocess.run(link, cwd=tmp_path, check=True)
    result = lanestep("doctor", "--device=sim", tmp_path / "a.out")
    assert (result.returncode, "With lines and variables: inside" in result.stdout) == (0, True)
    subprocess.run([*shared, "-gencode=arch=compute_90,code=sm_90"], cwd=tmp_path, check=True)
    result = lanestep("doctor", "--device=sim", tmp_path / "a.out")
    assert (result.returncode, "libinside.so has no PTX" in result.stdout) == (1, True)


def test_problems_fail(tmp_path):
    stale = tmp_path / "gdb"
    stale.write_text('#!/bin/sh\necho "GNU gdb (GDB) 9.2"\n')
    stale.chmod(0o755)
    result = lanestep("doctor", "absent", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert result.returncode == 1
    assert "GDB 9.2, which is too old" in result.stdout
    assert f"hides the newer {shutil.which('gdb')}" in result.stdout
    assert "cannot find the program absent" in result.stdout
