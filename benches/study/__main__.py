"""Compares fits, scores and peers by stratified five-fold cross-validation, all on the same folds."""

import argparse
import hashlib
import os
import shutil
from pathlib import Path

from benches import common, install
from benches.study import parts
from benches.study.methods import PEERS, Setup
from benches.study.report import Report
from benches.study.runner import Runner

PARTS = ["fits", "curves", "scores", "auto"]
CURVE_TABLES = ["vote", "car", "kr-vs-kp"]
CANDIDATES = "[naive_bayes(), selective(), fan(), tan(), kdb(k = 2)]"


def parse() -> argparse.Namespace:
    parser = common.parser(__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=[*PARTS, "peers"], default=PARTS, help="`peers` is `auto` without bnql")
    add("--output", type=Path, default=common.ROOT / "target/study", help="where results are kept between runs")
    add("--model", action="append", help="an expression in place of auto(); give several to compare them")
    add("--families", type=Path, help="a .bn file of families for --model and --candidates")
    add("--candidates", default=CANDIDATES, help="what the scores choose from; default: %(default)s")
    add("--curves", nargs="+", metavar="NAME", help=f"default: {', '.join(CURVE_TABLES)}, or else the first three")
    add("--missing-as-state", action="store_true", help="give bnql `?` as a label, as the peers get it")
    add("--timeout", type=int, default=900, help="CPU seconds for one fold of bnql; default: %(default)s")
    add("--jobs", type=int, default=os.cpu_count(), help="processes; default: one a core")
    add("--seed", type=int, default=1, help="of the folds")
    add("--cached", action="store_true", help="run nothing, and report what is there")
    return parser.parse_args()


def prepare(arguments: argparse.Namespace) -> Setup:
    """Copies the binary under the hash of its contents, which keys its results and survives a rebuild."""
    binary = common.find_binary(arguments.bnql)
    copy: Path = arguments.output.resolve() / f"bnql-{hashlib.sha256(binary.read_bytes()).hexdigest()[:12]}"
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(binary, copy.with_suffix(".part"))).replace(copy)
    families = arguments.families.read_text(encoding="utf-8") if arguments.families else ""
    return Setup(copy, families, arguments.missing_as_state)


def plan(arguments: argparse.Namespace, tables: list[Path]) -> list[parts.Part]:
    if arguments.parts == ["peers"]:
        return [parts.contest(None, tables, [])]
    setup = prepare(arguments)
    planned = []
    if "fits" in arguments.parts:
        planned.append(parts.fits(setup, tables))
    if "curves" in arguments.parts:
        usual = [table for table in tables if table.stem in CURVE_TABLES] or tables[:3]
        chosen = common.find_tables(arguments.folder, arguments.curves) if arguments.curves else usual
        planned += [parts.curve(setup, table, arguments.seed) for table in chosen]
    if "scores" in arguments.parts:
        planned.append(parts.scores(setup, tables, arguments.candidates))
    if {"auto", "peers"} & set(arguments.parts):
        planned.append(
            parts.contest(setup if "auto" in arguments.parts else None, tables, arguments.model or ["auto()"])
        )
    return planned


def main() -> None:
    arguments = parse()
    tables = common.find_tables(arguments.folder, arguments.tables)
    if {"auto", "peers"} & set(arguments.parts):
        install.enter_python([peer.package for peer in PEERS])
    planned = plan(arguments, tables)
    jobs = sorted((job for part in planned for job in part.jobs), key=lambda job: job[0].stat().st_size)
    runner = Runner(arguments.output, arguments.seed, arguments.jobs, arguments.timeout, arguments.cached)
    report = Report(runner.run(jobs))
    for part in planned:
        part.show(report)
    report.caveats([table for table in common.find_tables(arguments.folder, []) if table not in tables])


if __name__ == "__main__":
    main()
