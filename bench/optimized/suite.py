# SPDX-License-Identifier: MIT
"""What `whet pgo` gains on real programs, beside plain instrumented PGO.

Builds stay in optimized/PROJECT/WAY; remove one to make it again."""

import json
import math
import os
import random
import shlex
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Sequence

from measure import WHET, output, print_table, require

from . import cargo_pgo
from .projects import Project, projects

ROUNDS = 60
SERVER_ROUNDS = 30  # A server may take a second to stop.
PRODUCTION_RUNS = 6
RESAMPLES = 1000
PINNED = ("taskset", "-c", str(max(os.sched_getaffinity(0))))
REFERENCE = "Instrumented"

Way = Callable[[Project], None]
Times = dict[str, list[float]]  # For each way and for "Baseline", the time of each round.


def line(project: Project, arguments: Sequence[str]) -> str:
    return shlex.join([f"./{project.binary}", *arguments])


def workload(project: Project, *, trains: bool = True) -> list[str]:
    server = project.server
    if not server:
        return [*(["--run", line(project, project.train)] if trains else []),
                "--measure", line(project, project.measure)]
    return ["--serve", server.serve, "--ready", server.ready, "--metric", "cpu-time",
            *(["--load", server.training_load] if trains else []),
            "--measure", server.measured_load]


def run_pgo(project: Project, *flags: str) -> None:
    """Leaves the optimized program as `result`."""
    report = json.loads(output(WHET, "pgo", "--quiet", "--json", "--build", project.build,
                               "--binary", project.binary, *flags))
    name = report["best"] if "auto" in flags else f"{Path(project.binary).name}.pgo"
    shutil.copy(Path("whet-pgo", name), "result")
    Path("report.json").write_text(json.dumps(report))


def instrumented(project: Project) -> None:
    run_pgo(project, "--mode", "instrument", "--measure-seconds", "0.1", *workload(project))


def default(project: Project) -> None:
    """Also times the job, and a plain build from the same clean start."""
    shutil.copytree(".", "../plain", symlinks=True, dirs_exist_ok=True)
    start = time.monotonic()
    subprocess.run(project.build, shell=True, cwd="../plain", check=True)
    built = time.monotonic()
    shutil.rmtree("../plain")
    run_pgo(project, "--mode", "auto", *workload(project))
    Path("seconds.json").write_text(json.dumps([built - start, time.monotonic() - built]))


def samples(project: Project) -> None:
    run_pgo(project, "--mode", "sample", "--measure-seconds", "0.1", *workload(project))


def with_debug_info(project: Project) -> dict[str, str]:
    """An environment in which the build adds only the flags for debug info."""
    clang = "-g -fdebug-info-for-profiling"
    Path("wrappers").mkdir()
    for name, flags in {"clang-22": clang, "clang++-22": clang, "gcc": "-g", "g++": "-g"}.items():
        wrapper = Path("wrappers", name)
        wrapper.write_text(f'#!/bin/sh\nexec {shutil.which(name)} {flags} "$@"\n')
        wrapper.chmod(0o755)
    return {**os.environ, "PATH": f"{Path('wrappers').resolve()}:{os.environ['PATH']}",
            "RUSTFLAGS": "-Cdebuginfo=1 -Cstrip=none"}


def production(project: Project) -> None:
    """Samples of a program that was not built for training."""
    subprocess.run(project.build, shell=True, env=with_debug_info(project), check=True)
    shutil.copy(project.binary, "deployed")
    record = [WHET, "record", "-q", "--no-cache", "--branches", "--overhead", "50", "--call-graph",
              "none", "-o", "production.data", "--", "sh", "-c"]
    if project.server:
        output(WHET, "bench", "--warmup=0", "--max-rounds=1", "--shell", "--ready",
               project.server.ready,
               "--serve", "exec " + shlex.join([*record, project.server.serve]),
               "--load", "; ".join([project.server.training_load] * PRODUCTION_RUNS))
    else:
        output(*record, "; ".join([line(project, project.train)] * PRODUCTION_RUNS))
    run_pgo(project, "--mode", "sample", "--measure-seconds", "0.1", "--profile", "production.data",
            "--recorded-binary", "deployed", *workload(project, trains=False))


def ways_of(project: Project) -> dict[str, Way]:
    if project.compiler == "Go":  # It has one kind of PGO.
        return {"Default": default}
    ways: dict[str, Way] = {REFERENCE: instrumented, "Default": default, "Samples": samples,
                            "Production": production}
    return {**ways, "cargo-pgo": cargo_pgo.optimize} if project.compiler == "rustc" else ways


def folder_of(project: Project, way: str) -> Path:
    return Path("optimized", project.label, way.lower()).resolve()


def make(project: Project, name: str, way: Way) -> None:
    folder, home = folder_of(project, name), Path.cwd()
    if (folder / "made").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    project.lay_out(folder)
    os.chdir(folder)
    way(project)
    os.chdir(home)
    (folder / "made").touch()


def measure(project: Project) -> Times:
    """All builds run in turns, in one folder, and must print the same."""
    folder = folder_of(project, "Default")
    name = Path(project.binary).name
    programs = {"Baseline": folder / "whet-pgo" / f"{name}.baseline",
                **{way: folder_of(project, way) / "result" for way in ways_of(project)}}
    server = project.server
    rounds = SERVER_ROUNDS if server else ROUNDS
    argv = [WHET, "bench", "--json", f"--min-rounds={rounds}", f"--max-rounds={rounds}"]
    for number, path in enumerate(programs.values()):
        argv += [f"--stdout=printed{number}.txt"]
        if server:
            serve = server.serve.replace(f"./{project.binary}", shlex.quote(str(path)), 1)
            argv += [f"--serve=exec {shlex.join(PINNED)} {serve}"]
        else:
            argv += [shlex.join([str(path), *project.measure])]
    if server:
        argv += ["--shell", f"--ready={server.ready}", f"--load={server.measured_load}"]
    done = subprocess.run(argv if server else [*PINNED, *argv], cwd=folder, check=True,
                          stdout=subprocess.PIPE)
    printed = {(folder / f"printed{number}.txt").read_bytes() for number in range(len(programs))}
    require(len(printed) == 1 and all(printed), f"the builds of {project.label} print differently")
    metric = "cpu-time" if server else "wall-time"
    return {way: command["metrics"][metric]["runs"]
            for way, command in zip(programs, json.loads(done.stdout)["commands"])}


def speed(times: Times, way: str, rounds: Sequence[int]) -> float:
    return statistics.median(times["Baseline"][i] / times[way][i] for i in rounds)


def estimate(all_times: Sequence[Times], figure: Callable[[Callable[[str], float]], float],
             form: str) -> str:
    """A figure of the ways' geometric mean speeds, with its 95% interval from resampled rounds."""
    chooser = random.Random(1)

    def of(picks: Sequence[Sequence[int]]) -> float:
        return figure(lambda way: statistics.geometric_mean(
            speed(times, way, rounds) for times, rounds in zip(all_times, picks)))

    whole = [range(len(times["Baseline"])) for times in all_times]
    values = sorted(of([chooser.choices(rounds, k=len(rounds)) for rounds in whole])
                    for _ in range(RESAMPLES))
    margin = (values[math.ceil(0.975 * RESAMPLES) - 1] - values[int(0.025 * RESAMPLES)]) / 2
    return f"{of(whole):{form}} ± {margin:{form}}"


def speed_cell(all_times: Sequence[Times], way: str) -> str:
    return estimate(all_times, lambda mean: mean(way), ".3f") if way in all_times[0] else ""


def share_cell(all_times: Sequence[Times], way: str) -> str:
    return estimate(all_times, lambda mean: (mean(way) - 1) / (mean(REFERENCE) - 1), ".0%")


def print_results(table: dict[Project, Times]) -> None:
    ways = ["Default", "Samples", "Production"]
    rows = {f"{project.name}, {project.compiler}": [times] for project, times in table.items()}
    rows["Geometric mean, without Go"] = [times for times in table.values() if REFERENCE in times]
    columns = [REFERENCE, *ways, "cargo-pgo"]
    print_table("Speed as a multiple of the baseline's", ["", *columns],
                ([name, *(speed_cell(group, way) if len(group) == 1 or way in columns[:-1] else ""
                          for way in columns)] for name, group in rows.items()))
    print_table("Share of plain instrumented PGO's gain", ["", *ways],
                ([name, *(share_cell(group, way) for way in ways)]
                 for name, group in rows.items() if REFERENCE in group[0]))
    costs = []
    for name, project in zip(rows, table):
        folder = folder_of(project, "Default")
        build, job = json.loads((folder / "seconds.json").read_text())
        costs.append([name, json.loads((folder / "report.json").read_text())["recipe"],
                      f"{build:.0f} s", f"{job:.0f} s", f"{8 * build + 180:.0f} s"])
    print_table("The default's choice and time", ["", "Recipe", "One build", "Job", "Budget"],
                costs)


def run_half(is_held_out: bool) -> None:
    """$WHET_PROJECTS may narrow the half to some labels, such as "lua-gcc json-clang"."""
    labels = os.environ.get("WHET_PROJECTS", "").split()
    chosen = [project for project in projects() if project.is_held_out == is_held_out
              and (not labels or project.label in labels)]
    if any(project.compiler == "rustc" for project in chosen):
        cargo_pgo.install()
    for project in chosen:
        for name, way in ways_of(project).items():
            make(project, name, way)
    print_results({project: measure(project) for project in chosen})


def held_out() -> None:
    run_half(True)


def tuning() -> None:
    run_half(False)
