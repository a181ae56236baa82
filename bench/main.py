# SPDX-License-Identifier: MIT
"""Runs benchmark suites in build/bench, where they keep their inputs and peers."""

import argparse
import os
from typing import Callable

import aarch64
import agreement
import always_on
import binaries
import branches
import consumers
import dwarf_micro
import flight
import frame_pointers
import headline
import pgo_self
import profgen
import profdata
import profiling
import scaling
import static
import views
import waiting
from accuracy.suite import accuracy, add_flags
from measure import ROOT
from optimized import suite as optimized
from optimized.false_gains import false_gains

SUITES: dict[str, Callable[[], None]] = {
    "convert": profiling.convert,
    "script": views.script,
    "svg": views.svg,
    "pprof": views.pprof,
    "viewer": views.viewer,
    "timeline": views.timeline,
    "annotate": views.annotate,
    "waits": waiting.accuracy,
    "waits-overhead": waiting.overhead,
    "threads": headline.threads,
    "scaling": scaling.readers,
    "limits": scaling.limits,
    "memory": profiling.memory,
    "record": profiling.record,
    "always-on": always_on.cost,
    "always-on-hour": always_on.endurance,
    "branches": branches.accuracy,
    "pauses": branches.pauses,
    "aarch64": aarch64.running_ahead,
    "static": static.against_ordinary,
    "consumers": consumers.consumers,
    "dwarf": dwarf_micro.dwarf,
    "binaries": binaries.binaries,
    "compressed": binaries.compressed,
    "agreement": agreement.agreement,
    "profgen": profgen.speed,
    "cold-code": profgen.cold_code,
    "profgen-agreement": profgen.agreement,
    "profdata": profdata.profdata,
    "pgo": optimized.held_out,
    "pgo-tuning": optimized.tuning,
    "pgo-false-gains": false_gains,
    "frame-pointers": frame_pointers.frame_pointers,
    "pgo-self": pgo_self.whet_on_itself,
    "jfr": flight.reading,
    "jfr-memory": flight.growth,
    "jfr-print": flight.printing,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    suites: dict[str, Callable[[], None]] = {
        "accuracy": lambda: accuracy(flags),
        "instructions": lambda: headline.instructions(flags.against),
        "large": lambda: scaling.large(flags.against),
        **SUITES}
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(suites))
    parser.add_argument("--against", default="HEAD", metavar="COMMIT",
                        help="what the suites instructions and large compare with")
    add_flags(parser)
    flags: argparse.Namespace = parser.parse_args()
    chosen = flags.suites or list(suites)
    for name in chosen:
        if name not in suites:
            parser.error(f"no suite is called {name}")
    folder = ROOT / "build" / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ["DEBUGINFOD_URLS"] = ""
    for name in chosen:
        suites[name]()


if __name__ == "__main__":
    main()
