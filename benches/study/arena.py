"""`auto()` beside published results, by one less the AUC for two classes and by log-loss for more."""

import csv
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benches import common
from benches.study.contest import show
from benches.study.tables import Split, splits

PEERS = ["catboost", "catboost_tuned", "tabicl"]


def error(binary: Path, model: str, split: Split) -> float:
    with tempfile.TemporaryDirectory() as folder:
        training, test = Path(folder, "training.csv"), Path(folder, "test.csv")
        split.write(training, test)
        source = f"{common.data(training)}variable `{split.target.name}`\nevaluate {model} on {common.quoted(test)}"
        found = common.query(binary, source).report()["results"][0]["models"][0]
    return float(1 - found["auc"] if len(split.target.labels) == 2 else found["log_loss"])


def protocol(table: Path) -> list[Split]:
    """Three folds, as TabArena has, and three repeats of them for a small table."""
    repeats = 3 if len(common.read_rows(table)) <= 2500 else 1
    return [split for seed in range(1, repeats + 1) for split in splits(table, seed, 3)]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("published", type=Path, help="a TSV file with `table`, `metric` and a column for each peer")
    parser.add_argument("--model", default="auto()")
    arguments = parser.parse_args()
    binary = common.find_binary(arguments.bnql)
    with arguments.published.open(newline="", encoding="utf-8") as lines:
        published = {row["table"]: row for row in csv.DictReader(lines, delimiter="\t")}
    tables = common.find_tables(arguments.folder, arguments.tables or list(published))
    with ThreadPoolExecutor(2) as pool:
        own = {
            table.stem: statistics.mean(pool.map(lambda it: error(binary, arguments.model, it), protocol(table)))
            for table in tables
        }
    grid = {f"`{arguments.model}`": own}
    for peer in PEERS:
        found = {name: row for name, row in published.items() if row[peer]}
        grid[peer] = {it: abs(float(row[peer]) - (row["metric"] == "roc_auc")) for it, row in found.items()}
    show("Error", grid, list(own), [])


if __name__ == "__main__":
    main()
