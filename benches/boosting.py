"""A saved fit on a million rows, beside CatBoost and LightGBM. Each tool reads the file and predicts, on one thread."""

import importlib
import random
import tempfile
import time
from pathlib import Path

from benches import common, install
from benches.logistic import write_table
from benches.study.methods import PEERS


def with_blanks(table: Path, share: float) -> None:
    rng, (header, *lines) = random.Random(2), table.read_text(encoding="utf-8").splitlines()
    with table.open("w", encoding="utf-8") as file:
        print(header, file=file)
        for line in lines:
            *cells, y = line.split(",")
            print(*("" if rng.random() < share else cell for cell in cells), y, sep=",", file=file)


def of_peer(name: str, training: Path, new: Path) -> float:
    pandas, peer = importlib.import_module("pandas"), importlib.import_module(name)
    rows = pandas.read_csv(training)
    y = rows.pop("y")
    labels = {it: rows[it].astype("category").dtype for it in rows.select_dtypes(exclude="number")}
    if name == "catboost":
        model = peer.CatBoostClassifier(cat_features=list(labels), verbose=0, allow_writing_files=False)
        model.fit(rows, y)
        options = {"thread_count": 1}
    else:
        model, options = peer.LGBMClassifier(verbose=-1).fit(rows.astype(labels), y), {"num_threads": 1}
    start = time.process_time()
    model.predict_proba(pandas.read_csv(new, usecols=list(rows), dtype=labels), **options)
    return time.process_time() - start


def main() -> None:
    parser = common.binary_parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="default: %(default)s")
    arguments = parser.parse_args()
    install.enter_python([peer.package for peer in PEERS] + ["pandas"])
    binary, lines = common.find_binary(arguments.bnql), []
    for model, peer, blanks in [
        ("stack([interacting(), boosted()])", "catboost", 0),
        ("interacting()", "lightgbm", 0.1),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            training, new, fit = (Path(folder, name) for name in ("training.csv", "new.csv", "fit.bnm"))
            for table, rows in [(training, 20_000), (new, arguments.rows // (10 if blanks else 1))]:
                write_table(table, rows)
                with_blanks(table, blanks)
            common.query(binary, f"{common.data(training)}save {model} to {common.quoted(fit)}")
            query = f'predict load({common.quoted(fit)}) on {common.quoted(new)} to "p.csv" with interval = none'
            own, other = common.quickest(binary, query, 2).cpu, of_peer(peer, training, new)
        lines.append([f"`{model}`", f"{blanks:.0%}", peer, *map(common.figure, (own, other, own / other))])
    headings = ["Model", "Cells missing", "Peer", "bnql", "The peer", "Ratio"]
    common.print_table("CPU seconds to predict", headings, lines, "With missing cells, a tenth of the rows are used.")


if __name__ == "__main__":
    main()
