# SPDX-License-Identifier: MIT
"""The programs of tests/fixtures/runtimes, which know their own stacks and times."""

import shutil
import subprocess
import sys
from pathlib import Path

from measure import ROOT, output, print_table

from ..running import as_user, capture, new_folder
from .programs import PYTHON

MILLISECONDS = 10000


def build(home: Path) -> dict[str, list[str]]:
    shutil.copytree(ROOT / "tests/fixtures/runtimes", ".", dirs_exist_ok=True)
    Path().chmod(0o777)
    output("gcc", "-O2", "-g", "-shared", "-fPIC", "native.c", "-o", "native.node")
    output("javac", "--release", "17", "Known.java")
    Path("go").mkdir()
    shutil.copy("known.go", "go")
    Path("go/native.c").write_text(Path("native.c").read_text().partition("/* Java: ")[0])
    Path("go/go.mod").write_text("module known\ngo 1.18\n")
    output("go", "build", "-C", "go", "-ldflags=-s -w -extldflags=-rdynamic", "-o", "../stripped")
    others = home / "runtimes"
    output(str(ROOT / "scripts/install-runtimes"), str(others))

    def versions(pattern: str, program: str, argument: str) -> dict[str, list[str]]:
        return {each.name: [str(each / "bin" / program), argument]
                for each in sorted(others.glob(pattern))}

    return {"python-3.11": [PYTHON, "known.py"], **versions("python-*", "python", "known.py"),
            "jdk-17": ["java", "Known"], **versions("jdk-*", "java", "Known"),
            "node-20": ["node", "known.js"], **versions("node-*", "node", "known.js"),
            "go": ["./stripped"]}


def judge(home: Path, recorder: list[str], program: list[str], scale: float) -> str:
    times = capture([*recorder, "--", *program, str(round(MILLISECONDS * scale))], 60 + 60 * scale)
    Path("times").write_text(times)
    folded = capture([str(home / "whet"), "convert", "--to", "folded", "--samples"], 60)
    Path("perf.data").unlink()
    verdict = subprocess.run([sys.executable, "judge.py", "times"], input=folded, text=True,
                             stdout=subprocess.PIPE, check=True).stdout
    samples, wrong, whole, error = map(float, verdict.split())
    return f"{wrong * samples / 100:.0f} of {samples:,.0f} / {whole:.1f}% / {error:.1f}"


def known_stacks(home: Path, scale: float) -> None:
    record = [str(home / "whet"), "record", "-q", "-N"]
    recorders = {"root": record, "user": [*as_user(), *record]}
    with new_folder(home / "run"):
        print_table("Known programs: wrong stacks / whole ones / worst error of a share, in points",
                    ["", *recorders],
                    ([name, *(judge(home, each, program, scale) for each in recorders.values())]
                     for name, program in build(home).items()))
