"""GDB's Python keeps its bytecode in lanestep's cache, where that is safe."""

import os

from harness.product import lanestep


def kept_modules(cache):
    env = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    result = lanestep("--device=sim", "-batch", "-ex", "help cuda", env=env)
    assert result.returncode == 0 and "cuda block" in result.stdout, result.stderr
    return {path.name.split(".")[0] for path in cache.rglob("*.pyc")}


def test_it_is_kept(tmp_path):
    assert "startup" in kept_modules(tmp_path)


def test_not_in_a_folder_that_others_can_write_to(tmp_path):
    folder = tmp_path / "lanestep" / "gdb-bytecode"
    folder.mkdir(parents=True)
    folder.chmod(0o777)
    assert not kept_modules(tmp_path)
