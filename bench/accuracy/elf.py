# SPDX-License-Identifier: MIT
"""Places in 64-bit little-endian binaries, and the functions that hold them."""

import os
import struct
import subprocess
from bisect import bisect
from functools import cache
from typing import NamedTuple

PT_LOAD = 1
PT_GNU_EH_FRAME = 0x6474E550
VDSO = "[vdso]"


class Frame(NamedTuple):
    binary: str  # Empty if the profiler does not know it.
    offset: int  # In the file; or an address, if the binary is unknown.


class Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


@cache
def binary_at(path: str) -> str:
    """One spelling for each binary. Empty for what is no file, such as `[unknown]`."""
    if "vdso" in path:
        return VDSO
    return os.path.realpath(path) if os.path.isfile(path) else ""


@cache
def segments(binary: str) -> list[Segment]:
    """Empty for a file of data, in which a wrong frame may lie."""
    with open(binary, "rb") as file:
        header = file.read(58)
        if not header.startswith(b"\x7fELF"):
            return []
        start, size, count = struct.unpack("<32xQ14xHH", header)
        file.seek(start)
        return [Segment._make(struct.unpack_from("<I4xQQ8xQ", file.read(size)))
                for _ in range(count)]


def base_address(binary: str) -> int:
    return next(each.address for each in segments(binary) if each.kind == PT_LOAD)


def frame_at(binary: str, address: int) -> Frame:
    """The address is the binary's own, as in its symbols."""
    for each in segments(binary):
        if each.kind == PT_LOAD and 0 <= address - each.address < each.size:
            return Frame(binary, address - each.address + each.offset)
    return Frame(binary, address)


def unwind_entries(binary: str) -> list[int]:
    """The addresses in the search table of .eh_frame_hdr, which stripping leaves."""
    for each in segments(binary):
        if each.kind == PT_GNU_EH_FRAME:
            with open(binary, "rb") as file:
                file.seek(each.offset + 12)
                table = file.read(each.size - 12)
            return [each.address + start for start, _ in struct.iter_unpack("<ii", table)]
    return []


@cache
def functions(binary: str) -> tuple[list[int], list[str]]:
    """The offsets at which functions start, in order, and their names."""
    short = os.path.basename(binary)
    names = {address: f"{short}+{address:#x}" for address in unwind_entries(binary)}
    for table in ("--dynamic", "--no-sort"):
        listing = subprocess.run(["nm", "--defined-only", table, binary], text=True,
                                 capture_output=True, check=False).stdout
        for address, kind, name in (line.split(" ", 2) for line in listing.splitlines()):
            if kind in "TtWi":
                names[int(address, 16)] = name
    starts = sorted(names)
    return [frame_at(binary, start).offset for start in starts], [names[each] for each in starts]


class Function(NamedTuple):
    name: str
    start: Frame


@cache
def function_of(frame: Frame) -> Function:
    if frame.binary in ("", VDSO):
        return Function(frame.binary or "[unknown]", Frame(frame.binary, 0))
    starts, names = functions(frame.binary)
    index = bisect(starts, frame.offset) - 1
    if index < 0:
        return Function(os.path.basename(frame.binary), Frame(frame.binary, 0))
    return Function(names[index], Frame(frame.binary, starts[index]))
