# SPDX-License-Identifier: MIT
"""Interleaved runs of commands, and the tables that compare them."""

import json
import math
import os
import random
import shlex
import statistics
import subprocess
from bisect import bisect
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Callable, Iterable, Mapping, Sequence, TypeVar

ROOT = Path(__file__).resolve().parent.parent
WHET = str(ROOT / "build" / "release" / "whet")

T = TypeVar("T")


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    stdin: str = os.devnull
    stdout: str = os.devnull


@dataclass(frozen=True)
class Cost:
    wall: float  # Seconds.
    cpu: float
    peak: float  # MB, of the largest process.


@dataclass(frozen=True)
class Speed:
    """As a multiple of the first command's, with its 95% interval."""
    ratio: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.ratio:.3f} ± {(self.high - self.low) / 2:.3f}"


def bench(commands: Mapping[str, Command], rounds: int) -> dict[str, Any]:
    """The metrics of interleaved runs, from `whet bench`. It says itself why a command failed."""
    argv = [WHET, "bench", "--json", "--warmup=0", f"--min-rounds={rounds}",
            f"--max-rounds={rounds}"]
    for command in commands.values():
        argv += [f"--stdin={command.stdin}", f"--stdout={command.stdout}", shlex.join(command.argv)]
    done = subprocess.run(argv, stdout=subprocess.PIPE, check=False)
    require(done.returncode == 0, f"could not measure {', '.join(commands)}")
    return dict(zip(commands, (each["metrics"] for each in json.loads(done.stdout)["commands"])))


def compare(commands: Mapping[str, Command], rounds: int) -> dict[str, Cost]:
    """Medians."""
    return {name: Cost(of["wall-time"]["median"], of["cpu-time"]["median"],
                       of["peak-memory"]["median"] / 1e6)
            for name, of in bench(commands, rounds).items()}


def speeds(commands: Mapping[str, Command], rounds: int) -> dict[str, Speed]:
    """Of all but the first, by wall time."""
    changes = {name: of["wall-time"]["change"] for name, of in bench(commands, rounds).items()}
    return {name: Speed(1 / change["ratio"], 1 / change["high"], 1 / change["low"])
            for name, change in changes.items() if change}


def run(command: Command) -> Cost:
    return compare({command.argv[0]: command}, 1)[command.argv[0]]


def finishes_within(command: Command, seconds: int) -> bool:
    with open(command.stdin, "rb") as stdin, open(command.stdout, "wb") as stdout:
        return subprocess.run(["timeout", str(seconds), *command.argv], stdin=stdin, stdout=stdout,
                              stderr=subprocess.DEVNULL, check=False).returncode == 0


def output(*argv: str) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise SystemExit(f"bench: {problem}")


def interleave(jobs: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Each round runs every job once, in a new order, so that drift falls on all alike."""
    results: dict[str, list[T]] = {name: [] for name in jobs}
    shuffler = random.Random(1)
    for _ in range(rounds):
        for name in shuffler.sample(list(jobs), len(jobs)):
            results[name].append(jobs[name]())
    return results


def self_timed(argv: Sequence[str]) -> list[str]:
    """The command, timed from inside whatever runs it. own_times() then gives the result."""
    script = 'TIMEFORMAT="%R %U %S"; { time "$@" 2>/dev/null; } 2>inner.txt'
    return ["bash", "-c", script, "bash", *argv]


def own_times() -> tuple[float, float]:
    """Wall and CPU time, in seconds."""
    wall, user, system = map(float, Path("inner.txt").read_text().split())
    return wall, user + system


def student_t(freedom: int) -> float:
    """The bound of Student's central 95%. With t = sqrt(freedom) tan(angle), the angle's density
    is a power of its cosine."""
    steps = 100000
    step = math.pi / 2 / steps
    sums = list(accumulate(math.cos((i + 0.5) * step) ** (freedom - 1) for i in range(steps)))
    return math.sqrt(freedom) * math.tan((bisect(sums, 0.95 * sums[-1]) + 0.5) * step)


def slowdown(ratios: Sequence[float]) -> str:
    """The geometric mean, with its 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    margin = student_t(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{100 * math.expm1(statistics.mean(logs)):+.1f}% ± {100 * margin:.1f}"


def print_table(title: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(row)} |", flush=True)


def print_costs(title: str, costs: Mapping[str, Cost]) -> None:
    """Each cost, and its ratio to the first."""
    ours = next(iter(costs.values()))

    def row(name: str, cost: Cost) -> list[str]:
        cells = [(f"{cost.wall:.3g} s", cost.wall / ours.wall),
                 (f"{cost.cpu:.3g} s", cost.cpu / ours.cpu),
                 (f"{cost.peak:.0f} MB", cost.peak / ours.peak)]
        return [name] + [text if cost is ours else f"{text} ({ratio:.{1 + (ratio < 1)}f}×)"
                         for text, ratio in cells]

    print_table(title, ["", "Wall", "CPU", "Peak memory"], [row(*item) for item in costs.items()])


def cmake_build(target: str) -> str:
    output("cmake", "--build", str(ROOT / "build/release"), "--target", target)
    return str(ROOT / "build/release" / target)


def floor(job: Command, inputs: Sequence[str]) -> dict[str, Command]:
    """A command that only reads and inflates the inputs, and writes as much as the job does."""
    run(job)
    size = os.path.getsize(job.stdout)
    return {"The floor": Command([cmake_build("whet-floor"), str(size), *inputs],
                                 stdout="floor.out")}


def cargo_install(crate: str, version: str, program: str, *flags: str) -> str:
    path = Path("peers", "bin", program).resolve()
    if not path.exists():
        output("cargo", "install", "--quiet", "--locked", "--root", "peers", "--version", version,
               crate, *flags)
    return str(path)


def cargo_build(project: str, program: str, folder: str, *rustflags: str) -> str:
    """Builds one of our own drivers under bench/."""
    output("env", "CARGO_ENCODED_RUSTFLAGS=" + "\x1f".join(rustflags), "cargo", "build", "--quiet",
           "--release", "--locked", "--manifest-path", str(ROOT / "bench" / project / "Cargo.toml"),
           "--target-dir", folder)
    return str(Path(folder, "release", program).resolve())
