# SPDX-License-Identifier: MIT
"""Text and graphs beside inferno, merging beside Go's pprof, annotate beside perf; the viewer."""

import json
import os
import random
import re
import statistics
from pathlib import Path

import texts
from binaries import CEPH, unpack
from measure import (ROOT, WHET, Command, cargo_install, compare, floor, output, print_costs,
                     print_table, require, run)
from profiling import PERF_RECORD, SOURCES, WORKLOADS, printed_samples, total_weight

ROUNDS = 11
LARGE_BINARY = 10e6  # Bytes.


def script() -> None:
    inferno = cargo_install("inferno", "0.12.3", "inferno-collapse-perf")
    for name in texts.NAMES:
        path = texts.script(name)
        ours = Command([WHET, "convert", "--to", "folded", "--root", "thread", path],
                       stdout="whet.txt")
        costs = compare({"`whet convert --to folded`": ours,
                         "`inferno-collapse-perf`": Command([inferno, path], stdout="inferno.txt"),
                         **floor(ours, [path])}, rounds=7)
        total = int(output("awk", '/ cpu-clock:/ { sum += $(NF - 1) } END { printf "%.0f", sum }',
                           path))
        require(total_weight("whet.txt") == total, f"{name}: whet's weights are not the text's")
        # inferno drops a few samples of a build's many processes.
        require(total_weight("inferno.txt") > 0.999 * total, f"{name}: inferno's weights differ")
        print_costs(f"{texts.title(name)}: {printed_samples(path):,} samples in "
                    f"{os.path.getsize(path) / 1e6:.0f} MB of text", costs)


def narrowest_share(graph: str) -> float:
    """In percent, so that inferno draws the same boxes."""
    weights = [int(weight) for weight in re.findall(r'data-w="(\d+)"', graph)]
    return 100 * (min(weights) - 0.5) / max(weights)


def svg() -> None:
    inferno = cargo_install("inferno", "0.12.3", "inferno-flamegraph")
    for name in texts.NAMES:
        path = texts.folded(name)
        narrowest = str(narrowest_share(output(WHET, "flame", path)))
        ours = Command([WHET, "flame", path], stdout="whet.svg")
        theirs = Command([inferno, "--minwidth", narrowest, path], stdout="inferno.svg")
        costs = compare({"`whet flame`": ours, "`inferno-flamegraph`": theirs,
                         **floor(ours, [path])}, ROUNDS)
        graphs = [Path(command.stdout).read_text() for command in (ours, theirs)]
        require(len({re.findall(r"<title>all \(([\d,]+)", graph)[0] for graph in graphs}) == 1,
                f"{name}: the graphs' totals differ")
        frames = " and ".join(str(graph.count("<title>")) for graph in graphs)
        print_costs(f"{texts.title(name)}: {os.path.getsize(path) / 1e6:.0f} MB, {frames} frames",
                    costs)


def sums_by_line(tool: list[str], path: str) -> list[tuple[str, ...]]:
    """Self and total time. Names are left out, since whet adds what tells namesakes apart."""
    rows = output(*tool, "-top", "-lines", "-nodefraction=0", path).splitlines()
    return sorted((words[0], words[3], *re.findall(r" (\S+:\d+)", row)[-1:]) for row in rows
                  if len(words := row.split()) > 5 and words[1].endswith("%"))


def pprof() -> None:
    tool = [output("go", "tool", "-n", "pprof").strip(), "-symbolize=none"]
    for name, paths in {"python3.11d": texts.separate_runs(),
                        texts.HELD_OUT: texts.slices(texts.HELD_OUT, 30)}.items():
        ours = Command([WHET, "convert", "--to", "pprof", *paths], stdout="whet.pb.gz")
        theirs = Command([*tool, "-proto", *paths], stdout="go.pb.gz")
        print_costs(f"{texts.title(name)}: {len(paths)} files, "
                    f"{sum(map(os.path.getsize, paths)) / 1e6:.1f} MB",
                    compare({"`whet convert --to pprof`": ours, "`go tool pprof -proto`": theirs,
                             **floor(ours, paths)}, 5))
        require(sums_by_line(tool, ours.stdout) == sums_by_line(tool, theirs.stdout),
                f"{name}: the merged profiles differ")


def viewer() -> None:
    """A random tree, in which each frame is a function of its own."""
    shuffler = random.Random(1)
    stacks = ["main"]
    for number in range(1, 1000000):
        stacks.append(f"{stacks[shuffler.randrange(number)]};f{number}")
    Path("million.folded").write_text("".join(f"{stack} 1\n" for stack in stacks))
    output(WHET, "flame", "million.folded", "-o", "million.html")
    time_page("A million frames", "million.html")


def timeline() -> None:
    """A real recording, made once, and cut to about ten million samples."""
    if not Path("crowd.data").exists():
        output("gcc", "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-o", "crowd",
               str(SOURCES / "crowd.c"))
        output(WHET, "record", "-q", "--wall", "--call-graph", "fp", "-F", "50000", "-o",
               "crowd.data", "--", "./crowd", "155")
    by_thread = [WHET, "report", "--json", "--by", "thread", "crowd.data"]
    until = ["--until", f"{155 * 10.2e6 / json.loads(output(*by_thread))['samples']:.1f}"]
    report = json.loads(output(*by_thread, *until))
    cost = run(Command([WHET, "flame", "crowd.data", *until, "-o", "crowd.html"]))
    time_page(f"{report['samples']:,} samples of {len(report['rows']):,} threads, written in "
              f"{cost.wall:.1f} s and {cost.peak:.0f} MB", "crowd.html")


def annotate() -> None:
    """perf annotates what is not inlined, so whet is told to do the same."""
    crushtool = "./" + unpack("crushtool", "ceph-base", CEPH, "./usr/bin/crushtool")
    os.chmod(crushtool, 0o755)
    output(crushtool, "-o", "map", "--build", "--num_osds", "1000", "host", "straw2", "10", "root",
           "straw2", "0")
    placing = [crushtool, "-i", "map", "--test", "--num-rep", "3", "--min-x", "0",
               "--max-x", "300000"]
    for name, workload in {**WORKLOADS, "crushtool": [*placing, "--show-bad-mappings"]}.items():
        path = f"annotate-{name}.data"
        if not Path(path).exists():
            output(*PERF_RECORD, "-o", path, *workload)
        rows = json.loads(output(WHET, "report", "--json", "--no-inline", path))["rows"]
        hottest = next(row for row in rows if row["function"][0] != "[" and
                       row["module"][0] == "/" and os.path.getsize(row["module"]) > LARGE_BINARY)
        function = hottest["function"]
        ours = [WHET, "annotate", "--asm", "--all", "--no-inline", function, path]
        costs = compare({"`whet annotate --asm`": Command(ours),
                         "`perf annotate --stdio`": Command(
                             ["perf", "annotate", "--stdio", "-n", "-i", path, "-s", function],
                             stdout="perf.txt")}, 5)
        counts = {int(each["address"], 16): each["self_samples"]
                  for each in json.loads(output(*ours, "--json"))["instructions"]
                  if each["self_samples"]}
        printed = re.findall(r"^ +([1-9]\d*) +: +([0-9a-f]+):", Path("perf.txt").read_text(), re.M)
        require(counts == {int(address, 16): int(count) for count, address in printed},
                f"{name}: the counts differ")
        print_costs(f"{name}: {function}, with {sum(counts.values())} samples, in "
                    f"{os.path.getsize(hottest['module']) / 1e6:.0f} MB", costs)


def time_page(title: str, path: str) -> None:
    rounds = json.loads(output("node", str(ROOT / "bench" / "viewer.js"), path))
    print_table(f"{title}, {os.path.getsize(path) / 1e6:.0f} MB: medians",
                list(rounds[0]), [[f"{statistics.median(each[step] for each in rounds):.0f} ms"
                                   for step in rounds[0]]])
