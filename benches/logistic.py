"""Time and peak memory of fitting `auto()` to a long table, at a tenth of the rows and at all of them."""

import math
import random
import tempfile
from pathlib import Path

from benches import common

LABELS = ["low", "medium", "high", "none", "other"]
POOL = 20_000


def write_table(path: Path, rows: int) -> None:
    """Rows of 19 features, of which ten are numbers, with curves, labels and an interaction behind the target."""
    rng = random.Random(1)

    def half(labelled: int) -> tuple[str, float, float]:
        labels = [rng.randrange(2 + column % 4) for column in range(labelled)]
        numbers = [rng.gauss(0, 1) for _ in range(5)]
        logit = 0.3 * (labels[0] - labels[2]) + math.sin(2 * numbers[0]) + 0.4 * numbers[1]
        return ",".join([LABELS[label] for label in labels] + [f"{x:.2f}" for x in numbers]), logit, numbers[2]

    # Each row is two halves drawn from pools, which is quick and leaves the rows distinct.
    lefts, rights = ([half(labelled) for _ in range(POOL)] for labelled in (5, 4))
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(f"x{column}" for column in range(19)) + ",y\n")
        for _ in range(rows):
            left, right = rng.choice(lefts), rng.choice(rights)
            odds = math.exp(left[1] + right[1] + 0.5 * left[2] * right[2])
            file.write(f"{left[0]},{right[0]},{'yes' if rng.random() * (1 + odds) < odds else 'no'}\n")


def measure(binary: Path, rows: int) -> common.Finished:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        common.progress(f"writing and fitting {rows:,} rows")
        write_table(table, rows)
        return common.query(binary, f'{common.data(table)}save auto() to "fit.bnm"\n')


def main() -> None:
    parser = common.binary_parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="default: %(default)s")
    arguments = parser.parse_args()
    binary, rows = common.find_binary(arguments.bnql), arguments.rows
    small, large = measure(binary, rows // 10), measure(binary, rows)
    choice = large.report()["results"][0]["choice"]
    choice = choice["members"][0]["choice"] if choice["kind"] == "stack" else choice
    found = [member["model"] for member in choice["members"]]
    common.print_table(
        "Reading 20 columns, and fitting and saving `auto()`",
        [f"CPU s, {rows // 10:,} rows", f"CPU s, {rows:,} rows", "Ratio", "Peak MB"],
        [[common.figure(value) for value in (small.cpu, large.cpu, large.cpu / small.cpu, large.megabytes)]],
        f"The source has the interaction x7 * x16. Found: {', '.join(found) or 'none'}.",
    )


if __name__ == "__main__":
    main()
