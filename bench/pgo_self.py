# SPDX-License-Identifier: MIT
"""whet as `scripts/build --pgo` makes it, on work that it was not trained on."""

import shutil
import statistics
from pathlib import Path

import binaries
import dwarf_micro
from measure import ROOT, WHET, Command, cmake_build, output, print_table, require, speeds

FOLDER = ROOT / "build" / "pgo"
COLUMNS = ("Same compiler", "PGO", "PGO, BOLT")
ROUNDS = 30


def build(folder: str, flags: str) -> Path:
    """The driver of the DWARF jobs, by the compiler of the PGO build."""
    output("env", "CC=clang-22", "cmake", "-S", str(ROOT), "--preset", "release", "-B",
           str(Path(folder).resolve()), f"-DCMAKE_C_FLAGS={flags} -Qunused-arguments")
    output("cmake", "--build", folder, "--target", "whet-micro")
    return Path(folder, "whet-micro").resolve()


def with_bolt(driver: Path, sections: str) -> str:
    """BOLT's profile is of one binary, so this one is trained on the jobs themselves."""
    output(WHET, "record", "-q", "--no-cache", "--branches", "--overhead", "50", "--call-graph",
           "none", "-o", "micro.data", "--", str(driver), sections, "0.2")
    output(WHET, "profgen", "-q", "--binary", str(driver), "--to", "bolt", "-o", "micro.fdata",
           "micro.data")
    output("llvm-bolt-22", str(driver), "-data=micro.fdata", "-reorder-blocks=ext-tsp",
           "-reorder-functions=cdsort", "-split-functions", "-split-all-cold", "-o",
           f"{driver}.bolt")
    return f"{driver}.bolt"


def dwarf_jobs() -> None:
    sections = dwarf_micro.sections_folder()
    shutil.rmtree("self-pgo", ignore_errors=True)  # Ninja does not know of the profile.
    optimized = build("self-pgo", (FOLDER / "whet-pgo" / "flags").read_text().strip())
    drivers = [cmake_build("whet-micro"), str(build("self-plain", "")), str(optimized),
               with_bolt(optimized, sections)]
    times = dwarf_micro.best_times(drivers, sections)
    ratios = {job: [release / time for time in others] for job, (release, *others) in times.items()}
    ratios["Geometric mean"] = [statistics.geometric_mean(each) for each in zip(*ratios.values())]
    print_table("The DWARF jobs: speed as a multiple of the release build's", ["Job", *COLUMNS],
                ([job, *(f"{ratio:.2f}" for ratio in row)] for job, row in ratios.items()))


def real_binaries() -> None:
    builds = {"Release": WHET, **{name: str(FOLDER / "whet-pgo" / f"whet.{kind}")
                                  for name, kind in zip(COLUMNS, ("baseline", "pgo", "bolt"))}}
    rows = []
    for program in binaries.programs():
        addresses = binaries.write_addresses(program, binaries.COUNTS[-1])
        commands = {name: Command([path, "addr2line", *binaries.FLAGS, program], addresses,
                                  f"answers{number}.txt")
                    for number, (name, path) in enumerate(builds.items())}
        rows.append([Path(program).name, *map(str, speeds(commands, ROUNDS).values())])
        require(len({Path(command.stdout).read_bytes() for command in commands.values()}) == 1,
                f"the builds give different answers for {program}")
    print_table("10,000 addresses: speed as a multiple of the release build's", ["", *COLUMNS],
                rows)


def whet_on_itself() -> None:
    bolted = FOLDER / "whet-pgo" / "whet.bolt"
    if not bolted.exists() or bolted.stat().st_mtime < Path(WHET).stat().st_mtime:
        output("env", "-u", "CC", str(ROOT / "scripts" / "build"), "--pgo", "--bolt", "--count",
               "probes")
    dwarf_jobs()
    real_binaries()
