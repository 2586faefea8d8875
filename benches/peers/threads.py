"""Two threads against one."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from benches import common
from benches.common import figure

REPEATS = 3
# Shorter runs are mostly starting, reading and printing.
LONG_SECONDS = 2
QUERIES = {
    "sampling": "supervised posterior {}",
    "`evaluate`": "evaluate {} by supervised",
    "`score`": "score {} by supervised",
}


def wall_times(binary: Path, source: str) -> tuple[float, float]:
    """The runs alternate, so that a change in the machine's load falls on both."""
    pairs = [[common.query(binary, source, threads=threads) for threads in (1, 2)] for _ in range(REPEATS)]
    if len({run.output for pair in pairs for run in pair}) > 1:
        raise common.Failed("the results depend on the number of threads")
    one, two = (min(run.wall for run in runs) for runs in zip(*pairs, strict=True))
    return one, two


def measure(binary: Path, tables: Sequence[Path], model: str) -> None:
    rows, ratios = [], []
    for work, text in QUERIES.items():
        common.progress(f"timing {work} on one thread and on two")
        times = {table.stem: wall_times(binary, common.data(table) + text.format(model)) for table in tables}
        rows += [[name, work, *map(figure, [one, two, one / two])] for name, (one, two) in times.items()]
        ratios += [one / two for one, two in times.values() if one > LONG_SECONDS]
    mean = f"**{figure(statistics.geometric_mean(ratios))}**" if ratios else "none was so long"
    common.print_table(
        f"Two threads against one, for `{model}`",
        ["Table", "Work", "One thread, seconds", "Two threads, seconds", "Ratio"],
        rows,
        f"Wall time of the whole process, the best of {REPEATS}. Geometric mean of the ratios, over the runs of more "
        f"than {LONG_SECONDS} seconds: {mean}.",
    )
