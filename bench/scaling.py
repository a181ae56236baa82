# SPDX-License-Identifier: MIT
"""How each reader grows with its input, and how long a refusal takes."""

import os
import random
import shlex
from pathlib import Path
from typing import Callable

import earlier
import flight
from measure import ROOT, WHET, Command, compare, floor, output, print_table, require
from profiling import python

TO_FOLDED = ["convert", "--to", "folded"]


def perf_data(path: str, scale: int) -> None:
    output(WHET, "record", "-q", "-F", "4999", "-o", path, "--", *python(str(scale)))


def converted(form: str, source: Callable[[str, int], None]) -> Callable[[str, int], None]:
    def make(path: str, scale: int) -> None:
        output(WHET, "convert", "--to", form, "-o", path, made(source, scale))

    return make


def folded(path: str, scale: int) -> None:
    shuffler = random.Random(1)
    stacks = ["main"]
    for number in range(1, 100000 * scale):
        stacks.append(f"{stacks[shuffler.randrange(number)]};f{shuffler.randrange(10000 * scale)}")
    Path(path).write_text("".join(f"{stack} 1\n" for stack in stacks))


def jfr(path: str, scale: int) -> None:
    Path(path).write_bytes(Path(flight.recordings()[1]).read_bytes() * scale)


def sample_profile(path: str, scale: int) -> None:
    body = "".join(f" {line}: {line}\n" for line in range(1, 20))
    Path(path).write_text("".join(f"f{number}:190:1\n{body}" for number in range(20000 * scale)))


def binary(path: str, scale: int) -> None:
    Path("many.c").write_text("".join(f"int f{number}(int x) {{ return x + {number}; }}\n"
                                      for number in range(5000 * scale)))
    output("clang-22", "-g", "-shared", "many.c", "-o", path)


def made(make: Callable[[str, int], None], scale: int, name: str = "") -> str:
    path = f"scaling-{name or make.__name__}-{scale}"
    if not Path(path).exists():
        make(path, scale)
    return path


def readers() -> None:
    rows = []
    for name, make, arguments in [
            ("perf_data", perf_data, TO_FOLDED),
            ("perf_script", converted("perf-script", perf_data), TO_FOLDED),
            ("folded", folded, ["report"]),
            ("pprof", converted("pprof", folded), ["report"]),
            ("jfr", jfr, TO_FOLDED),
            ("sample_profile", sample_profile, ["profdata", "merge"]),
            ("binary", binary, ["dwarf"])]:
        paths = [made(make, scale, name) for scale in (1, 10)]
        costs = compare({path: Command([WHET, *arguments, path]) for path in paths}, 3)
        rows.append([name, *(f"{os.path.getsize(path) / 1e6:.3g} MB: {cost.wall:.2g} s, "
                             f"{cost.peak:.0f} MB" for path, cost in costs.items())])
    print_table("Input: wall time, peak memory", ["", "Usual", "Ten times"], rows)


def count_frames(path: str) -> int:
    with open(path, "rb") as lines:
        return sum(line.count(b";") + 1 for line in lines)


def large(against: str) -> None:
    """Random stacks, in which no line starts like the one before it, and then real ones."""
    inputs = [(f"Random, {size}", made(folded, scale), made(converted("pprof", folded), scale,
                                                            "pprof"))
              for size, scale in (("usual", 1), ("ten times", 10))]
    for form, path in (("collapsed", "javadoc.folded"), ("pb.gz", "javadoc.pb.gz")):
        if not Path(path).exists():
            output(flight.jdk("java"), "-jar", flight.from_maven("jfr-converter"), "-o", form,
                   flight.held_out(), path)
    inputs.append(("javadoc, held out", "javadoc.folded", "javadoc.pb.gz"))
    rows = []
    for name, *paths in inputs:
        for form, path in zip(("folded", "pprof"), paths):
            job = Command([WHET, "report", path], stdout="now.txt")
            old = Command([earlier.build(against), "report", path], stdout="then.txt")
            now, then, least = compare({"now": job, "then": old, **floor(job, [path])}, 5).values()
            require(Path("now.txt").read_text() == Path("then.txt").read_text(),
                    f"{path}: the reports differ")
            size = os.path.getsize(path) / 1e6
            rows.append([f"{name}: {size:.3g} MB of {form}",
                         f"{now.wall:.3g} s / {now.cpu:.3g} s / {now.peak:.0f} MB",
                         f"{size / now.wall:.0f}", f"{1e9 * now.wall / count_frames(paths[0]):.0f}",
                         f"{then.wall / now.wall:.1f} / {then.cpu / now.cpu:.1f} / "
                         f"{then.peak / now.peak:.1f}", f"{least.wall:.2g} s"])
    print_table("`whet report`", ["Input", "whet", "MB/s", "ns a frame", against, "The floor"],
                rows)


def limits() -> None:
    cases = [line.split("\t") for line in
             output(str(ROOT / "tests" / "fixtures" / "past-limits")).splitlines()]
    capped = f"ulimit -v 1000000; {shlex.quote(WHET)} 2>&1 >/dev/null"
    costs = compare({name: Command(["sh", "-c", f"{capped} {arguments} | grep -c '{message}'"])
                     for name, message, arguments in cases}, 3)
    print_table("Refusals, within 1 GB of addresses", ["", "Wall", "Peak memory"],
                ([name, f"{cost.wall:.2f} s", f"{cost.peak:.0f} MB"]
                 for name, cost in costs.items()))
