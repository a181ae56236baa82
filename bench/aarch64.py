# SPDX-License-Identifier: MIT
"""Running ahead on AArch64, under emulation: whether bursts are right, how many are full, and how
close their edge counts are to those of qemu's log."""

import os
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

from edges import Edge, overlap
from measure import ROOT, WHET, output, print_table
from programs import Program, build, recipes

QEMU = "qemu-aarch64"
CHECKED_BRANCHES = 300_000
SMALLER = 100  # Than on the processor itself, since the log has a line for each block.
SECONDS = 30


def cross_build(program: Program) -> str:
    path = f"{program.name}-aarch64"
    if not os.path.exists(path):
        build(program, path, "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-static",
              "-mbranch-protection=standard")
    return os.path.abspath(path)


def direct_branches(binary: str) -> dict[int, int]:
    """The target of each direct branch."""
    listing = output("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", binary)
    pattern = r"^ +([0-9a-f]+):\t(?:b|bl|b\.\w+|[ct]bn?z)\t(?:.*, )?([0-9a-f]+) <"
    return {int(source, 16): int(target, 16)
            for source, target in re.findall(pattern, listing, re.MULTILINE)}


def exact_edges(argv: list[str], targets: dict[int, int]) -> Counter[Edge]:
    """qemu logs where each block starts, and the size of each as it first translates it."""
    pairs = output("sh", "-c", f"{QEMU} -cpu max,pauth-impdef=on,sve256=on -d exec,nochain,in_asm "
                   f"-D /dev/fd/3 {shlex.join(argv)} 3>&1 >/dev/null | awk -F / '"
                   "/^0x/ { last = substr($0, 3, 8) } "
                   "/^Trace/ { if (last) end[$2] = last; last = 0; n[from \" \" $2]++; "
                   "from = end[$2] } END { for (pair in n) print pair, n[pair] }'")
    edges: Counter[Edge] = Counter()
    for words in map(str.split, pairs.splitlines()):
        if len(words) == 3 and targets.get(int(words[0], 16)) == int(words[1], 16):
            edges[int(words[0], 16), int(words[1], 16)] += int(words[2])
    return edges


def sampled_edges(argv: list[str], targets: dict[int, int]) -> tuple[Counter[Edge], str]:
    """Also what `-v` says."""
    said = output(str(ROOT / "scripts" / "emulate-arm"),
                  f"whet record -v -N --branches --overhead 50 -o arm.data -- timeout {SECONDS} "
                  f"sh -c 'while :; do {shlex.join(argv)}; done' >/dev/null || true")
    edges: Counter[Edge] = Counter()
    text = output(WHET, "convert", "--to", "perf-script", "arm.data")
    for source, target in re.findall(r"0x([0-9a-f]+)/0x([0-9a-f]+)/", text):
        if targets.get(int(source, 16)) == int(target, 16):
            edges[int(source, 16), int(target, 16)] += 1
    return edges, said


def share(said: str, before: str) -> float:
    found = re.search(rf"([\d.]+){before}", said)
    return float(found[1]) if found else 0


def running_ahead() -> None:
    output(str(ROOT / "scripts" / "build-static"), "aarch64")
    output("cmake", "--build", str(ROOT / "build" / "aarch64"), "--target", "whet-check-trace")
    rows = []
    for program in recipes():
        binary = cross_build(program)
        inputs = [os.path.basename(path) for path in program.inputs]
        for path, name in zip(program.inputs, inputs):
            Path(name).write_bytes(Path(path).read_bytes())
        argv = [binary, *inputs, "1", str(program.size // SMALLER)]
        checked, wrong = subprocess.check_output(
            [QEMU, ROOT / "build" / "aarch64" / "whet-check-trace", str(CHECKED_BRANCHES), QEMU,
             *argv[:-1], str(program.size)], text=True).split()
        targets = direct_branches(binary)
        edges, said = sampled_edges(argv, targets)
        full = share(said, "% at full length") / (100 - share(said, "% at a system call"))
        rows.append([program.name, f"{wrong} in {int(checked):,} branches", f"{full:.2%}",
                     f"{overlap(edges, exact_edges(argv, targets)):.1%}",
                     f"{share(said, ' bursts of'):,.0f}"])
    print_table("Under emulation", ["", "Wrong bursts", "Full length", "Overlap", "Bursts"], rows)
