import re
import struct
import zlib
from pathlib import Path

import pytest
from harness import nvcc
from harness.gdb import line_of
from harness.product import ROOT, lanestep
from harness.transcripts import assert_shows, exchanges

INVALID = "Invalid coordinates requested. CUDA focus unchanged.\n"


def test_the_focus_syntax(scene):
    gdb = scene("rounds")
    assert gdb("cuda thread") == "Focus is not set on any active CUDA kernel.\n"
    gdb.stop_at("rounds store")
    for words, expected in [
        ("thread (15)", (0, 15)),
        ("block 1", (1, 15)),
        ("block (0,0,0) thread 40,0", (0, 40)),
        ("lane 3", (0, 35)),
        ("kernel current block 1 thread current", (1, 35)),
        ("block any thread 2", (1, 2)),
    ]:
        assert "[Switching focus to CUDA kernel" in gdb(f"cuda {words}")
        assert gdb.focus() == expected
        assert (int(gdb.value("blockIdx.x")), int(gdb.value("threadIdx.x"))) == expected
    hardware = gdb("cuda device sm warp lane").replace(",", "").strip()
    gdb("cuda block 0 thread 63", f"cuda {hardware}")
    assert gdb.focus() == (1, 2)
    for wrong in ("thread 64", "block 2", "block 0,1", "kernel 99", "lane 32", "thread 1 lane 2"):
        assert gdb(f"cuda {wrong}") == INVALID
    for wrong in ("block thread 1", "thread 1 thread 2", "thread (1", "nonsense"):
        assert gdb(f"cuda {wrong}") == "Unrecognized argument(s).\n"
    assert gdb.value("$tid") == "{x = 2, y = 0, z = 0}"
    assert (gdb.value("$cuda_focus_block_x"), gdb.value("$lanemask_lt")) == ("1", "3")
    assert gdb.value("$cuda_thread_lineno") == str(gdb.number("rounds store"))

    gdb("thread 1", "cuda thread 9")
    assert gdb.on_device() and gdb.value("threadIdx.x") == "9"
    assert gdb("info registers") == gdb("info cuda registers")
    gdb("thread 1")
    assert gdb.value("counter") == "7"


def test_tables_filters_and_options(scene):
    gdb = scene("halves")
    assert gdb("info cuda kernels") == "No CUDA kernels.\n"
    gdb.stop_at("halves low")
    masks = [row[-6:-4] for row in gdb.rows("info cuda warps")[1:]]
    assert masks == [["0x0000ffff", "0xffff0000"]] * 2
    assert [row[-4] for row in gdb.rows("info cuda lanes")[1:]] == ["active"] * 16 + [
        "divergent"
    ] * 16
    counts = [row[-4] for row in gdb.rows("info cuda threads")[1:]]
    assert counts == ["16"] * 4
    assert len(gdb.rows("info cuda threads breakpoint 1")[1:]) == 2
    assert gdb("info cuda threads breakpoint 2") == "No CUDA threads.\n"
    assert gdb("info cuda threads block") == "Incorrect filter.\n"
    assert gdb("info cuda blocks block 5") == "No CUDA blocks.\n"
    assert re.search(r"halves\(data=0x[0-9a-f]+\)", gdb("info cuda kernels"))
    assert gdb.rows("info cuda sms")[1][0] == "*"
    stacks = gdb("info cuda stacks")
    group = "* 32 threads, from block (0,0,0), thread (0,0,0)\n    #0  halves at "
    assert group + gdb.at("halves low") in stacks

    gdb("set cuda coalescing off")
    assert gdb("show cuda coalescing") == "cuda coalescing is off.\n"
    assert [row[1] for row in gdb.rows("info cuda threads lane 7")[1:]] == ["(7,0,0)", "(39,0,0)"]
    assert "Valid arguments are" in gdb("set cuda api_failures sometimes")
    assert "has no effect" in gdb("set cuda notify random")
    assert gdb("complete set cuda break_on_launch a").split("\n")[0].endswith(" all")
    assert "Usage: info cuda warps [FILTER]" in gdb("help info cuda warps")
    table = gdb('interpreter-exec mi "-cuda-info-lanes lane 3"')
    assert 'InfoCudaLanesTable={nr_rows="2"' in table and 'threadIdx="(3,0,0)"' in table

    gdb("delete", "set cuda coalescing on")
    gdb.stop_at("paired body", command="run clusters")
    assert [row[-4:] for row in gdb.rows("info cuda clusters")[1:]] == [
        ["(0,0,0)", "(0,0,0)", "(1,0,0)", "2"],
        ["(1,0,0)", "(2,0,0)", "(3,0,0)", "2"],
    ]


def test_every_command_and_option_is_documented(debug):
    gdb = debug()
    page = (ROOT / "docs" / "cuda-gdb.md").read_text() + (
        ROOT / "docs" / "inspecting.md"
    ).read_text()
    page += (ROOT / "docs" / "time-travel.md").read_text()
    for prefix in ("cuda", "info cuda", "set cuda"):
        names = [line.split()[-1] for line in gdb(f"complete {prefix} ").splitlines()]
        assert len(names) > 10
        assert [name for name in names if not re.search(rf"`[^`]*\b{name}\b", page)] == []


def test_one_expression_across_a_divergent_warp(scene):
    gdb = scene("halves")
    gdb.stop_at("halves low")
    assert gdb.rows("cuda across warp group") == [
        ["*", "0-7", "active", "0"],
        ["8-15", "active", "1"],
        ["16-23", "inactive", "2"],
        ["24-31", "inactive", "3"],
    ]
    assert ["1,3,...,15,33,35,...,47", "active", "1"] in gdb.rows("cuda across block lane % 2")
    assert "nonesuch" in gdb("cuda across warp nonesuch")
    gdb("delete", "cuda display warp data[threadIdx.x] < 0")
    assert re.search(r"16-31 +active +true", gdb("next"))
    assert "across" not in gdb("cuda undisplay 1", "next")


def test_the_manuals_tables(scene):
    gdb = scene("halves")
    gdb.stop_at("halves low")
    session = exchanges((ROOT / "docs" / "inspecting.md").read_text(), "(gdb) ")
    assert len(session) == 2
    for command, shown in session:
        assert_shows(shown, gdb(command))


def test_arrays_as_statistics_pictures_and_files(scene, tmp_path):
    gdb = scene("ramp")
    gdb.stop_at("main end")
    array = "*(float*)data@32768"
    shown = dict(line.split(None, 1) for line in gdb(f"cuda stats {array}").splitlines())
    assert (shown["min"], shown["max"]) == ("0 at [0]", "32767 at [32767]")
    assert shown["NaN"] == "1, the first at [777]"
    assert float(shown["mean"]) == pytest.approx((sum(range(32768)) - 777) / 32767)
    assert "count 64" in gdb("cuda stats host")
    assert "is a pointer" in gdb("cuda stats data")
    assert "Cannot access memory" in gdb("cuda stats *data@100000000")

    picture = gdb("cuda plot *(float*)data@1024 32").splitlines()
    assert picture[1 + 777 // 32][7 + 777 % 32] == "N"
    assert (picture[1][7], picture[32][-1]) == (".", "@")
    gdb(f"cuda plot {array} 256 {tmp_path}/map.png")
    png = (tmp_path / "map.png").read_bytes()
    assert png[1:4] == b"PNG" and struct.unpack(">II", png[16:24]) == (512, 256)
    assert len(zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :], 100)) == 100

    gdb(f"cuda save *(float*)data@4@2 {tmp_path}/a.npy")
    npy = (tmp_path / "a.npy").read_bytes()
    assert b"{'descr': '<f4', 'fortran_order': False, 'shape': (2,4,), }" in npy[:128]
    assert struct.unpack("<8f", npy[128:]) == tuple(range(8))

    gdb(f'cuda save *(float*)data @ 8 "{tmp_path}/a b.npy"')
    gdb(f"cuda plot {array} 256 '{tmp_path}/a b.png'", f"cuda plot {array} {tmp_path}/c\\ d.png")
    assert {"a b.npy", "a b.png", "c d.png"} < {file.name for file in tmp_path.iterdir()}


@pytest.mark.needs("simulator")
def test_accesses_show_sectors_and_bank_conflicts(scene):
    gdb = scene("rounds")
    gdb.stop_at("rounds store")
    assert "Shared memory: 2-way bank conflict." in gdb("info cuda access")
    assert gdb.value("tile[2]") == "0"
    gdb("next")
    assert "no global or shared access" in gdb("info cuda access")
    gdb("delete")
    gdb.stop_at("rounds end", command="continue")
    assert "128 bytes in 4 sectors of 32 bytes, 100% used" in gdb("info cuda access")


@pytest.mark.every_gdb
def test_device_memory_reads_the_same_from_the_host(scene):
    gdb = scene("overwrite")
    gdb.stop_at("main end")
    assert gdb.value("data[1024]@5") == "{10, 11, 12, 13, 14}"
    assert gdb.value("counter") == "-1"
    assert gdb("info registers rip").startswith("rip ")
    assert "managed_total = 42" in gdb("info cuda managed")


@pytest.mark.every_gdb
def test_a_managed_variable_that_the_host_has_not_used_reads_from_a_host_frame(scene):
    gdb = scene("overwrite")
    gdb.stop_at("main end")
    assert gdb.value("managed_total").endswith(" = {*managed_total = 42}")
    gdb("set var *managed_total += 1")
    assert gdb.value("*managed_total") == "43"


@pytest.mark.needs("simulator")
def test_shared_memory_by_offset(scene):
    gdb = scene("rounds")
    gdb.stop_at("rounds store")
    offset = gdb.rows("info cuda access")[1 + 5][-3]
    gdb("next")
    assert gdb.value(f"*(int*)$_shared({offset})") == "5"
    assert "(TYPE *) $_shared(OFFSET)" in gdb(f"print *(@shared int*){offset}")
    assert "$_local(OFFSET)" in scene(options=["-ex", "x (@local int*) 0"]).greeting


@pytest.mark.every_gdb
def test_printers(debug):
    source = Path(__file__).with_name("containers.cu")
    gdb = debug(nvcc.build(source, *nvcc.DEBUG))
    expected = {
        "half": "1.25",
        "brain": "-2.5",
        "e4m3": "448",
        "e5m2": "-0.75",
        "bytes": "{x = 1, y = 2, z = 3, w = 200}",
        "size": "{x = 2, y = 3, z = 1}",
        "array": "{4, 5, 6}",
        "span": "cuda::std::span of length 2 = {4, 5}",
        "array[2]": "6",
        "span[1]": "5",
        "pointers": "{0x10}",
        "pointer": "0x20",
        "pair": "{first = 1, second = 2.5}",
        "tuple": "cuda::std::tuple = {[0] = 7, [1] = 0.5}",
        "some": "cuda::std::optional = {[contained value] = 8}",
        "none": "cuda::std::optional [no contained value]",
        "'complex'": "{real = 1, imag = -2}",
    }
    gdb.run_to(f"containers.cu:{line_of(source, 'host values')}")
    assert gdb.value("vector") == "thrust::device_vector of length 5 = {3, 1, 4, 1, 5}"
    assert gdb.value("vector[2]") == "4"
    assert "max   5 at [4]" in gdb("cuda stats vector")
    assert {name: gdb.value(name) for name in expected} == expected
    gdb.run_to(f"containers.cu:{line_of(source, 'device values')}", "continue")
    assert {name: gdb.value(name) for name in expected} == expected


def test_a_core_file_keeps_every_thread(scene, debug, tmp_path):
    gdb = scene("rounds")
    gdb.stop_at("rounds keep")
    questions = ["info cuda threads", "backtrace", "cuda block 0 thread 9", "info locals"]
    questions += ["print data[1025]", "print counter", "cuda across warp sum"]
    gdb("cuda block 1 thread 40")
    core = tmp_path / "core"
    assert "128 CUDA threads" in gdb(f"gcore {core}")
    live = gdb(*questions)

    program = nvcc.build(Path(__file__).with_name("scenes.cu"), *nvcc.DEBUG)
    later = debug(options=[program, core], cwd=program.parent)
    assert later(*questions) == live

    newer = core.read_bytes()[:-16] + struct.pack("<Q", 99) + b"LANESTEP"
    core.write_bytes(newer)
    result = lanestep(program, core)
    assert result.returncode != 0 and "has format 99" in result.stderr
