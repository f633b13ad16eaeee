"""`lanestep build` gets a debuggable program out of any project, and a .cu file is a program."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness.gdb import line_of
from harness.product import LANESTEP, lanestep

HERE = Path(__file__).parent

pytestmark = [
    pytest.mark.needs("simulator"),
    pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH"),
]


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(HERE / "project", tmp_path / "a project")


def build(folder, *command, **options):
    result = lanestep("build", *command, cwd=folder, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stderr


def assert_debuggable(gdb):
    gdb.run_to(f"host.cpp:{line_of(HERE / 'project' / 'host.cpp', 'return')}")
    assert gdb.value("next") == "4"
    gdb.run_to(f"kernel.cu:{line_of(HERE / 'project' / 'kernel.cu', 'store')}", "continue")
    assert gdb.value("tripled") == "12"
    assert "12\n" in gdb("continue")


def test_makefile_with_hostile_flags(project, debug):
    said = build(project, "make")
    assert "1 file with nvcc, 1 with the host compiler" in said
    for change in ("added -G", "added PTX", "retargeted sm_35", "skipped strip", "-deviceemu"):
        assert change in said
    assert int(re.search(r"Used (\d+) registers", said)[1]) <= 64
    assert_debuggable(debug(project / "app"))
    assert "nothing was recompiled" in build(project, "make")


def test_cmake_release_build_that_was_configured_without_lanestep(project, debug):
    subprocess.run(["cmake", "-B", "out", "-G", "Ninja"], cwd=project, check=True)
    assert "1 file with nvcc" in build(project, "cmake", "--build", "out")
    assert_debuggable(debug(project / "out" / "app"))


def nvcc_steps(folder, *flags, **options):
    """The commands that nvcc would run."""
    return build(folder, "nvcc", "--dryrun", "-c", "kernel.cu", *flags, **options)


@pytest.mark.parametrize(
    ("flags", "ptx"),
    [
        ("-arch=sm_52", {"75"}),
        ("-arch compute_80 -code sm_80,sm_86", {"80"}),
        ("-gencode arch=compute_90,code=lto_90 -dlto -rdc=true", {"90"}),
        ("--generate-code=arch=compute_90a,code=[sm_90a]", {"90a"}),
        ("-gencode arch=compute_50,code=sm_50 -gencode arch=compute_89,code=sm_89", {"75", "89"}),
    ],
)
def test_every_way_to_name_a_target_gets_ptx(project, flags, ptx):
    assert set(re.findall(r"kind=ptx,sm=(\w+)", nvcc_steps(project, *flags.split()))) == ptx


def test_flags_from_the_environment_and_from_files_are_changed_too(project):
    (project / "flags").write_text('-O3 "-DWORDS=a b"\n')
    environment = {**os.environ, "NVCC_APPEND_FLAGS": "-Xptxas -O2 -DLAST"}
    steps = nvcc_steps(project, "--options-file", "flags", env=environment)
    assert "WORDS=a b" in steps and "LAST" in steps
    assert not re.search(r" -O[1-3] ", steps)


def test_registers_are_capped_unless_the_project_has_a_cap(project):
    assert re.search(r"ptxas .*maxrregcount=64", nvcc_steps(project))
    assert re.search(r"ptxas .*maxrregcount=40", nvcc_steps(project, "-maxrregcount", "40"))


def test_an_old_dialect_is_raised_only_for_a_file_that_needs_it(project):
    assert "c++17" not in build(project, "nvcc", "--std=c++11", "-c", "kernel.cu")
    (project / "groups.cu").write_text("#include <cooperative_groups.h>\n")
    assert "raised -std to c++17" in build(project, "nvcc", "--std=c++11", "-c", "groups.cu")


def test_failure_is_the_commands(project):
    result = lanestep("build", "nvcc", "absent.cu", cwd=project)
    assert result.returncode == 1
    assert "absent.cu" in result.stderr and "built for debugging" not in result.stderr


def test_single_file_is_compiled_again_only_when_it_or_a_header_changes(project, debug):
    environment = {**os.environ, "XDG_CACHE_HOME": str(project / "cache")}
    (project / "whole.cu").write_text('#include "kernel.cu"\n#include "host.cpp"\n')
    assert_debuggable(debug(options=["whole.cu"], cwd=project, env=environment))
    result = lanestep("run", "whole.cu", cwd=project, env=environment)
    assert (result.stdout, result.stderr) == ("12\n", "")
    (project / "host.cpp").write_text("#error no longer fine\n")
    result = lanestep("run", "whole.cu", cwd=project, env=environment)
    assert (result.returncode, result.stdout) == (125, "")
    assert "no longer fine" in result.stderr


@pytest.fixture
def single(tmp_path):
    source = '#include <cstdio>\n#ifndef V\n#define V 1\n#endif\nint main() { printf("%d", V); }\n'
    (tmp_path / "one.cu").write_text(source)
    (tmp_path / "tmp").mkdir()
    folders = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "tmp")}
    return {"cwd": tmp_path, "env": {**os.environ, **folders}}


def test_single_file_is_compiled_again_for_other_flags(single):
    assert lanestep("run", "one.cu", **single).stdout == "1"
    single["env"]["NVCC_APPEND_FLAGS"] = "-DV=7"
    assert lanestep("run", "one.cu", **single).stdout == "7"


def test_single_file_is_compiled_again_for_a_header_that_is_no_newer(single, tmp_path):
    single["env"]["NVCC_APPEND_FLAGS"] = "-I. -include v.h"
    for value in "234":
        (tmp_path / value).mkdir()
        (tmp_path / value / "v.h").write_text(f"#define V {value}\n")

    def output_in(folder):
        return lanestep("run", "../one.cu", cwd=tmp_path / folder, env=single["env"]).stdout

    assert output_in("2") == "2"
    assert output_in("3") == "3"
    (tmp_path / "4/v.h").rename(tmp_path / "3/v.h")
    assert output_in("3") == "4"


def test_single_file_is_compiled_again_if_it_was_saved_meanwhile(single, tmp_path):
    compiler = tmp_path / "g++"
    compiler.write_text(
        '#!/bin/sh\ncase "$*" in *.part*) sed -i "s/V 1/V 2/" one.cu ;; esac\nexec g++ "$@"\n'
    )
    compiler.chmod(0o755)
    single["env"]["NVCC_CCBIN"] = str(compiler)
    assert [lanestep("run", "one.cu", **single).stdout for _ in range(2)] == ["1", "2"]


def test_single_file_is_kept_whatever_its_path(single, tmp_path):
    source = (tmp_path / "one.cu").rename(tmp_path / "l'été #1.cu")
    assert "compiling" in lanestep("run", source, **single).stderr
    result = lanestep("run", source, **single)
    assert (result.stdout, result.stderr) == ("1", "")


def test_single_file_runs_on_a_gpu_that_nvcc_has_dropped(single):
    assert lanestep("run", "--arch=sm_50", "one.cu", **single).stdout == "1"


def test_single_file_needs_no_home_to_write_to(single, tmp_path):
    single["env"]["XDG_CACHE_HOME"] = str(tmp_path / "one.cu" / "cache")
    assert lanestep("run", "one.cu", **single).stdout == "1"
    (spare,) = (tmp_path / "tmp").iterdir()
    assert spare.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("command", [("run",), ("launch", "--block=1")])
def test_a_path_that_nvcc_would_give_to_a_shell_is_refused(single, tmp_path, command):
    folder = tmp_path / "$(touch mark)"
    folder.mkdir()
    source = (tmp_path / "one.cu").rename(folder / "one.cu")
    result = lanestep(*command, source, "k", **single)
    assert (result.returncode, "interpret the $" in result.stderr) == (125, True)
    assert not list(tmp_path.rglob("mark"))


def test_a_link_does_not_hide_such_a_path(single, tmp_path):
    (tmp_path / "$(touch mark)").symlink_to(".")
    result = lanestep("launch", "--block=1", "$(touch mark)/one.cu", "k", **single)
    assert (result.returncode, "interpret the $" in result.stderr) == (125, True)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("variable", "name"),
    [
        ("HOME", "x$(touch mark)"),
        ("XDG_CACHE_HOME", "x`touch mark`"),
        ("TMPDIR", "x$(touch mark)"),
        ("TMPDIR", "a,b"),
    ],
)
def test_a_folder_that_does_not_suit_nvcc_is_passed_over(single, tmp_path, variable, name):
    (tmp_path / name).mkdir()
    if variable == "HOME":
        del single["env"]["XDG_CACHE_HOME"]
    single["env"][variable] = str(tmp_path / name)
    assert lanestep("run", "one.cu", **single).stdout == "1"
    assert not (tmp_path / "mark").exists()


def test_a_launch_needs_no_tmpdir(single, tmp_path):
    (tmp_path / "k.cu").write_text('#include <cstdio>\n__global__ void k() { printf("ran"); }\n')
    (tmp_path / "tmp").rmdir()
    result = lanestep("launch", "--block=1", "k.cu", "k", **single)
    assert (result.returncode, result.stdout) == (0, "ran"), result.stderr


@pytest.mark.parametrize("word", ["run", "--device=sim", "serve"])
def test_an_interrupted_compilation_ends_quietly(single, tmp_path, word):
    os.mkfifo(tmp_path / "slow.h")
    (tmp_path / "one.cu").write_text('#include "slow.h"\n')
    command = [LANESTEP, word, "one.cu"]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options, **single) as process, open(tmp_path / "slow.h", "w"):
        os.killpg(process.pid, signal.SIGINT)
        assert "could not compile" not in process.communicate()[1]
    assert process.returncode == -signal.SIGINT
    assert not list((tmp_path / "tmp").iterdir())
