"""What a report and the status say of the run as a whole."""

import json
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import nvcc
from harness.check import FOUND, check, lines_of, marked_lines
from harness.product import LANESTEP, PATIENCE_SECONDS, lanestep

SOURCE = Path(__file__).with_name("careless.cu")
NOTHING = dict.fromkeys(
    [
        "launches_checked",
        "launches_unfinished",
        "launches_unsimulated",
        "suppressed",
        "unfreed_allocations",
        "unfreed_bytes",
    ],
    0,
)
UNFREED = {"unfreed_allocations": 1, "unfreed_bytes": 16}


def careless():
    return nvcc.build(SOURCE, *nvcc.DEBUG)


@pytest.mark.parametrize(
    "options",
    ["--tool racecheck", "--kernel-name kne=typo", "--launch-skip 9", "--tool synccheck"],
)
@pytest.mark.parametrize(("scene", "kind"), [("overrun", "out-of-bounds"), ("assert", "fault")])
def test_a_fault_is_a_finding_whatever_is_checked(options, scene, kind):
    report = check(*options.split(), careless(), scene)
    assert (report.status, report.only()["kind"]) == (FOUND, kind)
    assert report.only()["id"] == check(careless(), scene).only()["id"]


def test_a_filter_that_matches_nothing_is_pointed_out():
    assert "no launch passed the filters" in check("--kernel-name=kne=x", careless(), "fine").text
    assert "filters" not in check("--kernel-name=kne=store", careless(), "fine").text


def test_tools_add_up():
    programs = [nvcc.build(SOURCE.with_name(f), *nvcc.DEBUG) for f in ("races.cu", "values.cu")]
    script = '"$0" in_warp; "$1" branch; "$1" two_barriers'
    report = check("--tool", "racecheck", "--tool", "initcheck", "sh", "-c", script, *programs)
    assert [finding["kind"] for finding in report.findings] == ["race", "uninitialised"]


@pytest.mark.parametrize(
    ("words", "status", "program", "summary", "complete"),
    [
        ("{} fine", 0, {"exit_code": 0}, {"launches_checked": 1}, True),
        ("false", 1, {"exit_code": 1}, {}, True),
        ("{} overrun", 0, {"exit_code": 0}, {"launches_checked": 1, "suppressed": 1}, True),
        ("{} abort", -signal.SIGABRT, {"signal": 6}, {"launches_checked": 1, **UNFREED}, False),
        (
            "--tool=racecheck {} overrun",
            0,
            {"exit_code": 0},
            {"launches_checked": 1, "launches_unfinished": 1, "suppressed": 1, **UNFREED},
            True,
        ),
        (
            "{} unsupported",
            125,
            {"exit_code": 0},
            {"launches_checked": 1, "launches_unfinished": 1, "launches_unsimulated": 1, **UNFREED},
            False,
        ),
    ],
)
def test_runs_without_findings_are_told_apart(tmp_path, words, status, program, summary, complete):
    (tmp_path / "known").write_text("out-of-bounds:store")
    options = ["--suppressions=known", "--json=json", "--sarif=sarif"]
    command = [word.format(careless()) for word in words.split()]
    assert lanestep("check", *options, *command, cwd=tmp_path).returncode == status

    version = lanestep("--version").stdout.split()[1]
    outcome = {"program": program, "summary": {**NOTHING, **summary}}
    report, sarif = (json.loads((tmp_path / name).read_text()) for name in ("json", "sarif"))
    assert report == {"version": 1, "lanestep_version": version, "findings": [], **outcome}
    assert sarif["$schema"].endswith("/sarif-schema-2.1.0.json")
    (run,) = sarif["runs"]
    assert run["tool"]["driver"]["version"] == version
    assert run["invocations"] == [{"executionSuccessful": complete, "properties": outcome}]


def test_sarif_has_the_stacks():
    sarif = json.loads(lanestep("check", "--sarif", "-", careless(), "overrun").stdout)
    stacks = {
        stack["message"]["text"]: [
            frame["location"]["logicalLocations"][0]["fullyQualifiedName"]
            for frame in stack["frames"]
        ]
        for stack in sarif["runs"][0]["results"][0]["stacks"]
    }
    assert stacks == {
        "device stack: write of 4 bytes": ["store"],
        "host stack: write of 4 bytes": ["main"],
    }


@pytest.mark.parametrize(
    "script",
    ['"$0" overrun; true', 'cd "${0%/*}"; ./careless overrun "" "a b"', "careless overrun"],
)
def test_the_debug_command_starts_the_process_that_ran_the_kernel(tmp_path, script):
    script = f'PATH="${{0%/*}}:$PATH"; {script}'
    finding = check("sh", "-c", script, careless(), cwd=tmp_path).only()
    command = finding["debug_command"]
    assert command.endswith("./careless overrun '' 'a b')") == ("cd " in script)
    batch = command.replace("lanestep --device", f"{shlex.quote(str(LANESTEP))} -batch --device")
    stop = subprocess.check_output(
        batch,
        shell=True,
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        timeout=PATIENCE_SECONDS,
        text=True,
    )
    (line,) = lines_of(finding)
    assert {line} == marked_lines(SOURCE, "store")
    assert f"\n{line}\t  data[index] = 1;" in stop


def test_a_forks_finding_has_no_debug_command():
    assert "debug_command" not in check(careless(), "fork").only()
