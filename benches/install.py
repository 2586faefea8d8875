"""Installs the peers into a folder of their own, skipping whatever is there already."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benches.common import progress

HOME = Path(os.environ.get("BNQL_PEERS", "~/.cache/bnql-peers")).expanduser().resolve()
PYTHON = HOME / "py/bin/python"
RSCRIPT = HOME / "r/bin/Rscript"
CMDSTAN = HOME / "stan/bin/cmdstan"
ONE_THREAD = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"]


def enter_python(packages: Sequence[str]) -> None:
    """Returns inside the peers' Python, with these packages in it, starting the command again there if need be."""
    if os.environ.get("BNQL_PEERS_ENTERED"):
        return
    if not PYTHON.exists():
        _call([sys.executable, "-m", "venv", HOME / "py"])
    probe = "import importlib.metadata as m, sys; [m.version(name) for name in sys.argv[1:]]"
    if subprocess.run([PYTHON, "-c", probe, *packages], stderr=subprocess.DEVNULL).returncode != 0:
        _call([PYTHON, "-m", "pip", "install", "--quiet", *packages])
    # A BLAS kernel that is forced from outside would slow the peers down.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    environment |= dict.fromkeys(ONE_THREAD, "1")
    environment |= {"BNQL_PEERS_ENTERED": "1", "PYTENSOR_FLAGS": f"base_compiledir={HOME / 'pytensor'}"}
    os.execve(PYTHON, [str(PYTHON), *sys.orig_argv[1:]], environment)


def bnlearn() -> None:
    if not all((HOME / "r/lib/R/library" / package).exists() for package in ["bnlearn", "data.table"]):
        _conda("r", ["r-base", "r-bnlearn", "r-data.table"])


def stan_program(source: Path) -> Path:
    """Compiles a Stan program for this processor with every optimisation, unless that has been done."""
    if not CMDSTAN.exists():
        _conda("stan", ["cmdstan>=2.37"])
    settings = CMDSTAN / "make/local"
    if "-march=native" not in settings.read_text():
        with settings.open("a") as file:
            file.write("\nCXXFLAGS+=-O3 -march=native\nSTANCFLAGS+=--O1\nSTAN_NO_RANGE_CHECKS=true\n")
        # The entry point must be built with the same flags, or Eigen's alignments will not match.
        (CMDSTAN / "src/cmdstan/main.o").unlink(missing_ok=True)
    copy, program = HOME / source.name, HOME / source.stem
    if not (program.exists() and copy.exists() and copy.read_bytes() == source.read_bytes()):
        program.unlink(missing_ok=True)
        shutil.copyfile(source, copy)
        _call([*_micromamba("run", "stan"), "make", "--silent", "-C", CMDSTAN, program])
    return program


def _conda(environment: str, packages: Sequence[str]) -> None:
    verb = "install" if (HOME / environment).exists() else "create"
    _call([*_micromamba(verb, environment), "--yes", "--quiet", "--channel=conda-forge", *packages])


def _micromamba(verb: str, environment: str) -> list[str | Path]:
    if shutil.which("micromamba") is None:
        sys.exit("Stan and R are installed with micromamba, which is not on the PATH")
    return ["micromamba", verb, "--root-prefix", HOME / "mamba", "--prefix", HOME / environment]


def _call(command: Sequence[str | Path]) -> None:
    progress(" ".join(map(str, command)))
    subprocess.run(command, stdout=sys.stderr, check=True)
