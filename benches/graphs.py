"""`search` beside bnlearn's tabu search, and `explore` beside `search`, on rows simulated from known networks."""

import tempfile
from pathlib import Path

from benches import common, install

ROWS = 5000


def measure(binary: Path, network: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "rows.csv")
        common.query(binary, f"simulate load({common.quoted(network)}) with rows = {ROWS} to {common.quoted(table)}")
        names = ", ".join(f"`{name}`" for name in common.read_rows(table)[0])
        head = f"data {common.quoted(table)} with missing = []\nvariable {names}\nmodel none {{ prior bdeu(1) }}\n"
        search = common.quickest(binary, head + "score search(none, by = marginal) by marginal", 3)
        explore = common.query(binary, head + 'save explore(none, by = marginal) to "graph.dot"')
        theirs = [common.run([install.RSCRIPT, common.ROOT / "benches/peers/tabu.R", table]) for _ in range(3)]
    their_score, their_time = min(tuple(map(float, run.output.split())) for run in theirs)
    gain = search.report()["results"][0]["models"][0]["scores"]["marginal"]["value"] - their_score
    error = explore.report()["results"][0]["choice"]["chains"]["max_se"]
    return [network.stem, f"{gain:+.0f}", *map(common.figure, (search.cpu, their_time, explore.cpu)), f"{error:.3f}"]


def main() -> None:
    parser = common.binary_parser(__doc__)
    parser.add_argument("folder", type=Path, help="a folder of BIF files")
    parser.add_argument("--networks", nargs="+", default=["child", "insurance", "alarm", "hepar2"])
    arguments = parser.parse_args()
    install.bnlearn()
    binary = common.find_binary(arguments.bnql)
    common.print_table(
        f"Graphs of {ROWS:,} rows",
        ["Network", "Nats over bnlearn", "`search`, CPU s", "bnlearn, CPU s", "`explore`, CPU s", "Its largest error"],
        [measure(binary, (arguments.folder / f"{name}.bif").resolve()) for name in arguments.networks],
        "bnql is charged for its whole process, and bnlearn only for its search.",
    )


if __name__ == "__main__":
    main()
