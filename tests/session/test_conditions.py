"""A kernel's condition holds although host code has the kernel's name, and after a rebuild."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

PLUGIN = Path(__file__).with_name("plugin.cu")
CALLER = PLUGIN.with_name("caller.cpp")
LIBRARY = ("-shared", "-Xcompiler=-fPIC")
pytestmark = pytest.mark.every_gdb


def install(folder, text, in_library):
    """Builds an edition of plugin.cu as `folder`/app or its library; returns the command."""
    main = "" if in_library else "int main() { plugin_run(5); }\n"
    (folder / PLUGIN.name).write_text(text + main)
    target = folder / ("plugin.so" if in_library else "app")
    flags = LIBRARY if in_library else ()
    built = nvcc.build(folder / PLUGIN.name, *nvcc.DEBUG, *flags, output=target.name)
    # GDB tells a new file by its time, in whole seconds.
    time = target.stat().st_mtime + 2 if target.exists() else 1e9
    target.unlink(missing_ok=True)
    os.utime(shutil.copy(built, target), (time, time))
    return [nvcc.build(CALLER), target] if in_library else [target]


@pytest.mark.parametrize("in_library", [False, True], ids=["program", "library"])
def test_conditions_outlive_a_rebuild(debug, tmp_path, in_library):
    text = PLUGIN.read_text()
    gdb = debug(*install(tmp_path, text, in_library))
    store = line_of(PLUGIN, "compute first") + 1
    gdb("break compute if seed == 5", f"break plugin.cu:{store} if seed + index == 8")
    for edition in (text, text, text.replace("3 * value", "4 * value + 1")):
        install(tmp_path, edition, in_library)
        assert '"CUDA" hit Breakpoint 1' in gdb("run")
        assert '"CUDA" hit Breakpoint 2' in gdb("continue")
        assert gdb.value("threadIdx.x") == "3"
    install(tmp_path, text.replace("seed", "start"), in_library)
    output = gdb("delete 1", "run")
    assert "never hit: its condition cannot be evaluated there" in output


def test_a_warning_about_the_stub_is_explained(debug, tmp_path):
    gdb = debug(*install(tmp_path, PLUGIN.read_text(), in_library=False))
    assert "is set in the device code" in gdb("break compute if seed == 5")
    assert "is set in the device code" not in gdb("break compute if threadIdx.x == 5")


def test_a_host_library_with_the_kernels_name_loads_first(debug, tmp_path):
    command = install(tmp_path, PLUGIN.read_text(), in_library=True)
    (tmp_path / "other.cpp").write_text("namespace other { void compute() {} }\n")
    subprocess.run(["c++", "-shared", "other.cpp", "-o", "other.so"], cwd=tmp_path, check=True)
    gdb = debug(*command)
    gdb(f"set environment LD_PRELOAD {tmp_path}/other.so", "break compute if threadIdx.x == 2")
    for _ in range(2):
        assert '"CUDA" hit Breakpoint 1' in gdb("run")
        assert gdb.value("threadIdx.x") == "2"
    assert "Error in re-setting" not in gdb.transcript
