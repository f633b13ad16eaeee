"""`lanestep launch`: one kernel, and no host program."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from harness import nvcc
from harness.check import FOUND, marked_lines
from harness.product import lanestep

FAILED = 2
SOURCE = Path(__file__).with_name("kernels.cu")
X = np.arange(12, dtype=np.float32).reshape(3, 4)
RECORD = np.dtype([("weight", "f4"), ("count", "i2")], align=True)


@pytest.fixture(scope="module")
def ptx():
    return nvcc.build(SOURCE, "--ptx", "-G", output="kernels.ptx")


@pytest.fixture
def launch(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "doubles.npy", X.astype(np.float64))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-4])
    return lambda file, words: lanestep("launch", file, *shlex.split(words), cwd=tmp_path)


def test_outputs_keep_their_shape_and_inputs_are_left_alone(launch, tmp_path):
    result = launch(SOURCE, "axpy --grid 3 --block 4 12 -2.5f x.npy x.npy zeros:2x6")
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "axpy.y.npy"), -1.5 * X, strict=True)
    squares = (X.astype(np.float64) ** 2).reshape(2, 6)
    np.testing.assert_array_equal(np.load(tmp_path / "axpy.squares.npy"), squares, strict=True)
    assert np.array_equal(np.load(tmp_path / "x.npy"), X)
    assert not (tmp_path / "axpy.x.npy").exists()
    again = launch(SOURCE, "axpy --block 4 12 1 x.npy axpy.y.npy null")
    assert again.returncode == 125 and "an output would replace it" in again.stderr


def test_a_template_is_instantiated(launch, tmp_path):
    assert launch(SOURCE, "'fill<short>' --block 2 -7 zeros:3 --save out").returncode == 0
    expected = np.array([-7, -7, 0], np.int16)
    np.testing.assert_array_equal(np.load(tmp_path / "out/fill.out.npy"), expected, strict=True)


@pytest.mark.parametrize(
    "words, value",
    [("'mark(int*)'", 1), ("'mark( float * )'", 2), ("'mark(const float *,float*)' null", 3)],
)
def test_an_overload_is_named_by_its_parameters(launch, ptx, tmp_path, words, value):
    assert launch(ptx, f"{words} zeros:1 --block 1").returncode == 0
    assert np.load(tmp_path / "mark.out.npy").tolist() == [value]


def test_structures_and_dynamic_shared_memory(launch, ptx, tmp_path):
    assert launch(ptx, "shift --block 1,2 --shared 16 0.5,-inf zeros:2").returncode == 0
    assert np.load(tmp_path / "shift.points.npy").tolist() == [[0.5, -np.inf], [1.5, -np.inf]]


@pytest.mark.parametrize("structure", ["Padded", "Gapped", "Bits", "Mixed"])
def test_a_structure_is_given_member_by_member(launch, ptx, tmp_path, structure):
    result = launch(ptx, f"'members<{structure}>' --block 1 -8,200,3 zeros:3")
    assert result.returncode == 0, result.stderr
    assert np.load(tmp_path / "members.out.npy").tolist() == [-8, 200, 3]


def test_parameters_of_one_name_get_a_file_each(launch, ptx, tmp_path):
    assert launch(ptx, "sizes --block 1 zeros:1 zeros:1").returncode == 0
    saved = {file.name: np.load(file).tolist() for file in tmp_path.glob("sizes.*")}
    assert saved == {"sizes.argument1.npy": [4], "sizes.argument2.npy": [8]}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", ["weight", "descr", "é", "重"])
@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_records_come_back_as_they_went(launch, ptx, tmp_path, order, name):
    records = np.ones((2, 3), np.dtype([(name, "f4"), ("count", "i2")], align=True), order)
    np.save(tmp_path / "records.npy", records)
    result = launch(ptx, "tally --block 2 records.npy")
    assert ("records.npy is in Fortran order" in result.stderr) == (order == "F")
    records["count"][0, 0] = 2
    records["count"][(0, 1) if order == "C" else (1, 0)] = 3
    saved = np.load(tmp_path / "tally.records.npy")
    np.testing.assert_array_equal(saved, records, strict=True)
    assert saved.flags.f_contiguous == (order == "F")


def test_complex_numbers_come_back_complex(launch, ptx, tmp_path):
    np.save(tmp_path / "points.npy", np.zeros(2, np.complex64))
    assert launch(ptx, "shift --block 1 --shared 8 1,2 points.npy").returncode == 0
    expected = np.array([1 + 2j, 0], np.complex64)
    np.testing.assert_array_equal(np.load(tmp_path / "shift.points.npy"), expected, strict=True)


def test_zeroed_structures_are_saved_as_records(launch, ptx, tmp_path):
    assert launch(ptx, "tally --block 2 zeros:2").returncode == 0
    expected = np.array([(0, 1), (0, 2)], RECORD)
    np.testing.assert_array_equal(np.load(tmp_path / "tally.records.npy"), expected, strict=True)


def test_no_output_of_an_earlier_run_is_left(launch, ptx, tmp_path):
    np.save(tmp_path / "relu.x.npy", -X)
    assert launch(ptx, "relu --block 12 x.npy").returncode == 0
    assert np.array_equal(np.load(tmp_path / "relu.x.npy"), X)
    assert launch(ptx, "relu --block 12 7").returncode == 125
    assert (tmp_path / "relu.x.npy").exists()
    assert launch(ptx, "relu --block 13 x.npy").returncode == FAILED
    assert not (tmp_path / "relu.x.npy").exists()

    for squares in ("zeros:1", "null"):
        assert launch(ptx, f"axpy --block 1 1 1 x.npy x.npy {squares}").returncode == 0
        assert (tmp_path / "axpy.squares.npy").exists() == (squares != "null")


def test_a_kept_launch_has_its_outputs(launch, ptx, tmp_path):
    kept, edited = tmp_path / "a.launch", tmp_path / "edited.cu"
    assert "compare" not in launch(ptx, "relu --block 4 x.npy -o a.launch").stderr
    edited.write_text("__global__ void relu(float* x) { x[threadIdx.x] += 7; }")
    result = lanestep("run", kept, "--source", edited)
    assert result.returncode == 1 and "element 0 of x is 7, and was 0" in result.stderr

    assert launch(ptx, "axpy --block 4 4 2 x.npy x.npy null -o a.launch").returncode == 0
    result = lanestep("run", kept)
    assert result.returncode == 0 and "outputs match" in result.stderr

    assert launch(ptx, "relu --block 13 x.npy -o a.launch").returncode == FAILED
    result = lanestep("run", kept)
    assert result.returncode == FAILED and "ILLEGAL_ADDRESS, as it did" in result.stderr

    assert launch(ptx, "relu --block 4 x.npy -o a.launch --check").returncode == 0
    assert "no outputs to compare with" in lanestep("run", kept).stderr


def test_plain_ptx_needs_only_the_types_of_zeros(launch, tmp_path):
    plain = nvcc.build(SOURCE, "--ptx", output="plain.ptx")
    assert "Add a type" in launch(plain, "axpy --block 12 12 2 x.npy zeros:12 null").stderr
    assert "members are not known" in launch(plain, "shift --block 1 1,2 zeros:2:float32").stderr
    assert launch(plain, "axpy --block 12 12 2 x.npy zeros:12:float32 null").returncode == 0
    assert np.array_equal(np.load(tmp_path / "axpy.argument4.npy"), 2 * X.ravel())


@pytest.mark.parametrize(
    "words, message",
    [
        ("axpy --block 4 12 1", "takes 5 arguments, not 2"),
        ("axpy --block 4 1.5 1 x.npy x.npy null", "argument 1 (int n) cannot be 1.5"),
        ("axpy --block 4 3000000000 1 x.npy x.npy null", "fits int32"),
        ("axpy --block 4 1 1e99 x.npy x.npy null", "fits float32"),
        ("axpy --block 4 1 1 7 x.npy null", "wants a pointer"),
        (
            "axpy --block 4 1 1 doubles.npy x.npy null",
            "holds float64, and the kernel wants float32",
        ),
        ("axpy --block 4 1 1 cut.npy x.npy null", "truncated"),
        ("axpy --block 4 1 1 none.npy x.npy null", "No such file"),
        ("axpy --block 2048 1 1 x.npy x.npy null", "1024"),
        ("axpy 1 1 x.npy x.npy null", "--block is needed"),
        ("saxpy --block 4", "It has: axpy; shift(float2, float2*)"),
        ("'members<Padded>' --block 1 1,2,3,4 zeros:3", "wants 3 numbers"),
        ("'members<Bits>' --block 1 8,0,0 zeros:3", "8 does not fit the 4 bits of value.x"),
        ("'members<Either>' --block 1 1,2 zeros:3", "Give a .npy file of its 8 bytes"),
        ("tally --block 1 x.npy", "wants structures of 8 bytes"),
        ("relu --block 1 x.npy --seed 1", "as in `-- --seed 1`"),
        ("relu --block 1 x.npy -- --save .", "Put it before `--`"),
        ("relu --block 1 x.npy --save ''", "--save: the name is empty"),
        ("relu --block 1 x.npy -o ''", "-o: the name is empty"),
        ("relu --block 1 x.npy -- --source ''", "--source: the name is empty"),
        ("relu --block 1 x.npy -o relu.x.npy", "is where an array goes"),
        ("relu --block 1 zeros:1 -o x.npy -- --source x.npy", "an output would replace it"),
        ("mark --block 1 zeros:1", "several kernels called mark"),
        (
            "'mark(double*)' --block 1 zeros:1",
            "It has: mark(int*); mark(float*); mark(float const*",
        ),
        ("'shift(int)' --block 1 1", "has no kernel shift(int)"),
    ],
)
def test_arguments_are_checked(launch, ptx, words, message):
    result = launch(ptx, words)
    assert result.returncode == 125 and message in result.stderr, result.stderr


@pytest.mark.parametrize("report", ["--json x.npy", "--sarif=./x.npy", "--log-file x.npy"])
def test_a_report_does_not_replace_an_input(launch, ptx, tmp_path, report):
    result = launch(ptx, f"relu --block 1 x.npy --check -- {report}")
    assert result.returncode == 125 and "x.npy is an input" in result.stderr
    assert np.array_equal(np.load(tmp_path / "x.npy"), X)


def test_sources_of_one_name_are_all_saved(launch, tmp_path):
    texts = {name: f"__device__ int {name}() {{ return 1; }}\n" for name in "ab"}
    for name, text in texts.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "ops.cuh").write_text(text)
    (tmp_path / "k.cu").write_text(
        '#include "a/ops.cuh"\n#include "b/ops.cuh"\n__global__ void k() { a(), b(); }\n'
    )
    assert launch("k.cu", "k --block 1 -o k.launch").returncode == 0
    assert lanestep("run", "k.launch", "--save", ".", cwd=tmp_path).returncode == 0
    saved = {(tmp_path / "source" / name).read_text() for name in ("ops.cuh", "ops-2.cuh")}
    assert saved == set(texts.values())


def test_check_says_how_to_stop_there(launch, ptx, tmp_path):
    result = launch(ptx, "axpy --block 13 13 1 zeros:13 x.npy null --check")
    assert result.returncode == FOUND and "past the end of the 48-byte" in result.stderr
    command = shlex.split(result.stderr.split("To stop there: ")[1].splitlines()[0])
    stopped = lanestep(*command[1:], "-nx", "--batch", "-ex", "print i", cwd=tmp_path)
    assert f"kernels.cu:{min(marked_lines(SOURCE, 'axpy'))}" in stopped.stdout
    assert "$1 = 12" in stopped.stdout
