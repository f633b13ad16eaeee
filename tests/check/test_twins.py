"""Each bug is found at its line, and its fixed twin is clean, with -G and with -lineinfo."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.check import FOUND, check, lines_of, marked_lines

HERE = Path(__file__).parent
BUILDS = {"debug": nvcc.DEBUG, "lineinfo": ("-g", *nvcc.LINEINFO)}
ARITHMETIC = ("--nan", "--inf", "--div-zero")

MEMORY = [
    ("one_past", "out-of-bounds", "0 bytes past the end of the 400-byte device allocation"),
    ("before_start", "out-of-bounds", "4 bytes before the 400-byte device allocation"),
    ("one_byte", "out-of-bounds", "write of 1 byte"),
    ("after_free", "use-after-free", "at offset 0 of the 16-byte freed device allocation"),
    ("host_heap", "host-pointer", "host heap"),
    ("host_stack", "host-pointer", "host stack"),
    ("shared_neighbour", "out-of-bounds", "past the end of the 256-byte shared variable first"),
    ("local_neighbour", "out-of-bounds", "past the end of the 16-byte local variable first"),
    ("wide_local", "misaligned", "alignment of 8 bytes"),
    ("wide_shared", "misaligned", "at offset 4 of the 16-byte shared variable in_shared"),
    ("wide_global", "misaligned", "at offset 4 of the 400-byte device allocation"),
    ("heap_overrun", "out-of-bounds", "past the end of the 16-byte allocation of a kernel's"),
    ("heap_twice", "bad-free", "free"),
    ("pool", "out-of-bounds", "0 bytes past the end of the 128-byte pool buffer"),
    ("pool_hole", "out-of-bounds", "24 bytes past the end of the 128-byte pool buffer"),
    ("pool_memset", "bad-copy", "writes 0 bytes past the end of the 128-byte pool buffer"),
    ("pool_copy", "bad-copy", "reads 24 bytes past the end of the 128-byte pool buffer"),
    ("long_copy", "bad-copy", "cudaMemcpy fails with cudaErrorInvalidValue"),
    ("inner_free", "bad-free", "cudaFree fails with cudaErrorInvalidValue"),
    ("tall_grid", "api-error", "65535"),
    ("no_blocks", "api-error", "gridDim.x is 0"),
    ("wide_block", "api-error", "1024"),
]
RACES = [
    ("in_warp", "between lanes of a warp"),
    ("half_warp", "between lanes of a warp"),
    ("reused_tile", "shared variable tile"),
    ("bytes", "write-write race"),
    ("one_word", "write-write race"),
    ("peek_then_add", "between blocks"),
    ("narrow_atomic", "scope"),
    ("no_release", "between blocks"),
    ("no_acquire", "between blocks"),
    ("narrow_fence", "between blocks"),
    ("lock", "between blocks"),
    ("named_barrier", "between warps of a block"),
    ("async_copy", "copy"),
    ("mbarrier", "between warps of a block"),
    ("bulk_copy", "copy"),
    ("cluster", "between blocks"),
    ("grid", "between blocks"),
    ("streams", "between streams"),
    ("graph", "graph nodes"),
    ("copy_after", "between streams"),
    ("copy_before", "between streams"),
]
UNINITIALISED = [
    ("branch", "decides a branch"),
    ("address", "at offset 124 of the 128-byte shared variable indices"),
    ("local", "at offset 28 of the 32-byte local"),
    ("scalar", "the variable sum, which nothing has assigned"),
    ("counter", "is copied to the host"),
    ("relay", "is copied to the host"),
    ("printed", "is printed"),
    ("managed", "at offset 0 of the 128-byte managed allocation"),
    ("absent_lane", "a shuffle reads lane 20"),
]
HANGS = ["barrier", "atomic_wait", "semaphore", "latch", "counted", "voted", "half_warp"]
OTHERS = [
    ("two_barriers", "divergent-barrier", "2 different barriers"),
    ("mask", "wrong-mask", "lane 16 is not in its own mask 0x0000ffff"),
    ("too_many_blocks", "hang", "never go on"),
    ("deadlock", "hang", "never go on"),
    ("nan", "nan", "makes a NaN from 0 and 0"),
    ("infinity", "infinity", "makes an infinity from 3 and 0"),
    ("atomic_overflow", "infinity", "makes an infinity from 3e+38 and 1e+38"),
    ("fused", "nan", "makes a NaN from"),
    ("division", "division-by-zero", "divides by zero"),
]
CASES = [
    *(("memory", *case) for case in MEMORY),
    *(("races", name, "race", words) for name, words in RACES),
    *(("values", name, "uninitialised", words) for name, words in UNINITIALISED),
    *(("values", *case) for case in OTHERS),
    *(("hangs", name, "hang", "never go on") for name in HANGS),
]


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(("source", "name", "kind", "words"), CASES, ids=[c[1] for c in CASES])
def test_bug_is_found_and_its_twin_is_clean(source, name, kind, words, build):
    if name in ("local_neighbour", "scalar") and build != "debug":
        pytest.skip("only -G describes local variables")
    source = HERE / f"{source}.cu"
    program = nvcc.build(source, *BUILDS[build])

    report = check(*ARITHMETIC, program, name)
    finding = report.only()
    assert (report.status, finding["kind"]) == (FOUND, kind), report.text
    assert words in finding["message"]
    expected = marked_lines(source, "wide" if kind == "misaligned" else name)
    if kind in ("uninitialised", "nan", "infinity"):
        assert {finding["events"][0]["place"]["line"]} == expected
    elif kind == "hang":
        assert expected <= lines_of(finding)
    else:
        assert lines_of(finding) == expected

    check(*ARITHMETIC, program, name, "fixed").assert_clean()


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", [name for name, _ in RACES])
def test_verdict_on_a_race_does_not_depend_on_the_schedule(name, seed):
    program = nvcc.build(HERE / "races.cu", *BUILDS["lineinfo"])
    racy = check("--seed", seed, program, name)
    assert lines_of(racy.only()) == marked_lines(HERE / "races.cu", name)
    check("--seed", seed, program, name, "fixed").assert_clean()


@pytest.mark.parametrize("build", BUILDS)
def test_padding_unused_values_and_early_exits_are_quiet(build):
    check(nvcc.build(HERE / "values.cu", *BUILDS[build]), "quiet").assert_clean()


@pytest.mark.parametrize(("name", "kind"), [("same_place", "race"), ("unwritten", "uninitialised")])
def test_misuse_of_thrust_is_found(name, kind):
    program = nvcc.build(HERE / "misused_thrust.cu")
    assert {finding["kind"] for finding in check(program, name).findings} == {kind}
    check(program, name, "fixed").assert_clean()


def test_fused_instruction_shows_its_product():
    finding = check("--nan", nvcc.build(HERE / "values.cu", *BUILDS["lineinfo"]), "fused").only()
    assert "fused with a multiplication, makes a NaN from -inf * 2 + inf" in finding["message"]
