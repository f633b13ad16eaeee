"""Damaged input is accepted or refused, and never crashes a parser or exhausts memory.

scripts/fuzz starts long runs of libFuzzer from the same samples.
"""

import ctypes
import importlib
import io
import os
import resource
import shutil
import struct
import subprocess
from pathlib import Path

import numpy
import pytest
from conformance.case import module_text
from harness import nvcc
from harness.gdb import Session
from harness.product import BUILD, LANESTEP, PATIENCE_SECONDS, ROOT

FINDINGS = Path(__file__).with_name("findings")
SAMPLE = ROOT / "tests" / "unit" / "symbols" / "sample.cu"
COMPILED = BUILD / "tests" / "unit" / "symbols"
MEMORY_CAP = 2 << 30


def compiled(*names):
    return [(COMPILED / name).read_bytes() for name in names]


def images(_folder):
    return compiled("debug.cubin") + [
        nvcc.build(SAMPLE, "-fatbin", f"-compress-mode={mode}").read_bytes()
        for mode in ("none", "speed", "size")
    ]


def cores(folder):
    program = nvcc.build(ROOT / "examples" / "dot_product.cu", *nvcc.DEBUG)
    gdb = Session([LANESTEP, "--device=sim"], [program], cwd=folder)
    try:
        gdb.run_to("dot_product")
        gdb("gcore core")
    finally:
        gdb.close()
    core = (folder / "core").read_bytes()
    (folder / "core").unlink()
    return [our_part_of(core), host_part_of(core)]


def our_part_of(core):
    offset = int.from_bytes(core[-24:-16], "little")
    return core[offset:-24] + bytes(8) + core[-16:]


def host_part_of(core):
    """A small core file: the headers, and the notes that say what the process was."""
    start, count = struct.unpack_from("<Q", core, 32)[0], struct.unpack_from("<H", core, 56)[0]
    headers = [struct.unpack_from("<2I6Q", core, start + 56 * index) for index in range(count)]
    ((offset, size),) = [(header[2], header[5]) for header in headers if header[0] == 4]
    notes = core[offset : offset + size]
    note = struct.pack("<2I6Q", 4, 4, 176, 0, 0, size, 0, 1)
    memory = struct.pack("<2I6Q", 1, 4, 0, 0x400000, 0, 64, 64, 1)
    elf = core[:32] + struct.pack("<2QI6H", 64, 0, 0, 64, 56, 2, 0, 0, 0)
    return elf + note + memory + notes


def manifest_of(launch):
    offset, stored, size = struct.unpack_from("<3Q", launch, len(launch) - 32)
    text = ctypes.create_string_buffer(size)
    sizes = ctypes.c_size_t(size), ctypes.c_size_t(stored)
    ctypes.CDLL("libzstd.so.1").ZSTD_decompress(text, sizes[0], launch[offset:], sizes[1])
    return text.raw


def captures(_folder):
    folder = ROOT / "tests" / "capture" / "fixtures" / "version-1"
    names = ("pytorch-race", "textures", "tensor_maps")
    files = [(folder / f"{name}.launch").read_bytes() for name in names]
    return [files[0], *map(manifest_of, files)]


def arrays(_folder):
    def saved(array):
        file = io.BytesIO()
        numpy.save(file, array)
        return file.getvalue()

    kinds = ("f4", "c16", "u1", "i4,f8")
    return [saved(numpy.zeros((2, 3), kind, order)) for kind in kinds for order in "CF"]


def kernels(_folder):
    """For libFuzzer, one of each mnemonic's cases; else a few."""
    firsts = {}
    for suite in ("scalars", "memory", "matrices", "images", "programs"):
        for case in importlib.import_module(f"conformance.{suite}").cases():
            firsts.setdefault(tuple(case.name.split()[0].split(".")[:2]), case)
    cases = list(firsts.values())[:: 1 if "LANESTEP_FUZZER" in os.environ else 60]
    return [module_text([case]).encode() for case in cases]


SAMPLES = {
    "ptx": lambda _: compiled("debug.ptx", "newer_debug.ptx", "lines.ptx"),
    "image": images,
    "dwarf": lambda _: compiled(
        "debug.cubin", "newer_debug.cubin", "lines.cubin", "linked_lineinfo.cubin"
    ),
    "packets": lambda _: [
        b"+$m10,2#2c\x03$0* #7a",
        b"vCont;r10,20:p1.2;C05:p1.-1;c",
        b"T05swbreak:;thread:p1.2;",
        b"10,4",
        b"a}]b}",
    ],
    "wire": lambda _: [bytes([request]) + bytes(250) for request in range(40)],
    "condition": lambda _: [
        b"threadIdx.x == 3 && (x << 2) / (blockDim.x - 1) % 7 > -1",
        b"x ? *(float*)0x10 * 1e30f : sizeof(int) + 'a' + (unsigned long)~x",
    ],
    "kernel": kernels,
    "core": cores,
    "capture": captures,
    "npy": arrays,
    "suppressions": lambda _: [b"version: 1\nrace:reduce.cu:42  # known\n*:cub::*\n"],
}


def write_samples(parser, folder):
    for index, data in enumerate(SAMPLES[parser](folder)):
        (folder / f"sample-{index}").write_bytes(data)
    return sorted(folder.iterdir())


def environment(parser):
    settings = {"LANESTEP_FUZZ_PARSER": parser, "LANESTEP_FUZZ_MODULE": str(COMPILED / "debug.ptx")}
    return {**os.environ, **settings, "LANESTEP_JIT": "off"}


def mutate(parser, rounds, files):
    result = subprocess.run(
        [BUILD / "tests" / "fuzz_parsers", str(rounds), *files],
        env=environment(parser),
        capture_output=True,
        timeout=PATIENCE_SECONDS,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
    )
    assert result.returncode == 0, result.stderr
    return [int(count) for count in result.stdout.split()]


@pytest.mark.parametrize("parser", SAMPLES)
def test_mutations(parser, tmp_path):
    accepted, refused = mutate(parser, 300, write_samples(parser, tmp_path))
    assert accepted > 0 and refused > 0


@pytest.mark.parametrize("file", sorted(FINDINGS.glob("*")), ids=lambda file: file.name)
def test_what_fuzzing_found(file):
    assert sum(mutate(file.name.split("-")[0], 0, [file])) == 1


@pytest.mark.skipif("LANESTEP_FUZZER" not in os.environ, reason="scripts/fuzz runs this")
@pytest.mark.parametrize("parser", SAMPLES)
def test_with_libfuzzer(parser, tmp_path):
    fuzzer = Path(os.environ["LANESTEP_FUZZER"])
    corpus = fuzzer.with_name("corpus") / parser
    write_samples(parser, tmp_path)
    shutil.copytree(tmp_path, corpus, dirs_exist_ok=True)
    seconds = os.environ["LANESTEP_FUZZ_SECONDS"]
    options = [
        f"-max_total_time={seconds}",
        "-timeout=20",
        f"-artifact_prefix={FINDINGS}/{parser}-",
    ]
    command = [fuzzer, *options, corpus]
    result = subprocess.run(command, env=environment(parser), capture_output=True)
    assert result.returncode == 0, result.stderr[-6000:].decode(errors="replace")
