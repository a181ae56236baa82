# SPDX-License-Identifier: MIT
"""Exact counts of a program's taken branches, from callgrind, and how near others come to them."""

import json
import os
import re
import zlib
from collections import Counter
from pathlib import Path
from typing import Callable, Iterable, Mapping, Optional, Sequence

from measure import output, require

Edge = tuple[int, int]

CALLGRIND = ["valgrind", "-q", "--tool=callgrind", "--collect-jumps=yes", "--dump-instr=yes",
             "--dump-line=no", "--compress-pos=no", "--compress-strings=no", "--skip-plt=no",
             "--separate-recs=1", "--vex-guest-chase=no"]
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t(?:(?:bnd|notrack|repz|addr32|data16|[cd]s) )*(\S+) *"
                         r"([0-9a-f]+(?= <))?", re.MULTILINE)


def instructions(binary: str) -> dict[int, tuple[str, Optional[int]]]:
    """For each address in .text, in order, the mnemonic and the target if it is a direct branch."""
    listing = output("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary)
    return {int(address, 16): (mnemonic, int(target, 16) if target else None)
            for address, mnemonic, target in INSTRUCTION.findall(listing)}


def comparable(binary: str) -> Callable[[int, int], bool]:
    """Tells whether an edge lies within .text and is no return. A direct jump to the next
    instruction is left out too, because callgrind cannot tell it from falling through."""
    code = instructions(binary)
    start, last = min(code), max(code)
    left_out = {address for (address, (mnemonic, target)), following
                in zip(code.items(), [*code, 0][1:])
                if mnemonic.startswith("ret") or (mnemonic[0] == "j" and target == following)}
    return lambda source, target: (start <= source <= last and start <= target <= last
                                   and source not in left_out)


def read_callgrind(lines: Iterable[str], binary: str) -> Counter[Edge]:
    """A record gives a count and a target, and the line after it the source. Addresses are those
    in each object's file, so other objects' can coincide with the binary's."""
    edges: Counter[Edge] = Counter()
    stream = iter(lines)
    caller = callee = ""
    for line in stream:
        key, _, rest = line.rstrip("\n").partition("=")
        if key == "ob":
            caller = callee = rest
        elif key == "cob":
            callee = rest
        elif key in ("calls", "jump", "jcnd"):
            count, target = rest.split()  # That of jcnd is taken/executed.
            source = next(stream).split()[0]
            if caller == callee == binary:
                edges[int(source, 16), int(target, 16)] += int(count.partition("/")[0])
            callee = caller
    return edges


def count_edges(binary: str, argv: Sequence[str]) -> Counter[Edge]:
    path = Path(f"{binary}.callgrind")
    output(*CALLGRIND, f"--callgrind-out-file={path}", *argv)
    with path.open(errors="replace") as lines:
        recorded = read_callgrind(lines, os.path.realpath(binary))
    path.unlink()
    code, counted = instructions(binary), comparable(binary)

    def taken(source: int, target: int) -> bool:
        """callgrind also records repeated string instructions, and falling into a function."""
        mnemonic, encoded = code[source]
        return mnemonic.startswith(("j", "call", "loop")) and encoded in (None, target)

    return Counter({edge: count for edge, count in recorded.items()
                    if count and counted(*edge) and taken(*edge)})


def exact_edges(binary: str, argv: Sequence[str]) -> Counter[Edge]:
    """How often each comparable edge is taken when argv runs the binary, which must not be PIE.
    Cached for each argv, until the binary or a file that argv names changes."""
    key = [os.stat(path).st_mtime_ns for path in (binary, *argv[1:]) if os.path.isfile(path)]
    cache = Path(f"{binary}.{zlib.crc32(json.dumps(list(argv[1:])).encode()):08x}.edges")
    saved = json.loads(cache.read_text()) if cache.exists() else {}
    if saved.get("key") != key:
        edges = count_edges(binary, argv)
        require(bool(edges), f"callgrind saw no branches in {binary}")
        saved = {"key": key, "edges": [[*edge, count] for edge, count in sorted(edges.items())]}
        cache.write_text(json.dumps(saved))
    return Counter({(source, target): count for source, target, count in saved["edges"]})


def overlap(a: Mapping[Edge, float], b: Mapping[Edge, float]) -> float:
    """1 if each edge has the same share of both totals, and 0 if they have no edge in common."""
    total_a, total_b = sum(a.values()), sum(b.values())
    if not total_a or not total_b:
        return 0.0
    return sum(min(count / total_a, b.get(edge, 0) / total_b) for edge, count in a.items())
