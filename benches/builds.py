"""CPU time of cold builds of the last commit, beside those of an earlier one."""

import argparse
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benches import common
from benches.common import figure

BUILDS = {"release": ["build", "--release"], "test": ["test", "--no-run"]}


def build(revision: str, folder: Path, names: list[str]) -> list[float]:
    folder.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", revision], cwd=common.ROOT, check=True, stdout=subprocess.PIPE)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    manifest = ["--locked", f"--manifest-path={folder / 'Cargo.toml'}"]
    common.run(["cargo", "fetch", *manifest])
    times = []
    for name in names:
        times.append(common.run(["cargo", *BUILDS[name], "--jobs=1", *manifest]).cpu)
        common.progress(f"{revision}: the {name} build took {figure(times[-1])} CPU seconds")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", help="a commit")
    parser.add_argument("--keep", type=Path, help="a new folder to build in, which is kept with its binaries")
    parser.add_argument("--builds", nargs="+", choices=BUILDS, default=list(BUILDS))
    arguments = parser.parse_args()
    # Side by side, so that both meet the same load.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        folders = [(arguments.keep or Path(scratch)) / name for name in ["earlier", "current"]]
        earlier, current = pool.map(build, [arguments.earlier, "HEAD"], folders, [arguments.builds] * 2)
    times = zip(arguments.builds, earlier, current, strict=True)
    rows = [[f"`cargo {' '.join(BUILDS[name])}`", *map(figure, [old, new, new / old])] for name, old, new in times]
    common.print_table("Cold builds, in CPU seconds", ["Build", arguments.earlier, "Current", "Ratio"], rows)


if __name__ == "__main__":
    main()
