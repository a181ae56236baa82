# SPDX-License-Identifier: MIT
"""What `whet pgo` gains on five programs, and what frame pointers cost them.

Builds stay in pgo/, each in a folder of its own; remove one to make it again."""

import os
import shlex
import shutil
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from measure import ROOT, WHET, Command, Speed, output, print_table, require, speeds
from programs import recipes

TRAINING_SEED, MEASURED_SEED = 1, 2
ROUNDS = 308
SHORTER = 20  # Many short pairs of runs cancel more drift than a few long ones.
PLAIN_RUNS, PLAIN_HERTZ = 10, 10000


@dataclass(frozen=True)
class Project:
    name: str
    build: str  # A line of shell that makes ./app, with $MORE among its flags.
    inputs: tuple[str, ...]
    size: int
    sampling_flags: str  # Those that `whet pgo` trains with.
    frame_pointer_flags: str

    def argv(self, binary: Path | str, seed: int, shorter: int = 1) -> list[str]:
        return [str(binary), *self.inputs, str(seed), str(self.size // shorter)]


Maker = Callable[[Project, Path], None]


def projects() -> list[Project]:
    manifest = shlex.quote(str(ROOT / "bench" / "markdown" / "Cargo.toml"))
    return [
        *(Project(p.name, shlex.join([p.compiler, "-O2", *p.sources, *p.flags]) + " $MORE -o app",
                  p.inputs, p.size, "-gline-tables-only -fpseudo-probe-for-profiling",
                  "-fno-omit-frame-pointer") for p in recipes()),
        Project("markdown", '[ -z "$MORE" ] || export RUSTC_BOOTSTRAP=1 RUSTFLAGS="$MORE"; '
                f"cargo build -q --release --locked --manifest-path {manifest} "
                "--target-dir target && cp target/release/markdown app", (), 3000,
                "-Cdebuginfo=1 -Zdebug-info-for-profiling -Cstrip=none",
                "-Cforce-frame-pointers=yes")]


def compile_with(project: Project, folder: Path, flags: str) -> None:
    subprocess.run(project.build, shell=True, cwd=folder, env={**os.environ, "MORE": flags},
                   check=True)


def run_pgo(project: Project, folder: Path, *flags: str) -> None:
    """Its own comparison is cut short, since all builds are then measured together."""
    subprocess.run([WHET, "pgo", "-q", "--build", project.build, "--binary", "app", "--measure",
                    "true", "--measure-seconds", "0.1", *flags], cwd=folder, check=True,
                   stdout=subprocess.DEVNULL)


def training(project: Project) -> str:
    return shlex.join(project.argv("./app", TRAINING_SEED))


def run_ahead(project: Project, folder: Path) -> None:
    run_pgo(project, folder, "--run", training(project), "--bolt")


def instrumented(project: Project, folder: Path) -> None:
    run_pgo(project, folder, "--run", training(project), "--bolt", "--mode", "instrument")


def plain_samples(project: Project, folder: Path) -> None:
    compile_with(project, folder, project.sampling_flags)
    subprocess.run([WHET, "record", "-q", "--no-cache", "-F", str(PLAIN_HERTZ), "--call-graph",
                    "none", "-o", "plain.data", "--", "sh", "-c",
                    "; ".join([training(project)] * PLAIN_RUNS)], cwd=folder, check=True,
                   stdout=subprocess.DEVNULL)
    run_pgo(project, folder, "--profile", "plain.data")


def with_frame_pointers(project: Project, folder: Path) -> None:
    compile_with(project, folder, project.frame_pointer_flags)


def folder_of(project: Project, maker: Maker) -> Path:
    return Path("pgo", f"{project.name}-{maker.__name__}").resolve()


def make_all(makers: Sequence[Maker]) -> None:
    def make(job: tuple[Project, Maker]) -> None:
        folder = folder_of(*job)
        if not (folder / "made").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            job[1](job[0], folder)
            (folder / "made").touch()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(make, [(project, maker) for project in projects() for maker in makers]))


def result(project: Project, maker: Maker, kind: str) -> Path:
    return folder_of(project, maker) / "whet-pgo" / f"app.{kind}"


def speeds_over_baseline(project: Project, binaries: dict[str, Path]) -> dict[str, Speed]:
    commands = {name: Command(project.argv(path, MEASURED_SEED, SHORTER)) for name, path
                in {"baseline": result(project, run_ahead, "baseline"), **binaries}.items()}
    require(len({output(*command.argv) for command in commands.values()}) == 1,
            f"the builds of {project.name} print different results")
    return speeds(commands, ROUNDS)


def headline() -> None:
    make_all([run_ahead, instrumented, plain_samples])
    table = {project.name: speeds_over_baseline(project, {
        "Same binary": result(project, run_ahead, "baseline"),
        "Plain samples": result(project, plain_samples, "pgo"),
        "Run-ahead": result(project, run_ahead, "pgo"),
        "Instrumented": result(project, instrumented, "pgo"),
        "Run-ahead, BOLT": result(project, run_ahead, "bolt"),
        "Instrumented, BOLT": result(project, instrumented, "bolt"),
    }) for project in projects()}
    means = {column: statistics.geometric_mean(row[column].ratio for row in table.values())
             for column in table["lua"]}
    print_table("Speed as a multiple of -O2's", ["", *means], [
        *([name, *map(str, row.values())] for name, row in table.items()),
        ["Geometric mean", *(f"{mean:.3f}" for mean in means.values())],
        ["Of the instrumented gain",
         *(f"{(mean - 1) / (means['Instrumented'] - 1):.0%}" for mean in means.values())]])


def complete_stacks(project: Project, binary: Path, method: str) -> str:
    """The share that reach main."""
    recorder = (["perf", "record", "-N", "-g"] if method == "perf"
                else [WHET, "record", "--no-cache", "--call-graph", method])
    output(*recorder, "-q", "-F", "4999", "-o", "stacks.data", "--",
           *project.argv(binary, MEASURED_SEED))
    lines = output(WHET, "convert", "--to", "folded", "stacks.data").splitlines()
    stacks = [(stack.split(";"), int(count)) for stack, count in (x.rsplit(" ", 1) for x in lines)]
    reached = sum(count for frames, count in stacks if {"main", "markdown::main"} & set(frames))
    return f"{reached / sum(count for _, count in stacks):.1%}"


def frame_pointers() -> None:
    make_all([run_ahead, with_frame_pointers])
    rows = []
    for project in projects():
        without = result(project, run_ahead, "baseline")
        framed = folder_of(project, with_frame_pointers) / "app"
        speed = speeds_over_baseline(project, {"same": without, "framed": framed})
        rows.append([project.name, str(speed["framed"]), str(speed["same"]),
                     *(complete_stacks(project, binary, method)
                       for binary in (without, framed) for method in ("perf", "fp", "dwarf"))])
    print_table("Speed with frame pointers, and the stacks that reach main",
                ["", "Speed", "Same binary", "Without: `perf -g`", "`fp`", "`dwarf`",
                 "With: `perf -g`", "`fp`", "`dwarf`"], rows)
