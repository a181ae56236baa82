# SPDX-License-Identifier: MIT
"""Builds another commit, to compare with."""

import subprocess
from pathlib import Path

from measure import ROOT, output


def build(revision: str, target: str = "whet") -> str:
    """The target's path in a release build of the revision, which is kept for the next time."""
    commit = output("git", "-C", str(ROOT), "rev-parse", "--short=12", f"{revision}^{{commit}}")
    folder = Path(f"commit-{commit.strip()}").resolve()
    if not (folder / "build" / "release" / "build.ninja").exists():
        folder.mkdir(exist_ok=True)
        files = subprocess.run(["git", "-C", ROOT, "archive", commit.strip()], check=True,
                               stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-xC", folder], input=files, check=True)
        output("cmake", "-S", str(folder), "--preset", "release")
    output("cmake", "--build", str(folder / "build" / "release"), "--target", target)
    return str(folder / "build" / "release" / target)
