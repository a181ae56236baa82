# SPDX-License-Identifier: MIT
"""Fetches sources into the current directory, and makes project folders of them."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Iterable

from measure import ROOT, output, require
from programs import WORKLOADS

DEBIAN_SOURCES = ("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
                  "http://deb.debian.org/debian bookworm main\n")
C_COMPILERS = {"clang": "clang-22", "GCC": "gcc"}
CXX_COMPILERS = {"clang": "clang++-22", "GCC": "g++"}


def debian_source(package: str, version: str) -> Path:
    """The upstream release in a source package, without Debian's patches."""
    folder = Path(f"{package}_{version}").resolve()
    if folder.exists():
        return folder
    with tempfile.TemporaryDirectory(dir=".") as name:
        # apt gets lists of its own, since few machines have those of source packages.
        scratch = Path(name).resolve()
        for part in ("lists/partial", "parts", "unpacked"):
            (scratch / part).mkdir(parents=True)
        (scratch / "sources.list").write_text(DEBIAN_SOURCES)
        apt = ("env", "-C", name, "apt-get", "-qq", f"-oDir::Cache={scratch}",
               f"-oDir::Etc::SourceList={scratch}/sources.list",
               f"-oDir::Etc::SourceParts={scratch}/parts", f"-oDir::State::Lists={scratch}/lists")
        output(*apt, "update")
        output(*apt, "source", "--download-only", f"{package}={version}")
        archive, = (path for path in scratch.glob("*.orig.tar.*") if path.suffix != ".asc")
        output("tar", "-xf", str(archive), "--no-same-owner", "-C", str(scratch / "unpacked"))
        entries = list((scratch / "unpacked").iterdir())
        os.rename(entries[0] if len(entries) == 1 else scratch / "unpacked", folder)
    return folder


def copy(source: Path, folder: Path, *patterns: str) -> None:
    """Copies the files that match, keeping their paths below `source`."""
    for pattern in patterns:
        found = [path for path in source.glob(pattern) if path.is_file()]
        require(bool(found), f"{source} has no {pattern}")
        for path in found:
            target = folder / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)


def copy_driver(name: str, folder: Path) -> None:
    """As main.c or main.cpp, since a library often has a file of the driver's name."""
    shutil.copy(WORKLOADS / name, folder / f"main{Path(name).suffix}")


def write_makefile(folder: Path, binary: str, compiler: str, flags: Iterable[str] = ()) -> None:
    """Makes an object of every source in the folder. Flags may name libraries."""
    # The largest come first, so that the jobs of a parallel build end together.
    sources = sorted((path for path in folder.rglob("*") if path.suffix in (".c", ".cc", ".cpp")),
                     key=lambda path: (-path.stat().st_size, path))
    objects = " ".join(str(path.relative_to(folder).with_suffix(".o")) for path in sources)
    if any(path.suffix != ".c" for path in sources):
        driver, options, command = "CXX", "CXXFLAGS", CXX_COMPILERS[compiler]
    else:
        driver, options, command = "CC", "CFLAGS", C_COMPILERS[compiler]
    flags = list(flags)
    (folder / "Makefile").write_text(f"""\
{driver} = {command}
{options} = -O2
CPPFLAGS = {" ".join(flag for flag in flags if not flag.startswith("-l"))}
LDLIBS = {" ".join(flag for flag in flags if flag.startswith("-l"))}
OBJECTS = {objects}

{binary}: $(OBJECTS)
\t$({driver}) $({options}) $(LDFLAGS) $(OBJECTS) $(LDLIBS) -o $@

clean:
\trm -f {binary} $(OBJECTS)
""")


def copy_crate(name: str, folder: Path) -> None:
    copy(ROOT / "bench" / name, folder, "Cargo.toml", "Cargo.lock", "src/*.rs")
    output("cargo", "fetch", "--quiet", "--locked", "--manifest-path", str(folder / "Cargo.toml"))


def copy_go_module(name: str, folder: Path) -> None:
    copy(ROOT / "bench" / name, folder, "go.mod", "go.sum", "*.go")
    output("go", "-C", str(folder), "mod", "vendor")
