"""Time `predict` against reading the same file, and evidence queries against pyAgrum.

    cargo build --release
    python3 benches/prediction.py [--rows N] [--networks FOLDER --peer PYTHON]

FOLDER holds BIF files, and PYTHON is an interpreter that has pyAgrum. Times are CPU seconds, the best of a few runs.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

FEATURES = 36
TRAINING_ROWS = 3000
NETWORKS = ("alarm", "hepar2", "andes")
PEER_JOB = """
import json, sys, time
import pyagrum
path, asked, given = json.loads(sys.argv[1])
def once():
    start = time.process_time()
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(path))
    engine.setEvidence(given)
    engine.setTargets(set(asked))
    answer = [p for name in asked for p in engine.posterior(name).tolist()]
    return time.process_time() - start, answer
pyagrum.setNumberOfThreads(1)
print(json.dumps(min(once() for _ in range(20))))
"""


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    megabytes: float
    output: str


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path

    def run(self, command: str, source: str, times: int = 1) -> Run:
        model = self.folder / "model.bn"
        model.write_text(source)
        options = ["--quiet", "--format", "json", "--threads", "1"] if command == "query" else []
        return min(measure([str(self.binary), command, str(model), *options]) for _ in range(times))


def measure(command: list[str]) -> Run:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return Run(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit, output)


def write_table(path: Path, rows: int, seed: int) -> None:
    """Two classes, and binary features that each depend on the class and on the feature before."""
    source = random.Random(0)
    chances = [[source.uniform(0.3, 0.7) for _ in range(4)] for _ in range(FEATURES)]
    uniform = random.Random(seed).random
    with path.open("w") as file:
        file.write(",".join(f"x{index}" for index in range(FEATURES)) + ",y\n")
        for _ in range(rows):
            label, state, cells = uniform() < 0.5, False, []
            for chance in chances:
                state = uniform() < chance[2 * label + state]
                cells.append("ft"[state])
            file.write(f"{','.join(cells)},{'won' if label else 'lost'}\n")


def time_prediction(bench: Bench, rows: int) -> None:
    for seed, (name, count) in enumerate({"training": TRAINING_ROWS, "small": rows // 10, "large": rows}.items()):
        write_table(bench.folder / f"{name}.csv", count, seed)
    reading = bench.run("check", 'data "large.csv"\ntarget y\n', times=3).seconds
    print(f"Reading {rows:,} rows of {FEATURES} features takes {reading:.2f} s.\n")
    print(f"| Model | Fit | Intervals | Seconds | Times reading | MB at {rows // 10:,} rows | MB at {rows:,} |")
    print("|---|---|---|---|---|---|---|")
    for family in ("naive_bayes", "tan"):
        for fit in ("posterior", "supervised"):
            bench.run("query", f'data "training.csv"\ntarget y\nsave {family}() by {fit} to "fit.bnm"\n')
            for interval in ("none", "0.9"):
                query = f'predict load("fit.bnm") on "TABLE.csv" by {fit} with interval = {interval} to "out.csv"\n'
                small = bench.run("query", query.replace("TABLE", "small"))
                large = bench.run("query", query.replace("TABLE", "large"), times=3 if small.seconds < 0.2 else 1)
                print(
                    f"| `{family}` | `{fit}` | {interval} | {large.seconds:.2f} | {large.seconds / reading:.1f} "
                    f"| {small.megabytes:.0f} | {large.megabytes:.0f} |"
                )
    print()
    for family in ("naive_bayes", "tan"):
        query = f'predict {family}() on "large.csv" by posterior with interval = none to "out.csv"'
        whole = bench.run("query", f'data "large.csv"\ntarget y\n{query}\n', times=3)
        print(f"Reading, fitting `{family}`, predicting and writing: {whole.seconds:.2f} s, {whole.megabytes:.0f} MB.")


def time_evidence(bench: Bench, networks: Path, peer: str) -> None:
    print(
        "\n| Network | bnql, whole process (ms) | pyAgrum, once imported (ms) | Largest difference |\n|---|---|---|---|"
    )
    for name in NETWORKS:
        path = (networks / f"{name}.bif").resolve()
        # The evidence is part of a simulated row, so it is possible.
        simulated = json.loads(bench.run("query", f'simulate load("{path}") with rows = 1\n').output)["results"][0]
        row = dict(zip(simulated["columns"], simulated["rows"][0], strict=True))
        chosen = random.Random(1).sample(re.findall(r"variable (\S+) \{", path.read_text()), 8)
        asked, given = chosen[:3], {variable: row[variable] for variable in chosen[3:]}
        evidence = ", ".join(f'`{variable}` = "{state}"' for variable, state in given.items())
        ours = bench.run("query", f'posterior load("{path}") of {", ".join(asked)} given {evidence}\n', times=20)
        means = [cell["mean"] for cell in json.loads(ours.output)["results"][0]["probabilities"]]
        seconds, theirs = json.loads(measure([peer, "-c", PEER_JOB, json.dumps([str(path), asked, given])]).output)
        gap = max(abs(a - b) for a, b in zip(means, theirs, strict=True))
        print(f"| {name} | {1000 * ours.seconds:.1f} | {1000 * seconds:.1f} | {gap:.0e} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, default=Path(__file__).parent.parent / "target/release/bnql")
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows to predict; 0 skips that part")
    parser.add_argument("--networks", type=Path, help="a folder with alarm.bif, hepar2.bif and andes.bif")
    parser.add_argument("--peer", default=sys.executable, help="a Python that has pyAgrum")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.binary.resolve(), Path(folder))
        if arguments.rows:
            time_prediction(bench, arguments.rows)
        if arguments.networks:
            time_evidence(bench, arguments.networks, arguments.peer)


if __name__ == "__main__":
    main()
