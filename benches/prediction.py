"""The speed and memory of `predict` beside reading the same file, and of evidence queries beside pyAgrum."""

import json
import random
import tempfile
from pathlib import Path

from benches import common
from benches.common import figure, quoted

TRAINING_ROWS = 3000
FEATURES = 36
EARLIER_FITS = [("naive_bayes()", "supervised"), ("tan()", "supervised")]
FITS = [*EARLIER_FITS, ("auto()", "supervised"), ("naive_bayes()", "posterior")]
OPTIONS = ["interval = none", "interval = 0.9", "interval = none, explain = true", "interval = 0.9, explain = true"]
NETWORKS = ["alarm", "hepar2", "andes"]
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


def write_table(path: Path, rows: int, seed: int) -> None:
    """Two classes, and binary features that depend on the class and the feature before. Hardly any row repeats."""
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


def measure_prediction(binaries: dict[str, Path], folder: Path, rows: int) -> None:
    training, small, large = (folder / f"{name}.csv" for name in ["training", "small", "large"])
    for seed, (path, count) in enumerate([(training, TRAINING_ROWS), (small, rows // 10), (large, rows)]):
        write_table(path, count, seed)
    binary, saved, lines = binaries["current"], quoted(folder / "fit.bnm"), []
    for model, fit in FITS:
        common.progress(f"{model} by {fit}")
        # An earlier `auto()` may be another model, so each binary predicts from its own fit.
        for name, each in binaries.items() if (model, fit) in EARLIER_FITS else [("current", binary)]:
            common.query(each, f"{common.complete_data(training)}save {model} by {fit} to {saved}\n")
            for options in OPTIONS if name == "current" else OPTIONS[:2]:
                query = f'predict load({saved}) on %s by {fit} with {options} to "predicted.csv"\n'
                few = common.query(each, query % quoted(small))
                many = common.quickest(each, query % quoted(large), 3 if few.cpu < 0.2 else 1)
                reading = common.quickest(binary, common.complete_data(large), 2).cpu
                numbers = [many.cpu, many.cpu / reading, few.megabytes, many.megabytes]
                lines.append([f"`{model}`", f"`{fit}`", name, f"`{options}`", *map(figure, numbers)])
    sizes = [f"MB at {rows // 10:,} rows", f"MB at {rows:,}"]
    common.print_table(
        f"Predict {rows:,} rows of {FEATURES} features from a saved fit, and write them",
        ["Model", "Fit", "Binary", "Options", "CPU seconds", "Times reading", *sizes],
        lines,
        "Whole processes on one thread. The current binary's reading of the file is timed again after each.",
    )


def compare_evidence(binary: Path, network: Path, peer: Path) -> list[str]:
    model = f"load({quoted(network)})"
    # The evidence is part of a simulated row, so it is possible.
    simulated = common.query(binary, f"simulate {model} with rows = 1\n").report()["results"][0]
    cells = random.Random(1).sample(list(zip(simulated["columns"], simulated["rows"][0], strict=True)), 8)
    asked, given = [name for name, _ in cells[:3]], dict(cells[3:])
    evidence = ", ".join(f"{name} = {quoted(state)}" for name, state in given.items())
    ours = common.quickest(binary, f"posterior {model} of {', '.join(asked)} given {evidence}\n", 20)
    means = [cell["mean"] for cell in ours.report()["results"][0]["probabilities"]]
    seconds, theirs = json.loads(common.run([peer, "-c", PEER_JOB, json.dumps([str(network), asked, given])]).output)
    gap = max(abs(a - b) for a, b in zip(means, theirs, strict=True))
    return [network.stem, figure(1000 * ours.cpu), figure(1000 * seconds), f"{gap:.0e}"]


def main() -> None:
    parser = common.binary_parser(__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="rows to predict; 0 skips that part")
    parser.add_argument("--networks", type=Path, help=f"a folder with the BIF files of {', '.join(NETWORKS)}")
    parser.add_argument("--python", type=Path, default="python3", help="a Python that has pyAgrum, for --networks")
    common.add_earlier(parser)
    arguments = parser.parse_args()
    binaries = common.find_binaries(arguments)
    if arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            measure_prediction(binaries, Path(folder), arguments.rows)
    if arguments.networks:
        networks = [arguments.networks.resolve() / f"{name}.bif" for name in NETWORKS]
        common.print_table(
            "Three variables given five, file reading included",
            ["Network", "bnql, CPU ms", "pyAgrum, CPU ms", "Largest difference"],
            [compare_evidence(binaries["current"], network, arguments.python) for network in networks],
            "The best of 20. bnql is charged for its whole process, and pyAgrum not for starting Python or importing.",
        )


if __name__ == "__main__":
    main()
