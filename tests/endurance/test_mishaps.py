"""A full disk, a lack of memory and a stray write each end in a clear message, or do no harm."""

import shlex
import shutil
import subprocess

import pytest
from endurance.load import load
from harness import nvcc
from harness.product import LANESTEP, PATIENCE_SECONDS, ROOT, lanestep

EXAMPLE = ROOT / "examples" / "dot_product.cu"


def with_own_mounts(script, *arguments, folder):
    """Runs a shell script, then lanestep; the mounts are seen by these two alone."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this system allows no mount namespaces")
    command = shlex.join(map(str, [LANESTEP, *arguments]))
    result = subprocess.run(
        [*unshare, "sh", "-c", script.format(command)],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    if result.stderr.startswith("mount:"):
        pytest.skip(result.stderr)
    return result


@pytest.fixture
def on_a_full_disk(tmp_path):
    """The current folder, TMPDIR and the cache are on it. Asserts that nothing is left there."""

    def run(*arguments):
        script = """mount -t tmpfs -o size=4k none . && cd "$PWD" && echo > filler || exit
            TMPDIR=$PWD XDG_CACHE_HOME=$PWD {}; status=$?
            echo left: $(find . -type f -o -name 'lanestep-*'); exit $status"""
        result = with_own_mounts(script, *arguments, folder=tmp_path)
        assert result.stdout.endswith("left: ./filler\n"), result.stdout + result.stderr
        return result

    return run


def example():
    return nvcc.build(EXAMPLE, *nvcc.DEBUG)


def test_debugging_needs_no_disk_but_saving_says_so(on_a_full_disk):
    saves = ["cuda save a[0]@250 a.npy", "cuda plot a[0]@250 a.png", "cuda capture a.launch"]
    commands = ["break dot_product", "run", *saves, "print a[7]", "delete", "continue"]
    options = [word for command in commands for word in ("-ex", command)]
    result = on_a_full_disk("--device=sim", "-nx", "-batch", *options, example())
    assert result.stderr.count("No space left on device") == len(saves), result.stderr
    assert "$1 = 7" in result.stdout and "cudaSuccess: 62250" in result.stdout


@pytest.mark.parametrize("option", ["", "--no-gpu"])
def test_a_core_file_that_does_not_fit_leaves_the_old_one(tmp_path, option):
    script = 'mount -t tmpfs -o size=64k none . && cd "$PWD" && echo old > core && {}; ls; cat core'
    words = [
        "-nx",
        "-batch",
        "-ex",
        "break dot_product",
        "-ex",
        "run",
        "-ex",
        f"gcore {option} core",
    ]
    result = with_own_mounts(script, "--device=sim", *words, example(), folder=tmp_path)
    assert "No space left on device. Nothing was saved" in result.stderr
    assert "Saved" not in result.stdout and result.stdout.endswith("\ncore\nold\n")


def test_a_hot_kernel_needs_no_disk(on_a_full_disk):
    result = on_a_full_disk("run", load(), "grid", 1 << 27)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith(f"{sum(range(4095, 1 << 27, 4096))} ")


def test_a_capture_that_does_not_fit(on_a_full_disk):
    words = ["--device=sim", "--kernel", "dot_product", "-o", "a.launch"]
    result = on_a_full_disk("capture", *words, example())
    assert result.returncode == 125
    assert "a.launch: No space left on device" in result.stderr


@pytest.mark.parametrize("option", ["--json", "--sarif", "--log-file"])
def test_a_report_that_does_not_fit(option):
    result = lanestep("check", option, "/dev/full", example())
    assert result.returncode == 125
    assert "/dev/full: No space left on device" in result.stderr
    assert "0 findings in 1 checked launch" in result.stderr


MACHINE_IS_FULL = """printf 'MemTotal: 8388608 kB\\nMemAvailable: 65536 kB\\n' > facts
    mount --bind facts /proc/meminfo && {}"""
GROUP_IS_FULL = """mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && mkdir memory || exit
    echo 1073741824 | tee memory.max > memory/memory.limit_in_bytes
    printf '%sactive_anon 1070000000\\n' '' total_ | tee memory.stat > memory/memory.stat; {}"""


@pytest.mark.parametrize("shortage", [MACHINE_IS_FULL, GROUP_IS_FULL], ids=["machine", "group"])
@pytest.mark.parametrize("scene", ["set", "write"])
def test_the_simulator_stops_before_memory_runs_out(shortage, scene, tmp_path):
    result = with_own_mounts(shortage, "run", load(), scene, 1024, folder=tmp_path)
    assert (result.returncode, result.stdout) == (1, "cudaErrorMemoryAllocation\n"), result.stderr
    assert result.stderr.startswith("lanestep: this machine is out of memory")
    assert with_own_mounts(shortage, "run", load(), scene, 2, folder=tmp_path).returncode == 0


@pytest.mark.parametrize(
    "limit, message",
    [
        ("-v 3000000", "cudaErrorMemoryAllocation"),
        ("-f 1000", "ulimit -f"),
        ("-v 3000000; ulimit -s 4000000", "Raise `ulimit -v`"),
    ],
)
def test_a_limit_of_the_shell(limit, message):
    command = [
        "sh",
        "-c",
        f'ulimit {limit}; exec "$@"',
        "sh",
        LANESTEP,
        "run",
        load(),
        "set",
        "4096",
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.returncode in (1, 125)
    assert message in result.stdout + result.stderr


BETWEEN_CALLS = pytest.param(range(0, 60, 3), id="between-calls")
AT_ANY_MOMENT = pytest.param(range(600), id="at-any-moment", marks=pytest.mark.slow)


@pytest.mark.parametrize("seeds", [BETWEEN_CALLS, AT_ANY_MOMENT])
def test_the_program_overwrites_the_shared_region(seeds):
    told = 0
    for seed in seeds:
        result = lanestep("run", load(), "scribble", seed)
        if result.returncode == 0:
            assert result.stdout.startswith(f"{65 * 200} "), seed
        else:
            assert result.returncode == 1, (seed, result.stderr)
            assert "overwrote the memory that it shares" in result.stderr, seed
            told += 1
    assert told > 0
