# SPDX-License-Identifier: MIT
"""The public DWARF API beside gimli, on gimli's 23 jobs. The drivers are in micro/."""

import os
import statistics
from functools import partial
from pathlib import Path

from measure import ROOT, cargo_build, cmake_build, interleave, output, print_table, require

ROUNDS = 25
SECONDS_PER_JOB = "0.015"

Results = dict[str, tuple[str, float]]  # Each job's checksum and nanoseconds.


def build_gimli(folder: str, *rustflags: str) -> str:
    return cargo_build("micro", "gimli-micro", f"gimli/{folder}", *rustflags)


def build_gimli_with_pgo(sections: str) -> str:
    """It is trained on the very jobs and input that it is then timed on."""
    raw, merged = Path("gimli/jobs.profraw").resolve(), Path("gimli/jobs.profdata").resolve()
    trainee = build_gimli("instrumented", "-Cprofile-generate")
    if not merged.exists() or merged.stat().st_mtime < Path(trainee).stat().st_mtime:
        output("env", f"LLVM_PROFILE_FILE={raw}", trainee, sections, "0.05")
        output("llvm-profdata-22", "merge", "-o", str(merged), str(raw))
    return build_gimli("pgo", f"-Cprofile-use={merged}")


def run_jobs(driver: str, sections: str) -> Results:
    lines = (line.split() for line in output(driver, sections, SECONDS_PER_JOB).splitlines())
    return {job: (checksum, float(time)) for job, checksum, time in lines}


def sections_folder() -> str:
    require("WHET_CORPUS" in os.environ, "set WHET_CORPUS to a folder that has dwarf-sections/")
    return str(ROOT / os.environ["WHET_CORPUS"] / "dwarf-sections")


def best_times(drivers: list[str], sections: str) -> dict[str, list[float]]:
    """For each job, each driver's nanoseconds."""
    results = interleave({driver: partial(run_jobs, driver, sections) for driver in drivers},
                         ROUNDS)
    times = {}
    for job in results[drivers[0]][0]:
        checksums = {run[job][0] for runs in results.values() for run in runs}
        require(len(checksums) == 1, f"the checksums of {job} differ")
        # A busy neighbour on the core halves the speed for seconds, so the best run counts.
        times[job] = [min(run[job][1] for run in results[driver]) for driver in drivers]
    return times


def dwarf() -> None:
    sections = sections_folder()
    drivers = {
        "whet": cmake_build("whet-micro"),
        "gimli": build_gimli("plain"),
        "gimli with PGO": build_gimli_with_pgo(sections),
        "whet without LTO": cmake_build("whet-micro-calls"),
    }
    times = best_times(list(drivers.values()), sections)
    rows = [[job, f"{float(f'{ours / 1000:.3g}'):g} µs"]
            + [f"{time / ours:.2f}×" for time in others]
            for job, (ours, *others) in times.items()]
    means = [statistics.geometric_mean(row[i] / row[0] for row in times.values())
             for i in range(1, len(drivers))]
    print_table("DWARF microbenchmarks: whet's time, and each other's as a multiple of it",
                ["Job", *drivers], [*rows, ["Geometric mean", "", *(f"{m:.2f}×" for m in means)]])
