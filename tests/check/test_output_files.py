"""--log-file, --json and --sarif lose nothing, and take the same names."""

import json
import os
import re
import shutil
import subprocess

import pytest
from harness.product import LANESTEP, PATIENCE_SECONDS, lanestep

each_option = pytest.mark.parametrize("option", ["--log-file", "--json", "--sarif"])


def contents(folder):
    return {file.name: file.exists() and file.read_bytes() for file in folder.iterdir()}


@each_option
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("./app", "./app is a program or its source"),
        ("./app true", "./app is a program or its source"),
        ("mine.cu 4", "mine.cu is a program or its source"),
        ("known --suppressions ./known true", "./known is an input"),
        ("old cat link", "link is an input"),
        ("old", "no program was given"),
        ("old missing", "cannot find the program"),
        ("new missing", "cannot find the program"),
        ("dangling missing", "cannot find the program"),
        ("--nan true", "--nan looks like an option"),
        ("%q{EMPTY} true", "the name is empty"),
        (". true", "Is a directory"),
    ],
)
def test_a_failed_start_changes_no_file(tmp_path, option, words, message):
    shutil.copy(shutil.which("true"), tmp_path / "app")
    for name, text in {"mine.cu": "int main() {}", "known": "race:*", "old": "{}"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link").symlink_to("old")
    (tmp_path / "dangling").symlink_to("nowhere")
    before = contents(tmp_path)
    environment = {"PATH": "/usr/bin:/bin", "EMPTY": ""}
    result = lanestep("check", option, *words.split(), cwd=tmp_path, env=environment)
    assert (result.returncode, contents(tmp_path)) == (125, before)
    assert message in result.stderr


@pytest.mark.parametrize(
    "words",
    ["--json new --sarif ./new", "--json old --log-file link", "--sarif - --log-file -"],
)
def test_two_outputs_cannot_share_a_file(tmp_path, words):
    (tmp_path / "old").write_text("{}")
    (tmp_path / "link").hardlink_to(tmp_path / "old")
    result = lanestep("check", *words.split(), "echo", "ran", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (125, "")
    assert "both write to" in result.stderr
    assert contents(tmp_path) == {"old": b"{}", "link": b"{}"}


@each_option
def test_names_are_expanded_and_a_longer_file_is_replaced(tmp_path, option):
    parent = lanestep("check", option, "r%p%%", "sh", "-c", "echo $PPID", cwd=tmp_path).stdout
    ((name, written),) = contents(tmp_path).items()
    assert name == f"r{parent.strip()}%"
    (tmp_path / "old").write_bytes(written * 2)
    lanestep("check", option, "old", "true", cwd=tmp_path)
    assert (tmp_path / "old").read_bytes() == written


@pytest.mark.parametrize("option", ["--json", "--sarif"])
@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_a_report_has_standard_output_to_itself(tmp_path, option, name):
    result = lanestep("check", option, name, "echo", "ran", cwd=tmp_path)
    assert "version" in json.loads(result.stdout)
    assert (result.stderr.startswith("ran\n"), contents(tmp_path)) == (True, {})


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_the_log_follows_the_programs_output(tmp_path, name):
    with open(tmp_path / "output", "w") as output:
        command = [LANESTEP, "check", "--log-file", name, "echo", "ran"]
        subprocess.run(command, stdout=output, check=True, timeout=PATIENCE_SECONDS)
    assert re.fullmatch("ran\nlanestep: 0 findings.*\n", (tmp_path / "output").read_text())


def test_a_closed_pipe_does_not_cost_the_other_report(tmp_path):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "w") as pipe:
        command = [LANESTEP, "check", "--json", "-", "--sarif", tmp_path / "sarif", "true"]
        assert subprocess.call(command, stdout=pipe, timeout=PATIENCE_SECONDS) == 125
    assert json.loads((tmp_path / "sarif").read_text())["version"] == "2.1.0"
