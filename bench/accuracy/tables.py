# SPDX-License-Identifier: MIT
"""The seven figures, each the worst over its programs, and the tables behind them."""

import statistics
from dataclasses import dataclass, field
from typing import Callable, Iterable, Mapping, NamedTuple, Optional, Sequence, TypeVar, Union

from measure import print_table, slowdown

from .contrived import CONTRIVED, CROWD, DEEP, SHORT
from .judge import Findings, Verdict
from .profilers import Column
from .real import REAL, Cost
from .running import Failure

T = TypeVar("T")


class Overhead(NamedTuple):
    recorded: list[Cost]
    alone: list[Cost]  # Of the same rounds.

    def ratios(self) -> list[float]:
        return [ours.wall / plain.wall for ours, plain in zip(self.recorded, self.alone)]


@dataclass
class Results:
    """By the names of a program and a column."""
    findings: dict[tuple[str, str], Union[Findings, Failure]] = field(default_factory=dict)
    overheads: dict[tuple[str, str], Union[Overhead, Failure]] = field(default_factory=dict)


class Figure(NamedTuple):
    badness: float
    text: str


def wrong(found: Findings) -> Optional[Figure]:
    count, checked = found.stacks.counts[Verdict.WRONG], found.stacks.counts.total()
    if not checked:
        return None
    return Figure(count / checked, f"{count / checked:.2%} ({count:,} of {checked:,})")


def whole(found: Findings) -> Optional[Figure]:
    count, checked = found.stacks.counts[Verdict.WHOLE], found.stacks.counts.total()
    return Figure(-count / checked, f"{count / checked:.2%}") if checked else Figure(0, "no stacks")


def share_error(found: Findings) -> Optional[Figure]:
    if not found.errors:
        return None
    error = found.errors[0]
    return Figure(error.beyond_noise + abs(error.shown - error.true) / 1e6,
                  f"{100 * error.beyond_noise:.1f} ({100 * abs(error.shown - error.true):.1f} less "
                  f"{100 * error.noise:.1f})")


def noise(found: Findings) -> Optional[Figure]:
    largest = max((error.noise for error in found.errors), default=None)
    return None if largest is None else Figure(largest, f"{100 * largest:.1f}")


def fewest_checked(found: Findings) -> Optional[Figure]:
    return Figure(-found.stacks.counts.total(), f"{found.stacks.counts.total():,}")


def accounted(found: Findings) -> Optional[Figure]:
    if found.accounted is None:
        return None
    margin = f" ± {100 * found.accounted_margin:.1f}" if found.accounted_margin else ""
    return Figure(abs(1 - found.accounted), f"{found.accounted:.1%}{margin}")


def lost(found: Findings) -> Optional[Figure]:
    if found.lost is None:
        return None
    taken = found.lost + found.samples
    share = found.lost / max(taken, 1)
    return Figure(share, f"{share:.2%} ({found.lost:,} of {taken:,})")


def recorder_cpu(overhead: Overhead) -> Optional[Figure]:
    share = statistics.median(cost.recorder_cpu / cost.program_cpu for cost in overhead.recorded)
    return Figure(share, f"{share:.1%}")


def slowed(overhead: Overhead) -> Optional[Figure]:
    change = statistics.geometric_mean(overhead.ratios()) - 1
    return Figure(change, f"{change:+.1%}")


def text(figure: Optional[Figure]) -> str:
    return figure.text if figure else "–"


def worst(cells: Mapping[tuple[str, str], Union[T, Failure]], programs: Sequence[str], column: str,
          figure: Callable[[T], Optional[Figure]]) -> str:
    figures, failed = [], []
    for program in programs:
        cell = cells.get((program, column))
        if isinstance(cell, Failure):
            failed.append(program)
        elif cell is not None and (found := figure(cell)):
            figures.append((found, program))
    parts = []
    if figures:
        found, program = max(figures)
        is_worse = min(figures)[0].badness < found.badness
        parts.append(f"{found.text}, {program}" if is_worse else found.text)
    if failed:
        parts.append(f"failed on {', '.join(failed)}")
    return "; ".join(parts) or "–"


def of_column(cells: Mapping[tuple[str, str], Union[T, Failure]], column: str) -> list[T]:
    return [cell for (_, name), cell in cells.items()
            if name == column and not isinstance(cell, Failure)]


def print_summary(results: Results, columns: Sequence[Column]) -> None:
    real = [each.name for each in REAL]
    every = [each.name for each in CONTRIVED] + real

    def row(title: str, goal: str, cell: Callable[[str], str]) -> list[str]:
        return [title, goal, *(cell(column.name) for column in columns)]

    def worst_of(programs: Sequence[str],
                 figure: Callable[[Findings], Optional[Figure]]) -> Callable[[str], str]:
        return lambda column: worst(results.findings, programs, column, figure)

    def all_wrong(column: str) -> str:
        counts = [found.stacks.counts for found in of_column(results.findings, column)]
        return (f"{sum(each[Verdict.WRONG] for each in counts):,} of "
                f"{sum(each.total() for each in counts):,}")

    def mean_slowdown(column: str) -> str:
        ratios = [ratio for each in of_column(results.overheads, column) for ratio in each.ratios()]
        return slowdown(ratios) if len(ratios) > 1 else "–"

    rows = [
        row("Stacks with a wrong frame", "under 0.1%", worst_of(every, wrong)),
        row("The same, over all programs", "", all_wrong),
        row("Fewest stacks checked in a program", "", worst_of(every, fewest_checked)),
        row("Whole stacks to a depth of 1 MiB", "99.9% as root and with `--ptrace`",
            worst_of([each.name for each in DEEP], whole)),
        row("Whole stacks of the real programs", "99%", worst_of(real, whole)),
        row("Error of a share in points, less noise", "under 2", worst_of(every, share_error)),
        row("Largest noise in points", "", worst_of(every, noise)),
        row("CPU time accounted for, with lives of 200 µs", "95%",
            worst_of([each.name for each in SHORT], accounted)),
        row("Lost samples with 1,000 busy threads", "under 0.1%", worst_of([CROWD.name], lost)),
        row("CPU time accounted for there", "", worst_of([CROWD.name], accounted)),
        row("Recorder's CPU time, of the program's", "under 3%",
            lambda column: worst(results.overheads, real, column, recorder_cpu)),
        row("Program's wall time, mean of all", "", mean_slowdown),
    ]
    print_table("Accuracy: the worst program for each figure",
                ["", "Goal", *(column.title for column in columns)], rows)
    print("\nThe ordinary user's shares are of user time, and the others' of user and kernel time.")


def print_program(program: str, results: Results, columns: Sequence[Column]) -> None:
    def cells(source: Mapping[tuple[str, str], Union[T, Failure]],
              figure: Callable[[T], Optional[Figure]]) -> Iterable[str]:
        for column in columns:
            cell = source.get((program, column.name))
            if isinstance(cell, Failure):
                yield "failed"
            else:
                yield text(None if cell is None else figure(cell))

    def doubted(found: Findings) -> Optional[Figure]:
        return Figure(0, f"{found.doubted:,}") if found.doubted else None

    rows = [[title, *cells(results.findings, figure)] for title, figure in {
        "Wrong stacks": wrong, "Whole stacks": whole, "Unchecked, as the oracle is unsure": doubted,
        "Error of a share, less noise": share_error, "CPU time accounted for": accounted,
        "Lost samples": lost}.items()]
    rows += [["Recorder's CPU time", *cells(results.overheads, recorder_cpu)],
             ["Program's wall time", *cells(results.overheads, slowed)]]
    print_table(program, ["", *(column.title for column in columns)],
                [row for row in rows if set(row[1:]) - {"–", "failed"}] or rows[:1])
