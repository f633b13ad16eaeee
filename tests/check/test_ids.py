"""Which findings are one bug, and what their ids depend on."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import nvcc
from harness.check import check, lines_of, marked_lines

SOURCE = Path(__file__).with_name("namesake.cu")
BUILDS = {
    "scale": ["-DKERNEL=scale", *nvcc.DEBUG],
    "transpose": ["-DKERNEL=transpose", *nvcc.DEBUG],
    "optimised": ["-DKERNEL=scale", "-g", *nvcc.LINEINFO],
}


def program(build):
    """Each build has a folder, and a copy of the source, of its own."""
    return nvcc.build(SOURCE, *BUILDS[build])


def check_both(first, second, *options):
    return check(*options, "sh", "-c", '"$0"; "$1"', program(first), program(second))


def test_other_kernels_at_one_line_of_namesake_files_are_suppressed_apart(tmp_path):
    scale, transpose = check_both("scale", "transpose").findings
    assert (scale["count"], transpose["count"]) == (1, 1)
    (tmp_path / "known").write_text("*:" + scale["id"])
    left = check_both("scale", "transpose", "--suppressions", tmp_path / "known").only()
    assert (left["id"], left["events"][0]["launch"]["kernel"]) == (transpose["id"], "transpose")


@pytest.mark.parametrize("start", ["*/", ""])
def test_files_that_differ_only_in_their_folder_are_not_folded(tmp_path, start):
    files = [f["events"][0]["place"]["file"] for f in check_both("scale", "optimised").findings]
    assert [Path(file).parent for file in files] == [
        program(build).parent.resolve() for build in ("scale", "optimised")
    ]
    (tmp_path / "known").write_text(f"*:{start}{program('scale').parent.name}/namesake.cu")
    left = check_both("scale", "optimised", "--suppressions", tmp_path / "known").only()
    assert left["events"][0]["place"]["file"] == files[1]


@pytest.mark.parametrize("build", ["scale", "optimised"])
def test_instances_of_a_template_fold_under_an_id_that_no_folder_or_flag_changes(build):
    finding = check(program(build), "templates").only()
    assert lines_of(finding) == marked_lines(SOURCE, "shared_helper")
    # Users' suppressions hold ids, so this value must never change.
    assert (finding["id"], finding["count"]) == ("98d448c5", 2)


def test_two_calls_of_one_line_are_two_findings():
    findings = check(program("scale"), "calls").findings
    assert [f["events"][0]["action"] for f in findings] == ["cudaSetDevice", "cudaMalloc"]
    assert len({finding["id"] for finding in findings}) == 2


def test_a_stripped_programs_ids_do_not_depend_on_where_it_is_loaded(tmp_path):
    stripped = shutil.copy(nvcc.build(SOURCE, "-DKERNEL=scale", "-cudart=shared"), tmp_path)
    subprocess.run(["strip", stripped], check=True)
    first, second = ([f["id"] for f in check(stripped, "calls").findings] for _ in range(2))
    assert first == second and len(first) == 2
