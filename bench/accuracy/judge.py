# SPDX-License-Identifier: MIT
"""Holds stacks and shares against the truth. Nothing here knows which profiler it judges."""

import math
import os
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from statistics import NormalDist
from typing import Iterable, Mapping, NamedTuple, Optional

from measure import require

from .elf import Frame, Function, function_of
from .profilers import TRUNCATED, Stack

SMALLEST_SHARE = 0.01  # No error of a point can hide below this.


class Verdict(Enum):
    WHOLE = "whole"
    CUT = "cut"  # Frames are missing or unknown, and the rest are right.
    WRONG = "wrong"


def same_place(shown: Frame, true: Frame) -> bool:
    """Profilers differ on whether to subtract 1 from a return address."""
    return shown.binary == true.binary and abs(shown.offset - true.offset) <= 1


def verdict(shown: Stack, true: Stack) -> Verdict:
    """Judges the callers. Each must be the true one at its depth, or be shown as unknown."""
    complete = len(shown) >= len(true) and TRUNCATED not in shown[len(true):]
    for frame, true_frame in zip(shown[1:], true[1:]):
        if not frame.binary:
            complete = False
        elif not same_place(frame, true_frame):
            return Verdict.WRONG
    if any(frame.binary for frame in shown[len(true):]):
        return Verdict.WRONG
    return Verdict.WHOLE if complete else Verdict.CUT


def describe(stack: Stack) -> str:
    def text(frame: Frame) -> str:
        if not frame.binary:
            return "[truncated]" if frame == TRUNCATED else "[unknown]"
        return f"{function_of(frame).name[:60]}@{os.path.basename(frame.binary)}:{frame.offset:x}"

    runs = [(frame, len(list(run))) for frame, run in groupby(stack)]
    return " < ".join(text(frame) + (f" ×{count}" if count > 1 else "") for frame, count in runs)


@dataclass
class Stacks:
    """The verdicts on one profile."""
    counts: Counter[Verdict] = field(default_factory=Counter)
    faults: Counter[tuple[Verdict, Stack, Stack]] = field(default_factory=Counter)

    def check(self, shown: Stack, true: Stack) -> None:
        result = verdict(shown, true)
        if shown[0].binary not in ("", true[0].binary):
            result = Verdict.WRONG
        self.counts[result] += 1
        if result != Verdict.WHOLE:
            self.faults[result, shown, true] += 1

    def examples(self, limit: int) -> Iterable[str]:
        """The commonest wrong stacks and cut stacks, from just before they leave the truth."""
        for kind in (Verdict.WRONG, Verdict.CUT):
            found = [item for item in self.faults.most_common() if item[0][0] == kind]
            for (_, shown, true), count in found[:limit]:
                depth = next((i for i in range(1, len(shown))
                              if i >= len(true) or not same_place(shown[i], true[i])), len(shown))
                start = max(depth - 3, 0)
                yield (f"{count} {kind.value} at depth {depth} of {len(true)}, in "
                       f"{describe(shown[:1])}\n  shown: {describe(shown[start:depth + 4])}\n"
                       f"  true:  {describe(true[start:depth + 4])}")


class Measure(NamedTuple):
    function: Function
    inclusive: bool


@dataclass(frozen=True)
class Shares:
    of: Mapping[Measure, float]
    samples: float  # Of equal weight, that would be as precise; infinite if the shares are exact.


def shares(weighed: Iterable[tuple[float, Iterable[Measure]]], exact: bool = False) -> Shares:
    sums: dict[Measure, float] = {}
    total = squares = 0.0
    for weight, measures in weighed:
        total += weight
        squares += weight**2
        for measure in measures:
            sums[measure] = sums.get(measure, 0) + weight
    if not total:
        return Shares({}, math.inf)
    return Shares({measure: value / total for measure, value in sums.items()},
                  math.inf if exact else total**2 / squares)


class ShareError(NamedTuple):
    beyond_noise: float
    measure: Measure
    shown: float
    true: float
    noise: float

    def __str__(self) -> str:
        return (f"{'inclusive' if self.measure.inclusive else 'self'} share of "
                f"{self.measure.function.name[:60]}: {self.shown:.1%} for {self.true:.1%}, "
                f"with noise of {100 * self.noise:.1f} points")


def share_errors(shown: Shares, true: Shares) -> list[ShareError]:
    """The largest first. Noise is the binomial standard error of the difference, times the factor
    that chance exceeds for any of the measures in one profile of twenty (Bonferroni's)."""
    pairs = {measure: (shown.of.get(measure, 0), true.of.get(measure, 0))
             for measure in {*shown.of, *true.of}}
    pairs = {measure: pair for measure, pair in pairs.items() if max(pair) >= SMALLEST_SHARE}
    factor = NormalDist().inv_cdf(1 - 0.025 / max(len(pairs), 1))
    errors = []
    for measure, (ours, theirs) in pairs.items():
        # At the true share alone, the variance would understate the long tail of a small count.
        variance = max(0, *(share * (1 - share) for share in (theirs, (ours + theirs) / 2)))
        noise = factor * math.sqrt(variance * (1 / shown.samples + 1 / true.samples))
        errors.append(ShareError(max(abs(ours - theirs) - noise, 0), measure, ours, theirs, noise))
    return sorted(errors, key=lambda each: (-each.beyond_noise, -abs(each.shown - each.true)))


@dataclass(frozen=True)
class Findings:
    """About one profile of one program."""
    stacks: Stacks
    errors: list[ShareError]
    samples: int
    lost: Optional[int]
    accounted: Optional[float] = None  # The samples' weights, as a share of the CPU time.
    accounted_margin: float = 0  # 95%, if it counts samples in only part of the program.
    doubted: int = 0  # Samples left unchecked because the oracle is not sure of their stacks.


def check_the_judge() -> None:
    """Stacks and shares that are spoilt on purpose must be caught."""
    a, b, c, d = true = tuple(Frame("binary", offset) for offset in (16, 32, 48, 64))
    unknown = Frame("", 99)
    expected: dict[Verdict, list[Stack]] = {
        Verdict.WHOLE: [true, (a, Frame("binary", 31), c, d)],
        Verdict.CUT: [(a, b), (a, b, TRUNCATED), (a, unknown, c, d), (*true, TRUNCATED)],
        Verdict.WRONG: [(a, c, d), (a, c, b, d), (a, b, b, TRUNCATED), (*true, d), (a, unknown, d),
                        (a, Frame("other", 32), c, d), (Frame("other", 16), b, c, d)],
    }
    for kind, stacks in expected.items():
        judged = Stacks()
        for stack in stacks:
            judged.check(stack, true)
        require(judged.counts[kind] == len(stacks), f"the judge misses {kind.value} stacks")
    measure = Measure(Function("f", a), inclusive=False)
    half = Shares({measure: 0.5}, math.inf)
    near, far = (share_errors(Shares({measure: share}, 2500), half)[0] for share in (0.51, 0.55))
    require(near.beyond_noise == 0 and 0.03 < far.beyond_noise < 0.031, "the judge misses shares")
