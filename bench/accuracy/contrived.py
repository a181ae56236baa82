# SPDX-License-Identifier: MIT
"""The programs of workloads/known, which write down the truth about themselves."""

import math
import os
import signal
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Callable, Optional

from measure import output
from programs import WORKLOADS

from .elf import Function, binary_at, frame_at, function_of
from .judge import Findings, Measure, Stacks, share_errors, shares
from .profilers import Profile, Recorder, Stack
from .running import Driver, has_ended, supervise, wait_until

# At -Og, gcc does not merge functions, copy calls or turn them into jumps.
FLAGS = ("-Og", "-g", "-D_GNU_SOURCE", "-fomit-frame-pointer", "-fno-inline",
         "-fno-stack-clash-protection")


@cache
def build(home: Path) -> str:
    folder = WORKLOADS / "known"
    output("gcc", *FLAGS, *(str(folder / name) for name in ("main.c", "stacks.c", "shares.c")),
           "-o", str(home / "known"))
    for name in ("first.so", "second.so"):
        output("gcc", *FLAGS, "-shared", "-fPIC", f"-Wl,-soname,{name}", str(folder / "plugin.c"),
               "-o", str(home / name))
    return str(home / "known")


def keep_machine_busy(recorder: int) -> None:
    rivals = [subprocess.Popen(["sh", "-c", "while :; do :; done"])
              for _ in range(2 * len(os.sched_getaffinity(0)))]
    wait_until(lambda: has_ended(recorder), 300)
    for rival in rivals:
        rival.kill()
        rival.wait()


def hold_up(recorder: int) -> None:
    """A program that is traced may wait for its recorder, so the hold has a limit."""
    wait_until(lambda: Path("hold").exists() or has_ended(recorder), 30)
    os.kill(recorder, signal.SIGSTOP)
    wait_until(Path("release").exists, 3)
    os.kill(recorder, signal.SIGCONT)


@dataclass(frozen=True)
class Contrived:
    name: str
    scenario: str  # With its numbers.
    seconds: float = 1.5
    driver: Optional[Driver] = None
    one_processor: bool = False
    # Shares are of the leaves' time, unless the point is how much goes to the rest of the program.
    shares_of_all: bool = False
    has_shares: bool = True

    def record(self, home: Path, recorder: Recorder,
               scale: float) -> Callable[[Profile], Findings]:
        """Records in the current folder. Returns the judge of that recording."""
        scenario, *numbers = self.scenario.split()
        seconds = self.seconds * scale * recorder.stretch
        pinning = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if self.one_processor else []
        supervise([*pinning, *recorder.prefix, build(home), scenario, str(seconds), *numbers],
                  self.driver, patience=60 + 2 * seconds)
        truth = read_truth()
        return lambda profile: self.judge(profile, truth, recorder.counts_kernel)

    def judge(self, profile: Profile, truth: "Truth", counts_kernel: bool) -> Findings:
        of_all = self.shares_of_all and counts_kernel
        stacks = Stacks()
        weighed = []
        for sample in profile.samples:
            leaf = function_of(sample.stack[0]) if sample.stack else None
            if leaf and leaf in truth.stacks:
                stacks.check(sample.stack, truth.stacks[leaf])
                weighed.append((sample.weight, [Measure(leaf, inclusive=False)]))
            elif of_all:
                weighed.append((sample.weight, []))
        in_leaves = sum(truth.times.values())
        true = [(time, [Measure(leaf, inclusive=False)]) for leaf, time in truth.times.items()]
        if of_all:
            true.append((truth.total - in_leaves, []))
        errors = share_errors(shares(weighed), shares(true, exact=True)) if self.has_shares else []
        if counts_kernel:
            accounted = sum(sample.weight for sample in profile.samples) / truth.total
            margin = 0.0
        else:
            # The leaves' time is the only user time that is known exactly.
            accounted = sum(weight for weight, _ in weighed) / in_leaves
            variance = sum(weight**2 for weight, _ in weighed) * (1 - in_leaves / truth.total)
            margin = 1.96 * math.sqrt(variance) / in_leaves
        return Findings(stacks, errors, len(profile.samples), profile.lost, accounted, margin)


@dataclass(frozen=True)
class Truth:
    stacks: dict[Function, Stack]
    times: dict[Function, int]  # Nanoseconds.
    total: int


def read_truth() -> Truth:
    stacks: dict[str, Stack] = {}
    times = {}
    total = 0
    for kind, first, *rest in map(str.split, Path("truth").read_text().splitlines()):
        if kind == "stack":
            places = (word.rsplit(":", 1) for word in rest)
            stacks[first] = tuple(frame_at(binary_at(path), int(at, 16)) for path, at in places)
        elif kind == "time":
            times[function_of(stacks[first][0])] = int(rest[0])
        else:
            total = int(first)
    return Truth({function_of(stack[0]): stack for stack in stacks.values()}, times, total)


DEEP = [
    Contrived("turns-fast", "turns 80 60 110 1"),
    Contrived("turns-medium", "turns 150 1300 3100 1"),
    Contrived("turns-slow", "turns 300 47000 13000 1"),
    Contrived("turns-rare", "turns 110 900 700 60"),
    Contrived("turns-midway", "turns_midway 2300"),
    Contrived("alternate-stack", "alternate_stack 1700"),
    Contrived("phases", "phases 260 6100 9700"),
    Contrived("depths-main", "depths"),
    Contrived("depths-thread", "depths_in_thread"),
    Contrived("depths-coroutine", "depths_in_coroutine"),
    Contrived("untouched-pages", "untouched_pages 4300"),
]
PERIODIC = [Contrived(f"periodic-{clock}-{name}", f"{clock}_periodic {period}", seconds=2)
            for clock in ("cpu", "wall")
            for name, period in {"999hz": 1001001, "1ms": 10**6, "2ms": 2 * 10**6,
                                 "4ms": 4 * 10**6}.items()]
LOOPS = [
    Contrived("loop-one-processor", "event_loop 300 450 250", seconds=3, one_processor=True,
              shares_of_all=True),
    Contrived("loop-busy-machine", "event_loop 300 450 250", seconds=4, driver=keep_machine_busy,
              shares_of_all=True),
]
SHORT = [Contrived(f"short-{kind}", f"short_{kind}", seconds=5)
         for kind in ("threads", "forks", "programs")]
CROWD = Contrived("crowd", "crowd", seconds=4)
# Samples are lost on purpose, and with them the shares.
PLUGIN = Contrived("plugin-swap", "swap_plugin", seconds=2, driver=hold_up, one_processor=True,
                   has_shares=False)

CONTRIVED = [*DEEP, *PERIODIC, *LOOPS, *SHORT, CROWD, PLUGIN]
