"""Real GDB sessions under lanestep, on a terminal.

    def test_something(debug):
        gdb = debug(nvcc.build(SOURCE, *nvcc.DEBUG), "an argument")
        gdb.run_to(f"{SOURCE.name}:{line_of(SOURCE, 'a marker')}")
        assert gdb.value("threadIdx.x") == "0"

A test that takes `debug` runs on each device of --device (default: sim) under Debian's GDB. Mark it
`every_gdb` to run it under the newest GDB too, or pass --all-gdbs to do that for all. Mark it
`needs("watchpoints")` to skip devices that lack a capability.
"""

import contextlib
import fcntl
import os
import pty
import re
import select
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

from harness.product import LANESTEP, PATIENCE_SECONDS, ROOT

GDBS = {"gdb": shutil.which("gdb"), "newest-gdb": ROOT / ".tools" / "newest-gdb" / "bin" / "gdb"}
CAPABILITIES = {
    "sim": {"simulator", "watchpoints", "history", "exact_faults", "resume_after_fault"},
    "gpu": {"gpu"},
}
PROMPT = "(lanestep-test) "
# The C library's debug information, where it is installed, would take half of each session's time.
SETTINGS = (
    "pagination off",
    "confirm off",
    "width 0",
    "breakpoint pending on",
    "debug-file-directory",
)
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[a-zA-Z]|\r")


def line_of(source, marker):
    """The number of the one line of `source` that ends with the comment `// marker`."""
    lines = Path(source).read_text().splitlines()
    found = [n for n, line in enumerate(lines, 1) if line.rstrip().endswith(f"// {marker}")]
    assert len(found) == 1, f"{len(found)} lines of {source} are marked {marker!r}"
    return found[0]


def processes_in_session(session):
    """The live processes of a terminal session, as {pid: name}."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, tail = stat.read_text(errors="replace").rsplit(")", 1)
        except OSError:
            continue
        state, _, _, its_session = tail.split()[:4]
        if int(its_session) == session and state != "Z":
            found[int(stat.parent.name)] = head.split("(", 1)[1]
    return found


def kill_session(session):
    for pid in processes_in_session(session):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Terminal:
    """A command on a terminal of its own, as a user would run it."""

    def __init__(self, command, cwd=None, env=None):
        self.descriptor, slave = pty.openpty()
        self.transcript = ""
        self._unread = ""
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            env={**(os.environ if env is None else env)},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def _read(self, deadline):
        ready = select.select([self.descriptor], [], [], max(0, deadline - time.monotonic()))[0]
        assert ready, f"no more output came after:\n{self.transcript[-3000:]}"
        try:
            data = os.read(self.descriptor, 1 << 16)
        except OSError:
            return False
        text = _ESCAPES.sub("", data.decode(errors="replace"))
        self.transcript += text
        self._unread += text
        return bool(data)

    def expect(self, text):
        """Waits for `text`, and returns what came before it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while text not in self._unread:
            assert self._read(deadline), f"it ended before {text!r}:\n{self.transcript[-3000:]}"
        before, self._unread = self._unread.split(text, 1)
        return before

    def wait(self):
        """Waits for the command and all that has its terminal to end; returns its status."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._read(deadline):
            pass
        return self.process.wait(PATIENCE_SECONDS)

    def processes(self):
        return processes_in_session(self.process.pid)

    def close(self):
        kill_session(self.process.pid)
        self.process.wait()
        os.close(self.descriptor)


class Session(Terminal):
    """GDB at its prompt. `command` is lanestep or another debugger, with options of its own."""

    def __init__(self, command, arguments=(), cwd=None, env=None, term="dumb"):
        settings = [f"set prompt {PROMPT}", *(f"set {setting}" for setting in SETTINGS)]
        options = [word for setting in settings for word in ("-iex", setting)]
        env = {**(os.environ if env is None else env), "TERM": term, "DEBUGINFOD_URLS": ""}
        super().__init__([*command, "-q", "-nx", *options, *arguments], cwd, env)
        self.greeting = self.prompt()

    def prompt(self):
        """Waits for the prompt, and returns the output before it."""
        output = self.expect(PROMPT)
        assert not re.search("Python Exception|Traceback|internal-error", output), output
        return output

    def send(self, line):
        """Types a command without waiting for its end."""
        self.type(line + "\n")
        self.expect("\n")

    def __call__(self, *lines):
        """Runs commands, and returns their output, the program's included."""
        outputs = []
        for line in lines:
            self.send(line)
            outputs.append(self.prompt())
        return "".join(outputs)

    def value(self, expression):
        """What `print` shows after the equals sign."""
        output = self(f"print {expression}")
        shown = re.match(r"\$\d+ = (.*)\n", output, re.DOTALL)
        assert shown, f"print {expression}: {output}"
        return shown[1]

    def line(self):
        """The selected frame's line number."""
        return int(self("python print(gdb.selected_frame().find_sal().line)"))

    def function(self):
        return self("python print(gdb.selected_frame().name())").strip()

    def on_device(self):
        return self("python import lanestep.focus; print(lanestep.focus.on_device())") == "True\n"

    def run_to(self, location, command="run"):
        """Sets a breakpoint, with any condition, and runs until a breakpoint is hit."""
        output = self(f"break {location}") + (stop := self(command))
        assert re.search(r"Breakpoint [\d.]+, ", stop), output
        return stop

    def interrupt(self):
        """Presses Ctrl-C after `send`, and returns what is printed up to the prompt."""
        self.type("\x03")
        return self.prompt()

    def quit(self):
        self.type("quit\n")
        return self.wait()


def pytest_addoption(parser):
    parser.addoption("--device", default="sim", help="devices to debug on: sim, gpu or sim,gpu")
    parser.addoption("--all-gdbs", action="store_true", help="run every session under each GDB")


def pytest_configure(config):
    config.addinivalue_line("markers", "every_gdb: also run under the newest GDB")
    config.addinivalue_line("markers", "needs(*capabilities): skip devices that lack one")


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", metafunc.config.getoption("--device").split(","))
    if "gdb_path" in metafunc.fixturenames:
        marked = metafunc.definition.get_closest_marker("every_gdb")
        every = marked or metafunc.config.getoption("--all-gdbs")
        metafunc.parametrize("gdb_path", list(GDBS) if every else ["gdb"], indirect=True)


def pytest_runtest_setup(item):
    device = getattr(item, "callspec", None) and item.callspec.params.get("device")
    for marker in item.iter_markers("needs") if device else ():
        if missing := set(marker.args) - CAPABILITIES[device]:
            pytest.skip(f"the {device} device lacks {', '.join(sorted(missing))}")


@pytest.fixture
def gdb_path(request):
    path = GDBS[request.param]
    if not path or not os.access(path, os.X_OK):
        pytest.skip(f"{request.param} is not installed")
    return path


@pytest.fixture
def debugger(device, gdb_path):
    """The start of a command line that debugs on this test's device, with its GDB."""
    return [str(LANESTEP), f"--device={device}", f"--gdb={gdb_path}"]


@pytest.fixture
def debug(debugger):
    """debug(PROGRAM, *ARGUMENTS, options=(), cwd=PROGRAM's folder, env=) gives a Session."""
    sessions = []

    def start(program=None, *arguments, options=(), cwd=None, **settings):
        words = [*options, *(["--args", program, *arguments] if program else [])]
        folder = cwd or (Path(program).parent if program else None)
        sessions.append(Session(debugger, words, folder, **settings))
        return sessions[-1]

    yield start
    for session in sessions:
        print(session.transcript)
        session.close()
