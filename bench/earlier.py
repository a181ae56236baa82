# SPDX-License-Identifier: MIT
"""Builds another commit, to compare with."""

import re
import subprocess
from pathlib import Path

from measure import ROOT, output


def our_dependencies() -> list[str]:
    """Both builds must link the same libraries, since those differ in the cost of starting."""
    cache = (ROOT / "build" / "release" / "CMakeCache.txt").read_text()
    return [f"-D{line}" for line in re.findall(r"^\w+_(?:LIBRARY|INCLUDE_DIR):.*", cache, re.M)]


def build(revision: str, target: str = "whet") -> str:
    """The target's path in a release build of the revision, which is kept for the next time."""
    commit = output("git", "-C", str(ROOT), "rev-parse", "--short=12", f"{revision}^{{commit}}")
    folder = Path(f"commit-{commit.strip()}").resolve()
    if not (folder / "build" / "release" / "build.ninja").exists():
        folder.mkdir(exist_ok=True)
        files = subprocess.run(["git", "-C", ROOT, "archive", commit.strip()], check=True,
                               stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-xC", folder], input=files, check=True)
        output("cmake", "-S", str(folder), "--preset", "release", *our_dependencies())
    output("cmake", "--build", str(folder / "build" / "release"), "--target", target)
    return str(folder / "build" / "release" / target)
