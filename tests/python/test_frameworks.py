"""Each Python framework's kernels run without a GPU, and can be stopped in."""

import os
import re
import sys
from pathlib import Path

import pytest
from harness import square
from harness.check import check, marked_lines
from harness.product import ROOT, lanestep

EXAMPLES = ROOT / "examples" / "python"
SCRIPTS = Path(__file__).with_name("scripts")

pytestmark = pytest.mark.needs("simulator")


@pytest.fixture
def script(debug, python_with, environment, tmp_path):
    """script(MODULE, *ARGUMENTS) debugs Python, which must have that module."""

    def start(module, *arguments, **settings):
        return debug(python_with(module), *arguments, cwd=tmp_path, env=environment, **settings)

    return start


@pytest.mark.parametrize(
    ("module", "example", "total"),
    [
        ("pycuda", "with_pycuda.py", "240.0"),
        ("cupy", "with_cupy.py", "14950.0"),
        ("numba_cuda", "with_numba.py", "4900.5"),
        ("cuda.bindings", "with_cuda_python.py", "10416"),
    ],
)
def test_example_runs(python_with, environment, module, example, total):
    result = lanestep("run", python_with(module), EXAMPLES / example, env=environment)
    assert (result.returncode, result.stdout) == (0, f"sum: {total}\n"), result.stderr
    assert "lanestep: " not in result.stderr
    home = Path(environment["HOME"])
    assert [path.name for path in (home / ".cache").glob("*")] in ([], ["lanestep"])
    assert not (home / ".cupy").exists()


def test_a_finding_names_the_python_lines_of_allocation_and_copy(python_with, environment):
    source = SCRIPTS / "unwritten_array.py"
    finding = check(python_with("numba_cuda"), source, env=environment).only()
    assert {finding["object"]["allocated"][-1]["line"]} == marked_lines(source, "allocation")
    assert {finding["events"][1]["place"]["line"]} == marked_lines(source, "copy")


def test_the_id_of_a_cupy_finding_outlasts_an_edit_and_another_gpu(python_with, environment):
    def id_with(comment, *options):
        kernel = f'extern "C" __global__ void k(int* p) {{ *p = 1; }} // {comment}'
        code = f"import cupy; cupy.RawKernel({kernel!r}, 'k')((1,), (1,), (0,))"
        return check(*options, python_with("cupy"), "-c", code, env=environment).only()["id"]

    assert id_with("old") == id_with("new", "--arch=sm_80")


@pytest.mark.parametrize("runner", [(), ("-m", "pycuda.debug")], ids=["plain", "pycuda.debug"])
def test_pycuda_source_module(script, runner):
    gdb = script("pycuda", *runner, EXAMPLES / "with_pycuda.py")
    gdb.run_to("doublify")
    assert "4\t    int idx = threadIdx.x + threadIdx.y * 4;" in gdb("list")
    gdb("next", "cuda thread (1,2,0)")
    assert (gdb.line(), gdb.value("a[idx]")) == (5, "9")
    assert gdb.value("threadIdx") == "{x = 1, y = 2, z = 0}"
    assert "with_pycuda.py:17" in gdb("info cuda kernel_launch_backtrace")
    assert "sum: 240.0" in gdb("continue")


def test_pycuda_elementwise_and_reduction_kernels(script):
    gdb = script("pycuda", SCRIPTS / "pycuda_arrays.py")
    gdb.run_to("blend")
    assert (gdb.value("a"), gdb.value("x[7]")) == ("2", "7")
    gdb.run_to("squares_stage1", "continue")
    assert gdb.value("x[7]") == "15"
    assert "sum: 1.3333e+06" in gdb("delete", "continue")


def test_cupy_raw_kernel(script):
    gdb = script("cupy", EXAMPLES / "with_cupy.py")
    gdb.run_to("saxpy if threadIdx.x == 6 && blockIdx.x == 1")
    assert "5\t    if (i < n) y[i] += a * x[i];" in gdb("next")
    assert [gdb.value(name) for name in ("i", "a", "x[i]")] == ["70", "3", "70"]
    assert "with_cupy.py:18" in gdb("info cuda kernel_launch_backtrace")
    assert "sum: 14950.0" in gdb("continue")


def test_cupy_modules_elementwise_kernels_and_arithmetic(script):
    gdb = script("cupy", SCRIPTS / "cupy_arrays.py")
    gdb.run_to("ramp if threadIdx.x == 5")
    gdb("next")
    assert gdb.value("value") == "2.5"
    gdb.run_to("distance", "continue")
    gdb.run_to("cupy_add__float64_float64_float64", "continue")
    assert "sum: 2388.0" in gdb("delete", "continue")


def test_a_breakpoint_waits_for_its_kernel_unasked(python_with, environment):
    program = ["--args", python_with("pycuda"), EXAMPLES / "with_pycuda.py"]
    commands = ["-nx", "-batch", "-ex", "break doublify", "-ex", "run"]
    result = lanestep("--device=sim", *commands, *program, env=environment)
    assert "hit Breakpoint 1, doublify" in result.stdout, result.stderr


def test_numba_lines_variables_and_arrays(script):
    gdb = script("numba_cuda", EXAMPLES / "with_numba.py")
    gdb.run_to("with_numba.py:17 if i == 70")
    assert [gdb.value(name) for name in ("i", "source[i]", "source.shape[0]")] == [
        "70",
        "70",
        "100",
    ]
    assert "total = left + right" in gdb(
        "delete", "tbreak with_numba.py:9 if left == 70", "continue"
    )
    gdb("next")
    assert (gdb.line(), gdb.value("total")) == (10, "141")
    assert re.search(r"#1 .*smooth.* at .*with_numba.py:17", gdb("backtrace"))
    assert "sum: 4900.5" in gdb("continue")


@pytest.mark.parametrize("command", ["run", "check"])
def test_numba_computes_the_same_with_debug_information(python_with, environment, command):
    program = [python_with("numba_cuda"), SCRIPTS / "numba_kernels.py"]
    result = lanestep(command, *program, env=environment)
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == ["101.0", "14.0", "10.0", "12.25", "6.5", "63.0"]


def test_numba_strided_and_rebound_arrays_and_results(script):
    gdb = script("numba_cuda", SCRIPTS / "numba_kernels.py")
    assert "__main__::doubled (value=5)" in gdb.run_to("doubled")
    assert "Value returned" not in gdb("finish")
    assert (gdb.value("row[0]"), gdb.value("columns[2][1]")) == ("2", "5")
    assert gdb.value("columns").endswith("of shape (3, 2) = {{0, 1}, {2, 3}, {4, 5}}")


def test_numba_arguments_that_change_their_type(script):
    source = SCRIPTS / "numba_kernels.py"
    gdb = script("numba_cuda", source)
    marked = [line.endswith("# retyped") for line in source.read_text().splitlines()]
    gdb.run_to(f"{source.name}:{marked.index(True) + 1}")
    assert (gdb.value("count._float64"), gdb.value("scale._float64")) == ("1.75", "2.5")
    assert (gdb.value("count_at_entry"), gdb.value("rows_at_entry[1][0]")) == ("7", "2")
    assert "No symbol" in gdb("print rows")


def test_cusolver_is_named_with_the_way_out(python_with, environment):
    code = "import cupy; cupy.linalg.solve(cupy.eye(2), cupy.ones(2))"
    if not list(Path(os.environ.get("CUDA_PATH", "/usr/local/cuda")).glob("lib64/libcusolver.so*")):
        pytest.skip("cuSOLVER is not installed")
    result = lanestep("run", python_with("cupy"), "-c", code, env=environment)
    assert re.search(r"lanestep: .*cuSOLVER.*--device=gpu", result.stderr), result.stderr


def test_cuda_python(script):
    gdb = script("cuda.bindings", EXAMPLES / "with_cuda_python.py")
    assert "5\t    out[i] = i * i;" in gdb.run_to("squares.cu:5 if i == 9")
    gdb("next")
    assert gdb.value("out[i]") == "81"
    assert "sum: 10416" in gdb("continue")


def test_stripped_runtime_is_named_with_the_way_out(python_with, environment):
    code = "from cuda.bindings import runtime as r; print(*(r.cudaMalloc(4)[0].name for _ in 'ab'))"
    result = lanestep("run", python_with("cuda.bindings"), "-c", code, env=environment)
    assert result.stdout == "cudaErrorNotSupported cudaErrorNotSupported\n"
    assert result.stderr.count("lanestep:") == result.stderr.count("--device=gpu") == 1


def test_pytorch_is_named_with_the_way_out(tmp_path):
    library = square.link(tmp_path / "libtorch_cuda.so", "-shared", square.compiled())
    errors = lanestep(
        "run", sys.executable, "-c", f"import ctypes; ctypes.CDLL('{library}')"
    ).stderr
    assert errors.count("lanestep: PyTorch") == errors.count("--device=gpu") == 1
