# SPDX-License-Identifier: MIT
"""whet profdata beside llvm-profdata, on the profile of a very large C++ program."""

import filecmp
import random
from pathlib import Path
from typing import Iterator

from measure import WHET, Command, compare, output, print_costs, require

LLVM = "llvm-profdata-22"
FUNCTIONS = 200_000
SYMBOLS = 1_000_000
WORDS = ("absl allocator arena base buffer builder cache channel client context detail element "
         "handler index internal iterator manager message node parser query reader request server "
         "storage stream string table value vector visitor writer").split()


def mangled_names(count: int) -> list[str]:
    """Like real ones, they share long prefixes."""
    rng = random.Random(1)

    def name(number: int) -> str:
        parts = [*rng.choices(WORDS[:6], k=2), *rng.choices(WORDS, k=rng.randrange(1, 6)),
                 f"{rng.choice(WORDS)}{number}"]
        return "_ZN" + "".join(f"{len(part)}{part}" for part in parts) + "EPKcm"

    return [name(number) for number in range(count)]


def body(shape: random.Random, counts: random.Random, names: list[str],
         depth: int) -> Iterator[str]:
    def count() -> int:
        return counts.getrandbits(counts.randrange(1, 20))

    indent = " " * depth
    for line in range(shape.randrange(1, 24 if depth == 1 else 8)):
        site = f"{line}.{shape.randrange(1, 5)}" if shape.random() < 0.2 else str(line)
        calls = shape.choices(names, k=shape.choice([0] * 12 + [1, 1, 2]))
        yield f"{indent}{site}: {count()}{''.join(f' {name}:{count()}' for name in calls)}\n"
    for line in range(shape.randrange(0, 4 - depth) if depth < 3 else 0):
        yield f"{indent}{line + 30}: {shape.choice(names)}:{count()}\n"
        yield from body(shape, counts, names, depth + 1)


def make_profiles() -> str:
    """Two hosts' profiles of one binary, written by llvm-profdata. Returns a function's name."""
    symbols = mangled_names(SYMBOLS)
    names = symbols[:FUNCTIONS]
    for host in (1, 2):
        if Path(f"host{host}.prof").exists():
            continue
        Path("symbols.txt").write_text("\n".join(symbols))
        shape, counts = random.Random(0), random.Random(host)
        with open("host.txt", "w") as text:
            for name in names:
                text.write(f"{name}:{counts.getrandbits(24)}:{counts.getrandbits(10)}\n")
                text.writelines(body(shape, counts, names, 1))
        output(LLVM, "merge", "--sample", "host.txt", "--prof-sym-list=symbols.txt", "-o",
               "host.tmp")
        Path("host.tmp").rename(f"host{host}.prof")
    return names[FUNCTIONS // 2]


def race(title: str, rounds: int, *arguments: str) -> None:
    print_costs(title, compare({
        "whet profdata": Command([WHET, "profdata", *arguments, "-o", "ours.out"]),
        "llvm-profdata": Command([LLVM, *arguments, "-o", "theirs.out"]),
    }, rounds))
    require(filecmp.cmp("ours.out", "theirs.out", shallow=False), f"{title}: the outputs differ")


def profdata() -> None:
    function = make_profiles()
    size = Path("host1.prof").stat().st_size / 1e6
    what = f"{FUNCTIONS:,} functions and {SYMBOLS:,} listed symbols, {size:.0f} MB"
    race(f"Merging one profile of {what}", 3, "merge", "--sample", "host1.prof")
    race("Merging two such profiles", 3, "merge", "--sample", "host1.prof", "host2.prof")
    race("Showing one function", 7, "show", "--sample", f"--function={function}", "host1.prof")
