# SPDX-License-Identifier: MIT
"""Self time by function, as whet and each language's own profiler see it in the same run."""

import json
import os
import random
import re
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from measure import output, print_table

from ..running import capture, new_folder, supervise
from . import programs

SECONDS = 30
JAVAC_RUNS = 6
DJANGO_ROUNDS = 400

Shares = Counter[str]
Pair = tuple[Shares, Shares]  # whet's and the peer's.


def recorder(home: Path) -> list[str]:
    return [str(home / "whet"), "record", "-q", "-N", "-e", "cpu-clock", "--"]


def ours(home: Path, flags: list[str], key: Callable[[dict[str, Any]], str]) -> Shares:
    report = capture([str(home / "whet"), "report", "--json", "--by", "function,file", *flags], 120)
    found: Shares = Counter()
    for row in json.loads(report)["rows"]:
        if row["function"] != "[other languages]":
            found[key(row)] += row["self_samples"]
    return +found


def folded_stacks() -> Iterator[tuple[list[str], int]]:
    for line in Path("peer.txt").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        yield stack.split(";"), int(count)


def in_file(name: str, path: str) -> str:
    """The peers give a function's name without its class."""
    return f"{re.split(r' [(#[]', name)[0].rpartition('.')[2]} {os.path.basename(path)}"


def python(home: Path, scale: float) -> Pair:
    """At 999 Hz py-spy keeps the program stopped for most of the time, and counts that too."""
    job = programs.django(home, round(DJANGO_ROUNDS * scale))
    supervise([*recorder(home), *programs.py_spy(home, 250), *job], None, 600 * scale)
    theirs: Shares = Counter()
    for frames, count in folded_stacks():
        if place := re.fullmatch(r"(\S+) \((.*):\d+\)", frames[-1]):
            theirs[in_file(place[1], place[2])] += count
    flags = ["--language", "python", "--process", "python3.11"]
    return ours(home, flags, lambda row: in_file(row["function"], row["file"] or "")), theirs


def method(name: str) -> str:
    """Without parameters, and without the address in the name of a lambda's class."""
    return re.sub(r"\(.*|_\[.\]$|(?<=\$\$Lambda)[^.]*(\.0x\w+)?", "", name)


def java(home: Path, scale: float, together: bool) -> Pair:
    """The agent turns on DebugNonSafepoints, so only a run without it is one with no flags."""
    found: Pair = (Counter(), Counter())
    for _ in range(max(round(JAVAC_RUNS * scale), 1)):
        with_agent = programs.javac(home, programs.async_profiler(home))
        if not together:
            supervise(with_agent, None, 120)
        supervise([*recorder(home), *(with_agent if together else programs.javac(home))], None, 120)
        for frames, count in folded_stacks():
            if methods := [frame for frame in frames if re.search(r"_\[[01ij]\]$", frame)]:
                found[1][method(methods[-1])] += count
        flags = ["--language", "java", "--focus", r"^com\.sun\.tools\.javac\.Main\.main",
                 "--ignore", r"^__restore_rt$|Shutdown\.halt0"]  # There the agent writes its file.
        found[0].update(ours(home, flags, lambda row: method(row["function"])))
    return found


def javascript(home: Path, scale: float, *flags: str) -> Pair:
    programs.serve([*recorder(home), "node", *flags, "--cpu-prof", "--cpu-prof-name=peer.json",
                    programs.node_server(home), "socket"], SECONDS * scale)
    profile = json.loads(Path("peer.json").read_text())
    nodes = {node["id"]: node for node in profile["nodes"]}
    parents = {child: node for node in profile["nodes"] for child in node.get("children", ())}
    theirs: Shares = Counter()
    for node in map(nodes.get, profile["samples"]):
        while node and not node["callFrame"]["url"]:
            node = parents.get(node["id"])
        if node:
            frame = node["callFrame"]
            theirs[in_file(frame["functionName"] or "(anonymous)", frame["url"])] += 1
    # V8 gives a collection no stack.
    chosen = ["--language", "javascript", "--ignore", "^__restore_rt$|Heap::CollectGarbage"]
    export = json.loads(capture([str(home / "whet"), "convert", "--to", "speedscope", "--samples",
                                 *chosen], 120))
    frames = export["shared"]["frames"]
    found: Shares = Counter()
    for thread in export["profiles"]:
        for stack, count in zip(thread["samples"], thread["weights"]):
            scripted = [frames[i] for i in stack if frames[i].get("file", "[")[0] != "["]
            if scripted:
                found[in_file(scripted[-1]["name"], scripted[-1]["file"])] += count
    return found, theirs


def go(home: Path, scale: float) -> Pair:
    programs.serve([*recorder(home), programs.go_server(home), "socket", "peer.pprof"],
                   2 * SECONDS * scale)
    table = output("go", "tool", "pprof", "-top", "-sample_index=samples", "-nodefraction=0",
                   "peer.pprof")
    theirs: Shares = Counter()
    for count, name in re.findall(r"^ *(\d+) +\S+% +\S+% +\d+ +\S+% +(.*)", table, re.MULTILINE):
        theirs[re.sub(r"\[.*\]| \(.*inline\)$", "", name)] += int(count)
    flags = ["--language", "go", "--ignore", r"^runtime\.sigtramp$"]
    return ours(home, flags, lambda row: re.sub(r"\[.*\]", "", row["function"]).strip()), +theirs


def overlap(a: Shares, b: Shares) -> float:
    return sum(min(a[name] / a.total(), b[name] / b.total()) for name in a.keys() & b.keys())


def overlap_by_chance(a: Shares, b: Shares) -> float:
    """What two faultless profilers with these numbers of samples would reach."""
    pooled = list((a + b).elements())
    random.Random(1).shuffle(pooled)
    return overlap(Counter(pooled[:a.total()]), Counter(pooled[a.total():]))


REAL_PROGRAMS: dict[str, Callable[[Path, float], Pair]] = {
    "django": python,
    "javac": partial(java, together=True),
    "javac-no-flags": partial(java, together=False),
    "express": javascript,
    "express-no-inlining": lambda home, scale: javascript(home, scale, "--no-turbo-inlining",
                                                          "--no-maglev-inlining"),
    "go-server": go}


def compare(title: str, home: Path, scale: float, shown: int) -> list[str]:
    with new_folder(home / "run"):
        a, b = REAL_PROGRAMS[title](home, scale)
    gaps = {name: 100 * (a[name] / a.total() - b[name] / b.total()) for name in a + b}
    for name in sorted(gaps, key=lambda name: -abs(gaps[name]))[:shown]:
        print(f"{title}: {gaps[name]:+.2f} points, {a[name]} and {b[name]} samples: {name}",
              file=sys.stderr)
    return [title, f"{overlap(a, b):.1%}", f"{overlap_by_chance(a, b):.1%}",
            f"{a.total():,} and {b.total():,}"]


def beside_peers(names: Sequence[str], home: Path, scale: float, shown: int) -> None:
    print_table("Overlap of self time with each language's profiler",
                ["", "Overlap", "Noise allows", "Samples"],
                (compare(name, home, scale, shown) for name in names))
