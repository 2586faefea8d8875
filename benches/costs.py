"""What a feature costs beside the plain work, and how costs grow, on tables that it simulates."""

import json
import math
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benches import common
from benches.logistic import write_table

# What is measured, its seconds, and the seconds of what it is compared with.
Line = tuple[str, float, float]


def cpu(binary: Path, source: str) -> float:
    return common.quickest(binary, source, 3).cpu


def derived(binary: Path, folder: Path) -> list[Line]:
    head = common.data(long_table(folder))
    columns = 'column a = x5 / (x6 + 9) ^ 2\ncolumn b = x0 == "low" and x7 > 0\ncolumn c = log(abs(x8) + 1)\n'
    return [("Three derived columns, over reading", cpu(binary, head + columns), cpu(binary, head))]


def explain(binary: Path, folder: Path) -> list[Line]:
    write_table(folder / "short.csv", 20_000)
    fit = common.quoted(folder / "explained.bnm")
    common.query(binary, f"{common.data(folder / 'short.csv')}save interacting() to {fit}")
    query = f'predict load({fit}) on {common.quoted(long_table(folder))} to "p.csv" with interval = none'
    return [("`explain`, over a plain prediction", cpu(binary, query + ", explain = true"), cpu(binary, query))]


def of_saved(binary: Path, folder: Path, columns: int, verb: str) -> float:
    """The time of a query on a saved logistic fit, each of whose columns leans on the one before."""
    rng, table, fit = random.Random(1), folder / "wide.csv", common.quoted(folder / "wide.bnm")
    lines = [",".join(f"x{column}" for column in range(columns)) + ",y"]
    for _ in range(1000):
        cells = [rng.randrange(3)]
        cells += [cells[-1] if rng.random() < 0.3 else rng.randrange(3) for _ in range(columns - 1)]
        odds = math.exp(sum(cells[:10]) / 2 - 5)
        lines.append(",".join("abc"[cell] for cell in cells) + (",p" if rng.random() * (1 + odds) < odds else ",q"))
    table.write_text("\n".join(lines) + "\n", encoding="utf-8")
    common.query(binary, f"{common.data(table)}save additive() to {fit}")
    return cpu(binary, f"{verb} load({fit})")


def effects(binary: Path, folder: Path) -> list[Line]:
    wide, narrow = (of_saved(binary, folder, columns, "effects") for columns in (5000, 1000))
    return [("`effects` of 5,000 columns, over 1,000", wide, narrow)]


def information(binary: Path, folder: Path) -> list[Line]:
    wide, narrow = (of_saved(binary, folder, columns, "information") for columns in (200, 10))
    return [("`information` of 200 columns, over 10", wide, narrow)]


def keystroke(binary: Path, folder: Path) -> list[Line]:
    text, file = common.data(long_table(folder)) + "evaluate auto(), tan()\n", folder / "typed.bn"
    file.write_text(text, encoding="utf-8")
    line, waits = "posterior kdb(k = 1) given x0 = low", []
    with subprocess.Popen([binary, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        for length in range(len(line) + 1):
            document = {"uri": file.as_uri(), "text": text}
            params = {"textDocument": document, "contentChanges": [{"text": text + line[:length]}]}
            method = "textDocument/didChange" if length else "textDocument/didOpen"
            body, start = json.dumps({"jsonrpc": "2.0", "method": method, "params": params}), time.perf_counter()
            server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
            server.stdin.flush()
            server.stdout.read(int(server.stdout.readline().split()[1]) + len("\r\n"))
            waits.append(time.perf_counter() - start)
    check = min(common.run([binary, "check", file]).wall for _ in range(3))
    return [("A keystroke in an editor, over `bnql check`", statistics.mean(waits[1:]), check)]


def long_table(folder: Path) -> Path:
    """A million rows of 20 columns."""
    table = folder / "long.csv"
    if not table.exists():
        write_table(table, 1_000_000)
    return table


PARTS: dict[str, Callable[[Path, Path], list[Line]]] = {
    part.__name__: part for part in (derived, explain, effects, information, keystroke)
}


def main() -> None:
    parser = common.binary_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    binary = common.find_binary(arguments.bnql)
    with tempfile.TemporaryDirectory() as folder:
        lines = [line for part in arguments.parts for line in PARTS[part](binary, Path(folder))]
    rows = [[work, *map(common.figure, (own, plain, own / plain))] for work, own, plain in lines]
    common.print_table("Costs", ["Work", "Seconds", "Against", "Ratio"], rows)


if __name__ == "__main__":
    main()
