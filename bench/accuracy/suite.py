# SPDX-License-Identifier: MIT
"""Runs the chosen programs under the chosen profilers."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

from measure import WHET, cargo_install, interleave, require

from .contrived import CONTRIVED, Contrived
from .judge import Findings, check_the_judge
from .profilers import Column, Profile, Recorder, columns
from .real import REAL, Cost, Real
from .running import NOBODY, Failure, new_folder
from .runtimes.costs import java_cost, python_cost
from .runtimes.known import known_stacks
from .runtimes.peers import REAL_PROGRAMS, beside_peers
from .tables import Overhead, Results, print_program, print_summary

Program = Union[Contrived, Real]
RUNTIMES = ["known-languages", *REAL_PROGRAMS, "django-cost", "javac-cost"]


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("flags of the suite accuracy")
    names = ", ".join([*(each.name for each in CONTRIVED), *(x.name for x in REAL), *RUNTIMES])
    group.add_argument("--programs", default="*", metavar="GLOB,...",
                       help=f"contrived, real, runtimes, or any of {names}")
    group.add_argument("--columns", default="*", metavar="GLOB,...",
                       help="any of root, user, ptrace, perf, samply")
    group.add_argument("--scale", type=float, default=1, help="multiplies the length of each run")
    group.add_argument("--rounds", type=int, default=2,
                       help="runs of each real program that measure a recorder's cost; may be 0")
    group.add_argument("--costs-only", action="store_true", help="do not judge any profile")
    group.add_argument("--overhead", metavar="PERCENT",
                       help="for whet --ptrace, which then takes more samples")
    group.add_argument("--show", type=int, default=0, metavar="N",
                       help="print the N worst stacks and shares of each profile")
    group.add_argument("--whet", default=WHET, type=lambda path: os.path.abspath(path),
                       help="the whet to judge")


def is_chosen(globs: str, *names: str) -> bool:
    return any(fnmatch(name, glob) for glob in globs.split(",") for name in names)


def note(program: Program, column: Column, text: object) -> None:
    print(f"{program.name}, {column.name}: {text}", file=sys.stderr, flush=True)


def record(program: Program, home: Path, recorder: Recorder,
           scale: float) -> Callable[[Profile], Findings]:
    """The probe rewrites code that other threads are running, which now and then crashes Go."""
    try:
        return program.record(home, recorder, scale)
    except Failure as failure:
        if not (isinstance(program, Real) and program.is_go):
            raise
        print(f"{program.name}: trying again after {failure}", file=sys.stderr, flush=True)
    for left in Path().iterdir():
        left.unlink()
    return program.record(home, recorder, scale)


def judge_profiles(program: Program, chosen: Sequence[Column], home: Path,
                   scale: float) -> dict[Column, Union[Findings, Failure]]:
    """Columns that have the same recorder share its recording."""
    readers = defaultdict(list)
    for column in chosen:
        readers[column.recorder].append(column)
    cells: dict[Column, Union[Findings, Failure]] = {}
    for recorder, sharing in readers.items():
        with new_folder(home / "run"):
            try:
                judge = record(program, home, recorder, scale)
            except Failure as failure:
                cells.update(dict.fromkeys(sharing, failure))
                continue
            for column in sharing:
                read = column.read_verbatim if isinstance(program, Real) else None
                try:
                    profile = (read or column.read)(60 + 60 * scale)
                except Failure as failure:
                    cells[column] = failure
                except (OSError, LookupError, ValueError) as error:
                    cells[column] = Failure(f"unreadable output: {error!r}")
                else:
                    cells[column] = judge(profile)
    return cells


def measure_overheads(program: Real, chosen: Sequence[Column], home: Path, scale: float,
                      rounds: int) -> dict[Column, Union[Overhead, Failure]]:
    failures: dict[Optional[Recorder], Failure] = {}

    def cost(recorder: Optional[Recorder]) -> Cost:
        with new_folder(home / "run"):
            try:
                if recorder not in failures:
                    return program.cost(home, recorder, scale)
            except Failure as failure:
                failures[recorder] = failure
        return Cost(0, 0, 0)

    recording = [column for column in chosen if column.records]
    jobs = {column.name: partial(cost, column.recorder) for column in recording}
    runs = interleave({"alone": partial(cost, None), **jobs}, rounds)
    return {column: (failures.get(column.recorder) or failures.get(None)
                     or Overhead(runs[column.name], runs["alone"])) for column in recording}


def run_program(program: Program, chosen: Sequence[Column], home: Path, flags: argparse.Namespace,
                results: Results) -> None:
    if not flags.costs_only:
        for column, found in judge_profiles(program, chosen, home, flags.scale).items():
            results.findings[program.name, column.name] = found
            if isinstance(found, Failure):
                note(program, column, found)
                continue
            for example in (*found.stacks.examples(flags.show), *found.errors[:flags.show]):
                note(program, column, example)
    if isinstance(program, Real) and flags.rounds:
        overheads = measure_overheads(program, chosen, home, flags.scale, flags.rounds)
        for column, overhead in overheads.items():
            results.overheads[program.name, column.name] = overhead
            if isinstance(overhead, Failure):
                note(program, column, overhead)


def furnish(home: Path, whet: str) -> None:
    """The ordinary user runs everything from here. Slow builds are `kept` between runs."""
    home.chmod(0o755)
    shutil.copy(whet, home / "whet")
    (home / "kept").symlink_to(Path.cwd())
    (home / "root").mkdir()
    (home / "user").mkdir()
    os.chown(home / "user", NOBODY, NOBODY)


def judge_runtimes(chosen: Sequence[str], home: Path, flags: argparse.Namespace) -> None:
    if "known-languages" in chosen and not flags.costs_only:
        known_stacks(home, flags.scale)
    if (real := [name for name in REAL_PROGRAMS if name in chosen]) and not flags.costs_only:
        beside_peers(real, home, flags.scale, flags.show)
    if "django-cost" in chosen and flags.rounds > 1:
        python_cost(home, flags.rounds)
    if "javac-cost" in chosen and flags.rounds > 1:
        java_cost(home, flags.rounds)


def accuracy(flags: argparse.Namespace) -> None:
    programs: list[Program] = [
        *(each for each in CONTRIVED if is_chosen(flags.programs, each.name, "contrived")),
        *(each for each in REAL if is_chosen(flags.programs, each.name, "real"))]
    runtimes = [name for name in RUNTIMES if is_chosen(flags.programs, name, "runtimes")]
    require(os.geteuid() == 0, "accuracy needs root")
    require(Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() == "2",
            "accuracy needs kernel.perf_event_paranoid=2")
    check_the_judge()
    samply = ""
    if programs and is_chosen(flags.columns, "samply"):
        samply = cargo_install("samply", "0.13.1", "samply")
    results = Results()
    with tempfile.TemporaryDirectory(prefix="accuracy-") as folder:
        home = Path(folder).resolve()
        furnish(home, flags.whet)
        chosen = [column for column in columns(str(home / "whet"), samply, home, flags.overhead)
                  if is_chosen(flags.columns, column.name)]
        require(bool((programs or runtimes) and chosen), "no program or no column has such a name")
        for number, program in enumerate(programs, 1):
            print(f"{time.strftime('%X')} {program.name}, {number} of {len(programs)}",
                  file=sys.stderr, flush=True)
            run_program(program, chosen, home, flags, results)
        judge_runtimes(runtimes, home, flags)
    if programs:
        print_summary(results, chosen)
    for program in programs:
        print_program(program.name, results, chosen)
