# SPDX-License-Identifier: MIT
"""Running ahead: what it costs the program, and how close its edge counts are to exact ones."""

import re
import statistics
import subprocess
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Sequence

from edges import Edge, comparable, exact_edges, overlap
from measure import (WHET, Command, interleave, output, own_times, print_table, require, run,
                     self_timed, slowdown)
from optimized.projects import projects
from programs import FLAGS, programs

RECORD = [WHET, "record", "--no-cache", "--branches=run-ahead", "-o", "branches.data"]
BURSTS = 2500
RUNS = {"2": 7, "10": 3}  # At each of these overheads.
SECONDS = 2
ROUNDS = 20


@dataclass(frozen=True)
class Subject:
    """A program that is not PIE, and one run of it."""
    name: str
    argv: Sequence[str]

    @property
    def binary(self) -> str:
        return self.argv[0]


def held_back() -> list[Subject]:
    """No constant of running ahead was chosen on these."""
    subjects = []
    for project in projects():
        if project.label in ("tcc-clang", "tinyxml2-clang"):
            folder = Path("branches", project.name).resolve()
            if not (folder / project.binary).exists():
                project.lay_out(folder)
                flags = " ".join(FLAGS)
                output("make", "-s", "-j2", "-C", str(folder), f"CFLAGS={flags}",
                       f"CXXFLAGS={flags}")
            document, rounds = project.train
            subjects.append(Subject(f"{project.name} (held out)", [
                str(folder / project.binary), str(folder / document), str(2 * int(rounds))]))
    return subjects


def code_start(binary: str) -> int:
    """The address from which a file of counts measures."""
    found = re.search(r"LOAD +\S+ (\S+).* R E", output("readelf", "-lW", binary))
    require(found is not None, f"{binary} has no code")
    return int(found[1], 16) & -4096 if found else 0


class Totals:
    """Of the recordings of one program, from what `-v` says and from their branches."""

    def __init__(self) -> None:
        self.bursts = self.full = self.branches = self.paused = self.floor = 0.0
        self.edges: Counter[Edge] = Counter()

    def record(self, subject: Subject, overhead: str) -> "Totals":
        said = subprocess.run([*RECORD, "-v", "--overhead", overhead, "--", *subject.argv],
                              check=True, text=True, capture_output=True).stderr

        def number(before: str) -> float:
            found = re.search(rf"([\d.]+){before}", said)
            return float(found[1]) if found else 0

        bursts, branches = number(" bursts of"), number(" branches, found")
        self.bursts += bursts * (1 - number("% at a system call") / 100)
        self.full += bursts * number("% at full length") / 100
        self.branches += branches
        self.paused += branches * number(" µs of pause")
        self.floor += number(" pauses of") * number(" µs of each went")
        counts = output(WHET, "profgen", "-q", "--to", "counts", "-b", subject.binary,
                        "branches.data")
        start = code_start(subject.binary)
        for source, target, count in re.findall(r"^(\w+)->(\w+):(\d+)$", counts, re.MULTILINE):
            self.edges[start + int(source, 16), start + int(target, 16)] += int(count)
        return self


def accuracy_of(subject: Subject) -> tuple[list[str], list[str]]:
    """The program's rows in the two tables."""
    exact, is_comparable = exact_edges(subject.binary, subject.argv), comparable(subject.binary)

    def share(totals: Totals) -> float:
        return overlap({edge: n for edge, n in totals.edges.items() if is_comparable(*edge)}, exact)

    many = Totals()
    while many.bursts < BURSTS:
        many.record(subject, "50")
    pooled = [subject.name, f"{share(many):.1%}", f"{many.full / many.bursts:.2%}",
              f"{many.branches / many.bursts:,.0f}", f"{many.paused / many.branches:.3f} µs",
              f"{many.floor / many.branches:.3f} µs"]
    # More work would change what the program does, so a short run is repeated instead.
    seconds = run(Command(subject.argv)).wall
    times = max(1, round(SECONDS / seconds))
    single = [subject.name, f"{times} × {seconds:.1f} s"]
    for overhead, count in RUNS.items():
        runs = [Totals() for _ in range(count)]
        for totals in runs * times:
            totals.record(subject, overhead)
        shares, bursts = [share(each) for each in runs], sum(each.bursts for each in runs)
        single += [f"{statistics.mean(shares):.1%} ({min(shares):.0%} to {max(shares):.0%})",
                   f"{bursts / count:.0f}", f"{sum(each.paused for each in runs) / bursts:.0f} µs",
                   f"{sum(each.floor for each in runs) / bursts:.0f} µs"]
    return pooled, single


def accuracy() -> None:
    """The floor is the part of a pause that goes to stopping and waking the thread, and to reading
    its registers and memory."""
    tuning = [Subject(program.name, program.command(program.binary, 1)) for program in programs()]
    rows = [accuracy_of(subject) for subject in tuning + held_back()]
    print_table(f"{BURSTS:,} bursts at an overhead of 50%",
                ["", "Overlap", "Full length", "Branches in a burst", "Pause for a branch",
                 "Floor"], [row[0] for row in rows])
    print_table("About two seconds: the mean and the range",
                ["", "Runs",
                 *(column for overhead in RUNS
                   for column in (f"At {overhead}%: overlap", "Bursts", "Pause", "Floor"))],
                [row[1] for row in rows])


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
        require(len({each[2] for some in runs.values() for each in some}) == 1,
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
