"""A session outlives, or ends cleanly after, whatever is done to its parts."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import Terminal, wait_until
from harness.product import PROGRAMS, ROOT, lanestep
from session.programs import KERNELS, kernels, line, place

LOCALE = Path(__file__).with_name("locale.cu")
STRICT_DECODING = (
    r"""python exec("try: bytes([233]).decode()\nexcept ValueError as e: print(type(e))")"""
)


def is_locale(name):
    return name.startswith(("LANG", "LC_"))


def while_running(gdb):
    gdb.send("run spin")
    gdb.expect("spinning")


def in_a_kernel(gdb):
    gdb.run_to(place("fill store"))


def on_the_host(gdb):
    gdb.run_to(place("launch"))


@pytest.mark.needs("simulator")
@pytest.mark.parametrize("moment", [while_running, in_a_kernel, on_the_host])
@pytest.mark.parametrize("victim", ["lanestep", "gdb", "gdbserver", "kernels"])
def test_nothing_is_left_when_a_part_is_killed(debug, tmp_path, victim, moment):
    gdb = debug(kernels(), env={**os.environ, "TMPDIR": str(tmp_path)})
    moment(gdb)
    (pid,) = [pid for pid, name in gdb.processes().items() if name == victim]
    os.kill(pid, signal.SIGKILL)
    if victim in ("gdbserver", "kernels"):
        wait_until(lambda: "kernels" not in gdb.processes().values())
        said = gdb.prompt() if moment is while_running else gdb("x/x $sp + 512", "continue")
        assert "terminated with signal SIGKILL" in said
        assert ("gdbserver ended unexpectedly" in said) == (victim == "gdbserver")
        assert "cudaSuccess 200" in gdb("delete", "run again")
        assert gdb.quit() == 0
    if victim == "gdb":
        gdb.expect("GDB was ended by signal 9")
    wait_until(lambda: not gdb.processes())
    assert not list(tmp_path.iterdir())


@pytest.mark.every_gdb
@pytest.mark.parametrize("moment", [while_running, in_a_kernel])
@pytest.mark.parametrize(
    ("number", "message"), [(signal.SIGTERM, "on SIGTERM"), (signal.SIGKILL, "server has died")]
)
def test_a_signal_ends_the_session_with_one_message(debug, moment, number, message):
    gdb = debug(kernels())
    moment(gdb)
    start = len(gdb.transcript)
    (pid,) = [pid for pid, name in gdb.processes().items() if name == "lanestep"]
    os.kill(pid, number)
    gdb.wait()
    said = gdb.transcript[start:]
    assert said.count("lanestep:") == 1 and message in said
    assert not re.search("Python|Traceback|Fatal signal|Cannot execute", said)
    wait_until(lambda: not gdb.processes())


@pytest.mark.every_gdb
@pytest.mark.parametrize("name", ["TERM", "HUP"])
def test_a_suspended_session_can_be_killed(debugger, name):
    shell = Terminal(["bash", "--norc", "+o", "history"])
    try:
        shell.type(shlex.join([*debugger, "-q", "-nx", str(kernels())]) + "\n")
        shell.expect("(gdb) ")
        shell.type("\x1a")
        shell.expect("Stopped")
        shell.type(f"kill -{name} %1\n")
        wait_until(lambda: list(shell.processes().values()) == ["bash"])
    finally:
        shell.close()


@pytest.mark.every_gdb
@pytest.mark.parametrize("name", ["умножение".encode(), b"caf\xe9", b'a&<"\x01'], ids=ascii)
def test_a_thread_whose_name_is_not_text(debug, tmp_path, name):
    program = shutil.copy(kernels(), tmp_path / os.fsdecode(name))
    gdb = debug(program)
    said = gdb.run_to("fill") + gdb("pipe info os processes | wc -l", "thread 1", "gcore core")
    assert "well-formed" not in said
    assert "in main" in debug(options=[program, "core"], cwd=tmp_path)("thread 1", "backtrace")


@pytest.mark.every_gdb
@pytest.mark.parametrize("path", [b"caf\xe9 & co/libtwice.so", b"plain/libcaf\xe9.so"], ids=ascii)
def test_a_library_whose_path_is_not_text(debug, tmp_path, path):
    library = tmp_path / os.fsdecode(path)
    library.parent.mkdir()
    (tmp_path / "twice.c").write_text("int twice(int n) { return 2 * n; }\n")
    (tmp_path / "main.c").write_text("int twice(int);\nint main() { return twice(21); }\n")
    for words in (["-shared", "twice.c", "-o", library], ["main.c", library]):
        subprocess.run(["gcc", "-g", *words], cwd=tmp_path, check=True)
    gdb = debug(tmp_path / "a.out")
    assert "twice (n=21)" in gdb.run_to("twice")
    assert "twice (n=21)" in gdb("run")


@pytest.fixture(scope="module")
def in_mixed_encodings(tmp_path_factory):
    """A program built in a folder whose name is partly UTF-8 and partly Latin-1."""
    folder = tmp_path_factory.mktemp("paths") / os.fsdecode("é日".encode() + b"\xe9")
    folder.mkdir()
    source = shutil.copy(LOCALE, folder / "sörce.cu")
    subprocess.run(["nvcc", *nvcc.DEBUG, "-w", source, "-o", "prögram"], cwd=folder, check=True)
    return folder / "prögram"


@pytest.mark.every_gdb
@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C"}, {"LANG": "C.UTF-8"}], ids=str)
def test_paths_in_any_encoding_under_any_locale(debug, in_mixed_encodings, locale):
    program, saved = in_mixed_encodings, in_mixed_encodings.with_name("ü.npy")
    saved.unlink(missing_ok=True)
    environment = {name: text for name, text in os.environ.items() if not is_locale(name)}
    gdb = debug(program, "ärgument", env=environment | locale)
    assert "Breakpoint 1" in gdb("break main", "run")
    assert "sörce.cu" in gdb.run_to("fill if threadIdx.x == 3", "continue")
    assert "fill<<<" in gdb("backtrace") and "fill" in gdb("info cuda kernels")
    gdb("cuda save *out@4 ü.npy", "next")
    assert saved.exists()
    output = gdb("continue")
    assert "given ärgument" in output
    given = dict(re.findall(r"(?m)^(L\w+)=(.*)", output))
    assert {name: text for name, text in given.items() if is_locale(name)} == locale
    assert "UnicodeDecodeError" in gdb(STRICT_DECODING)


def test_untidy_paths_and_command_files(tmp_path):
    folder = tmp_path / f"""it's a "café" $(touch oops) *;{"x" * 120}"""
    folder.mkdir()
    program = shutil.copy(kernels(), folder / "my prögram")
    shutil.copy(KERNELS, folder)
    script = f"break kernels.cu:{line('fill store')} if index == 3\nrun\nprint base + index\n"
    as_windows_saves = b"\xef\xbb\xbf" + script.replace("\n", "\r\n").encode() + b"# caf\xe9\r\n"
    (folder / "my script").write_bytes(as_windows_saves)
    before = set(folder.iterdir())
    environment = {**os.environ, "TMPDIR": str(folder), "HOME": "/proc"}
    words = ["--device=sim", "-batch", "-x", "my script", program]
    result = lanestep(*words, cwd=folder, env=environment)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "$1 = 103"), result.stderr
    assert set(folder.iterdir()) == before


@pytest.mark.every_gdb
def test_a_latin_1_source_with_an_odd_name_that_has_moved(debug, tmp_path):
    old, new = tmp_path / "old tree", tmp_path / "nëw tree"
    old.mkdir()
    name = "it's a & b;.cu"
    text = (ROOT / "examples" / "dot_product.cu").read_bytes() + b"// caf\xe9\n"
    (old / "a.cu").write_bytes(f'#line 1 "{name}"\n'.encode() + text)
    subprocess.run(["nvcc", *nvcc.DEBUG, "a.cu", "-o", "app"], cwd=old, check=True)
    (old / name).write_bytes(text.replace(b"\n", b"\r\n"))
    old.rename(new)
    gdb = debug(new / "app", cwd=tmp_path)
    gdb(f'set substitute-path "{old}" "{new}"')
    assert name in gdb.run_to("dot_product")
    gdb("delete")
    assert "partial[threadIdx.x] = product;" in gdb.run_to("11 if i == 70", "continue")
    assert gdb.value("product") == "140"
    assert "cudaSuccess: 62250" in gdb("continue")
    assert list(tmp_path.iterdir()) == [new]


def footprint(gdb):
    """The server's resident KiB, and its open descriptors."""
    server = Path(f"/proc/{gdb.process.pid}")
    resident = int((server / "status").read_text().split("VmRSS:")[1].split()[0])
    return resident, len(list((server / "fd").iterdir()))


@pytest.mark.slow
@pytest.mark.needs("simulator")
@pytest.mark.parametrize("command, times", [("next", 10_000), ("run", 100)])
def test_the_server_does_not_grow(debug, command, times):
    gdb = debug(nvcc.build(PROGRAMS / "needle.cu", *nvcc.DEBUG), "256", "100000")
    gdb.run_to("spin")
    sizes = []
    for _ in range(10):
        assert "sum" in gdb(*[command] * (times // 10))
        sizes.append(footprint(gdb))
    print(sizes)
    assert sizes[-1][0] - sizes[1][0] < 8 << 10
    assert sizes[-1][1] == sizes[1][1]
