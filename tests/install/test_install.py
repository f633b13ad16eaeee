"""Each way of installing gives a lanestep that stops in a kernel, away from the build tree."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import Session
from harness.product import BUILD, LANESTEP, ROOT


def run(*command, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_stops_in_a_kernel(prefix):
    program = nvcc.build(ROOT / "examples" / "dot_product.cu", *nvcc.DEBUG)
    gdb = Session([prefix / "bin" / "lanestep", "--device=sim"], [program], cwd=program.parent)
    try:
        gdb.run_to("dot_product")
        assert gdb.value("a[7]") == "7"
        used = gdb("python import lanestep; print(lanestep.__file__)")
        used += "".join(Path(f"/proc/{pid}/maps").read_text() for pid in gdb.processes())
        assert f"{prefix}/lib/lanestep/libcuda.so" in used
        assert f"{BUILD}/lib/" not in used and f"{BUILD}/share/" not in used
        assert "cudaSuccess: 62250" in gdb("delete", "continue")
    finally:
        gdb.close()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    first = tmp_path_factory.mktemp("install") / "first"
    run("cmake", "--install", BUILD, "--prefix", first)
    return first.rename(first.with_name("moved d'été"))


def test_an_installation_can_be_moved(installed):
    assert_stops_in_a_kernel(installed)


@pytest.mark.parametrize("name", ["a:b", "$ORIGIN", "${LIB}"])
def test_a_path_that_the_loader_would_interpret_is_refused(tmp_path, name):
    (tmp_path / name / "bin").mkdir(parents=True)
    program = shutil.copy(LANESTEP, tmp_path / name / "bin")
    result = subprocess.run([program, "run", "true"], capture_output=True, text=True)
    assert result.returncode == 125
    assert re.search("loader would interpret.*Move lanestep", result.stderr)


def test_man_page_has_every_option_of_every_command(installed):
    page = (installed / "share/man/man1/lanestep.1").read_text().replace("\\-", "-")
    for command in ("run", "check", "doctor"):
        (section,) = re.findall(rf"^\.SH LANESTEP {command.upper()}\n(.*?)^\.SH", page, re.M | re.S)
        options = re.findall(r"^  (--\S+)", run(LANESTEP, command, "--help"), re.M)
        assert re.findall(r"^\.B \\&(--\S+)", section, re.M) == options


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["ch"], ["check"]),
        (["check", "--sar"], ["--sarif"]),
        (["run", "--sar"], []),
        (["--device", ""], ["sim", "gpu"]),
        (["--device", "=", "g"], ["gpu"]),
        (["check", "--tool", ""], ["memcheck", "racecheck", "initcheck", "synccheck"]),
    ],
)
def test_bash_completion(installed, words, offered):
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _lanestep "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = installed / "share/bash-completion/completions/lanestep"
    assert run("bash", "-c", script, completion, LANESTEP, *words).split() == offered


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
@pytest.mark.parametrize("words", [["--tool", ""], ["--tool="]])
def test_zsh_completes_the_values_of_an_option(installed, words):
    script = """compadd() { print ${(P)2} }; compset() { : }
        words=("$@") CURRENT=$# PREFIX=${@[-1]}; complete() { source $file }; complete"""
    completion = {"file": str(installed / "share/zsh/site-functions/_lanestep")}
    command = ["zsh", "-fc", script, "zsh", LANESTEP, "check", *words]
    assert run(*command, env=os.environ | completion) == "memcheck racecheck initcheck synccheck\n"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("*.deb")
    needs = re.findall(r"(?:^|, )([\w.+-]+)", run("dpkg-deb", "--field", package, "Depends"))
    assert {"gdb", "gdbserver", "libzstd1"} <= set(needs)
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_stops_in_a_kernel(tmp_path / "root" / "usr")


@pytest.mark.slow
@pytest.mark.parametrize("through_a_wheel", [True, False])
def test_pip(tmp_path, through_a_wheel):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = tmp_path / "venv" / "bin" / "pip"
    source = f"git+{ROOT.as_uri()}"
    if through_a_wheel:
        run(pip, "wheel", "--wheel-dir", tmp_path, source)
        (source,) = tmp_path.glob("*.whl")
    run(pip, "install", source)
    assert_stops_in_a_kernel(tmp_path / "venv")
