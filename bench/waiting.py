# SPDX-License-Identifier: MIT
"""record --wall: its shares against a program's own clocks, and its cost to Redis beside perf's."""

import os
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Sequence

from measure import ROOT, WHET, interleave, output, print_table, require, slowdown

AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
MODES: dict[str, tuple[list[str], list[str]]] = {
    "root": ([], []), "user": (AS_USER, []), "`--ptrace`": (AS_USER, ["--ptrace"])}
SCENARIOS = {"mixed": "Sleeps, a lock and a pipe of 2 to 9 ms, and a disk",
             "brief": "The same, ten times shorter", "crowded": "Three threads on one processor"}
MILLISECONDS = "20000"
ROUNDS = 30
# The clients' processor, their number, and the requests of each kind. Redis has processor 0.
LOADS = {"50, on the other processor": (1, 50, 40000), "One, on the other processor": (1, 1, 15000),
         "One, on Redis's processor": (0, 1, 15000)}
WITH_TRACEFS = ["unshare", "-m", "sh", "-c",
                'mount -t tracefs none /sys/kernel/tracing; exec "$@"', "-"]


def errors(clocks: str, folded: str) -> dict[tuple[str, str], float]:
    """For each thread's life, running time and waits: in points of its life."""
    recorded: Counter[tuple[str, str]] = Counter()
    for line in folded.splitlines():
        stack, weight = line.rsplit(" ", 1)
        thread, *frames = stack.split(";")
        is_off = frames[-1] in ("[blocked]", "[runnable]")
        for what in {"life", *(frames if is_off else ["running"])}:
            recorded[thread, what] += int(weight)
    known = {(thread, what): int(length)
             for thread, what, length in map(str.split, clocks.splitlines())}
    return {key: 100 * (recorded[key] - known[key]) / known[key[0], "life"] for key in known}


def worst_errors(folder: str, scenario: str, launcher: Sequence[str], flags: Sequence[str]) -> str:
    for name in ("disk", "perf.data"):
        Path(folder, name).unlink(missing_ok=True)
    clocks = output("env", "-C", folder, f"HOME={folder}", *launcher, "./whet", "record", "-q",
                    "--no-cache", "--wall", *flags, "--", "./known_waits", scenario, MILLISECONDS)
    found = errors(clocks, output(WHET, "convert", "--to", "folded", "--root", "thread",
                                  "-e", "wall", f"{folder}/perf.data"))
    states = [abs(error) for key, error in found.items() if key[1] in ("life", "running")]
    waits = [abs(error) for key, error in found.items() if key[1] not in ("life", "running")]
    return " / ".join(f"{max(each):.1f}" for each in (states, waits) if each)


def accuracy() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        shutil.copy(WHET, folder)
        output("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-o", f"{folder}/known_waits",
               str(ROOT / "tests/fixtures/known_waits.c"))
        print_table("The worst error of a thread's states / of a wait, in points", ["", *MODES],
                    [[title, *(worst_errors(folder, scenario, *mode) for mode in MODES.values())]
                     for scenario, title in SCENARIOS.items()])


def time_of_load(recorder: Sequence[str], processor: int, clients: int, requests: int) -> float:
    attached = subprocess.Popen(recorder, stderr=subprocess.DEVNULL) if recorder else None
    time.sleep(0.3)
    start = time.monotonic()
    output("taskset", "-c", str(processor), "redis-benchmark", "-s", "redis.socket", "-q", "-t",
           "set,get", "-c", str(clients), "-n", str(requests))
    seconds = time.monotonic() - start
    if attached:
        require(attached.poll() is None, f"{recorder} ended early")
        attached.send_signal(signal.SIGINT)
        attached.wait()
    return seconds


def overhead() -> None:
    server = subprocess.Popen(["taskset", "-c", "0", "redis-server", "--port", "0", "--save", "",
                               "--unixsocket", "redis.socket"], stdout=subprocess.DEVNULL)
    target = ["-p", str(server.pid)]
    ours = [WHET, "record", "-q", "--wall", "-o", "wall.data", *target]
    recorders = {"": [], "`whet record --wall`": ours,
                 "`perf record -e sched:sched_switch -g`":
                     [*WITH_TRACEFS, "perf", "record", "-q", "-N", "-B", "--no-bpf-event", "-e",
                      "sched:sched_switch", "-g", "-o", "switches.data", *target]}
    rows = []
    try:
        for title, (processor, clients, requests) in LOADS.items():
            times = interleave({name: partial(time_of_load, recorder, processor, clients, requests)
                                for name, recorder in recorders.items()}, ROUNDS)
            plain = times.pop("")
            rows.append([title, f"{2 * requests / statistics.median(plain):,.0f}",
                         *(slowdown([a / b for a, b in zip(each, plain)])
                           for each in times.values())])
    finally:
        server.terminate()
        server.wait()
    print_table("How much longer Redis takes", ["Clients", "Requests/s", *list(recorders)[1:]],
                rows)
