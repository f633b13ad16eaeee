"""Installs packages of conda-forge into a folder. It needs py-rattler, and no conda.

conda_install.py FOLDER [--no-deps] PACKAGE...
"""

import argparse
import asyncio

import rattler


async def install(folder: str, packages: list[str], *, with_dependencies: bool) -> None:
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
    if not with_dependencies:
        records = [record for record in records if record.name.normalized in packages]
    await rattler.install(records, target_prefix=folder, show_progress=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--no-deps", action="store_true")
    parser.add_argument("packages", nargs="+")
    options = parser.parse_args()
    asyncio.run(install(options.folder, options.packages, with_dependencies=not options.no_deps))


if __name__ == "__main__":
    main()
