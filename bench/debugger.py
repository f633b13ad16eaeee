#!/usr/bin/env python3
"""How long the debugger keeps its user waiting, beside cuda-gdb where that can run.

bench/debugger.py [--device sim|gpu] [--gdb PATH] [--cuda-gdb PATH] [--threads N] [--repeats N]
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROMPT = b"(bench) "
STEPS = 200

Figures = dict[str, float]


class Debugger:
    def __init__(self, command: list[str], program: list[str]) -> None:
        settings = ("prompt (bench) ", "confirm off", "pagination off", "breakpoint pending on")
        options = [word for setting in settings for word in ("-iex", f"set {setting}")]
        self.name = Path(command[0]).name
        self.process = subprocess.Popen(
            [*command, "-q", "-nx", *options, "--args", *program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=Path(program[0]).parent,
            env={**os.environ, "DEBUGINFOD_URLS": ""},
            bufsize=0,
        )
        self._until_prompt()

    def _until_prompt(self) -> str:
        assert self.process.stdout
        output = b""
        while not output.endswith(PROMPT):
            if not (more := self.process.stdout.read(1 << 16)):
                raise SystemExit(f"the debugger ended:\n{output.decode()}")
            output += more
        return output.decode()

    def ask(self, command: str, expected: str = "") -> float:
        """Returns the seconds that the command took; its output must match `expected`."""
        assert self.process.stdin
        start = time.perf_counter()
        self.process.stdin.write(command.encode() + b"\n")
        output = self._until_prompt()
        seconds = time.perf_counter() - start
        if not re.search(expected, output):
            raise SystemExit(f"{self.name}: `{command}` did not give {expected!r}:\n{output}")
        return seconds

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def debugging(command: list[str], *program: object) -> Iterator[Debugger]:
    debugger = Debugger(command, [str(word) for word in program])
    try:
        yield debugger
    finally:
        debugger.process.communicate(b"quit\n")


def first_stop(command: list[str], folder: Path, _threads: int) -> Figures:
    start = time.perf_counter()
    with debugging(command, folder / "tour") as debugger:
        debugger.ask("break total")
        debugger.ask("run", r"tour.cu:28")
        return {"start to first kernel stop (s)": time.perf_counter() - start}


def plain_start(gdb: str, folder: Path) -> float:
    """The part of the first stop that is GDB's own."""
    start = time.perf_counter()
    with debugging([gdb], folder / "tour") as debugger:
        debugger.ask("break main")
        debugger.ask("run", "Breakpoint 1, main")
        return time.perf_counter() - start


def stepping(command: list[str], folder: Path, _threads: int) -> Figures:
    with debugging(command, folder / "needle", 256) as debugger:
        debugger.ask("tbreak needle.cu:16")
        debugger.ask("run", r"needle.cu:16")
        deadline = time.perf_counter() + 3
        times: list[float] = []
        while len(times) < STEPS and time.perf_counter() < deadline:
            times.append(debugger.ask("next", r"(?m)^1[567]\t"))
        return {"next (ms)": 1000 * statistics.median(times)}


def needle(command: list[str], folder: Path, threads: int) -> Figures:
    with debugging(command, folder / "needle", threads) as debugger:
        # cuda-gdb takes the condition only once the kernel has loaded.
        debugger.ask("tbreak scale")
        debugger.ask("run", r"needle.cu:7")
        debugger.ask("break needle.cu:10 if value < 0")
        figures = {f"find one thread of {threads:,} (s)": debugger.ask("continue", "needle.cu:10")}
        debugger.ask("print i", rf"= {threads - 7}\n")
        if "lanestep" in Path(command[0]).name:
            touched = 4 * threads / (1 << 20) if "--device=sim" in command else 0
            figures["server's peak beyond device data (MiB)"] = debugger.peak_mebibytes() - touched
        return figures


def measure(commands: list[list[str]], folder: Path, threads: int, repeats: int) -> list[Figures]:
    """The debuggers take turns, so that a change in the machine's load falls on all alike."""
    parts: tuple[Callable[[list[str], Path, int], Figures], ...] = (first_stop, stepping, needle)
    results: list[Figures] = [{} for _ in commands]
    for part in parts:
        rounds = [[part(command, folder, threads) for command in commands] for _ in range(repeats)]
        for figures, runs in zip(results, zip(*rounds, strict=True), strict=True):
            figures |= {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("sim", "gpu"), default="sim")
    parser.add_argument("--lanestep", default=str(ROOT / "build" / "bin" / "lanestep"))
    parser.add_argument("--gdb", default="gdb")
    parser.add_argument("--cuda-gdb", help="the peer; with --device gpu, the one on PATH")
    parser.add_argument("--threads", type=int, help="1,048,576, or 32,768 beside cuda-gdb")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    peer = options.cuda_gdb or (shutil.which("cuda-gdb") if options.device == "gpu" else None)
    threads = options.threads or (1 << 15 if peer else 1 << 20)
    ours = [os.path.abspath(options.lanestep), f"--device={options.device}", f"--gdb={options.gdb}"]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in ("tour", "needle"):
            shutil.copy(ROOT / "tests" / "programs" / f"{program}.cu", folder)
            nvcc = ["nvcc", "-g", "-G", "-arch=sm_90", f"{program}.cu", "-o", program]
            subprocess.run(nvcc, cwd=folder, check=True)
        own, *peers = measure([ours, [peer]] if peer else [ours], folder, threads, options.repeats)
        plain = [plain_start(options.gdb, folder) for _ in range(options.repeats)]
        own["plain GDB, start to main (s)"] = statistics.median(plain)

    theirs = peers[0] if peers else {}
    print(f"{f'median of {options.repeats}':42}{'lanestep':>10}", end="")
    print(f"{'cuda-gdb':>10}{'ratio':>8}" if peer else "")
    for figure, value in own.items():
        beside = f"{theirs[figure]:10.3f}{theirs[figure] / value:8.1f}" if figure in theirs else ""
        print(f"{figure:42}{value:10.3f}{beside}")


if __name__ == "__main__":
    main()
