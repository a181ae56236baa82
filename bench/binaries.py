# SPDX-License-Identifier: MIT
"""Addresses to source in large programs, beside addr2line (Rust), LLVM and GNU."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from measure import (WHET, Command, cargo_build, cargo_install, compare, output, print_costs,
                     require, run)

FLAGS = ["-a", "-f", "-i", "-C", "-e"]
CEPH = "16.2.15+ds-0+deb12u2"
COUNTS = (1, 1000, 10000)
ROUNDS = 5
AGREEMENT = 0.98  # The tools differ on padding between functions.
OURS, RUST = "`whet addr2line`", "addr2line crate, our driver"


def unpack(path: str, package: str, version: str, member: str) -> str:
    if not Path(path).exists():
        archive = Path(f"{package}_{version}_amd64.deb")
        if not archive.exists():
            output("apt-get", "-qq", "download", f"{package}:amd64={version}")
        with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", archive],
                              stdout=subprocess.PIPE) as tar, open("partial", "wb") as out:
            subprocess.run(["tar", "-xO", member], stdin=tar.stdout, stdout=out, check=True)
        os.rename("partial", path)
        archive.unlink()
    return path


def decompress(path: str, source: str) -> str:
    if not Path(path).exists():
        output("objcopy", "--decompress-debug-sections", source, "partial")
        os.rename("partial", path)
    return path


def programs() -> list[str]:
    kernel = unpack("vmlinux", "linux-image-6.1.0-59-cloud-amd64-dbg", "6.1.195-1",
                    "./usr/lib/debug/boot/vmlinux-6.1.0-59-cloud-amd64")
    ceph = unpack("ceph-osd.debug", "ceph-osd-dbg", CEPH,
                  "./usr/lib/debug/.build-id/fb/66b3cec5f264a2f863d96fa875eb4ae39bb0bf.debug")
    return [shutil.which("python3.11d") or "python3.11d", kernel, ceph,
            decompress("ceph-osd.plain.debug", ceph)]


def write_addresses(program: str, count: int) -> str:
    """Seeded, and spread evenly over the bytes of the functions in the symbol table."""
    functions = re.findall(r"^(\w+) (\w+) [tTW] ", output("nm", "-S", "-p", program), re.MULTILINE)
    spans = sorted({(int(start, 16), int(size, 16)) for start, size in functions})
    chooser = random.Random(count)
    chosen = chooser.choices(spans, [size for _, size in spans], k=count)
    Path("addresses.txt").write_text(
        "".join(f"{start + chooser.randrange(size):#x}\n" for start, size in chosen))
    return "addresses.txt"


def lines_of(path: str) -> list[list[str]]:
    """For each address, the line numbers of its frames."""
    answers = re.split(r"^0x[0-9a-f]+$", Path(path).read_text(errors="replace"), flags=re.MULTILINE)
    return [re.findall(r":([1-9]\d*)(?: \(discriminator \d+\))?$", answer, re.MULTILINE)
            for answer in answers[1:]]


def agreement(ours: Command, peer: Command) -> float:
    got, want = lines_of(ours.stdout), lines_of(peer.stdout)
    require(len(got) == len(want) and any(want), f"{peer.stdout} does not answer the addresses")
    return sum(a == b for a, b in zip(got, want)) / len(want)


def binaries() -> None:
    os.environ["CARGO_PROFILE_RELEASE_LTO"] = "fat"
    quick = {OURS: [WHET, "addr2line"],
             RUST: [cargo_build("addr2line", "addr2line-driver", "addr2line")]}
    slow = {"addr2line crate, its command":
            [cargo_install("addr2line", "0.27.1", "addr2line", "--features", "bin")],
            "LLVM 22": ["llvm-addr2line-22"], "GNU": ["addr2line"]}
    for program in programs():
        for count in COUNTS:
            addresses = write_addresses(program, count)
            commands = {name: Command([*argv, *FLAGS, program], addresses, f"answers{number}.txt")
                        for number, (name, argv) in enumerate({**quick, **slow}.items())}
            costs = compare({name: commands[name] for name in quick}, ROUNDS)
            costs.update({name: run(commands[name]) for name in slow})
            print_costs(f"{Path(program).name}, addresses: {count:,}", costs)
            shares = {name: agreement(commands[OURS], commands[name]) for name in list(costs)[1:]}
            print("\nSame lines: " + ", ".join(f"{name} {x:.2%}" for name, x in shares.items()))
            require(shares[RUST] >= AGREEMENT, f"{program}: the lines differ from those of {RUST}")
