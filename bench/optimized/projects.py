# SPDX-License-Identifier: MIT
"""Real programs, each as a project that a user might hand to `whet pgo`.

Defaults are chosen on the tuning half alone. The held-out half only judges them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from programs import WORKLOADS, crates, headers

from . import inputs
from .inputs import MEASURED_SEED, TRAINING_SEED, write_documents
from .layout import copy, copy_crate, copy_driver, copy_go_module, debian_source, write_makefile

MAKE = "make -s -B -j2"
CARGO = "cargo build --quiet --release --locked"
GO = "go build"

Arguments = tuple[str, ...]


@dataclass(frozen=True)
class Server:
    """Lines of shell. `serve` stays in the foreground until it gets SIGTERM."""
    serve: str
    ready: str
    training_load: str
    measured_load: str


@dataclass(frozen=True)
class Project:
    """Commands run in the project's folder, and paths are relative to it."""
    name: str
    compiler: str  # "clang", "GCC", "rustc" or "Go".
    kind: str
    version: str
    is_held_out: bool
    write_files: Callable[["Project", Path], None] = field(repr=False)
    build: str  # A line of shell.
    binary: str
    train: Arguments = ()  # About a second's work.
    measure: Arguments = ()  # About a tenth of that, on other input.
    server: Server | None = None  # In place of `train` and `measure`.

    @property
    def label(self) -> str:
        return f"{self.name}-{self.compiler.lower()}"

    def lay_out(self, folder: Path) -> None:
        """Fills a new or empty folder. What it fetches stays in the current directory."""
        folder.mkdir(parents=True, exist_ok=True)
        self.write_files(self, folder.resolve())


def lua(project: Project, folder: Path) -> None:
    copy(crates() / "lua-src" / f"lua-{project.version}", folder, "*.[ch]")
    copy_driver("lua.c", folder)
    copy(WORKLOADS, folder, "mixed.lua")
    # Lua would seed its hashes and pivots from the clock, and cache C strings by address.
    write_makefile(folder, project.binary, project.compiler,
                   ["-DLUA_USE_POSIX", "'-Dluai_makeseed(L)=0'", "'-Dl_randomizePivot()=0'",
                    "-DSTRCACHE_N=1", "-DSTRCACHE_M=2", "-lm"])


def sqlite(project: Project, folder: Path) -> None:
    copy(crates() / "libsqlite3-sys" / "sqlite3", folder, "sqlite3.c")
    copy_driver("sqlite.c", folder)
    write_makefile(folder, project.binary, project.compiler,
                   ["-DSQLITE_THREADSAFE=0", "-DSQLITE_TEMP_STORE=3",
                    "-DSQLITE_OMIT_LOAD_EXTENSION"])


def json(project: Project, folder: Path) -> None:
    copy(headers("nlohmann-json3-dev", f"{project.version}-2"), folder, "nlohmann/**/*.hpp")
    copy_driver("json.cpp", folder)
    write_makefile(folder, project.binary, project.compiler,
                   ["-std=c++17", "-isystem.", "-DNDEBUG"])


def zstd(project: Project, folder: Path) -> None:
    copy(crates() / "zstd-sys" / "zstd" / "lib", folder,
         "*.h", "common/*.[ch]", "compress/*.[ch]", "decompress/*.[ch]")
    copy_driver("zstd.c", folder)
    write_makefile(folder, project.binary, project.compiler,
                   ["-I.", "-DDYNAMIC_BMI2=0", "-DZSTD_DISABLE_ASM"])


def markdown(project: Project, folder: Path) -> None:
    copy_crate(project.name, folder)


def tinyxml2(project: Project, folder: Path) -> None:
    copy(debian_source("tinyxml2", f"{project.version}+dfsg-3.1"), folder,
         "tinyxml2.cpp", "tinyxml2.h")
    copy_driver("tinyxml2.cpp", folder)
    copy(WORKLOADS, folder, "documents.h")
    write_makefile(folder, project.binary, project.compiler, ["-DNDEBUG"])
    write_documents(folder, "xml", inputs.xml, 40)


def goldmark(project: Project, folder: Path) -> None:
    copy_go_module(project.name, folder)
    write_documents(folder, "txt", inputs.markdown, 48)


def seeded(training_size: int, measured_size: int, *first: str) -> tuple[Arguments, Arguments]:
    """For a driver that takes a seed and a size."""
    return ((*first, str(TRAINING_SEED), str(training_size)),
            (*first, str(MEASURED_SEED), str(measured_size)))


def from_files(suffix: str, training_rounds: int, measured_rounds: int
               ) -> tuple[Arguments, Arguments]:
    """For a driver that takes a file of write_documents() and a number of rounds."""
    return (f"train.{suffix}", str(training_rounds)), (f"measure.{suffix}", str(measured_rounds))


def tuning_half() -> list[Project]:
    return [
        *(Project("lua", compiler, "C interpreter", "5.4.7", False, lua, MAKE, "lua",
                  *seeded(750, 80, "mixed.lua")) for compiler in ("clang", "GCC")),
        Project("sqlite", "clang", "C database", "3.46.0", False, sqlite, MAKE, "sqlite",
                *seeded(12000, 2000)),
        Project("json", "clang", "C++ parser, templates", "3.11.2", False, json, MAKE, "json",
                *seeded(1100, 120)),
        Project("zstd", "clang", "C compressor", "1.5.6", False, zstd, MAKE, "zstd",
                *seeded(15000, 2000)),
        Project("markdown", "rustc", "Rust Markdown renderer", "0.13.0", False, markdown, CARGO,
                "target/release/markdown", *seeded(2000, 220)),
        *(Project("tinyxml2", compiler, "C++ parser, virtual calls", "9.0.0", False, tinyxml2,
                  MAKE, "xml", *from_files("xml", 110, 12)) for compiler in ("clang", "GCC")),
        Project("goldmark", "Go", "Go Markdown renderer", "1.7.8", False, goldmark, GO, "goldmark",
                *from_files("txt", 12, 1)),
    ]


def projects() -> list[Project]:
    return tuning_half()
