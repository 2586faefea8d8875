"""Tables, what their columns hold, and the splits that every method is given."""

import csv
import hashlib
import math
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benches.common import read_rows

FOLDS = 5
MISSING_MARKERS = frozenset(["", "?", "NA", "N/A", "NaN", "NULL"])
# bnql bins a column of numbers that has more values than this.
MOST_NUMERIC_LABELS = 8

Row = list[str]


@dataclass(frozen=True)
class Column:
    """The labels come from the whole table. They are all that a method learns about the test rows."""

    name: str
    labels: list[str]
    markers: list[str]
    is_numbers: bool

    @property
    def is_continuous(self) -> bool:
        return self.is_numbers and len(self.labels) > MOST_NUMERIC_LABELS


@dataclass(frozen=True)
class Split:
    features: list[Column]
    target: Column
    training: list[Row]
    test: list[Row]

    def digest(self) -> str:
        return hashlib.sha256(repr((self.training, self.test)).encode()).hexdigest()

    def write(self, training: Path, test: Path) -> None:
        header = [column.name for column in [*self.features, self.target]]
        for path, rows in [(training, self.training), (test, self.test)]:
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows([header, *rows])


def splits(table: Path, seed: int, folds: int = FOLDS) -> list[Split]:
    """Stratified folds of the rows that have a target. Training rows come in a random order."""
    header, *rows = read_rows(table)
    rows = [row for row in rows if row[-1] not in MISSING_MARKERS]
    *features, target = [_column(name, {row[at] for row in rows}) for at, name in enumerate(header)]
    random.Random(seed).shuffle(rows)
    by_class = defaultdict(list)
    for index, row in enumerate(rows):
        by_class[row[-1]].append(index)
    dealt = [index for label in target.labels for index in by_class[label]]

    def split(fold: int) -> Split:
        tested = set(dealt[fold::folds])
        training = [row for index, row in enumerate(rows) if index not in tested]
        return Split(features, target, training, [rows[index] for index in sorted(tested)])

    return [split(fold) for fold in range(folds)]


def _column(name: str, cells: set[str]) -> Column:
    labels = sorted(cells - MISSING_MARKERS)
    is_numbers = all(map(_is_number, labels))
    return Column(
        name, sorted(labels, key=float) if is_numbers else labels, sorted(cells & MISSING_MARKERS), is_numbers
    )


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text))
    except ValueError:
        return False
