# SPDX-License-Identifier: MIT
"""record --rotate at 19 Hz: its cost, and an hour over a cgroup that starts 100,000 processes."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from measure import ROOT, WHET, output, print_table, require

FOLDER = Path("always-on")
PROCESSES = 100_000
HOUR = 3600
KEEP = 5
BUSY = ["sh", "-c", "while :; do :; done"]


@dataclass(frozen=True)
class Usage:
    """Of the recorder and its porter. Memory is in MB, and includes the kernel's rings."""
    time: float
    cpu: float
    memory: float
    peak: float
    descriptors: int


@contextmanager
def own_cgroup() -> Iterator[Path]:
    mount = output("findmnt", "-nf", "-t", "cgroup2", "-o", "TARGET").strip()
    group = Path(mount, f"whet-bench-{os.getpid()}")
    (group / "service").mkdir(parents=True)
    try:
        yield group
    finally:
        (group / "cgroup.kill").write_text("1")
        while "populated 1" in (group / "cgroup.events").read_text():
            time.sleep(0.05)
        for folder, _, _ in os.walk(group, topdown=False):
            os.rmdir(folder)


def inside(group: Path, *argv: str) -> list[str]:
    return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', str(group), *argv]


def start_processes(group: Path, count: int, seconds: float) -> None:
    """Most are brief. Some are Python, a binary that nobody has seen, or in a new cgroup."""
    start = time.monotonic()
    program = Path("/usr/bin/sha256sum").read_bytes()
    for number in range(count):
        time.sleep(max(0, start + seconds * number / count - time.monotonic()))
        fresh, job = FOLDER / f"program-{number}", group / f"job-{number}"
        if number % 200 == 0:
            subprocess.run([sys.executable, "-S", "-c", "sum(range(10**6))"], check=True)
        elif number % 200 == 1:
            fresh.write_bytes(program)
            fresh.chmod(0o755)
            output(str(fresh), sys.executable)
            fresh.unlink()
        elif number % 50 == 2:
            job.mkdir()
            output(*inside(job, "sha256sum", sys.executable))
            job.rmdir()
        else:
            os.waitpid(os.posix_spawn("/bin/true", ["true"], os.environ), 0)


def start_churn(group: Path, count: int, seconds: float) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(inside(group / "service", sys.executable, __file__, str(group),
                                   str(count), str(seconds)))


def start_recorder(group: Path, rotate: float, *flags: str) -> "subprocess.Popen[bytes]":
    shutil.rmtree(FOLDER, ignore_errors=True)
    (FOLDER / "handed").mkdir(parents=True)
    recorder = subprocess.Popen(
        [WHET, "record", "-q", "--cgroup", str(group), "-F", "19", "--rotate", str(rotate),
         "--keep", str(KEEP), "-o", str(FOLDER / "perf.data"), *flags],
        env={**os.environ, "HOME": str(FOLDER.resolve())})
    while not (FOLDER / "perf.data").exists():
        require(recorder.poll() is None, "the recorder ended early")
        time.sleep(0.01)
    return recorder


def usage_of(pid: int) -> Usage:
    def kilobytes(path: Path, field: str) -> int:
        return sum(map(int, re.findall(rf"^{field}:\s+(\d+)", path.read_text(), re.M)))

    recorder = Path(f"/proc/{pid}")
    porter = Path("/proc", (recorder / f"task/{pid}/children").read_text().split()[0])
    rings = sum(int(size) for size in re.findall(r"\[perf_event\]\nSize:\s+(\d+)",
                                                 (recorder / "smaps").read_text()))
    others = rings + kilobytes(porter / "smaps_rollup", "Private_Dirty")
    return Usage(time=time.monotonic(),
                 cpu=sum(int(thread.read_text().split()[0]) for process in (recorder, porter)
                         for thread in process.glob("task/*/schedstat")) / 1e9,
                 memory=(kilobytes(recorder / "status", "VmRSS") + others) * 1024 / 1e6,
                 peak=(kilobytes(recorder / "status", "VmHWM") + others) * 1024 / 1e6,
                 descriptors=len(os.listdir(recorder / "fd")) + len(os.listdir(porter / "fd")))


def percent_of_core(first: Usage, last: Usage) -> float:
    return 100 * (last.cpu - first.cpu) / (last.time - first.time)


def cost_of(load: Callable[[Path], list["subprocess.Popen[bytes]"]], seconds: int) -> list[str]:
    with own_cgroup() as group:
        recorder = start_recorder(group, 60)
        started = load(group)
        time.sleep(5)
        first = usage_of(recorder.pid)
        time.sleep(seconds)
        last = usage_of(recorder.pid)
        recorder.terminate()
        require(recorder.wait() == 0, "the recorder failed")
    for process in started:
        process.wait()
    return [f"{percent_of_core(first, last):.2f}%", f"{last.memory:.0f} MB", f"{last.peak:.0f} MB"]


def cost(seconds: int = 60) -> None:
    compile_again = f"while gcc -O2 -c -o /dev/null {ROOT}/examples/word_frequency.c; do :; done"

    def on_each_processor(*argv: str) -> Callable[[Path], list["subprocess.Popen[bytes]"]]:
        return lambda group: [subprocess.Popen(inside(group / "service", *argv))
                              for _ in os.sched_getaffinity(0)]

    loads: dict[str, Callable[[Path], list["subprocess.Popen[bytes]"]]] = {
        "Nothing": lambda group: [],
        "A busy process on each processor": on_each_processor(*BUSY),
        "Busy Python on each processor": on_each_processor(sys.executable, "-c", "while 1: pass"),
        "gcc, again and again, on each processor": on_each_processor("sh", "-c", compile_again),
        "100,000 processes an hour": lambda group: [start_churn(group, PROCESSES, HOUR)],
    }
    print_table("The cost of recording at 19 Hz, with a file a minute",
                ["The cgroup runs", "Share of a core", "Memory", "Peak"],
                [[title, *cost_of(load, seconds)] for title, load in loads.items()])


def sample_times(path: Path) -> list[float]:
    """According to perf, with which whet must agree."""
    times = [float(line.strip(" :")) for line in
             output("perf", "script", "-i", str(path), "-G", "-F", "time").splitlines()]
    if times:
        report = json.loads(subprocess.run(
            [WHET, "report", "--json", "--by", "cgroup", path], check=True, capture_output=True,
            env={**os.environ, "HOME": str(FOLDER.resolve())}).stdout)
        require(report["samples"] == len(times), f"whet and perf disagree on {path}")
    return times


def seconds_lost_by_kill(group: Path, recorder: "subprocess.Popen[bytes]") -> float:
    """From the last sample of a busy process that any file has, to the kill."""
    with subprocess.Popen(inside(group / "service", *BUSY)) as busy:
        time.sleep(random.uniform(2, 3))
        recorder.send_signal(signal.SIGKILL)
        killed = time.monotonic()
        recorder.wait()
        busy.kill()
    return killed - max(each for path in FOLDER.glob("perf.data*") for each in sample_times(path))


def endurance(seconds: int = HOUR) -> None:
    """Prints the recorder's usage as it goes, to standard error."""
    minute = seconds / 60
    usages = []
    with own_cgroup() as group:
        recorder = start_recorder(group, minute, "--on-rotate", f'cp "$1" {FOLDER}/handed')
        churn = start_churn(group, PROCESSES, seconds)
        while churn.poll() is None:
            time.sleep(minute / 6)
            require(recorder.poll() is None, "the recorder ended early")
            usages.append(usage_of(recorder.pid))
            print(usages[-1], file=sys.stderr, flush=True)
        require(churn.returncode == 0, "the processes could not be started")
        lost = [seconds_lost_by_kill(group, recorder)]
        files = [sample_times(path) for path in sorted(FOLDER.glob("handed/*"))]
        kept = len(list(FOLDER.glob("perf.data.*")))
        shutil.rmtree("always-on-hour", ignore_errors=True)
        FOLDER.rename("always-on-hour")
        lost += [seconds_lost_by_kill(group, start_recorder(group, 1.7)) for _ in range(10)]

    sixth = len(usages) // 6
    early, late = usages[sixth // 2:3 * sixth // 2], usages[-sixth:]
    memory = [max(usage.memory for usage in part) for part in (early, late)]
    descriptors = [max(usage.descriptors for usage in part) for part in (early, late)]
    cpu = percent_of_core(usages[0], usages[-1])
    rows = [
        ("Most memory in minutes 5 to 15, and in the last 10",
         f"{memory[0]:.1f} and {memory[1]:.1f} MB", memory[1] <= 1.1 * memory[0]),
        ("Most descriptors in those minutes", f"{descriptors[0]} and {descriptors[1]}",
         descriptors[1] <= descriptors[0] + 5),
        ("Peak memory", f"{usages[-1].peak:.1f} MB", usages[-1].peak < 50),
        ("Share of a core", f"{cpu:.2f}%", cpu < 0.3),
        ("Files that were handed on, and that whet and perf read alike",
         f"{len(files)}, with {sum(map(len, files)):,} samples", len(files) >= 60 and all(files)),
        ("Finished files left on the disk", str(kept), kept == KEEP),
        (f"Most time lost in {len(lost)} kills", f"{max(lost):.2f} s", max(lost) <= 1),
    ]
    print_table(f"{PROCESSES:,} processes in {(usages[-1].time - usages[0].time) / 60:.0f} minutes",
                ["What", "Measured", "Goal"],
                [[what, value, "met" if is_met else "MISSED"] for what, value, is_met in rows])


if __name__ == "__main__":
    start_processes(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))
