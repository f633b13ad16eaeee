"""Host code debugs as it does in native GDB."""

import os
import pty
import re
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of

SOURCE = Path(__file__).with_name("host.cpp")
pytestmark = pytest.mark.every_gdb


@pytest.fixture
def host():
    return nvcc.build(SOURCE, "-g", "-cudart", "none")


def test_an_ordinary_session_has_no_warnings(debug, host):
    gdb = debug(host, "fail")
    gdb.run_to(line_of(SOURCE, "dispatch"))
    assert gdb.value("twice(4)") == "8"
    assert "Old value = 0\nNew value = 42" in gdb("watch watched", "continue")
    assert "exited with code 03" in gdb("delete", "continue")
    assert "exited normally" in gdb("run show")
    assert gdb.quit() == 0
    assert not re.search("warning|remote|gdbserver|target:", gdb.transcript, re.IGNORECASE)
    assert gdb.processes() == {}


def test_arguments_go_through_the_shell(debug, host, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(f"text of {name}\n")
    gdb = debug(host, "show", "two words", "*", "", "it's", cwd=tmp_path)
    assert "[two words][*][][it's]" in gdb("run")
    gdb("set environment COLOUR=deep red")
    assert "[a.txt][b.txt][*.txt][<][deep red]" in gdb("""run show *.txt '*.txt' \\< "$COLOUR" """)
    assert "read" not in gdb("run echo < a.txt > out")
    assert (tmp_path / "out").read_text() == "type:\nread text of a.txt\n"

    assert "missing" in gdb("run echo < missing")
    assert "open: 0 1 2." in gdb("run descriptors")


def test_environment_and_folder(debug, host, tmp_path):
    (tmp_path / "inner").mkdir()
    gdb = debug(host, "show", env={**os.environ, "COLOUR": "blue"})
    assert f"colour=blue cwd={host.resolve().parent}\n" in gdb("run")
    assert f"colour=none cwd={tmp_path}\n" in gdb("unset env COLOUR", f"cd {tmp_path}", "run")
    assert f"cwd={tmp_path}/inner\n" in gdb("set cwd inner", "run")
    assert "cannot change to the folder" in gdb("set cwd absent", "run")


def test_an_exec_wrapper(debug, host):
    gdb = debug(host, "show")
    gdb("set exec-wrapper env COLOUR=green")
    gdb.run_to("show")
    assert "colour=green" in gdb("continue")
    assert "ended before it ran the program" in gdb("set exec-wrapper false", "run")
    assert "colour=none" in gdb("unset exec-wrapper", "delete", "run")


def test_the_program_has_the_terminal_while_it_runs(debug, host):
    gdb = debug(host)
    for source in ("", "/dev/tty"):
        gdb.send(f"run echo {source}")
        gdb.expect("type:")
        gdb.type("hello\n")
        assert "read hello" in gdb.prompt()

    gdb.send("run wait")
    gdb.expect("waiting")
    gdb.type("\x1a")
    assert "received signal SIGTSTP" in gdb.prompt()
    gdb("kill")
    gdb.send("run wait")
    gdb.expect("waiting")
    assert "received signal SIGINT" in gdb.interrupt()
    assert "Quit" in gdb.interrupt()
    assert "released" in gdb("set var keep_waiting = 0", "continue")


def test_gdb_keeps_the_terminal_in_the_background(debug, host):
    gdb = debug(host, "wait")
    gdb.run_to("wait_for_debugger")
    gdb("continue &")
    gdb.type("print 6 * 7\ninterrupt\n")
    gdb.expect("= 42")
    gdb.expect("received signal SIGINT")


def test_another_terminal(debug, host):
    master, slave = pty.openpty()
    gdb = debug(host, "echo", "/dev/tty")
    os.write(master, b"elsewhere\n")
    assert "read" not in gdb(f"tty {os.ttyname(slave)}", "run").replace("thread", "")
    assert b"read elsewhere" in os.read(master, 1000)


def test_signals(debug, host):
    gdb = debug(host, "signal")
    assert "received signal SIGUSR1" in gdb("run")
    assert re.search("handled.*received signal SIGSEGV", gdb("continue"), re.DOTALL)
    assert gdb.value("$_siginfo.si_signo") == "11"
    assert "terminated with signal SIGSEGV" in gdb("continue")


def test_many_threads(debug, host):
    gdb = debug(host, "threads")
    assert "who=13" in gdb.run_to("arrive if who == 13")
    assert "20 arrived" in gdb("delete", "break arrive", "ignore 2 100", "continue")


def test_fork_and_exec(debug, host):
    gdb = debug(host, "fork")
    assert "child gave 0, shell gave 4" in gdb("break arrive", "break show", "run")
    assert "arrive (who=0)" in gdb("set follow-fork-mode child", "run")
    assert re.search("is executing new program.* show ", gdb("continue"), re.DOTALL)
    # The detached parent prints too, perhaps in the middle of GDB's prompt.
    gdb.send("continue")
    gdb.expect("[child]")
    gdb.expect("child gave 0")


def test_pretty_printers_with_a_foreign_python(debug, host, tmp_path):
    (tmp_path / "os.py").write_text("raise SystemExit")
    foreign = {"PYTHONHOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    gdb = debug(host, env={"PATH": "/usr/bin:/bin", **foreign})
    gdb.run_to(line_of(SOURCE, "dispatch"))
    assert gdb.value("numbers") == "std::vector of length 3, capacity 3 = {3, 1, 4}"
    assert gdb.value('(char*) getenv("PYTHONHOME")').endswith(f'"{tmp_path}"')


def test_the_text_user_interface(debug, host):
    gdb = debug(host, term="xterm")
    gdb.run_to("twice")
    gdb.type("tui enable\n")
    gdb.expect("return 2 * value")
    gdb.type("finish\n")
    gdb.expect("= 42")
