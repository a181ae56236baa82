# SPDX-License-Identifier: MIT
"""What frame pointers cost five programs, and how many stacks they complete."""

from dataclasses import dataclass
from pathlib import Path

from measure import WHET, Command, cargo_build, output, print_table, require, speeds
from programs import recipes

SEED = 2
ROUNDS = 308
SHORTER = 20  # Many short pairs of runs cancel more drift than a few long ones.


@dataclass(frozen=True)
class Pair:
    """One program, built both ways."""
    name: str
    without: str
    framed: str
    inputs: tuple[str, ...]
    size: int

    def argv(self, binary: str, shorter: int = 1) -> list[str]:
        return [binary, *self.inputs, str(SEED), str(self.size // shorter)]


def build_pairs() -> list[Pair]:
    pairs = []
    for program in recipes():
        paths = [str(Path(f"{program.name}-{kind}").resolve()) for kind in ("without", "framed")]
        for path, flags in zip(paths, ("", "-fno-omit-frame-pointer")):
            output(program.compiler, "-O2", *program.sources, *program.flags, *flags.split(),
                   "-o", path)
        pairs.append(Pair(program.name, paths[0], paths[1], program.inputs, program.size))
    return [*pairs, Pair("markdown", cargo_build("markdown", "markdown", "markdown-without"),
                         cargo_build("markdown", "markdown", "markdown-framed",
                                     "-Cforce-frame-pointers=yes"), (), 3000)]


def complete_stacks(pair: Pair, binary: str, method: str) -> str:
    """The share that reach main."""
    recorder = (["perf", "record", "-N", "-g"] if method == "perf"
                else [WHET, "record", "--no-cache", "--call-graph", method])
    output(*recorder, "-q", "-F", "4999", "-o", "stacks.data", "--",
           *pair.argv(binary))
    lines = output(WHET, "convert", "--to", "folded", "stacks.data").splitlines()
    stacks = [(stack.split(";"), int(count)) for stack, count in (x.rsplit(" ", 1) for x in lines)]
    reached = sum(count for frames, count in stacks if {"main", "markdown::main"} & set(frames))
    return f"{reached / sum(count for _, count in stacks):.1%}"


def frame_pointers() -> None:
    rows = []
    for pair in build_pairs():
        commands = {name: Command(pair.argv(binary, SHORTER)) for name, binary in
                    {"baseline": pair.without, "same": pair.without, "framed": pair.framed}.items()}
        require(len({output(*command.argv) for command in commands.values()}) == 1,
                f"the builds of {pair.name} print different results")
        speed = speeds(commands, ROUNDS)
        rows.append([pair.name, str(speed["framed"]), str(speed["same"]),
                     *(complete_stacks(pair, binary, method)
                       for binary in (pair.without, pair.framed)
                       for method in ("perf", "fp", "dwarf"))])
    print_table("Speed with frame pointers, and the stacks that reach main",
                ["", "Speed", "Same binary", "Without: `perf -g`", "`fp`", "`dwarf`",
                 "With: `perf -g`", "`fp`", "`dwarf`"], rows)
