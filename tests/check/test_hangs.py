"""Spins that end are left alone; test_twins.py has those that do not."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.check import check, marked_lines
from harness.product import lanestep

SOURCE = Path(__file__).parent / "hangs.cu"
BUILDS = {"debug": nvcc.DEBUG, "lineinfo": ("-g", *nvcc.LINEINFO)}


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(
    "name", ["gives_up", "times_out", "timed_acquire", "releases_late", "released_by_host"]
)
def test_spin_that_ends_is_no_hang(name, build):
    check(nvcc.build(SOURCE, *BUILDS[build]), name).assert_clean()


@pytest.mark.parametrize("build", BUILDS)
def test_an_assertion_may_be_what_ends_a_spin(build):
    assert check(nvcc.build(SOURCE, *BUILDS[build]), "asserts_in_time").only()["kind"] == "fault"


@pytest.mark.parametrize("build", BUILDS)
def test_run_reports_a_hang_at_the_users_line(build):
    result = lanestep("run", nvcc.build(SOURCE, *BUILDS[build]), "barrier")
    (line,) = marked_lines(SOURCE, "barrier")
    assert f"threads 0-95: spinning in barrier(int) at hangs.cu:{line}" in result.stderr
    assert result.returncode != 0
