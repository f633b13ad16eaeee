"""`lanestep dap`, as an editor drives it."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from editors.clients import Dap
from harness import nvcc
from harness.gdb import Terminal, line_of, wait_until
from harness.product import LANESTEP, PATIENCE_SECONDS, PROGRAMS, ROOT, lanestep
from session.programs import kernels, line

ENDLESS = Path(__file__).with_name("endless.cu")
BARE_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "PYTHONHOME": "/opt/conda"}


def source(*breakpoints):
    path = str(kernels().with_name("kernels.cu"))
    return {"source": {"path": path}, "breakpoints": list(breakpoints)}


# GDB's adapter changes from version to version. scripts/setup-editor-test installs the older ones.
OLDER = [pytest.param(name, marks=pytest.mark.slow) for name in ("gdb-14", "gdb-15")]


@pytest.fixture(params=["newest-gdb", *OLDER])
def dap(request, device, tmp_path):
    gdb = ROOT / ".tools" / request.param / "bin" / "gdb"
    if not os.access(gdb, os.X_OK):
        pytest.skip(f"{request.param} is not installed")
    command = [LANESTEP, "dap", f"--device={device}", f"--gdb={gdb}", "-nx"]
    with Dap(command, env={**BARE_ENVIRONMENT, "XDG_CACHE_HOME": str(tmp_path)}) as client:
        capabilities = client("initialize", adapterID="test")
        assert capabilities["supportsStepBack"] and capabilities["supportsDataBreakpoints"]
        yield client


@pytest.fixture
def launch(dap):
    def start(mode, *breakpoints, functions=(), **settings):
        dap("launch", **{"program": str(kernels()), "args": [mode], **settings})
        placed = dap("setBreakpoints", **source(*breakpoints))["breakpoints"]
        assert all(each["verified"] for each in placed)
        dap("setFunctionBreakpoints", breakpoints=[{"name": name} for name in functions])
        dap("configurationDone")
        return dap, dap.event("stopped")

    return start


def test_variables_in_groups_and_a_switch_of_focus(launch):
    condition = "row == 2 && column == 7 && tile == 1"
    dap, stop = launch("product", {"line": line("product tile"), "condition": condition})
    assert dap.event("cudaFocus")["fields"]["threadIdx"] == "(3,2,0)"
    scopes = dap.scopes(dap.top_frame(stop))
    total = sum((16 + k) * (8 * k + 7) for k in range(8))
    expected = {"row": "2", "column": "7", "tile": "1", "sum": str(total)}
    assert dap.variables(scopes["Locals"]) == expected
    assert set(dap.variables(scopes["Shared"])) == {"left", "right"}
    assert dap.variables(scopes["Arguments"])["n"] == "8"
    assert dap.variables(scopes["Built-ins"])["warpSize"] == "32"

    dap("cuda", command="cuda thread (1,0,0)")
    stop = dap.event("stopped")
    assert dap.variables(dap.scopes(dap.top_frame(stop))["Locals"])["column"] == "5"

    dap("setBreakpoints", **source({"line": line("copy")}))
    dap("continue", threadId=stop["threadId"])
    stop = dap.event("stopped")
    assert "vector of length 2" in dap.evaluate(dap.top_frame(stop), "sizes")
    dap("continue", threadId=stop["threadId"])
    assert dap.event("exited")["exitCode"] == 0
    assert "no newline yet, cudaSuccess 200\n" in dap.program_output()
    dap("disconnect")
    assert dap.process.wait() == 0


@pytest.mark.needs("exact_faults")
def test_a_fault_selects_its_thread(launch):
    dap, stop = launch("fault")
    assert stop["reason"] == "exception"
    assert "Illegal Address" in stop["description"]
    frame = dap.top_frame(stop)
    assert frame["line"] == line("fault store")
    assert dap.variables(dap.scopes(frame)["Locals"]) == {"lane": "5", "target": "0x0"}


@pytest.mark.needs("history", "watchpoints")
def test_stepping_back_and_data_breakpoints(launch):
    dap, stop = launch("", functions=["fill"])
    dap("setFunctionBreakpoints", breakpoints=[])
    for request, marker in (("next", "fill store"), ("stepBack", "fill first")):
        dap(request, threadId=stop["threadId"])
        stop = dap.event("stopped")
        assert (stop["reason"], dap.top_frame(stop)["line"]) == ("step", line(marker))

    watched = dap("dataBreakpointInfo", name="out[17]", frameId=dap.top_frame(stop)["id"])
    dap("setDataBreakpoints", breakpoints=[{"dataId": watched["dataId"]}])
    dap("continue", threadId=stop["threadId"])
    stop = dap.event("stopped")
    assert stop["reason"] == "data breakpoint"
    assert dap.evaluate(dap.top_frame(stop), "threadIdx.x") == "17"


def test_stepping_from_the_host_into_a_kernel(launch):
    dap, stop = launch("", {"line": line("launch")})
    dap("stepBack", threadId=stop["threadId"])
    assert dap.top_frame(dap.event("stopped"))["line"] == line("launch")
    dap("stepIn", threadId=stop["threadId"])
    stop = dap.event("stopped")
    assert (stop["reason"], dap.top_frame(stop)["line"]) == ("step", line("fill first"))


@pytest.mark.needs("simulator")
def test_a_finding_is_a_stop(launch):
    dap, stop = launch("race", initCommands=["set cuda check on"])
    assert stop["reason"] == "exception"
    assert "race" in stop["text"].lower()
    assert dap.top_frame(stop)["name"].startswith("collide")


@pytest.mark.needs("simulator")
def test_a_source_that_never_was_a_file(launch):
    program = nvcc.build(PROGRAMS / "needle.cu", *nvcc.OPTIMISED)
    dap, stop = launch("64", program=str(program), breakOnLaunch=True)
    frame = dap.top_frame(stop)
    text = dap("source", source=frame["source"], sourceReference=0)["content"]
    assert ".entry _Z5scalePfi" in text
    assert text.splitlines()[frame["line"] - 1].strip().endswith(";")


@pytest.mark.needs("simulator")
def test_attach_pause_and_let_go(dap):
    program = Terminal([LANESTEP, "run", kernels(), "wait"])
    try:
        program.expect("pid ")
        pid = int(program.expect("\n"))
        dap("attach", pid=pid)
        dap("setBreakpoints", **source({"line": line("fill store")}))
        dap("configurationDone")
        stop = dap.event("stopped")
        assert stop["reason"] == "attach"
        dap("continue", threadId=stop["threadId"])
        # GDB 15 answers before it resumes, and loses a pause that comes in between.
        wait_until(lambda: "tracing stop" not in Path(f"/proc/{pid}/status").read_text())
        dap("pause", threadId=stop["threadId"])
        assert dap.event("stopped")["reason"] == "pause"
        program.type("\n")
        dap("continue", threadId=stop["threadId"])
        assert dap.top_frame(dap.event("stopped"))["line"] == line("fill store")
        dap("disconnect")
        assert program.wait() == 0
    finally:
        program.close()


def start_endless(dap, side):
    dap("launch", program=str(nvcc.build(ENDLESS, *nvcc.DEBUG)), args=[side])
    dap("configurationDone")
    dap.await_output(" runs\n")
    return re.search(r"(\d+) runs\n", dap.program_output())[1]


@pytest.mark.parametrize("request_name", ["disconnect", "terminate"])
@pytest.mark.parametrize("side", ["kernel", "host", "host_blocking_signals"])
def test_a_program_that_runs_can_be_ended(dap, side, request_name):
    pid = start_endless(dap, side)
    assert "Disconnect, and launch again" in dap.refusal("restart")
    if request_name == "terminate":
        dap("terminate")
        dap.event("terminated")
    dap("disconnect", terminateDebuggee=True)
    assert dap.process.wait(PATIENCE_SECONDS) == 0
    assert not os.path.exists(f"/proc/{pid}/exe")
    assert "stopped" not in [message.get("event") for message in dap.log]


def test_a_program_that_runs_ends_with_its_editor(dap):
    pid = start_endless(dap, "kernel")
    dap.process.communicate(timeout=PATIENCE_SECONDS)
    assert not os.path.exists(f"/proc/{pid}/exe")


def test_threads_and_breakpoints_of_a_program_that_runs(dap):
    def break_at(*lines):
        path = str(nvcc.build(ENDLESS, *nvcc.DEBUG).with_name(ENDLESS.name))
        wanted = [{"line": number} for number in lines]
        return dap("setBreakpoints", source={"path": path}, breakpoints=wanted)["breakpoints"]

    start_endless(dap, "kernel")
    assert 1 in [thread["id"] for thread in dap("threads")["threads"]]
    assert break_at(line_of(ENDLESS, "increment"))[0]["verified"]
    stop = dap.event("stopped")
    assert stop["reason"] == "breakpoint"
    assert dap.top_frame(stop)["line"] == line_of(ENDLESS, "increment")


@pytest.mark.needs("simulator")
def test_an_attached_program_that_runs_is_let_go(dap):
    program = Terminal([LANESTEP, "run", kernels(), "wait"])
    try:
        program.expect("pid ")
        dap("attach", pid=int(program.expect("\n")))
        dap("configurationDone")
        dap("continue", threadId=dap.event("stopped")["threadId"])
        dap("disconnect")
        assert dap.process.wait(PATIENCE_SECONDS) == 0
        program.type("\n")
        assert program.wait() == 0
    finally:
        program.close()


def test_a_device_other_than_the_adapters_is_refused_with_the_cure(dap, device, launch):
    other = {"sim": "gpu", "gpu": "sim"}[device]
    cure = f"`lanestep dap --device={other}`"
    assert cure in dap.refusal("launch", program=str(kernels()), device=other)
    assert cure in dap.refusal("attach", pid=os.getpid(), device=other)
    assert "Use sim or gpu" in dap.refusal("launch", program=str(kernels()), device="banana")
    _, stop = launch("", {"line": line("fill store")}, device=device)
    assert stop["reason"] == "breakpoint"


def test_a_logpoint_that_printed_is_not_called_unhit(dap):
    dap("launch", program=str(kernels()))
    logpoint = {"line": line("fill store"), "logMessage": "seen {threadIdx.x};"}
    dap("setBreakpoints", **source(logpoint, {"line": line("fault store")}))
    dap("configurationDone")
    dap.event("terminated")
    dap.await_output("the kernel fault was never launched")
    assert "seen 0;" in dap.program_output()
    assert dap.program_output().count("was never hit") == 1


def test_ids_from_before_a_switch_of_focus_are_refused_with_the_cure(launch):
    dap, stop = launch("", {"line": line("fill store")})
    frame = dap.top_frame(stop)
    arguments = dap.scopes(frame)["Arguments"]
    dap("cuda", command="cuda thread 5")
    stop = dap.event("stopped")
    assert stop["reason"] == "focus"
    for refusal in (
        dap.refusal("scopes", frameId=frame["id"]),
        dap.refusal("evaluate", frameId=frame["id"], expression="1"),
        dap.refusal("cuda", frameId=frame["id"], command="cuda thread"),
        dap.refusal("variables", variablesReference=arguments),
    ):
        assert "the CUDA focus changes. Send stackTrace" in refusal
    assert dap.evaluate(dap.top_frame(stop), "threadIdx.x") == "5"


def test_a_file_that_does_not_compile_shows_why(dap, tmp_path):
    (tmp_path / "wrong.cu").write_text("#error a mistake\n")
    assert "nvcc could not compile" in dap.refusal("launch", program="wrong.cu", cwd=str(tmp_path))
    dap.await_output("a mistake")


def test_a_gdb_without_an_adapter_is_told_the_cure():
    if b" 13." not in subprocess.check_output(["gdb", "--version"]).splitlines()[0]:
        pytest.skip("the system's GDB has an adapter")
    result = lanestep("dap", "--gdb=gdb")
    assert (result.returncode, result.stdout) == (125, "")
    assert "Install GDB 14 or newer" in result.stderr
