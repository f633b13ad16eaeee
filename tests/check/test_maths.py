"""--nan and --inf judge the maths library by what it returns."""

from pathlib import Path

import pytest
from harness import nvcc
from harness.check import check

SOURCE = Path(__file__).parent / "maths.cu"
BUILDS = {"debug": nvcc.DEBUG, "lineinfo": nvcc.LINEINFO}


def check_maths(build, *arguments):
    return check("--nan", "--inf", nvcc.build(SOURCE, *BUILDS[build]), *arguments)


@pytest.mark.parametrize("build", BUILDS)
def test_calls_with_finite_results_are_quiet(build):
    check_maths(build, "all").assert_clean()


@pytest.mark.parametrize(
    ("call", "made"),
    [
        ("powf -2 0.5", "a NaN from -2 and 0.5"),
        ("pow 10 400", "an infinity from 10 and 400"),
        ("fmodf 1 0", "a NaN from 1 and 0"),
        ("logf 0 0", "an infinity from 0"),
        ("logf -1 0", "a NaN from -1"),
        ("sincosf inf 0", "a NaN from inf"),
    ],
)
def test_call_is_reported_with_its_arguments(call, made):
    finding = check_maths("debug", *call.split()).only()
    assert finding["message"] == f"'{call.split()[0]}' makes {made}"
    assert Path(finding["events"][0]["place"]["file"]).name == SOURCE.name


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("call", ["logf nan 0", "exp inf 0", "hypot inf 1"])
def test_what_is_passed_through_is_quiet(build, call):
    check_maths(build, *call.split()).assert_clean()


@pytest.mark.parametrize(("call", "kind"), [("acosf 2 0", "nan"), ("expf 100 0", "infinity")])
def test_inlined_call_is_reported_if_it_computes_its_result(call, kind):
    assert check_maths("lineinfo", *call.split()).only()["kind"] == kind
