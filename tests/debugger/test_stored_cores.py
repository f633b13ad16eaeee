"""Core files that earlier releases wrote still open. They must never be written again.

Each archive has stored.cu's program, built with `-g -G -cudart shared`, and the result of `run` and
`gcore`, with the host's memory outside the program blanked.
"""

import tarfile
from pathlib import Path

import pytest

ARCHIVES = sorted((Path(__file__).parent / "cores").glob("version-*/*.tar.xz"))


@pytest.mark.every_gdb
@pytest.mark.needs("simulator")
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: "/".join(path.parts[-2:]))
def test_a_stored_core_file(debug, archive, tmp_path):
    with tarfile.open(archive) as files:
        for name in ("stored", "core"):
            (tmp_path / name).write_bytes(files.extractfile(name).read())
    (tmp_path / "stored").chmod(0o755)
    gdb = debug(options=["stored", "core"], cwd=tmp_path)
    assert "Warp Illegal Instruction" in gdb.greeting
    assert "thread (37,0,0)" in gdb("cuda thread")
    assert "weigh (index=37, value=78) at stored.cu:12" in gdb("frame function weigh")
    assert gdb.value("sample") == "{index = 37, weighted = 117}"
    assert "scale=3) at stored.cu:23" in gdb("up")
    names = ("tile[5]", "out[9]", "weights", "arrivals")
    assert [gdb.value(name) for name in names] == ["15", "-9", "{0.5, 1.5, 2.5, 3.5}", "64"]
    assert "arrivals = 64" in gdb("info cuda managed")
    gdb("cuda thread 63")
    assert "weigh (index=63, value=0)" in gdb("backtrace")
