# SPDX-License-Identifier: MIT
"""whet profgen beside llvm-profgen: speed, the cost of cold code, and agreement."""

import filecmp
import os
import re
from pathlib import Path

from measure import (WHET, Command, Cost, compare, floor, output, print_costs, print_table, require,
                     run)
from programs import FLAGS, Program, build, programs

LLVM = "llvm-profgen-22"
OURS, THEIRS = "`whet profgen`", "`llvm-profgen` 22"
BRANCHES = 1_000_000
MODES = {"lines": "-fdebug-info-for-profiling", "probes": "-fpseudo-probe-for-profiling"}
FLAT = ["--ignore-stack-samples"]
RAW_CONTEXTS = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0",
                "--csprof-merge-cold-context=0"]


def built(program: Program, mode: str) -> str:
    path = f"{program.name}.{mode}"
    return os.path.abspath(path) if Path(path).exists() else build(program, path, MODES[mode])


def record(program: Program, binary: str) -> str:
    """The first million branches of a run, with call stacks, as text."""
    output(WHET, "record", "-q", "-N", "--branches", "-F", "1000", "-o", "branches.data", "--",
           *program.command(binary, 1))
    output(WHET, "convert", "branches.data", "--to", "perf-script", "-o", "whole.txt")
    left = BRANCHES
    with open("whole.txt") as whole, open(f"{binary}.txt", "w") as part:
        for line in whole:
            part.write(line)
            left -= line.count(" 0x") if line.startswith(" 0x") else 0
            if left <= 0:
                break
    require(left <= 0, f"{binary} gave too few branches")
    return f"{binary}.txt"


def recorded(program: Program, binary: str) -> str:
    path = f"{binary}.txt"
    return path if Path(path).exists() else record(program, binary)


def run_both(binary: str, script: str, flags: list[str]) -> None:
    """Leaves text profiles in ours.txt and theirs.txt."""
    link = Path("llvm-profgen")
    link.unlink(missing_ok=True)
    link.symlink_to(WHET)
    for tool, path in ((f"./{link}", "ours.txt"), (LLVM, "theirs.txt")):
        run(Command([tool, "--binary", binary, "--perfscript", script, "--format=text", *flags,
                     "-o", path]))


def similarity(first: str, second: str) -> float:
    report = output("llvm-profdata-22", "overlap", "--sample", first, second)
    return float(re.findall(r"Whole program profile similarity: ([\d.]+)", report)[0])


def ours(binary: str, script: str, *flags: str) -> Command:
    return Command([WHET, "profgen", "--binary", binary, script, *flags, "-o", "-"],
                   stdout="ours.prof")


def race(title: str, binary: str, script: str, contexts: bool, rounds: int) -> dict[str, Cost]:
    flags = [] if contexts else FLAT
    # The pre-inliners may decide a borderline call differently, so compare what they start from.
    run_both(binary, script, RAW_CONTEXTS if contexts else FLAT)
    require(similarity("ours.txt", "theirs.txt") == 100, f"{title}: the profiles differ")
    theirs = Command([LLVM, "--binary", binary, "--perfscript", script, *flags, "-o", "peer.prof"])
    job = ours(binary, script, *(["-c"] if contexts else []))
    costs = compare({OURS: job, THEIRS: theirs, **floor(job, [script, binary])}, rounds)
    print_costs(title, costs)
    return costs


def named(name: str) -> Program:
    return next(program for program in programs() if program.name == name)


def speed() -> None:
    for title, name, mode in (("SQLite", "sqlite", "lines"), ("SQLite", "sqlite", "probes"),
                              ("JSON, held out,", "json", "probes")):
        binary = built(named(name), mode)
        script = recorded(named(name), binary)
        race(f"{title} by {mode}, flat", binary, script, False, 15)
        race(f"{title} by {mode}, contexts and pre-inliner", binary, script, True, 7)


def partly_linked(program: Program) -> str:
    path = f"{program.name}.o"
    if not Path(path).exists():
        output(program.compiler, *FLAGS, MODES["lines"], "-r", "-Qunused-arguments",
               *program.sources,
               *(flag for flag in program.flags if flag != "-lm"), "-o", path)
    return path


def with_cold_code(copies: int) -> str:
    """SQLite, linked with copies of zstd and Lua that nothing calls."""
    path = f"sqlite.cold{copies}"
    if not Path(path).exists():
        for name in ("zstd", "lua"):
            output("objcopy", "-w", "--localize-symbol=*", partly_linked(named(name)),
                   f"{name}.cold.o")
        output("clang-22", "-no-pie", "-fuse-ld=lld", "-Wl,--build-id",
               partly_linked(named("sqlite")), *["zstd.cold.o", "lua.cold.o"] * copies, "-lm",
               "-o", path)
    return os.path.abspath(path)


def cold_code() -> None:
    commands = {}
    for copies in (7, 70):
        binary = with_cold_code(copies)
        size = int(re.findall(r"\.text +(\d+)", output("size", "-A", binary))[0])
        title = f"SQLite in {size / 1e6:.0f} MB of code"
        script = record(named("sqlite"), binary)
        race(title, binary, script, False, 3)
        commands[title] = ours(binary, script)
    print_costs("whet alone", compare(commands, 21))


def agreement() -> None:
    rows = []
    for program in programs():
        for mode in MODES:
            binary = built(program, mode)
            script = record(program, binary)
            row = [f"{program.name}, {mode}"]
            for flags in (FLAT, RAW_CONTEXTS):
                run_both(binary, script, flags)
                row.append("equal" if filecmp.cmp("ours.txt", "theirs.txt", False)
                           else f"{similarity('ours.txt', 'theirs.txt'):.2f}%")
            run_both(binary, script, [])
            rows.append([*row, f"{similarity('ours.txt', 'theirs.txt'):.2f}%"])
    print_table("The stand-in and llvm-profgen", ["", "Flat", "Contexts", "Pre-inlined"], rows)
