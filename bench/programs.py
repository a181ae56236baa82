# SPDX-License-Identifier: MIT
"""Four programs that take the same branches in every run with the same seed."""

import os
from dataclasses import dataclass
from pathlib import Path

from measure import ROOT, output

WORKLOADS = ROOT / "bench" / "workloads"
FLAGS = ("-O2", "-gdwarf-4", "-no-pie", "-fno-pie")  # valgrind 3.19 cannot read clang's DWARF 5.


@dataclass(frozen=True)
class Program:
    name: str
    compiler: str
    sources: tuple[str, ...]  # Our driver comes first.
    flags: tuple[str, ...]
    size: int  # In the driver's own unit; about two seconds' worth.
    inputs: tuple[str, ...] = ()

    @property
    def binary(self) -> str:
        """Where programs() leaves the plain build."""
        return os.path.abspath(self.name)

    def command(self, binary: str, seed: int) -> list[str]:
        return [os.path.abspath(binary), *self.inputs, str(seed), str(self.size)]


def build(program: Program, path: str, *extra_flags: str) -> str:
    """Always compiles. Returns the absolute path."""
    output(program.compiler, *FLAGS, *program.sources, *program.flags, *extra_flags, "-o", path)
    return os.path.abspath(path)


def crates() -> Path:
    if not Path("crates").exists():
        output("cargo", "vendor", "--quiet", "--locked", "--respect-source-config",
               "--manifest-path", str(ROOT / "bench" / "sources" / "Cargo.toml"), "crates.partial")
        os.rename("crates.partial", "crates")
    return Path("crates").resolve()


def headers(package: str, version: str) -> Path:
    folder = Path(f"{package}_{version}")
    if not folder.exists():
        archive = f"{folder}_all.deb"
        output("apt-get", "-qq", "download", f"{package}={version}")
        output("dpkg-deb", "-x", archive, "headers.partial")
        os.rename("headers.partial", folder)
        os.unlink(archive)
    return folder.resolve() / "usr" / "include"


def sources(driver: str, folder: Path, *patterns: str) -> tuple[str, ...]:
    found = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return tuple(str(path) for path in (WORKLOADS / driver, *found))


def recipes() -> list[Program]:
    lua = crates() / "lua-src" / "lua-5.4.7"
    sqlite = crates() / "libsqlite3-sys" / "sqlite3"
    zstd = crates() / "zstd-sys" / "zstd" / "lib"
    json = headers("nlohmann-json3-dev", "3.11.2-2")
    return [
        # Lua would seed its hashes and pivots from the clock, and cache C strings by address.
        Program("lua", "clang-22", sources("lua.c", lua, "*.c"),
                ("-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0",
                 "-DSTRCACHE_N=1", "-DSTRCACHE_M=2", "-lm"),
                1000, (str(WORKLOADS / "mixed.lua"),)),
        # SQLite would test the precision of long double, which is lower under valgrind.
        Program("sqlite", "clang-22", sources("sqlite.c", sqlite, "sqlite3.c"),
                ("-DSQLITE_THREADSAFE=0", "-DSQLITE_TEMP_STORE=3", "-DSQLITE_OMIT_LOAD_EXTENSION",
                 "-DLONGDOUBLE_TYPE=double"), 16000),
        # zstd would choose its code by CPUID, which valgrind answers in its own way.
        Program("zstd", "clang-22",
                sources("zstd.c", zstd, "common/*.c", "compress/*.c", "decompress/*.c"),
                (f"-I{zstd}", "-DDYNAMIC_BMI2=0", "-DZSTD_DISABLE_ASM"), 19000),
        Program("json", "clang++-22", sources("json.cpp", json),
                ("-std=c++17", f"-isystem{json}", "-DNDEBUG"), 1800),
    ]


def programs() -> list[Program]:
    """Builds those that are missing, or older than their drivers."""
    found = recipes()
    for program in found:
        if (not os.path.exists(program.binary)
                or os.path.getmtime(program.binary) < os.path.getmtime(program.sources[0])):
            build(program, program.binary)
    return found
