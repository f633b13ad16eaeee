"""What a report holds, and the options that shape it."""

import json
import shutil
from pathlib import Path

import pytest
from harness import nvcc
from harness.check import FOUND, check, marked_lines
from harness.product import lanestep

HERE = Path(__file__).parent


def debug_build(name):
    return nvcc.build(HERE / f"{name}.cu", *nvcc.DEBUG)


def line_of(marker):
    (line,) = marked_lines(HERE / "memory.cu", marker)
    return line


def test_report_names_thread_source_allocation_launch_and_debugger_command():
    program = debug_build("memory")
    report = check(program, "one_past")
    finding = report.only()
    (event,) = finding["events"]
    assert (event["block"], event["thread"]) == ([0, 0, 0], [3, 0, 0])
    assert event["place"]["source"].startswith("if (threadIdx.x == 3) *out = data[index];")
    assert [(f["function"], f["line"]) for f in event["host_stack"]] == [
        ("main", line_of("launch"))
    ]
    assert finding["object"]["allocated"][-1]["line"] == line_of("allocation")
    assert f"memory.cu:{line_of('one_past')}: if (threadIdx.x == 3)" in report.text
    assert f"-ex 'set cuda check {finding['id']}' -ex run --args {program} one_past" in report.text


def test_use_after_free_names_the_free():
    finding = check(debug_build("memory"), "after_free").only()
    assert finding["object"]["freed"][0]["line"] == line_of("free")


def test_repeats_are_folded_with_a_count():
    assert check(debug_build("memory"), "host_heap").only()["count"] == 16


def test_missing_acquire_is_told_apart_from_missing_release():
    assert "did not acquire" in check(debug_build("races"), "no_acquire").text
    assert "did not acquire" not in check(debug_build("races"), "no_release").text


def test_leaks_are_counted_and_reported_on_request():
    program = debug_build("memory")
    quiet = check(program, "leak")
    quiet.assert_clean()
    assert "never freed: 400 bytes in 1 allocation" in quiet.text
    finding = check("--leak-check", "full", program, "leak").only()
    assert finding["events"][0]["host_stack"][-1]["line"] == line_of("allocation")
    check("--leak-check=full", program, "leak", "fixed").assert_clean()


def test_status_is_the_programs_unless_something_is_found():
    assert check("sh", "-c", "exit 3").status == 3
    program = debug_build("races")
    assert check("sh", "-c", f"'{program}' in_warp; exit 3").status == FOUND
    assert check("--error-exitcode", "9", program, "in_warp").status == 9
    assert check("--error-exitcode", "0", program, "in_warp").status == 0


@pytest.mark.parametrize(
    ("options", "found"),
    [
        (["--tool", "racecheck"], True),
        (["--tool", "memcheck"], False),
        (["--kernel-name", "kne=in_warp"], True),
        (["--kernel-name", "kns=other"], False),
        (["--kernel-name", "regex=^_Z.in_w"], True),
        (["--kernel-name", "kns=in_,kns=warp"], True),
        (["--kernel-name", "kns=in_,kns=other"], False),
        (["--kernel-name", "kns=in_,regex=w{1,2}|,kns=other"], True),
        (["--kernel-name-exclude", "warp"], False),
        (["--kernel-name-exclude", "kns=in_,kns=warp"], False),
        (["--launch-skip", "1"], False),
        (["--launch-count", "1"], True),
    ],
)
def test_filters(options, found):
    assert bool(check(*options, debug_build("races"), "in_warp").findings) == found


@pytest.mark.parametrize(
    ("text", "suppressed"),
    [
        ("race:in_warp\n", True),
        ("\ufeffversion: 1\r\n\r\n  * : races.cu:*  # known\r\n", True),
        ("out-of-bounds:in_warp\nrace:half_warp", False),
    ],
)
def test_suppressions(tmp_path, text, suppressed):
    (tmp_path / "known").write_text(text, newline="")
    report = check("--suppressions", tmp_path / "known", debug_build("races"), "in_warp")
    assert report.status == (0 if suppressed else FOUND)
    assert ("1 suppressed" in report.text) == suppressed


def test_an_id_is_the_same_under_another_schedule_and_suppresses(tmp_path):
    program = debug_build("races")
    (tmp_path / "known").write_text("race:" + check(program, "grid").only()["id"])
    check("--seed", "5", "--suppressions", tmp_path / "known", program, "grid").assert_clean()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--tool", "leakcheck"], "Choose memcheck"),
        (["--kernel-name", "regex=("], "not a regular expression"),
        (["--json", "/no/such/folder/report.json"], "cannot write /no/such/folder/report.json"),
        (["--suppressions", "bad"], "bad:2: 'races' is no kind of finding"),
    ],
)
def test_bad_option_stops_before_the_program_runs(tmp_path, options, message):
    (tmp_path / "bad").write_text("# mine\nraces:x\n")
    result = lanestep("check", *options, "echo", "ran", cwd=tmp_path)
    assert (result.returncode != 0, result.stdout) == (True, "")
    assert message in result.stderr


def test_log_file_takes_the_reports_up_to_the_print_limit(tmp_path):
    program = debug_build("races")
    script = f"'{program}' in_warp; '{program}' bytes"
    options = ["--log-file", tmp_path / "log-%q{RUN}.txt", "--print-limit", "1"]
    result = lanestep("check", *options, "sh", "-c", script, env={"RUN": "a", "PATH": "/bin"})
    log = (tmp_path / "log-a.txt").read_text()
    assert (result.stderr, log.count("lanestep: race [")) == ("", 1)
    assert "2 findings in 2 checked launches" in log


def test_sarif_and_json_escape_odd_paths(tmp_path):
    source = tmp_path / "naïve 100% #1.cu"
    shutil.copy(HERE.parent / "programs" / "faults.cu", source)
    report = check("--sarif", "out.sarif", source, "missing_barrier", cwd=tmp_path)
    assert Path(report.only()["events"][0]["place"]["file"]).name == source.name
    sarif = json.loads((tmp_path / "out.sarif").read_text())
    (result,) = sarif["runs"][0]["results"]
    assert (sarif["version"], result["ruleId"]) == ("2.1.0", "race")
    places = [p["physicalLocation"] for p in result["locations"] + result["relatedLocations"]]
    assert {p["artifactLocation"]["uri"] for p in places} == {"na%C3%AFve%20100%25%20%231.cu"}
    assert {p["region"]["startLine"] for p in places} == {29, 30}


def test_bugs_in_a_librarys_kernel_are_placed_and_suppressed_by_its_callers(tmp_path):
    source = HERE / "misused_thrust.cu"
    program = nvcc.build(source, "-g", *nvcc.LINEINFO)
    first, second = sorted(marked_lines(source, "two_calls"))
    check("--sarif", tmp_path / "out.sarif", program, "two_calls")
    results = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    places = [result["locations"][0]["physicalLocation"] for result in results]
    assert [place["region"]["startLine"] for place in places] == [first, second]
    assert all(place["artifactLocation"]["uri"].endswith(source.name) for place in places)

    (tmp_path / "known").write_text(f"out-of-bounds:{source.name}:{first}")
    finding = check("--suppressions", tmp_path / "known", program, "two_calls").only()
    assert finding["events"][0]["place"]["line"] == second
    check(program, "two_calls", "fixed").assert_clean()


def test_suppressing_one_launch_leaves_the_same_bug_in_another(tmp_path):
    first, second = sorted(marked_lines(HERE / "memory.cu", "two_launches"))
    (tmp_path / "known").write_text(f"*:memory.cu:{first}")
    report = check("--suppressions", tmp_path / "known", debug_build("memory"), "two_launches")
    assert report.only()["events"][0]["host_stack"][0]["line"] == second
    assert check(debug_build("memory"), "two_launches").only()["count"] == 2
