"""Measures bnql beside Stan, NumPyro, nutpie and bnlearn, installing them first if need be."""

import importlib.metadata
import os
import platform
import re
import warnings
from pathlib import Path

from benches import common, install
from benches.peers import pipeline, threads

PARTS = ["posterior", "score", "additive", "pipeline", "threads"]
SAMPLERS = ["Stan", "NumPyro", "nutpie"]
PACKAGES = ["numpyro", "nutpie", "pymc", "arviz", "pandas"]


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.machine()


def sample(binary: Path, tables: list[Path], parts: list[str], names: tuple[str, ...]) -> None:
    # On one core, the idle threads of a peer's runtime cannot add to its CPU time.
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore", FutureWarning)
    # Imported last: these libraries are large, and a child's peak memory counts its parent's.
    from benches.peers import posterior, score

    if "posterior" in parts:
        posterior.measure_naive_bayes(binary, tables, names)
    if "additive" in parts:
        posterior.measure_additive(binary, tables, names)
    if "score" in parts:
        score.measure(binary, tables, names)
    print(", ".join(f"{package} {importlib.metadata.version(package)}" for package in PACKAGES) + ".")


def main() -> None:
    parser = common.parser(__doc__, common.SPEED_TABLES)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[part for part in PARTS if part != "additive"])
    parser.add_argument(
        "--rows", type=int, default=1_000_000, help="rows that `pipeline` simulates from the last table"
    )
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=SAMPLERS, help="default: all")
    parser.add_argument("--model", default="tan()", help="what `threads` runs; default: %(default)s")
    arguments = parser.parse_args()
    tables = common.find_tables(arguments.folder, arguments.tables)
    needs_samplers = bool({"posterior", "score", "additive"} & set(arguments.parts))
    if needs_samplers:
        install.enter_python(PACKAGES)
    binary = common.find_binary(arguments.bnql)

    print(f"{processor()}, {os.cpu_count()} cores, {platform.system()}.\n", flush=True)
    if "pipeline" in arguments.parts:
        pipeline.measure(binary, tables[-1], arguments.rows)
    if "threads" in arguments.parts:
        threads.measure(binary, tables, arguments.model)
    if needs_samplers:
        sample(binary, tables, arguments.parts, tuple(arguments.samplers))


if __name__ == "__main__":
    main()
