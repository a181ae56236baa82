# SPDX-License-Identifier: MIT
"""Flame graphs beside inferno, merging pprof files beside Go's tool, and the viewer."""

import json
import os
import random
import re
import shlex
import statistics
from pathlib import Path

from measure import (ROOT, WHET, Command, cargo_install, compare, output, print_costs, print_table,
                     require)
from profiling import WORKLOADS

ROUNDS = 11
PPROF_FILES = 100
NARROWEST = {"python3.11d": "0.017", "clang": "0.043"}  # In percent, as whet chooses for them.


def record(path: str, *workload: str) -> str:
    output(WHET, "record", "-q", "-e", "cpu-clock", "-F", "4999", "-o", path, "--", *workload)
    return path


def svg() -> None:
    inferno = cargo_install("inferno", "0.12.3", "inferno-flamegraph")
    for name, workload in WORKLOADS.items():
        path = f"{name}.folded"
        if not Path(path).exists():
            output(WHET, "convert", "--samples", "--to", "folded", "-o", path,
                   record("views.data", *workload))
        commands = {"`whet flame`": Command([WHET, "flame", path], stdout="whet.svg"),
                    "`inferno-flamegraph`": Command([inferno, "--minwidth", NARROWEST[name], path],
                                                    stdout="inferno.svg")}
        costs = compare(commands, ROUNDS)
        graphs = [Path(command.stdout).read_text() for command in commands.values()]
        require(len({re.findall(r"<title>all \(([\d,]+)", graph)[0] for graph in graphs}) == 1,
                f"{name}: the graphs' totals differ")
        frames = " and ".join(str(graph.count("<title>")) for graph in graphs)
        print_costs(f"{name}: {os.path.getsize(path) / 1e6:.0f} MB, {frames} frames", costs)


def pprof() -> None:
    """Each file is a recording of its own."""
    paths = [f"pprof/{number}.pb.gz" for number in range(PPROF_FILES)]
    os.makedirs("pprof", exist_ok=True)
    for path in paths:
        if not Path(path).exists():
            line = f"timeout 0.4 {shlex.join(next(iter(WORKLOADS.values())))}; true"
            output(WHET, "convert", "--to", "pprof", "-o", path,
                   record("views.data", "sh", "-c", line))
    tool = [output("go", "tool", "-n", "pprof").strip(), "-symbolize=none"]
    commands = {"`whet convert --to pprof`": Command([WHET, "convert", "--to", "pprof", *paths],
                                                     stdout="whet.pb.gz"),
                "`go tool pprof -proto`": Command([*tool, "-proto", *paths], stdout="go.pb.gz")}
    print_costs(f"{PPROF_FILES} files, {sum(map(os.path.getsize, paths)) / 1e6:.1f} MB",
                compare(commands, 5))
    require(len({output(*tool, "-top", "-lines", "-nodefraction=0", command.stdout)
                 for command in commands.values()}) == 1, "the merged profiles differ")


def viewer() -> None:
    """A random tree, in which each frame is a function of its own."""
    shuffler = random.Random(1)
    stacks = ["main"]
    for number in range(1, 1000000):
        stacks.append(f"{stacks[shuffler.randrange(number)]};f{number}")
    Path("million.folded").write_text("".join(f"{stack} 1\n" for stack in stacks))
    output(WHET, "flame", "million.folded", "-o", "million.html")
    rounds = json.loads(output("node", str(ROOT / "bench" / "viewer.js"), "million.html"))
    print_table(f"A million frames, {os.path.getsize('million.html') / 1e6:.0f} MB: medians",
                list(rounds[0]), [[f"{statistics.median(each[step] for each in rounds):.0f} ms"
                                   for step in rounds[0]]])
