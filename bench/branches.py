# SPDX-License-Identifier: MIT
"""Running ahead: what it costs the program, and how close its edge counts are to exact ones."""

import re
import statistics
import subprocess
from collections import Counter
from functools import partial
from typing import Sequence

from edges import Edge, comparable, exact_edges, overlap
from measure import WHET, interleave, output, own_times, print_table, require, self_timed, slowdown
from programs import programs

RECORD = [WHET, "record", "--no-cache", "--branches=run-ahead", "-o", "branches.data"]
BURSTS = 10000
ROUNDS = 20


class Totals:
    """Of the recordings of one program, from what `-v` says and from their branches."""

    def __init__(self) -> None:
        self.bursts = self.full = self.branches = self.paused = 0.0
        self.edges: Counter[Edge] = Counter()

    def record(self, argv: Sequence[str], *flags: str) -> None:
        said = subprocess.run([*RECORD, "-v", *flags, "--", *argv], check=True, text=True,
                              capture_output=True).stderr

        def number(before: str) -> float:
            found = re.search(rf"([\d.]+){before}", said)
            return float(found[1]) if found else 0

        bursts, branches = number(" bursts of"), number(" branches, found")
        self.bursts += bursts * (1 - number("% at a system call") / 100)
        self.full += bursts * number("% at full length") / 100
        self.branches += branches
        self.paused += branches * number(" µs of pause")
        text = output("perf", "script", "-i", "branches.data", "-F", "brstack")
        for entry, count in Counter(text.split()).items():
            source, target = entry.split("/")[:2]
            self.edges[int(source, 16), int(target, 16)] += count


def accuracy() -> None:
    rows = []
    for program in programs():
        argv = program.command(program.binary, 1)
        exact, is_comparable = exact_edges(program.binary, argv), comparable(program.binary)
        many, few = Totals(), Totals()
        while many.bursts < BURSTS:
            many.record(argv, "--overhead", "50")
        few.record(argv)
        shares = [overlap({edge: n for edge, n in totals.edges.items() if is_comparable(*edge)},
                          exact) for totals in (many, few)]
        rows.append([program.name, f"{shares[0]:.1%}", f"{many.full / many.bursts:.2%}",
                     f"{many.branches / many.bursts:,.0f}", f"{many.paused / many.branches:.2f} µs",
                     f"{shares[1]:.1%} of {few.bursts:.0f}", f"{few.paused / few.branches:.2f} µs"])
    print_table(f"{BURSTS:,} bursts, and one run at the default overhead",
                ["", "Overlap", "Full length", "Branches in a burst", "Pause for a branch",
                 "One run: overlap", "Pause"], rows)


def timed(before: Sequence[str], argv: Sequence[str]) -> tuple[float, float, str]:
    """The program's own wall time, the share of it off the processor, and what it prints."""
    printed = output(*before, *self_timed(argv))
    wall, cpu = own_times()
    return wall, wall / cpu - 1, printed


def pauses() -> None:
    """Time off the processor leaves out colder caches, but also the machine's drift."""
    ways = {"alone": [], "`--branches`": [*RECORD, "-q", "--"],
            "`--ptrace`": [WHET, "record", "-q", "--no-cache", "--ptrace", "--"]}
    rows = []
    for program in programs():
        argv = program.command(program.binary, 1)[:-1] + [str(program.size // 2)]
        runs = interleave({way: partial(timed, before, argv) for way, before in ways.items()},
                          ROUNDS)
        require(len({run[2] for some in runs.values() for run in some}) == 1,
                f"{program.name} prints something else when it is recorded")
        row = [program.name]
        for way in list(ways)[1:]:
            pairs = list(zip(runs[way], runs["alone"]))
            row += [f"{statistics.median(a[1] - b[1] for a, b in pairs):.2%}",
                    slowdown([a[0] / b[0] for a, b in pairs])]
        rows.append(row)
    print_table("At the default overhead",
                ["", *(f"{way}: {what}" for way in list(ways)[1:] for what in ("paused", "wall"))],
                rows)
