"""The cost of `cml` as the features' labels and the rows both grow tenfold."""

import math
import random
import tempfile
from pathlib import Path

from benches import common
from benches.common import figure

LABELS = [50, 500]
ROWS_A_LABEL = 40


def write_table(path: Path, features: int, labels: int) -> None:
    rng = random.Random(1)
    effects = [[rng.gauss(0, 0.7) for _ in range(labels)] for _ in range(features)]
    with path.open("w", encoding="utf-8") as file:
        file.write("".join(f"x{feature}," for feature in range(features)) + "y\n")
        for _ in range(ROWS_A_LABEL * labels):
            states = [rng.randrange(labels) for _ in range(features)]
            odds = math.exp(sum(own[state] for own, state in zip(effects, states, strict=True)))
            outcome = "yes" if rng.random() * (1 + odds) < odds else "no"
            file.write("".join(f"s{state}," for state in states) + f"{outcome}\n")


def main() -> None:
    parser = common.binary_parser(__doc__)
    common.add_earlier(parser)
    arguments, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for name, binary in common.find_binaries(arguments).items():
            for features in [1, 3]:
                table, times = Path(folder, "table.csv"), []
                for labels in LABELS:
                    write_table(table, features, labels)
                    times.append(common.quickest(binary, f"{common.data(table)}estimate naive_bayes() by cml\n", 3).cpu)
                rows.append([name, str(features), *map(figure, [*times, times[1] / times[0]])])
    header = ["Binary", "Features", *(f"CPU seconds, {labels} labels" for labels in LABELS), "Ratio"]
    common.print_table(f"`cml` of naive Bayes, with {ROWS_A_LABEL} rows for each label", header, rows)


if __name__ == "__main__":
    main()
