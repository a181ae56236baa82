# SPDX-License-Identifier: MIT
"""Compares whet with GNU addr2line and llvm-symbolizer, and counts the differences by cause.

It asks about 10,000 seeded random addresses of each program's code. The models' answers are kept
and used again. A difference without a known cause is printed, and fails the suite.
"""

import bisect
import json
import random
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from binaries import programs
from measure import WHET, print_table, require

COUNT = 10000
UNEXPLAINED = "unexplained"


class Frame(NamedTuple):
    function: str
    file: str
    line: int
    rest: str  # All else that the style shows, but for the next.
    start_file: str = ""


Answer = list[Frame]


def run(command: list[str], stdin: str = "") -> str:
    return subprocess.run(
        command, input=stdin, capture_output=True, check=True, text=True
    ).stdout


class Layout:
    """Where the binary has code and symbols, by binutils' account."""

    def __init__(self, binary: str) -> None:
        self.binary = binary
        pattern = r"\] (\S+) +\S+ +(\w+) \w+ (\w+) \w+ +\w*X"
        found = re.findall(pattern, run(["readelf", "-SW", binary]))
        self.sections = [(name, int(start, 16), int(size, 16)) for name, start, size in found]
        rows = [line.split() for line in run(["nm", "-nS", "--defined-only", binary]).splitlines()]
        self.addresses = {row[-1]: row[0] for row in rows}
        self.symbols = sorted(
            (int(row[0], 16), int(row[1], 16) if len(row[1]) > 1 else 0) for row in rows
        )

    def sample(self) -> list[int]:
        seeded = random.Random(1)
        chosen = seeded.choices(self.sections, [size for _, _, size in self.sections], k=COUNT)
        return [start + seeded.randrange(size) for _, start, size in chosen]

    def section(self, address: int) -> tuple[str, int]:
        """Its name and start."""
        return next((name, at) for name, at, size in self.sections if 0 <= address - at < size)

    def are_aliases(self, one: str, other: str) -> bool:
        return one in self.addresses and self.addresses[one] == self.addresses.get(other)

    def is_gap(self, address: int) -> bool:
        start, size = self.symbols[bisect.bisect(self.symbols, (address, 1 << 64)) - 1]
        return 0 < size <= address - start


def parse_gnu(output: str) -> list[Answer]:
    answers = []
    for reply in re.split(r"^0x[0-9a-f]+\n", output, flags=re.M)[1:]:
        lines = reply.splitlines()
        frames = []
        for function, place in zip(lines[::2], lines[1::2]):
            file, _, after = place.rpartition(":")
            line, _, rest = after.partition(" ")
            frames.append(Frame(function, file, int(line.replace("?", "0")), line + rest))
        answers.append(frames)
    return answers


def parse_llvm(output: str) -> list[Answer]:
    def parse(frame: dict[str, Any]) -> Frame:
        function, file, line, start_file = map(
            frame.pop, ("FunctionName", "FileName", "Line", "StartFileName"))
        return Frame(function, file, line, str(frame), start_file)

    return [list(map(parse, json.loads(line)["Symbol"])) for line in output.splitlines()]


def places(answer: Answer) -> list[tuple[str, int]]:
    return [(frame.file, frame.line) for frame in answer]


def is_doubled(ours: str, theirs: str) -> bool:
    """Whether the model put a relative directory before a path that already starts with it."""
    return theirs.endswith("/" + ours) and ours.startswith(theirs[: -len(ours)])


def undouble(ours: Answer, theirs: Answer) -> Answer:
    if len(ours) != len(theirs):
        return theirs
    return [b._replace(file=a.file) if is_doubled(a.file, b.file) else b
            for a, b in zip(ours, theirs)]


def explain_gnu(layout: Layout, address: int, ours: Answer, theirs: Answer, llvm: Answer) -> str:
    """`llvm` is llvm-symbolizer's own answer, which settles who is wrong."""
    if ours == theirs:
        return "equal"
    theirs, llvm = undouble(ours, theirs), undouble(ours, llvm)
    if ours == theirs:
        return "directory joined twice"
    if layout.is_gap(address) and ours[0].function == "??" and len(ours) == 1:
        return "gap wider than padding"
    if places(ours) != places(theirs):
        if places(ours) != places(llvm):
            alone = parse_gnu(run(["addr2line", "-afiCe", layout.binary, hex(address)]))
            return "depends on earlier requests" if alone == [ours] else UNEXPLAINED
        if len(ours) != len(theirs):
            return "inlined calls lost"
        return "wrong file or line"
    if [frame.rest for frame in ours] != [frame.rest for frame in theirs]:
        return UNEXPLAINED
    if len(ours) > 1 and ours[0].function != theirs[0].function and ours[1:-1] == theirs[1:-1]:
        return "inlined function named by the symbol" if is_bare(llvm[0]) else UNEXPLAINED
    if ours[:-1] == theirs[:-1] and layout.are_aliases(ours[-1].function, theirs[-1].function):
        return "another name of the same code"
    if ours[:-1] == theirs[:-1] and llvm[-1].function.startswith("_Z"):
        short = theirs[-1].function.partition("<")[0]
        return "bare name for a mangled symbol" if short in ours[-1].function else UNEXPLAINED
    return UNEXPLAINED


def is_bare(frame: Frame) -> bool:
    return not frame.function.startswith(("_Z", "_R"))


def explain_llvm(layout: Layout, address: int, *answers: Answer) -> str:
    ours, theirs, our_mangled, their_mangled = answers
    if ours == theirs:
        return "equal"
    if our_mangled == their_mangled:
        return "spelling of a demangled name"
    if len(ours) == len(theirs) and our_mangled == [
            b._replace(start_file=b.start_file or a.start_file)
            for a, b in zip(our_mangled, their_mangled)]:
        return "no start file"
    if "plt" in layout.section(address)[0] and places(ours) == [("", 0)]:
        return "entry of the PLT"
    label = layout.addresses.get(their_mangled[0].function)
    if label and not ours[0].function and places(ours) == places(theirs):
        if int(label, 16) <= layout.section(address)[1]:
            return "label of an earlier section"
    mended = undouble(our_mangled, their_mangled)
    if mended != their_mangled and [f[:3] for f in our_mangled] == [f[:3] for f in mended]:
        return "directory joined twice"
    return UNEXPLAINED


def classify(binary: str) -> Counter[str]:
    folder = Path(f"{Path(binary).name}.answers")
    folder.mkdir(exist_ok=True)
    layout = Layout(binary)
    addresses = layout.sample()
    requests = "".join(f"{address:#x}\n" for address in addresses)

    def both(name: str, ours: str, model: str, *flags: str) -> tuple[str, str]:
        saved = folder / name
        if not saved.exists():
            saved.write_text(run([model, "-e", binary, *flags], requests))
        return run([WHET, ours, "-e", binary, *flags], requests), saved.read_text()

    as_json = ("symbolize", "llvm-symbolizer-22", "--output-style=JSON")
    gnu = map(parse_gnu, both("gnu", "addr2line", "addr2line", "-afiC"))
    llvm = map(parse_llvm, both("llvm", *as_json))
    mangled = map(parse_llvm, both("llvm-mangled", *as_json, "--no-demangle"))
    counts: Counter[str] = Counter()
    for address, *answers in zip(addresses, *gnu, *llvm, *mangled, strict=True):
        our_gnu, their_gnu, our_llvm, their_llvm, our_mangled, their_mangled = answers
        causes = [
            ("GNU", explain_gnu(layout, address, our_gnu, their_gnu, their_mangled), 0),
            ("LLVM", explain_llvm(layout, address, *answers[2:]), 2),
        ]
        for model, cause, first in causes:
            counts[f"{model}: {cause}"] += 1
            if cause == UNEXPLAINED and counts[f"{model}: {cause}"] <= 4:
                print(f"{model} {address:#x}\n ours {answers[first]}\n  its {answers[first + 1]}")
    return counts


def agreement() -> None:
    counts = {Path(binary).name: classify(binary) for binary in programs()}
    causes = sorted({cause for found in counts.values() for cause in found})
    print_table(f"Answers to {COUNT:,} addresses, by how they differ", ["", *counts],
                [[cause, *(f"{found[cause]:,}" for found in counts.values())] for cause in causes])
    require(not any(UNEXPLAINED in cause for cause in causes), "a difference has no known cause")
