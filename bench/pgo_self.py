# SPDX-License-Identifier: MIT
"""whet as `scripts/build --pgo --bolt` makes it, on work that it was not trained on."""

import json
import shlex
import statistics
from collections import Counter
from pathlib import Path

import binaries
import flight
import profiling
from measure import ROOT, WHET, Command, output, print_table, require, speeds

RESULTS = ROOT / "build" / "pgo" / "whet-pgo"
BUILDS = {"clang": "baseline", "PGO": "pgo", "PGO, BOLT": "bolt"}
PLACES = ("Kernel", "Libraries")
ROUNDS = 25


def jobs() -> dict[str, Command]:
    """Their arguments. None of the inputs is trained on, nor is any JFR."""
    data = profiling.recording("python3.11d", profiling.WORKLOADS["python3.11d"])
    for form in ("perf-script", "folded", "pprof"):
        output(WHET, "convert", "--to", form, "-o", f"self.{form}", data)
    found = {}
    for program, count in zip(binaries.programs(), (10000, 10000, 1000)):
        name = Path(program).name
        addresses = Path(binaries.write_addresses(program, count))
        found[f"{count:,} addresses in {name}"] = Command(
            ["addr2line", *binaries.FLAGS, program], str(addresses.rename(f"{name}.addresses")))
    return {
        **found,
        "Printing line programs": Command(["dwarf", "--lines", binaries.programs()[0]]),
        "perf's recording to folded stacks": Command(["convert", "--to", "folded", data]),
        "`perf script` text to folded stacks": Command(["convert", "--to", "folded",
                                                        *["self.perf-script"] * 5]),
        "Folded stacks to SVG": Command(["flame", "--to", "svg", *["self.folded"] * 10]),
        "Merging pprof files": Command(["convert", "--to", "pprof", *["self.pprof"] * 10]),
        "JFR to folded stacks": Command(["convert", "--to", "folded", flight.recordings()[0]]),
    }


def unreachable_shares(job: Command) -> list[str]:
    """How much of the release build's CPU time is in code that no build of whet changes."""
    line = f"exec {shlex.join([WHET, *job.argv])} <{job.stdin} >/dev/null 2>&1"
    output(WHET, "record", "-q", "--no-cache", "-e", "cpu-clock", "-F", "4999", "--call-graph",
           "none", "-o", "self.data", "--", "sh", "-c", line)
    times: Counter[str] = Counter()
    for row in json.loads(output(WHET, "report", "-q", "--json", "--by", "module",
                                 "self.data"))["rows"]:
        is_library = ".so" in Path(row["module"]).name
        place = "whet" if row["module"] == WHET else "Libraries" if is_library else "Kernel"
        times[place] += row["self"]
    return [f"{100 * times[place] / times.total():.0f}%" for place in PLACES]


def compare_builds() -> None:
    builds = {"Release": WHET,
              **{name: str(RESULTS / f"whet.{kind}") for name, kind in BUILDS.items()}}
    rows, ratios = [], []
    for title, job in jobs().items():
        commands = {name: Command([path, *job.argv], job.stdin, f"answers{number}.txt")
                    for number, (name, path) in enumerate(builds.items())}
        found = speeds(commands, ROUNDS).values()
        require(len({Path(command.stdout).read_bytes() for command in commands.values()}) == 1,
                f"{title}: the builds give different answers")
        ratios.append([speed.ratio for speed in found])
        rows.append([title, *unreachable_shares(job), *map(str, found)])
    means = [f"{statistics.geometric_mean(column):.3f}" for column in zip(*ratios)]
    print_table("Shares of CPU time outside whet, and speeds as multiples of the release build's",
                ["Job", *PLACES, *BUILDS], [*rows, ["Geometric mean", "", "", *means]])


def whet_on_itself() -> None:
    bolted = RESULTS / "whet.bolt"
    if not bolted.exists() or bolted.stat().st_mtime < Path(WHET).stat().st_mtime:
        output("env", "-u", "CC", str(ROOT / "scripts" / "build"), "--pgo", "--mode", "instrument",
               "--bolt", "--measure-seconds", "10")
    compare_builds()
