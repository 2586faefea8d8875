"""Time, memory and diagnostics of the supervised posterior and of the scores on large tables, with default settings."""

from pathlib import Path

from benches import common
from benches.common import figure

TABLES = ["mushroom", "splice", "adult", "soybean"]


def posterior(binary: Path, table: Path, model: str, threads: int) -> list[str]:
    run = common.query(binary, f"{common.data(table)}supervised posterior {model}\n", threads=threads)
    report = run.report()
    found = report["results"][0]["diagnostics"]
    warnings = ", ".join(warning["code"] for warning in report["warnings"]) or "none"
    numbers = [len(report["results"][0]["parameters"]), run.wall, run.cpu, run.megabytes, found["min_ess"]]
    return [*map(figure, numbers), f"{found['max_rhat']:.3f}", warnings]


def score(binary: Path, table: Path, model: str, kind: str, threads: int) -> list[str]:
    run = common.query(binary, f"{common.data(table)}score {model} by {kind}\n", threads=threads)
    report = run.report()
    found = report["results"][0]["models"][0]["scores"][kind]
    warnings = ", ".join(warning["code"] for warning in report["warnings"]) or "none"
    return [f"{found['value']:.1f}", f"{found['se']:.2f}", figure(run.cpu), warnings]


def main() -> None:
    parser = common.parser(__doc__, TABLES)
    parser.add_argument("--models", nargs="+", default=["naive_bayes()", "tan()"], help="default: %(default)s")
    parser.add_argument("--score", help="measure this score in place of the posterior")
    parser.add_argument("--threads", type=int, default=2, help="default: %(default)s")
    common.add_earlier(parser)
    arguments = parser.parse_args()
    binaries, rows = common.find_binaries(arguments), []
    for model in arguments.models:
        for table in common.find_tables(arguments.folder, arguments.tables):
            for name, binary in binaries.items():
                if arguments.score:
                    found = score(binary, table, model, arguments.score, arguments.threads)
                else:
                    found = posterior(binary, table, model, arguments.threads)
                rows.append([table.stem, f"`{model}`", name, *found])
                common.progress(" ".join(rows[-1]))
    if arguments.score:
        title, header = f"The `{arguments.score}` score", ["Score", "Error", "CPU seconds", "Warnings"]
    else:
        title = "The supervised posterior"
        header = ["Table cells", "Seconds", "CPU seconds", "MB", "Smallest ESS", "Largest R-hat", "Warnings"]
    common.print_table(title, ["Table", "Model", "Binary", *header], rows)


if __name__ == "__main__":
    main()
