"""`auto()` against other tools, in log-loss and in CPU time, on the study's folds."""

import argparse
import csv
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benches import common, install
from benches.common import figure, print_table
from benches.study import runner
from benches.study.methods import PEERS, Bnql, Method, Setup
from benches.study.report import ABSENT, Report, Series

# A figure for each table that has one, for each method.
Grid = Mapping[str, Mapping[str, float]]


def parse() -> argparse.Namespace:
    parser = runner.parser(__doc__)
    add, names = parser.add_argument, [peer.name for peer in PEERS]
    add("--model", action="append", help="an expression in place of auto(); give several to compare them")
    add("--peers", nargs="*", choices=names, default=names, help="those to run on every fold; default: all")
    add("--timed", nargs="*", choices=names, default=[], help="those to run on the first fold alone")
    add("--recorded", type=Path, help="log-losses of peers that are not run: a TSV file with a column `table`")
    add("--aside", nargs="*", default=["mushroom"], metavar="NAME", help="tables to leave out of the means")
    add("--calibration", action="store_true", help="also give the calibration slope, from `evaluate`")
    return parser.parse_args()


def recorded_losses(file: Path) -> dict[str, dict[str, float]]:
    with file.open(newline="", encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    return {
        peer.name: {row["table"]: float(row[peer.learner]) for row in rows if row.get(peer.learner)} for peer in PEERS
    }


def show(title: str, grid: Grid, tables: Sequence[str], aside: Sequence[str]) -> None:
    """A row for each table, and then how the first method compares with each."""
    columns = {name: figures for name, figures in grid.items() if figures.keys() & set(tables)}
    if not columns:
        return
    own, *others = columns.values()

    def cell(table: str, figures: Mapping[str, float]) -> str:
        if table not in figures:
            return ABSENT
        is_lowest = figures[table] == min(other[table] for other in columns.values() if table in other)
        return f"**{figure(figures[table])}**" if is_lowest else figure(figures[table])

    def summary(other: Mapping[str, float]) -> list[str]:
        ratios = [
            own[table] / other[table] for table in tables if table in own and table in other and table not in aside
        ]
        if not ratios:
            return [ABSENT] * 3
        wins = f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
        return [f"{statistics.geometric_mean(ratios):.3f}", f"{max(ratios):.3f}", wins]

    rows = [[table, *(cell(table, figures) for figures in columns.values())] for table in tables]
    headings = ["Geometric mean of the first over this", "Its largest ratio", "Tables where the first is lower"]
    rows += [[f"*{text}*", "", *cells] for text, *cells in zip(headings, *map(summary, others), strict=True)]
    print_table(title, ["Table", *columns], rows)


def _first_losses(method: Method, outcomes: Mapping[runner.Job, runner.Outcome]) -> dict[str, float]:
    own = {table.stem: outcome for (table, other), outcome in outcomes.items() if other == method}
    return {table: folds[0].metrics[0].log_loss for table, folds in own.items() if not isinstance(folds, str)}


def calibration(setup: Setup, model: str, table: Path) -> str:
    source = f"{setup.declarations}\n{common.data(table)}evaluate {model} with folds = 5"
    found = common.query(setup.binary, source).report()["results"][0]["models"][0]
    if found.get("calibration_slope") is None:
        return ABSENT
    return f"{found['calibration_slope']:.2f} ± {found['calibration_slope_se']:.2f}"


def main() -> None:
    arguments = parse()
    tables = common.find_tables(arguments.folder, arguments.tables)
    peers, timed = ([peer for peer in PEERS if peer.name in names] for names in (arguments.peers, arguments.timed))
    if peers or timed:
        install.enter_python([peer.package for peer in PEERS])
    setup, models = Setup.of(arguments), arguments.model or ["auto()"]
    methods: list[Method] = [*(Bnql(f"`{model}`", setup, model) for model in models), *peers]
    running = runner.Runner(arguments.output, arguments.seed, arguments.jobs, arguments.timeout, arguments.cached)
    report = Report(running.run([(table, method) for table in tables for method in methods]))
    timings = replace(running, folds=1).run([(table, peer) for table in tables for peer in timed])

    losses = {
        method.name: {
            table.stem: found.log_loss for table in tables if (found := report.pooled(table, Series("", method)))
        }
        for method in methods
    }
    for name, figures in (recorded_losses(arguments.recorded) if arguments.recorded else {}).items():
        losses.setdefault(name, figures)
    times: dict[str, dict[str, float]] = {method.name: {} for method in [*methods, *timed]}
    for (table, method), outcome in (timings | report.outcomes).items():
        if not isinstance(outcome, str):
            times[method.name][table.stem] = statistics.mean(fold.cpu for fold in outcome)
    names = [table.stem for table in tables]
    others = [figures for name, figures in losses.items() if not name.startswith("`")]
    losses["Best peer"] = {it: min(own) for it in names if (own := [peer[it] for peer in others if it in peer])}
    show("Log-loss", losses, names, arguments.aside)
    firsts = {method.name: _first_losses(method, timings | report.outcomes) for method in [*methods, *timed]}
    show("Log-loss on the first fold", firsts if timed else {}, names, arguments.aside)
    show("CPU seconds a fold", times, names, [])
    if arguments.calibration:
        rows = [[table.stem, *(calibration(setup, model, table) for model in models)] for table in tables]
        print_table("Calibration slope", ["Table", *(f"`{model}`" for model in models)], rows)
    report.caveats([])


if __name__ == "__main__":
    main()
