# SPDX-License-Identifier: MIT
"""The public DWARF API beside gimli, on gimli's 23 jobs. The drivers are in micro/."""

import os
import re
import statistics
from functools import partial
from pathlib import Path

from binaries import decompress, unpack
from measure import ROOT, cargo_build, cmake_build, interleave, output, print_table, require

ROUNDS = 20
SECONDS_PER_JOB = "0.012"
LUA = "5.4.4-3+deb12u1"
# The section that each job reads all of. One pass over its bytes is the job's floor.
SECTIONS = {
    "info-(cursor|raw|tree|shared)": [".debug_info"],
    "aranges": [".debug_aranges"],
    "pubnames": [".debug_pubnames"],
    "pubtypes": [".debug_pubtypes"],
    "line-.*": [".debug_line"],
    "loc": [".debug_loc", ".debug_loclists"],
    "ranges": [".debug_ranges", ".debug_rnglists"],
    "cfi-.*": [".eh_frame"],
}

Results = dict[str, tuple[str, float]]  # Each job's checksum and nanoseconds.


def build_gimli(folder: str, *rustflags: str) -> str:
    return cargo_build("micro", "gimli-micro", f"gimli/{folder}", *rustflags)


def build_gimli_with_pgo(sections: str) -> str:
    """It is trained on the very jobs and input that it is then timed on."""
    name = Path(sections).name
    raw, merged = (Path(f"gimli/{name}.{kind}").resolve() for kind in ("profraw", "profdata"))
    trainee = build_gimli("instrumented", "-Cprofile-generate")
    if not merged.exists() or merged.stat().st_mtime < Path(trainee).stat().st_mtime:
        output("env", f"LLVM_PROFILE_FILE={raw}", trainee, sections, "0.05")
        output("llvm-profdata-22", "merge", "-o", str(merged), str(raw))
    return build_gimli(f"pgo-{name}", f"-Cprofile-use={merged}")


def run_jobs(driver: str, sections: str) -> Results:
    lines = (line.split() for line in output(driver, sections, SECONDS_PER_JOB).splitlines())
    return {job: (checksum, float(time)) for job, checksum, time in lines}


def sections_folder() -> str:
    require("WHET_CORPUS" in os.environ, "set WHET_CORPUS to a folder that has dwarf-sections/")
    return str(ROOT / os.environ["WHET_CORPUS"] / "dwarf-sections")


def held_back_sections() -> str:
    """Of Debian's liblua5.4: GCC 12's DWARF 5, after dwz. Nothing was tuned on them."""
    folder = Path("liblua-sections")
    if not folder.exists():
        debug = unpack("liblua.debug", "liblua5.4-0-dbg", LUA,
                       "./usr/lib/debug/.build-id/31/adfea5d64ca45c3826ea317483e811c7c91598.debug")
        library = unpack("liblua.so", "liblua5.4-0", LUA,
                         "./usr/lib/x86_64-linux-gnu/liblua5.4.so.0.0.0")
        plain = decompress("liblua.plain.debug", debug)
        partial_folder = Path("liblua-sections.partial")
        partial_folder.mkdir(exist_ok=True)
        names = ("info", "abbrev", "aranges", "line", "loclists", "rnglists")
        for source, name in [(library, "eh_frame"), *((plain, f"debug_{n}") for n in names)]:
            output("objcopy", "--dump-section", f".{name}={partial_folder / name}", source,
                   os.devnull)
        partial_folder.rename(folder)
    return str(folder.resolve())


def best_times(drivers: list[str], sections: str) -> dict[str, list[float]]:
    """For each job of the first driver, the nanoseconds of each driver that has the job. whet's
    also have one for each section, named after it, which only reads its bytes."""
    results = interleave({driver: partial(run_jobs, driver, sections) for driver in drivers},
                         ROUNDS)
    times = {}
    for job in results[drivers[0]][0]:
        runs = [[run[job] for run in results[driver]] for driver in drivers
                if job in results[driver][0] or not job.startswith(".")]
        require(len({checksum for each in runs for checksum, _ in each}) == 1,
                f"the checksums of {job} differ")
        # A busy neighbour on the core halves the speed for seconds, so the best run counts.
        times[job] = [min(time for _, time in each) for each in runs]
    return times


def microseconds(nanoseconds: float) -> str:
    return f"{float(f'{nanoseconds / 1000:.3g}'):g} µs"


def compare_on(title: str, sections: str) -> None:
    drivers = {
        "whet": cmake_build("whet-micro"),
        "gimli": build_gimli("plain"),
        "gimli with PGO": build_gimli_with_pgo(sections),
        "whet, not inlined": cmake_build("whet-micro-calls"),
    }
    times = best_times(list(drivers.values()), sections)
    jobs = {job: row for job, row in times.items() if not job.startswith(".")}

    def floor(job: str) -> str:
        read = [times[name][0] for pattern, names in SECTIONS.items() if re.fullmatch(pattern, job)
                for name in names if name in times]
        return microseconds(sum(read)) if read else ""

    rows = [[job, floor(job), microseconds(ours), *(f"{time / ours:.2f}×" for time in others)]
            for job, (ours, *others) in jobs.items()]
    means = [f"{statistics.geometric_mean(row[i] / row[0] for row in jobs.values()):.2f}×"
             for i in range(1, len(drivers))]
    print_table(f"{title}: whet's time with libwhet.so, and each other's as a multiple of it",
                ["Job", "Reading the section", *drivers],
                [*rows, ["Geometric mean", "", "", *means]])


def dwarf() -> None:
    compare_on("gimli's fixture", sections_folder())
    compare_on("liblua5.4, held out", held_back_sections())
