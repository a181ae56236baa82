# SPDX-License-Identifier: MIT
"""How much longer Python and Java take while they are sampled at 999 Hz."""

import statistics
from functools import partial
from pathlib import Path
from typing import Mapping, Sequence

from measure import interleave, own_times, print_table, self_timed, slowdown

from ..running import Failure, as_user, new_folder, supervise
from . import programs

DJANGO_ROUNDS = 40
PATIENCE = 10  # With py-spy, as a multiple of the program's own time.


def seconds(home: Path, argv: Sequence[str]) -> float:
    with new_folder(home / "run"):
        supervise(argv, None, 600)
        return own_times()[0]


def django_seconds(home: Path, argv: Sequence[str], patience: float = 120) -> float:
    """The program times itself, since py-spy must be its parent."""
    with new_folder(home / "run"):
        supervise(argv, None, patience)
        return float(Path("seconds").read_text())


def print_slowdowns(title: str, times: Mapping[str, list[float]]) -> None:
    alone = times["alone"]
    print_table(f"{title}, which takes {statistics.median(alone):.2f} s alone", ["", "Slowdown"],
                ([name, slowdown([a / b for a, b in zip(each, alone)])]
                 for name, each in times.items() if name != "alone"))


def python_cost(home: Path, rounds: int) -> None:
    record = [str(home / "whet"), "record", "-q", "-N"]
    recorders: dict[str, list[str]] = {
        "alone": [], "whet, root": [*record, "--"],
        "whet, root, `--no-runtimes`": [*record, "--no-runtimes", "--"],
        "whet, user": [*as_user(), *record, "--"],
        "whet, user, `-F 999`": [*as_user(), *record, "-F", "999", "--"]}
    job = programs.django(home, DJANGO_ROUNDS)
    times = interleave({name: partial(django_seconds, home, [*each, *job])
                        for name, each in recorders.items()}, rounds)
    print_slowdowns("Django", times)
    alone = statistics.median(times["alone"])
    try:
        spied = django_seconds(home, [*programs.py_spy(home, 999, "--native"), *job],
                               PATIENCE * alone)
        print(f"`py-spy record --native`, once: {spied / alone - 1:+.0%}")
    except Failure as failure:
        print(f"`py-spy record --native`, once: {failure}")


def java_cost(home: Path, rounds: int) -> None:
    plain = self_timed(programs.javac(home))
    commands = {"alone": plain, "whet": [str(home / "whet"), "record", "-q", "-N", "--", *plain],
                "async-profiler": self_timed(programs.javac(home, programs.async_profiler(home)))}
    print_slowdowns("javac", interleave({name: partial(seconds, home, argv)
                                         for name, argv in commands.items()}, rounds))
