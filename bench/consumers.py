# SPDX-License-Identifier: MIT
"""Feedback for GCC and BOLT, beside create_gcov and perf2bolt."""

import struct
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

from measure import WHET, Command, compare, output, print_costs, print_table, require
from programs import build, programs

ROUNDS = 5
COMPRESSED = 81  # The type of a record.


def records(data: bytes) -> list[bytes]:
    """Those that are whole."""
    found, at = [], 0
    while at + 8 <= len(data):
        size = struct.unpack_from("<H", data, at + 6)[0]
        found.append(data[at:at + size])
        at += size
    return found if at <= len(data) else found[:-1]


def write_uncompressed(source: str, path: str) -> None:
    """create_gcov 0.19 reads no compressed records. The copy has no feature sections."""
    data = Path(source).read_bytes()
    start, size = struct.unpack_from("<QQ", data, 40)
    packed = b"".join(record[8:] for record in records(data[start:start + size])
                      if record[0] == COMPRESSED)
    # The stream is flushed but never ended, which zstd reports as an error.
    unpacked = subprocess.run(["zstd", "-dc"], input=packed, capture_output=True, check=False)
    plain = b"".join(records(unpacked.stdout))
    Path(path).write_bytes(data[:48] + struct.pack("<Q", len(plain)) + data[56:72] + bytes(32)
                           + data[104:start] + plain)


def edges(path: str) -> Counter[str]:
    """Without those from the PLT, which BOLT does not use."""
    lines = (line.rsplit(" ", 2) for line in Path(path).read_text().splitlines())
    return Counter({edge: int(count) for edge, _, count in lines
                    if not edge.split()[1].endswith("@PLT")})


def consumers() -> None:
    rows = []
    for program in programs():
        program = replace(program, compiler="g++" if "++" in program.compiler else "gcc")
        binary = build(program, f"{program.name}-gcc", "-Wl,--emit-relocs")
        argv = program.command(binary, 1)
        output(WHET, "record", "-q", "--no-cache", "--branches=run-ahead", "--overhead", "50", "-o",
               "packed.data", "--", *argv)
        write_uncompressed("packed.data", "plain.data")
        ours = [WHET, "profgen", "-q", "--binary", binary, "packed.data", "--to"]
        print_costs(f"{program.name}, for GCC", compare({
            "whet": Command([*ours, "gcc", "-o", "ours.gcov"]),
            "create_gcov": Command(["create_gcov", f"--binary={binary}", "--profile=plain.data",
                                    "--gcov=theirs.gcov", "--gcov_version=1"])}, ROUNDS))
        print_costs(f"{program.name}, for BOLT", compare({
            "whet": Command([*ours, "bolt", "-o", "ours.fdata"]),
            "perf2bolt": Command(["perf2bolt-22", "-p", "packed.data", "-o", "theirs.fdata",
                                  binary])}, ROUNDS))
        rebuilt = build(program, f"{program.name}-afdo", "-w", "-fauto-profile=ours.gcov")
        said = subprocess.run(["llvm-bolt-22", binary, "--data", "ours.fdata", "-o", "bolted",
                               "--reorder-blocks=ext-tsp", "--split-functions"], check=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
        require("invalid" not in said, f"llvm-bolt finds fault with {program.name}: {said}")
        require(len({output(*program.command(path, 1)) for path in (binary, rebuilt, "bolted")})
                == 1, f"the builds of {program.name} print different results")
        a, b = edges("ours.fdata"), edges("theirs.fdata")
        rows.append([program.name, f"{len(a | b):,}", f"{sum(a[e] != b[e] for e in a | b)}",
                     f"{((a - b) + (b - a)).total() / b.total():.4%}"])
    print_table("Edges beside perf2bolt's", ["", "Edges", "That differ", "Of all counts"], rows)
