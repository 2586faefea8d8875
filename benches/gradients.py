"""Gradients per effective draw of the supervised posterior, by bnql's own diagnostics."""

import statistics
from pathlib import Path

from benches import common

SEEDS = range(1, 6)


def measure(binary: Path, table: Path, model: str) -> list[str]:
    source = f"{common.complete_data(table)}supervised posterior {model}\n"
    runs = [common.query(binary, source, seed) for seed in SEEDS]
    found = [run.report()["results"][0]["diagnostics"] for run in runs]
    costs = [each["gradients"] / each["min_ess"] for each in found]
    microseconds = [1e6 * run.cpu / each["gradients"] for run, each in zip(runs, found, strict=True)]
    return [
        table.stem,
        common.figure(statistics.median(costs)),
        f"{common.figure(min(costs))} to {common.figure(max(costs))}",
        str(sum(each["divergences"] for each in found)),
        f"{max(each['max_rhat'] for each in found):.3f}",
        common.figure(statistics.median(microseconds)),
    ]


def main() -> None:
    parser = common.parser(__doc__, common.SPEED_TABLES)
    parser.add_argument("--model", default="naive_bayes()", help="default: %(default)s")
    arguments = parser.parse_args()
    tables = common.find_tables(arguments.folder, arguments.tables)
    binary = common.find_binary(arguments.bnql)
    common.print_table(
        f"Gradients per effective draw of `{arguments.model}`",
        ["Table", "Median", "Range", "Divergences", "Largest R-hat", "CPU µs a gradient"],
        [measure(binary, table, arguments.model) for table in tables],
        f"Over {len(SEEDS)} seeds, for the worst table entry, with mode finding and warm-up. "
        "The time is that of the whole process.",
    )


if __name__ == "__main__":
    main()
