#!/usr/bin/env python3
"""What every checker together costs, beside the interpreter alone and compute-sanitizer.

bench/checkers.py [--scale N] [--runs N] [--racecheck] [WORKLOAD...]

Each side runs on one core. A time is the best launch, as kernels.cu measures it. Memory is the
peak of the server's resident set, which includes the device memory that the workload touches.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LANESTEP = str(ROOT / "build" / "bin" / "lanestep")
WORKLOADS = ["saxpy", "matmul", "reduce", "stencil", "mandelbrot", "nbody", "histogram"]


@dataclass
class Run:
    seconds: float
    peak_mib: float


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def measure(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as log:
        environment = {**os.environ, "LANESTEP_JIT": "off"}
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.005)
        log.seek(0)
        output = log.read()
    found = re.search(r"seconds (\S+)", output)
    if process.returncode != 0 or not found:
        raise SystemExit(f"{' '.join(command)} failed:\n{output}")
    return Run(float(found[1]), peak)


def build(folder: str, *flags: str) -> str:
    program = f"{folder}/kernels{''.join(flags)}"
    source = ROOT / "tests" / "programs" / "kernels.cu"
    subprocess.run(["nvcc", "-arch=sm_90", *flags, source, "-o", program], check=True)
    return program


def compare_with_interpreter(program: str, workloads: list[str], scale: int, runs: int) -> None:
    # The input and the output array, which every workload fills.
    touched_mib = 2 * 16 * scale**2
    print(f"{'workload':<12}{'run':>10}{'check':>10}{'ratio':>8}{'memory':>11}{'of touched':>12}")
    ratios = []
    for workload in workloads:
        arguments = [program, workload, str(scale), str(runs)]
        plain = measure([LANESTEP, "run", "--jobs", "1", *arguments])
        checked = measure([LANESTEP, "check", *arguments])
        ratios.append(checked.seconds / plain.seconds)
        print(
            f"{workload:<12}{plain.seconds:>9.3f}s{checked.seconds:>9.3f}s{ratios[-1]:>8.1f}"
            f"{checked.peak_mib:>7.0f} MiB{checked.peak_mib / touched_mib:>12.1f}"
        )
    print(f"geometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


def compare_with_racecheck(program: str) -> None:
    """racecheck has the GPU and every core: it does much of its work on the host."""
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    print(f"{'with -G':<12}{'racecheck':>10}{'check':>10}")
    for workload in ("matmul", "reduce"):
        theirs = measure(["compute-sanitizer", "--tool", "racecheck", program, workload])
        ours = measure(["taskset", "-c", two_cores, LANESTEP, "check", program, workload])
        print(f"{workload:<12}{theirs.seconds:>9.2f}s{ours.seconds:>9.2f}s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=1, help="of each side of the problem")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--racecheck", action="store_true", help="needs a GPU")
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = build(folder, "-O2")
        compare_with_interpreter(program, options.workloads, options.scale, options.runs)
        if options.racecheck:
            compare_with_racecheck(build(folder, "-g", "-G"))


if __name__ == "__main__":
    main()
