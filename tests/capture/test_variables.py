"""A saved launch's variables and the memory behind its pointers: their names, types and values."""

from pathlib import Path

import numpy as np
import pytest
from harness import nvcc
from harness.product import lanestep

SOURCE = Path(__file__).with_name("variables.cu")


@pytest.fixture
def saved(device, tmp_path):
    def capture(kernel, flags=nvcc.DEBUG):
        file = tmp_path / "a.launch"
        program = nvcc.build(SOURCE, *flags)
        result = lanestep("capture", f"--device={device}", "--kernel", kernel, "-o", file, program)
        assert result.returncode == 0, result.stderr
        return file

    return capture


def outputs_of(file, folder):
    result = lanestep("run", file, "--save", folder)
    assert result.returncode == 0, result.stderr
    return {one.stem.removeprefix("touch."): np.load(one) for one in folder.glob("*.npy")}


def test_outputs_have_the_names_and_types_of_the_source(saved, tmp_path):
    outputs = outputs_of(saved("touch"), tmp_path)
    assert outputs.pop("out").dtype == np.uint64
    expected = {
        "touch.calls": np.uint32(1),
        "stats.total": np.int32(-6),
        "hidden": np.int64(41),
        "table": np.float32([[0, 0, 0], [0, 0, 3]]),
        "entries": np.array([(0, 0), (0.5, 7)], [("weight", "f4"), ("count", "i4")]),
        "target.target": np.float64([2.5, 0]),
        "out-2": np.int32(9),
        "scale": np.float32(4),
        "view.rows.1": np.int16([-3, 0]),
        "end": np.float32([0, 8]),
        "memory1": np.int32([1, 0]).view(np.uint8),
    }
    assert outputs.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_array_equal(outputs[name], value, strict=True, err_msg=name)


def test_without_debug_information_variables_keep_their_names(saved, tmp_path):
    outputs = outputs_of(saved("touch", ["-lineinfo"]), tmp_path)
    np.testing.assert_array_equal(outputs["scale"], np.float32(4), strict=True)
    assert outputs["stats.total"].view(np.int32) == -6


def test_source_says_which_saved_values_it_cannot_use(saved, tmp_path):
    file, edited = saved("touch"), tmp_path / "edited.cu"
    edited.write_text(SOURCE.read_text())
    result = lanestep("run", file, "--source", edited)
    assert result.returncode == 0 and "not used" not in result.stderr, result.stderr

    edited.write_text(SOURCE.read_text().replace("scale", "factor"))
    result = lanestep("run", file, "--source", edited)
    assert "lacks these variables, so their saved values are not used: scale\n" in result.stderr
    assert result.returncode == 1 and "element 5 of variable table is 0, and was 3" in result.stderr


def test_says_that_addresses_from_malloc_differ(saved):
    assert "calls malloc" in lanestep("run", saved("allocate")).stderr
    assert "calls malloc" not in lanestep("run", saved("touch")).stderr
