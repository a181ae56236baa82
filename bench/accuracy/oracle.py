# SPDX-License-Identifier: MIT
"""The truth about a real program, from probe.c and unwind.c, and a profile held against it."""

from bisect import bisect
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Iterator, NamedTuple, Optional, Sequence

from measure import output

from .elf import Frame, binary_at, function_of
from .judge import Findings, Measure, Stacks, same_place, share_errors, shares
from .profilers import Profile, Sample, Stack
from .running import Failure, capture

SOURCES = Path(__file__).parent
PROBE = "probe.so"

# A goroutine's stack starts at goexit. The scheduler's stacks start at the others, and what lies
# above them there is not judged.
GO_ROOT = "runtime.goexit.abi0"
GO_SCHEDULER_ROOTS = {"runtime.mcall", "runtime.morestack.abi0", "runtime.mstart.abi0",
                      "runtime.rt0_go.abi0"}
# Frame pointers mislead inside the functions that switch stacks, and above an interruption.
GO_SWITCHES = GO_SCHEDULER_ROOTS | {"runtime.systemstack.abi0", "runtime.nanotime1.abi0", "gogo",
                                    "runtime.gogo.abi0", "runtime.asmcgocall.abi0", "time.now"}
GO_INTERRUPTIONS = {"runtime.asyncPreempt.abi0", "runtime.sigtramp.abi0",
                    "runtime.cgoSigtramp.abi0"}


class Stop(NamedTuple):
    """As in probe.h."""
    resumed: int
    stopped: int
    spin_start: int
    spin_end: int
    weight: int
    sure: bool
    pc: int
    stack: Stack


@cache
def build(home: Path) -> None:
    # The probe's signal handler must not get calls to memcpy().
    output("gcc", "-O2", "-D_GNU_SOURCE", "-fno-tree-loop-distribute-patterns", "-shared", "-fPIC",
           str(SOURCES / "probe.c"), "-o", str(home / PROBE))
    output("gcc", "-O2", "-D_GNU_SOURCE", str(SOURCES / "unwind.c"), "-ldw", "-lelf", "-o",
           str(home / "unwind"))


def probing(home: Path, counts_kernel: bool, is_go: bool) -> list[str]:
    """The environment in which a program saves its stops in the current folder."""
    build(home)
    return [f"LD_PRELOAD={home / PROBE}", f"PROBE_FOLDER={Path.cwd()}",
            *["PROBE_KERNEL=1"] * counts_kernel, *["PROBE_CHAINS=1"] * is_go]


def process_stops(home: Path, path: Path, patience: float) -> Iterator[tuple[int, Stop]]:
    mappings = []
    for span, _, offset, _, _, *name in map(str.split, path.with_suffix(".maps").open()):
        start, end = (int(each, 16) for each in span.split("-"))
        mappings.append((start, end, int(offset, 16), " ".join(name)))

    @cache
    def frame(text: str) -> Frame:
        address = int(text, 16)
        start, end, offset, name = mappings[bisect(mappings, (address + 1,)) - 1]
        binary = binary_at(name) if start <= address < end else ""
        return Frame(binary, address - start + offset if binary else address)

    text = capture([str(home / "unwind"), str(path.with_suffix(".maps")), str(path)], patience)
    for words in map(str.split, text.splitlines()):
        thread, resumed, stopped, spin_start, spin_end, weight = map(int, words[:6])
        yield thread, Stop(resumed, stopped, spin_start, spin_end, weight, words[6] == "sure",
                           int(words[7], 16) if words[7:] else 0, tuple(map(frame, words[7:])))


def below_scheduler_root(stack: Stack) -> Stack:
    for depth, frame in enumerate(stack):
        if function_of(frame).name in GO_SCHEDULER_ROOTS:
            return stack[:depth + 1]
    return stack


def go_stop(stop: Stop) -> Stop:
    stack = below_scheduler_root(stop.stack)
    names = [function_of(frame).name for frame in stack]
    sure = (stop.sure and names[-1] in {GO_ROOT, *GO_SCHEDULER_ROOTS}
            and names[0] not in GO_SWITCHES and GO_INTERRUPTIONS.isdisjoint(names))
    return stop._replace(sure=sure, stack=stack)


def measures(stack: Stack) -> Sequence[Measure]:
    functions = [function_of(frame) for frame in stack if frame.binary]
    own = [Measure(functions[0], inclusive=False)] if stack and stack[0].binary else []
    return own + [Measure(function, inclusive=True) for function in set(functions)]


class Oracle:
    """Reads the stops in the current folder."""

    def __init__(self, home: Path, is_go: bool, patience: float) -> None:
        self.is_go = is_go
        self.probe = binary_at(str(home / PROBE))
        self.threads: dict[int, list[Stop]] = defaultdict(list)
        for path in Path().glob("*.stops"):
            for thread, stop in process_stops(home, path, patience):
                self.threads[thread].append(go_stop(stop) if is_go else stop)
        self.shares = shares((stop.weight, measures(stop.stack)) for stops in self.threads.values()
                             for stop in stops if self.counts_for_shares(stop.stack, stop))
        if not self.shares.of:
            raise Failure("the oracle never stopped the program")

    def counts_for_shares(self, stack: Stack, stop: Stop) -> bool:
        """The probe cannot stop itself, or a thread that blocks signals, as Go's handlers do."""
        if stack and stack[0].binary == self.probe:
            return False
        if self.is_go:
            return GO_INTERRUPTIONS.isdisjoint(function_of(frame).name for frame in stack)
        return not (stop.stack and function_of(stop.stack[0]).name.startswith("pthread_sigmask"))

    def stop_around(self, sample: Sample) -> Optional[Stop]:
        stops = self.threads.get(sample.thread, [])
        index = bisect(stops, sample.time, key=lambda stop: stop.resumed)
        return stops[index - 1] if index else None

    def judge(self, profile: Profile) -> Findings:
        """Samples of a spin are checked frame by frame. The undisturbed samples give the shares."""
        stacks = Stacks()
        undisturbed = []
        doubted = 0
        for sample in profile.samples:
            stop = self.stop_around(sample)
            if not stop:
                continue
            stack = below_scheduler_root(sample.stack) if self.is_go else sample.stack
            if sample.time < stop.stopped:
                if self.counts_for_shares(stack, stop):
                    undisturbed.append((sample.weight, measures(stack)))
            elif stop.spin_start < sample.time < stop.spin_end and is_at(sample, stop):
                if stop.sure:
                    stacks.check(stack, stop.stack)
                else:
                    doubted += 1
        return Findings(stacks, share_errors(shares(undisturbed), self.shares),
                        len(profile.samples), profile.lost, doubted=doubted)


def is_at(sample: Sample, stop: Stop) -> bool:
    """At either end of a spin, the kernel is changing the thread's registers for a signal."""
    if sample.in_kernel or not stop.stack:
        return False
    leaf = sample.stack[0]
    return any(same_place(leaf, Frame(leaf.binary, at)) for at in (stop.stack[0].offset, stop.pc))
