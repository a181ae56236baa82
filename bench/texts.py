# SPDX-License-Identifier: MIT
"""Real profiles as `perf script` text, folded stacks and pprof files. Each is made once."""

import json
import os
import shlex
from pathlib import Path
from typing import Sequence

from measure import ROOT, WHET, Command, output, run
from profiling import WORKLOADS

PPROF_FILES = 100
# No reader or writer was tuned on this one: rustc and LLVM, as they build pulldown-cmark.
HELD_OUT = "rustc"
NAMES = [*WORKLOADS, HELD_OUT]


def title(name: str) -> str:
    return f"{name}, held out" if name == HELD_OUT else name


def workload(name: str) -> Sequence[str]:
    if name != HELD_OUT:
        return WORKLOADS[name]
    project = ["--locked", "--manifest-path", str(ROOT / "bench" / "markdown" / "Cargo.toml")]
    output("cargo", "fetch", "--quiet", *project)
    output("rm", "-rf", "rustc.d")
    return ["cargo", "build", "--quiet", "--release", *project, "--target-dir", "rustc.d"]


def record(path: str, command: Sequence[str]) -> str:
    if not Path(path).exists():
        output(WHET, "record", "-q", "-e", "cpu-clock", "-F", "4999", "-o", "partial", "--",
               *command)
        os.rename("partial", path)
    return path


def recording(name: str) -> str:
    """whet unwinds, since perf's own stacks would end after 8 KiB."""
    path = f"{name}.whet.data"
    return path if Path(path).exists() else record(path, workload(name))


def script(name: str) -> str:
    path = f"{name}.txt"
    if not Path(path).exists():
        run(Command(["perf", "script", "--no-inline", "-i", recording(name)], stdout="partial"))
        os.rename("partial", path)
    return path


def folded(name: str) -> str:
    path = f"{name}.folded"
    if not Path(path).exists():
        output(WHET, "convert", "--samples", "--to", "folded", "-o", path, recording(name))
    return path


def separate_runs() -> list[str]:
    """Each file is a recording of its own, of Python."""
    paths = [f"pprof/{number}.pb.gz" for number in range(PPROF_FILES)]
    os.makedirs("pprof", exist_ok=True)
    line = f"timeout 0.4 {shlex.join(WORKLOADS['python3.11d'])}; true"
    for path in paths:
        if not Path(path).exists():
            output(WHET, "convert", "--to", "pprof", "-o", path,
                   record("run.data", ["sh", "-c", line]))
            os.unlink("run.data")
    return paths


def slices(name: str, count: int) -> list[str]:
    """One recording, cut into equal times as a continuous profiler would."""
    paths = [f"{name}.pprof/{number}.pb.gz" for number in range(count)]
    if not Path(paths[-1]).exists():
        os.makedirs(f"{name}.pprof", exist_ok=True)
        report = json.loads(output(WHET, "report", "--json", "-n", "1", recording(name)))
        step = report["duration"] / 1e9 / (count + 1)
        for number, path in enumerate(paths):
            output(WHET, "convert", "--to", "pprof", "-o", path, f"--since={number * step:.3f}",
                   f"--until={(number + 1) * step:.3f}", recording(name))
    return paths
