# SPDX-License-Identifier: MIT
"""The static command against the ordinary one, on the jobs that train whet and on starting."""

import os
import platform

from measure import ROOT, WHET, Command, bench, output, print_table, require

ROUNDS = 30


def against_ordinary() -> None:
    output(str(ROOT / "scripts" / "package"))
    static = str(ROOT / "build" / "static" / platform.machine() / "whet")
    output(str(ROOT / "scripts" / "train"), "prepare", WHET)
    os.chdir("training")
    jobs = {
        "Starting": Command(["--version"]),
        "Addresses to source": Command(["addr2line", "-afiCe", "library"], "library.addresses"),
        "Printing DWARF": Command(["dwarf", "program"]),
        "perf's recording to folded stacks": Command(["convert", "--to", "folded", "stacks.data"]),
        "`perf script` text to SVG": Command(["flame", "--to", "svg", "stacks.txt"]),
        "Branches to feedback": Command(["profgen", "-q", "-b", "program", "--to", "llvm-text",
                                         "-o", "-", "branches.data"]),
    }
    rows = []
    for name, job in jobs.items():
        metrics = bench({way: Command([command, *job.argv], job.stdin, f"{way}.out")
                         for way, command in (("ordinary", WHET), ("static", static))}, ROUNDS)
        require(output("cat", "ordinary.out") == output("cat", "static.out"), f"{name} differs")
        rows.append([name, f"{1000 * metrics['ordinary']['wall-time']['median']:.1f} ms", *(
            f"{metrics['static'][metric]['median'] / metrics['ordinary'][metric]['median']:.3f}"
            for metric in ("wall-time", "cpu-time", "peak-memory"))])
    os.chdir("..")
    print_table("The static command's cost, as a multiple of the ordinary one's",
                ["", "Ordinary", "Wall", "CPU", "Peak memory"], rows)
