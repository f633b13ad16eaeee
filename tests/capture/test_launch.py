"""`lanestep launch`: one kernel, and no host program."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from harness import nvcc
from harness.check import FOUND, marked_lines
from harness.product import lanestep

SOURCE = Path(__file__).with_name("kernels.cu")
X = np.arange(12, dtype=np.float32).reshape(3, 4)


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


def test_plain_ptx_needs_only_the_types_of_zeros(launch, tmp_path):
    plain = nvcc.build(SOURCE, "--ptx", output="plain.ptx")
    assert "Add a type" in launch(plain, "axpy --block 12 12 2 x.npy zeros:12 null").stderr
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


def test_check_says_how_to_stop_there(launch, ptx, tmp_path):
    result = launch(ptx, "axpy --block 13 13 1 zeros:13 x.npy null --check")
    assert result.returncode == FOUND and "past the end of the 48-byte" in result.stderr
    command = shlex.split(result.stderr.split("To stop there: ")[1].splitlines()[0])
    stopped = lanestep(*command[1:], "-nx", "--batch", "-ex", "print i", cwd=tmp_path)
    assert f"kernels.cu:{min(marked_lines(SOURCE, 'axpy'))}" in stopped.stdout
    assert "$1 = 12" in stopped.stdout
