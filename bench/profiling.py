# SPDX-License-Identifier: MIT
"""Recording, and turning recordings into stacks, beside perf and samply."""

import json
import os
import subprocess
from pathlib import Path
from typing import Sequence

from measure import (ROOT, WHET, Command, cargo_install, cmake_build, compare, finishes_within,
                     output, print_costs, print_table, require)

PATIENCE = 60  # Seconds.
SOURCES = ROOT / "bench" / "workloads"
PERF_RECORD = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "999"]
WHET_RECORD = [WHET, "record", "-q", "-e", "cpu-clock", "-F", "999"]


def python(*arguments: str) -> list[str]:
    return ["python3.11d", str(SOURCES / "interpreter.py"), *arguments]


def clang(depth: int) -> list[str]:
    return ["clang++-22", "-std=c++20", "-O2", f"-DDEPTH={depth}", "-c", "-o", os.devnull,
            str(SOURCES / "templates.cpp")]


WORKLOADS = {"python3.11d": python("10.1"), "clang": clang(14)}


def recording(name: str, workload: Sequence[str]) -> str:
    """Made once by perf, with its default copy of 8 KiB."""
    path = f"{name}.data"
    if not Path(path).exists():
        output(*PERF_RECORD, "--call-graph", "dwarf", "-o", path, *workload)
    return path


def summary(path: str) -> tuple[int, int, int]:
    """How many samples there are, how many of them are truncated, and how many were lost."""
    report = json.loads(subprocess.run([WHET, "report", "--json", "-n", "1", path], check=True,
                                       capture_output=True).stdout)
    return report["samples"], report["truncated_samples"], report["events"][0]["lost"]


def to_folded(path: str) -> Command:
    return Command([WHET, "convert", "--to", "folded", "--samples", path], stdout="whet.txt")


def printed_samples(path: str) -> int:
    return Path(path).read_text().count(" cpu-clock:")


def held_out() -> dict[str, list[str]]:
    """Nothing was tuned on this."""
    Path("rounds.js").write_text("var seed = 1, rounds = 30000, print = console.log;\n" +
                                 (SOURCES / "mixed.js").read_text())
    return {"node": ["node", "rounds.js"]}


def debug_files(path: str) -> list[str]:
    """The installed debug files of the binaries that a recording's samples are in."""
    ids = [line.split()[0] for line in output("perf", "buildid-list", "-i", path).splitlines()]
    found = [f"/usr/lib/debug/.build-id/{each[:2]}/{each[2:]}.debug" for each in ids]
    return [each for each in found if os.path.exists(each)]


def convert() -> None:
    samply = cargo_install("samply", "0.13.1", "samply")
    floor = cmake_build("whet-inflate-floor")
    for name, workload in {**WORKLOADS, **held_out()}.items():
        path = recording(name, workload)
        commands = {
            "`whet convert --to folded`": to_folded(path),
            "`perf script`": Command(["perf", "script", "-i", path], stdout="inline.txt"),
            "`perf script --no-inline`":
                Command(["perf", "script", "--no-inline", "-i", path], stdout="plain.txt"),
            "`samply import`, no names":
                Command([samply, "import", "--save-only", "-o", "samply.json", path]),
            "Floor: reading, and inflating debug files": Command([floor, path, *debug_files(path)]),
        }
        finishes = finishes_within(commands["`perf script`"], PATIENCE)
        if not finishes:
            del commands["`perf script`"]
        costs = compare(commands, rounds=5)
        ours = total_weight("whet.txt")
        threads = json.loads(Path("samply.json").read_text())["threads"]
        theirs = [printed_samples("plain.txt"), sum(t["samples"]["length"] for t in threads)]
        theirs += [printed_samples("inline.txt")] if finishes else []
        require(ours > 0 and all(count == ours for count in theirs),
                f"{name}: whet has {ours} samples, and the others {theirs}")
        print_costs(f"{name}: {ours:,} samples in {os.path.getsize(path) / 1e6:.0f} MB", costs)
        if not finishes:
            print(f"\n`perf script` was stopped after {PATIENCE} s, at "
                  f"{printed_samples('inline.txt'):,} samples.")


def total_weight(path: str) -> int:
    return sum(int(line.rsplit(" ", 1)[1]) for line in Path(path).open())


def memory() -> None:
    paths = [recording("python3.11d", WORKLOADS["python3.11d"]), recording("long", python("101"))]
    costs = compare({path: to_folded(path) for path in paths}, rounds=3)
    print_table("A recording ten times longer", ["Samples", "File", "Wall", "Peak memory"],
                [[f"{summary(path)[0]:,}", f"{os.path.getsize(path) / 1e6:.0f} MB",
                  f"{cost.wall:.3g} s", f"{cost.peak:.0f} MB"] for path, cost in costs.items()])


def record() -> None:
    rows = []
    for name, workload in WORKLOADS.items():
        theirs = recording(name, workload)
        output(*WHET_RECORD, "-o", "ours.data", *workload)
        samples, truncated, _ = summary("ours.data")
        our_size = os.path.getsize("ours.data") / samples
        their_size = os.path.getsize(theirs) / summary(theirs)[0]
        rows.append([name, f"{our_size:.0f} B",
                     f"{their_size:,.0f} B ({their_size / our_size:.0f}×)",
                     f"{100 - 100 * truncated / samples:.2f}% of {samples:,}"])
    print_table("Size of a sample", ["", "whet", "perf", "Complete stacks in whet's"], rows)
