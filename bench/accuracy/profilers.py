# SPDX-License-Identifier: MIT
"""How each profiler records, and its output as plain samples."""

import json
import os
import re
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Optional, Sequence

from .elf import VDSO, Frame, base_address, binary_at, frame_at
from .running import Failure, as_user, capture

RECORDING = "perf.data"
KERNEL_START = 0xFFFF800000000000
TRUNCATED = Frame("", 0)  # How whet ends an unfinished stack.

Stack = tuple[Frame, ...]  # User space only, innermost first.


class Sample(NamedTuple):
    thread: int
    time: int  # Nanoseconds on CLOCK_MONOTONIC.
    weight: float  # Nanoseconds.
    in_kernel: bool
    stack: Stack


@dataclass(frozen=True)
class Profile:
    samples: list[Sample]
    lost: Optional[int]  # None for a profiler that reads another's recording.


@dataclass(frozen=True)
class Recorder:
    prefix: tuple[str, ...]  # Goes before the program's command.
    as_root: bool
    counts_kernel: bool  # Whether its samples stand for time in the kernel too.
    stretch: float = 1  # A recorder that samples less often gets longer runs.


@dataclass(frozen=True)
class Column:
    name: str
    title: str
    recorder: Recorder
    read: Callable[[float], Profile]  # Takes the seconds that it may spend.
    # For optimized code, where the profiler's own views leave out frames on purpose.
    read_verbatim: Optional[Callable[[float], Profile]] = None
    records: bool = True  # False if the recorder is another profiler's.


HEADER = re.compile(r"\d+/(\d+) +(?:\[\d+\] +)?(\d+)\.(\d+): +(\d+)")


@cache
def script_frame(line: str) -> Optional[Frame]:
    """None for the kernel's."""
    address = int(line.split(None, 1)[0], 16)
    if KERNEL_START <= address < 2**64 - 1:
        return None
    return Frame(binary_at(line[line.rindex(" (") + 2:-1]), address)


def script_samples(text: str) -> Iterator[Sample]:
    @cache
    def user_frames(lines: str) -> Stack:
        return tuple(filter(None, map(script_frame, lines.splitlines())))

    for block in text.split("\n\n"):
        header, leaf, callers = (block.lstrip("\n").split("\n", 2) + ["", ""])[:3]
        if found := HEADER.search(header):
            thread, seconds, fraction, period = found.groups()
            yield Sample(int(thread), int(seconds + fraction.ljust(9, "0")), int(period),
                         not user_frames(leaf), user_frames(leaf) + user_frames(callers))


def read_whet(whet: str, patience: float) -> Profile:
    text = capture([whet, "convert", "--to", "perf-script", "--no-inline", RECORDING], patience)
    report = json.loads(capture([whet, "report", "--json", "--no-inline", "-n", "1", RECORDING],
                                patience))
    return Profile(list(script_samples(text)), sum(event["lost"] for event in report["events"]))


def read_perf(perf: Sequence[str], patience: float) -> Profile:
    os.chown(RECORDING, 0, 0)  # perf reads only its user's files.
    text = capture([*perf, "script", "-i", RECORDING, "--no-inline", "--ns", "--max-stack=8192",
                    "--show-lost-events", "-F", "pid,tid,time,period,ip,dso"], patience)
    losses = re.compile(r"^.*PERF_RECORD_LOST lost (\d+)\n", re.MULTILINE)
    return Profile(list(script_samples(losses.sub("", text))), sum(map(int, losses.findall(text))))


def samply_frames(profile: Any, thread: Any) -> Iterator[Optional[Frame]]:
    """Each row of a thread's table of frames; None for the kernel's."""
    table = thread["frameTable"]
    for address, function, category in zip(table["address"], table["func"], table["category"]):
        resource = thread["funcTable"]["resource"][function]
        if profile["meta"]["categories"][category]["name"] == "Kernel":
            yield None
        elif resource < 0:
            name = thread["stringArray"][thread["funcTable"]["name"][function]]
            yield TRUNCATED if name.endswith("frames elided)") else Frame("", int(name, 16))
        else:
            binary = binary_at(profile["libs"][thread["resourceTable"]["lib"][resource]]["path"])
            yield (Frame(binary, address) if binary in ("", VDSO)
                   else frame_at(binary, base_address(binary) + address))


def samply_samples(profile: Any, thread: Any, start: int) -> Iterator[Sample]:
    frames = list(samply_frames(profile, thread))
    stacks: list[Stack] = []
    for prefix, index in zip(thread["stackTable"]["prefix"], thread["stackTable"]["frame"]):
        callers, frame = () if prefix is None else stacks[prefix], frames[index]
        stacks.append((frame,) if frame == TRUNCATED else (frame, *callers) if frame else callers)
    samples = thread["samples"]
    for index, time, weight in zip(samples["stack"], samples["time"], samples["weight"]):
        in_kernel = index is None or frames[thread["stackTable"]["frame"][index]] is None
        yield Sample(int(str(thread["tid"]).partition(".")[0]), start + round(time * 1e6),
                     weight * profile["meta"]["interval"] * 1e6, in_kernel,
                     () if index is None else stacks[index])


def read_samply(samply: str, patience: float) -> Profile:
    """`samply record` refuses to run at perf_event_paranoid 2, so samply unwinds what perf
    recorded. It counts time from the first sample."""
    capture([samply, "import", "--save-only", "-o", "samply.json", RECORDING], patience)
    profile = json.loads(Path("samply.json").read_text())
    header = capture(["perf", "report", "--header-only", "-i", RECORDING], patience)
    first = re.search(r"time of first sample : ([\d.]+)", header)
    if not first:
        raise Failure("the recording has no samples")
    return Profile([sample for thread in profile["threads"]
                    for sample in samply_samples(profile, thread, round(float(first[1]) * 1e9))],
                   lost=None)


def columns(whet: str, samply: str, home: Path, overhead: Optional[str]) -> Sequence[Column]:
    """Each user has a folder in `home`, where the recorders save binaries."""
    root = ("env", f"HOME={home / 'root'}")
    user = ("env", f"HOME={home / 'user'}")
    by_events = (whet, "record", "-e", "cpu-clock", "-o", RECORDING, "--")
    pace = ("--overhead", overhead) if overhead else ()
    # The capability is for the oracle inside the program, which must count kernel time too.
    by_ptrace = (*as_user(may_sample_kernel=True), whet, "record", "--ptrace", *pace, "-o",
                 RECORDING, "--")
    perf = Recorder((*root, "perf", "record", "-q", "-e", "cpu-clock", "-F", "999", "-k",
                     "CLOCK_MONOTONIC", "--call-graph", "dwarf,65528", "-o", RECORDING, "--"),
                    as_root=True, counts_kernel=True)
    by_perf = partial(read_perf, (*root, "perf"))

    def ours(name: str, title: str, recorder: Recorder) -> Column:
        """whet's views show a call of a function's own part, or of another variant of a
        destructor, as one frame. perf prints every frame that whet recorded."""
        return Column(name, title, recorder, partial(read_whet, whet), read_verbatim=by_perf)

    return [
        ours("root", "whet, root", Recorder((*root, *by_events), as_root=True, counts_kernel=True)),
        ours("user", "whet, user",
             Recorder((*user, *as_user(), *by_events), as_root=False, counts_kernel=False)),
        ours("ptrace", f"whet `{' '.join(('--ptrace', *pace))}`",
             Recorder((*user, *by_ptrace), as_root=False, counts_kernel=True, stretch=2)),
        Column("perf", "perf", perf, by_perf),
        Column("samply", "`samply import`", perf, partial(read_samply, samply), records=False),
    ]
