"""Idioms that the memory model barely allows are quiet, and their near misses are found."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.check import check, lines_of, marked_lines
from harness.product import BUILD

HERE = Path(__file__).parent
IDIOMS = HERE / "races_in_idioms.cu"
LAUNCHES = HERE / "races_between_launches.cu"
BUILDS = {"debug": nvcc.DEBUG, "lineinfo": ("-g", *nvcc.LINEINFO)}
FLAGS = {IDIOMS: (), LAUNCHES: ("-rdc=true", "-L", BUILD / "lib" / "lanestep", "-lcuda")}

CASES = [
    (IDIOMS, "last_block", "between blocks"),
    (IDIOMS, "unseen_ticket", "between blocks"),
    (IDIOMS, "seen_flag", "between blocks"),
    (IDIOMS, "wide_tiles", "shared variable own"),
    (LAUNCHES, "host_function", "between streams"),
    (LAUNCHES, "stream_value", "between streams"),
    (LAUNCHES, "memset_value", "between streams"),
    (LAUNCHES, "early_free", "read-free race"),
    (LAUNCHES, "free_and_copy", "read-free race"),
    (LAUNCHES, "graph_free", "write-free race"),
    (LAUNCHES, "early_use", "allocation-write race"),
    (LAUNCHES, "late_allocation", "allocation-write race"),
    (LAUNCHES, "no_dependency_wait", "programmatic dependent"),
    (LAUNCHES, "unfenced_trigger", "programmatic dependent"),
    (LAUNCHES, "overwritten_input", "programmatic dependent"),
    (LAUNCHES, "child_reads", "its child"),
    (LAUNCHES, "parent_reads", "its child"),
]
SAME_LINES = {"late_allocation": "early_use", "memset_value": "stream_value"}


def assert_twins(program, source, name, words, seed):
    finding = check("--seed", seed, program, name).only()
    assert finding["kind"] == "race"
    assert words in finding["message"]
    assert lines_of(finding) == marked_lines(source, SAME_LINES.get(name, name))
    check("--seed", seed, program, name, "fixed").assert_clean()


@pytest.mark.parametrize(("build", "seed"), [("debug", 0), ("lineinfo", 0), ("lineinfo", 1)])
@pytest.mark.parametrize(("source", "name", "words"), CASES, ids=[case[1] for case in CASES])
def test_race_is_found_and_its_twin_is_clean(source, name, words, build, seed):
    assert_twins(nvcc.build(source, *BUILDS[build], *FLAGS[source]), source, name, words, seed)


def test_wide_tiles_whose_memory_the_program_gives():
    program = nvcc.build(IDIOMS, *BUILDS["lineinfo"], arch="sm_75")
    assert_twins(program, IDIOMS, "wide_tiles", "shared variable own", 0)


@pytest.mark.parametrize("build", ["lineinfo", pytest.param("debug", marks=pytest.mark.slow)])
def test_thrust_and_cub_are_quiet_unless_misused(build):
    program = nvcc.build(HERE / "races_in_libraries.cu", *BUILDS[build])
    check(program, "algorithms").assert_clean()
    assert {finding["kind"] for finding in check(program, "shifted").findings} == {"race"}
    check(program, "shifted", "fixed").assert_clean()
