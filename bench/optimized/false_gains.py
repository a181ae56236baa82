# SPDX-License-Identifier: MIT
"""How often `whet pgo` claims a gain that is not there."""

import shutil
import subprocess
from pathlib import Path

from measure import ROOT, WHET, output, print_table

TRIES = 100
SOURCE = ROOT / "tests" / "fixtures" / "biased.c"


def false_gains() -> None:
    """Each recipe is built, but every run is of one copy of the baseline. So only the measurement
    stands in the way, and not whet's own comparison of the code."""
    folder = Path("false-gains")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    output("gcc", "-O2", str(SOURCE), "-o", str(folder / "same"))
    argv = [WHET, "pgo", "--quiet", "--build", f"gcc -O2 '{SOURCE}' -o app", "--binary", "app",
            "--run", "./app", "--measure", "./same", "--train-seconds", "0.05",
            "--measure-seconds", "1", "--fail-if-no-gain"]
    statuses = [subprocess.run(argv, cwd=folder, capture_output=True, check=False).returncode
                for _ in range(TRIES)]
    print_table("Verdicts when all recipes run the same binary", ["Gain", "No gain", "Failed"],
                [[str(statuses.count(status)) for status in (0, 3, 1)]])
