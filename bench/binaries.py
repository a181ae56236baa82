# SPDX-License-Identifier: MIT
"""Addresses to source in large programs, beside addr2line (Rust), LLVM and GNU."""

import os
import random
import re
import shutil
import statistics
import subprocess
from pathlib import Path

from measure import (WHET, Command, Cost, cargo_build, cargo_install, cmake_build, compare, output,
                     print_costs, require, run)

FLAGS = ["-a", "-f", "-i", "-C", "-e"]
CEPH = "16.2.15+ds-0+deb12u2"
COUNTS = (1, 1000, 10000)
ROUNDS = 5
SINGLES = 20  # Addresses that are each looked up alone.
AGREEMENT = 0.98  # The tools differ on padding between functions.
OURS, RUST = "`whet addr2line`", "addr2line crate, our driver"
FLOOR = "Floor: libdeflate on the whole sections"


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


def ceph_osd() -> str:
    return unpack("ceph-osd.debug", "ceph-osd-dbg", CEPH,
                  "./usr/lib/debug/.build-id/fb/66b3cec5f264a2f863d96fa875eb4ae39bb0bf.debug")


def workbench() -> str:
    """Held out: nothing was tuned on it."""
    return unpack("workbench.debug", "connectome-workbench-dbg", "1.5.0-2+b1",
                  "./usr/lib/debug/.build-id/79/c0813f16211017f922c33c45d5025c5ffafedc.debug")


def programs() -> list[str]:
    kernel = unpack("vmlinux", "linux-image-6.1.0-59-cloud-amd64-dbg", "6.1.195-1",
                    "./usr/lib/debug/boot/vmlinux-6.1.0-59-cloud-amd64")
    return [shutil.which("python3.11d") or "python3.11d", kernel, ceph_osd(),
            decompress("ceph-osd.plain.debug", ceph_osd())]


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


def quick_tools() -> dict[str, list[str]]:
    os.environ["CARGO_PROFILE_RELEASE_LTO"] = "fat"
    return {OURS: [WHET, "addr2line"],
            RUST: [cargo_build("addr2line", "addr2line-driver", "addr2line")]}


def binaries() -> None:
    quick = quick_tools()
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


def compressed() -> None:
    """The cost of one address depends on how far into the section its unit is, so that is a mean
    over many."""
    tools, floor = quick_tools(), cmake_build("whet-inflate-floor")
    for program in (ceph_osd(), workbench()):
        commands = {name: Command([*argv, *FLAGS, program], "addresses.txt", f"answers{number}.txt")
                    for number, (name, argv) in enumerate(tools.items())}
        commands[FLOOR] = Command([floor, program])
        addresses = Path(write_addresses(program, 1000)).read_text().splitlines(keepends=True)
        print_costs(f"{program}, 1,000 addresses", compare(commands, ROUNDS))
        require(agreement(commands[OURS], commands[RUST]) >= AGREEMENT,
                f"{program}: the lines differ from those of {RUST}")
        singles = []
        # Addresses come in the order of their units, roughly, so even steps spread the units too.
        step = len(addresses) // SINGLES
        for address in sorted(addresses, key=lambda line: int(line, 16))[step // 2::step]:
            Path("addresses.txt").write_text(address)
            singles.append(compare(commands, 1))
        print_costs(f"{program}, one address: the mean of {SINGLES}",
                    {name: Cost(statistics.mean(costs[name].wall for costs in singles),
                                statistics.mean(costs[name].cpu for costs in singles),
                                statistics.mean(costs[name].peak for costs in singles))
                     for name in commands})
