"""Steps through generated functions, and compares every variable with a run on the host.

They are full of what nvcc's location lists get wrong: assignments in branches, values that are
never read, copies and constants that need no instruction, and early ways out.
"""

import collections
import os
import random
import re
import subprocess

import pytest
from harness import nvcc

FIRST_SEED = int(os.environ.get("LANESTEP_TEST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + 12)
THREADS = (2, 13)
TYPES = ("unsigned", "unsigned", "int", "long long", "short", "float", "double", "bool")

STEPPER = """
import gdb
while True:
    frame = gdb.selected_frame()
    line = frame.find_sal().line
    shown = gdb.execute("info args", to_string=True) + gdb.execute("info locals", to_string=True)
    print("STOP", line, shown.replace("\\n", ";"))
    if line in ends:
        break
    gdb.execute("next", to_string=True)
"""


class Generator:
    """Makes lines of C++, each with the variables that have a value before it, if it is simple."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.lines = []

    def number(self, names):
        return f"(unsigned){self.random.choice(names)}"

    def value(self, names):
        x, y, constant = self.number(names), self.number(names), self.random.randrange(1, 60)
        mixed = [f"{x} + {constant}", f"{x} * 3 ^ {y}", f"mix({x}, {y})", f"inlined({x})"]
        mixed += [f"in[{x} & 63]", f"{x} & 1 ? {y} : {constant}"]
        plain = [str(constant), self.random.choice(names)]
        return self.random.choice([*plain, *(f"({each}) % 1000" for each in mixed)])

    def test(self, names):
        return f"(in[{self.number(names)} & 63] >> {self.random.randrange(3)} & 1)"

    def add(self, text, names=None):
        self.lines.append((text, names and list(names)))

    def block(self, opening, count, depth, names, in_loop):
        self.add(opening)
        self.statements(count, depth + 1, list(names), in_loop)

    def simple(self, kind, names):
        target = self.random.choice([name for name in names if name[0] != "n"])
        if kind == "declare":
            self.count += 1
            name = f"v{self.count}"
            self.add(f"{self.random.choice(TYPES)} {name} = {self.value(names)};", names)
            names.append(name)
        elif kind == "store":
            self.add(f"out[t] += {self.number(names)};", names)
        elif kind == "in_passing":
            other = self.random.choice([name for name in names if name[0] != "n"])
            forms = [
                f"out[t] += {self.random.choice('ab')}++ & 7;",
                f"out[t] += ({target} = {self.value(names)}) > 0;",
                f"out[t] += {self.test(names)} && ({target} = {self.value(names)});",
                f"{target} = {self.value(names)}; out[t] ^= 1; {other} = {self.value(names)};",
                f"if {self.test(names)} {target} = {self.value(names)};",
            ]
            self.add(self.random.choice(forms), names)
        elif kind == "update":
            self.add(f"{target} += {self.number(names)} % 7;", names)
        else:
            self.add(f"{target} = {self.value(names)};", names)

    def statements(self, count, depth, names, in_loop=False):
        for _ in range(count):
            kinds = ["declare", "assign", "assign", "update", "store", "store", "in_passing"]
            kinds += ["if", "else", "for", "while", "do", "switch", "leave"] if depth < 2 else []
            kind = self.random.choice(kinds)
            self.count += 1
            counter = f"n{self.count}"
            if kind in ("if", "else"):
                self.block(f"if {self.test(names)} {{", 2, depth, names, in_loop)
                if kind == "else":
                    self.block("} else {", 2, depth, names, in_loop)
            elif kind == "for":
                opening = f"for (int {counter} = 0; {counter} < 2; ++{counter}) {{"
                self.block(opening, 3, depth, [*names, counter], True)
            elif kind == "while":
                self.add(f"int {counter} = {self.test(names)};", names)
                names.append(counter)
                self.block(f"while ({counter}++ < 2) {{", 2, depth, names, True)
            elif kind == "do":
                self.add(f"int {counter} = 2;", names)
                names.append(counter)
                self.block("do {", 2, depth, names, True)
                self.add(f"}} while (--{counter});")
                continue
            elif kind == "switch":
                self.add(f"switch ({self.number(names)} % 3) {{")
                for label in ("case 0:", "case 1:", "default:"):
                    self.block(f"{label} {{", 1, 2, names, in_loop)
                    self.add(self.random.choice(["} break;", "} break;", "}"]))
            elif kind == "leave":
                self.block(f"if ({self.number(names)} % 5 == 0) {{", 2, 2, names, in_loop)
                self.add(self.random.choice(["break;", "continue;"]) if in_loop else "goto end;")
            else:
                self.simple(kind, names)
                continue
            self.add("}")

    def body(self):
        names = ["a", "b"]
        self.add("a += t;", names)
        self.add("{")
        self.statements(14, 0, list(names))
        self.add("}")
        self.add("end: out[t] += a;", names)
        return self.lines


class Program:
    def __init__(self, path):
        self.path = path
        self.starts, self.ends = {}, set()
        device = [
            "#include <cstdio>",
            "__host__ __device__ unsigned mix(unsigned x, unsigned y) { return x * 5 + y; }",
            "__host__ __device__ __forceinline__ unsigned inlined(unsigned x) { return x ^ 21; }",
        ]
        host, launches, traces = [], [], []
        parameters = "unsigned* out, const unsigned* in, unsigned a, int b"
        for seed in SEEDS:
            is_kernel = seed % 2 == 0
            device += [f"__{'global' if is_kernel else 'device'}__ void f{seed}({parameters}) {{"]
            device += ["const int t = threadIdx.x;"]
            host += [f"void host{seed}({parameters}, int t) {{"]
            self.starts[seed] = len(device) + 1
            for text, names in Generator(seed).body():
                device.append(text)
                host.append(self.traced(text, len(device), names) if names else text)
            self.ends |= {len(device), len(device) + 1}
            device.append("}")
            host.append("}")
            if not is_kernel:
                device += [f"__global__ void k{seed}({parameters}) {{ f{seed}(out, in, a, b); }}"]
            for thread in THREADS:
                launches += [f"{'f' if is_kernel else 'k'}{seed}<<<1, 32>>>(out, in, 4, 9);"]
                traces += [f'puts("RUN"); host{seed}(out, in, 4, 9, {thread});']
        main = ["int main(int argc, char**) {", "unsigned memory[96] = {}, *in = memory;"]
        main += [
            "if (argc == 1) cudaMallocManaged(&in, sizeof memory);",
            "unsigned* out = in + 64;",
        ]
        main += ["for (unsigned i = 0; i < 64; ++i) in[i] = i * 2654435761u >> 23;"]
        main += ["if (argc > 1) {", *traces, "return 0;", "}", *launches]
        main += ["return cudaDeviceSynchronize();", "}", ""]
        path.write_text("\n".join(device + host + main))

    @staticmethod
    def traced(text, line, names):
        label, statement = re.fullmatch(r"(end: )?(.*)", text).groups("")
        form = "".join(f"{name} = %.0f;" for name in names)
        values = ", ".join(f"(double){name}" for name in names)
        return f'{label}printf("STOP {line} {form}\\n", {values}); {statement}'


def stops_in(output):
    """For each line, the variables at each visit. An inner variable is listed before an outer."""
    visits = collections.defaultdict(list)
    for line, shown in re.findall(r"(?m)^STOP (\d+) (.*)", output):
        shown = shown.replace("true", "1").replace("false", "0")
        visits[int(line)].append(dict(reversed(re.findall(r"(\w+) = ([^;]*);", shown))))
    return visits


@pytest.mark.parametrize(
    "arch", ["sm_90", pytest.param("sm_120", marks=pytest.mark.needs("simulator"))]
)
def test_no_variable_is_shown_with_a_wrong_value(debug, tmp_path, arch):
    program = Program(tmp_path / "values.cu")
    binary = nvcc.build(program.path, *nvcc.DEBUG, "-w", arch=arch)
    truths = iter(subprocess.check_output([binary, "trace"], text=True).split("RUN")[1:])
    (tmp_path / "stepper.py").write_text(f"ends = {program.ends}{STEPPER}")
    gdb = debug(binary, options=["--arch", arch] if arch != "sm_90" else [])
    source = program.path.read_text().splitlines()

    wrong, right, unknown = [], 0, 0
    command = "run"
    for seed in SEEDS:
        for thread in THREADS:
            gdb.run_to(f"values.cu:{program.starts[seed]} if threadIdx.x == {thread}", command)
            command = "continue"
            seen = stops_in(gdb("delete", f"source {tmp_path}/stepper.py"))
            for line, visits in stops_in(next(truths)).items():
                place = f"thread {thread}, line {line}, {source[line - 1]}"
                if len(seen[line]) not in (0, len(visits)):
                    wrong.append(f"{place} {len(seen[line])} stops for {len(visits)} visits")
                    continue
                for truth, shown in zip(visits, seen[line], strict=False):
                    for name, value in truth.items():
                        if shown.get(name, "<optimized out>") == "<optimized out>":
                            unknown += 1
                        elif shown[name] == value:
                            right += 1
                        else:
                            wrong.append(f"{place} {name} is {value}, not {shown[name]}")
    print(f"{binary}: {right} right, {unknown} unavailable, {len(wrong)} wrong")
    assert not wrong, "\n".join(wrong[:40])
    assert right > 2 * unknown
