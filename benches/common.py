"""Running and timing programs, and printing tables. Standard library only."""

import argparse
import csv
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SPEED_TABLES = ["vote", "tic-tac-toe", "car", "kr-vs-kp"]


class Failed(Exception):
    """A program ended with an error."""


class TimedOut(Failed):
    """A program used up its CPU time."""


@dataclass(frozen=True)
class Finished:
    """What a whole process printed and cost. Its peak memory is never below that of the process that started it."""

    output: str
    cpu: float
    wall: float
    megabytes: float

    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.output)
        return report


def run(command: Sequence[str | Path], cpu_limit: int | None = None) -> Finished:
    def limit() -> None:
        if cpu_limit is not None:
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_limit, cpu_limit + 5))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, preexec_fn=limit if cpu_limit else None)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode == -signal.SIGXCPU:
            raise TimedOut(f"timed out after {cpu_limit} CPU seconds")
        if process.returncode != 0:
            raise Failed(f"{Path(command[0]).name} ended with {process.returncode}: {errors.read().strip()}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Finished(output.read(), usage.ru_utime + usage.ru_stime, wall, peak_bytes / 1e6)


def query(binary: Path, source: str, seed: int = 1, threads: int = 1, cpu_limit: int | None = None) -> Finished:
    """Runs a model file in a scratch folder, which also takes any file that it writes by a relative path."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.bn")
        file.write_text(source, encoding="utf-8")
        return run([binary, "query", file, "--format=json", f"--seed={seed}", f"--threads={threads}"], cpu_limit)


def quickest(binary: Path, source: str, repeats: int) -> Finished:
    return min((query(binary, source) for _ in range(repeats)), key=lambda run: run.cpu)


def quoted(text: str | Path) -> str:
    """A string of the language."""
    return '"' + str(text).replace('"', '""') + '"'


def read_rows(table: Path) -> list[list[str]]:
    """The header and then the rows."""
    with table.open(newline="", encoding="utf-8") as file:
        return [row for row in csv.reader(file) if row]


def data(table: Path, options: str = "") -> str:
    """The declarations for a table whose last column is the target."""
    with table.open(newline="", encoding="utf-8") as file:
        target = next(csv.reader(file))[-1]
    return f"data {quoted(table)} {options}\ntarget `{target}`\n"


def complete_data(table: Path) -> str:
    """The same, with `?` as a state like any other."""
    return data(table, "with missing = []")


def binary_parser(description: str | None) -> argparse.ArgumentParser:
    """The argument that all benchmarks take."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--bnql", type=Path, help="the binary to measure; by default, a fresh release build")
    return arguments


def add_earlier(arguments: argparse.ArgumentParser) -> None:
    arguments.add_argument("--earlier", type=Path, help="a binary of an earlier commit, to measure in the same run")


def parser(description: str | None, default_tables: Sequence[str] = ()) -> argparse.ArgumentParser:
    """The arguments of a benchmark that reads tables."""
    arguments = binary_parser(description)
    arguments.add_argument("folder", type=Path, help="a folder of CSV tables, each with its target last")
    shown = ", ".join(default_tables) or "all"
    arguments.add_argument("--tables", nargs="+", default=default_tables, metavar="NAME", help=f"default: {shown}")
    return arguments


def find_tables(folder: Path, names: Sequence[str]) -> list[Path]:
    """The named tables, or with no names, all of them from the smallest up."""
    tables = [folder / f"{name}.csv" for name in names] or sorted(folder.glob("*.csv"), key=lambda t: t.stat().st_size)
    absent = [table.name for table in tables if not table.is_file()]
    if absent or not tables:
        sys.exit(f"{folder} has no {', '.join(absent) or 'CSV tables'}")
    return [table.resolve() for table in tables]


def find_binary(given: Path | None) -> Path:
    if given is None:
        subprocess.run(["cargo", "build", "--release", "--quiet", "--target-dir=target"], cwd=ROOT, check=True)
        return ROOT / "target/release/bnql"
    if not given.is_file():
        sys.exit(f"there is no binary at {given}")
    return given.resolve()


def find_binaries(arguments: argparse.Namespace) -> dict[str, Path]:
    """The current binary, and any earlier one."""
    earlier = {"earlier": find_binary(arguments.earlier)} if arguments.earlier else {}
    return {"current": find_binary(arguments.bnql)} | earlier


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def figure(value: float) -> str:
    """Three significant digits, without an exponent for large numbers."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], footer: str = "") -> None:
    """Prints a Markdown section."""
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    print("\n\n".join(filter(None, [f"### {title}", table, footer])), end="\n\n", flush=True)
