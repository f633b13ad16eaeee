"""Input beyond the sizes in docs/limits.md is refused at once, with little memory."""

import resource
import struct

import pytest
from harness import nvcc
from harness.product import ROOT, lanestep

MEMORY_CAP = 2 << 30
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


def capped(*arguments, **options):
    limit = (resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    return lanestep(*arguments, preexec_fn=lambda: resource.setrlimit(*limit), **options)


def kernel(body, before=""):
    return f"{HEADER}{before}\n.visible .entry k() {{\n{body}\nret;\n}}\n"


TOO_MUCH = {
    "variable": (kernel("", ".global .b8 huge[2000000000000];"), "too large"),
    "initialiser": (kernel("", ".global .b8 a[2][5000000000] = {{1}, {2}};"), "too large"),
    "registers": (kernel(".reg .b32 %r<20000000>;"), "up to 16777216"),
    "braces": (kernel("{" * 100_000 + "}" * 100_000), "nest"),
    "brackets": (kernel("", f".global .b32 a = {'(' * 100_000}1{')' * 100_000};"), "nest"),
    "calls": (kernel("call f;", ".func f() { call f; ret; }"), "stack"),
    "local memory": (kernel(".local .b8 a[600000]; st.local.b8 [a], 1;"), "limit is 524288"),
    "wrapping frame": (kernel(".local .b8 a[4294967300]; st.local.b8 [a], 1;"), "16 MiB"),
    "shared memory": (kernel(".shared .b8 a[300000]; st.shared.b8 [a], 1;"), "shared memory"),
    "wrapping shared": (kernel(".shared .b8 a[4294967300]; st.shared.b8 [a], 1;"), "too large"),
}


@pytest.mark.parametrize("what", TOO_MUCH)
def test_ptx(what, tmp_path):
    text, cause = TOO_MUCH[what]
    (tmp_path / "k.ptx").write_text(text)
    result = capped("launch", "k.ptx", "k", "--block", 32, cwd=tmp_path)
    assert result.returncode > 0
    assert cause in result.stderr


def test_a_module(tmp_path):
    with (tmp_path / "k.ptx").open("w") as sparse:
        sparse.write(kernel(""))
        sparse.truncate(2 << 30)
    result = capped("launch", "k.ptx", "k", "--block", 32, cwd=tmp_path)
    assert result.returncode > 0
    assert "the limit of 2 GiB" in result.stderr


def test_a_compressed_entry(tmp_path):
    example = ROOT / "examples" / "dot_product.cu"
    built = nvcc.build(example, "-compress-mode=size", arch="compute_90")
    program = bytearray(built.read_bytes())
    fatbin = program.rindex(b"\x50\xed\x55\xba\x01\x00\x10\x00")
    struct.pack_into("<Q", program, fatbin + 16 + 56, 3 << 30)
    (tmp_path / "app").write_bytes(program)
    (tmp_path / "app").chmod(0o755)
    result = capped("run", tmp_path / "app")
    assert "the limit of 2 GiB" in result.stderr
    assert "62250" not in result.stdout
