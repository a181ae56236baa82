# SPDX-License-Identifier: MIT
"""Real programs, each as a project that a user might hand to `whet pgo`.

Defaults are chosen on the tuning half alone. The held-out half only judges them."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable

from measure import ROOT, output
from programs import WORKLOADS, crates, headers

from . import inputs
from .c_input import c_source
from .inputs import MEASURED_SEED, TRAINING_SEED, write_documents
from .layout import (C_COMPILERS, copy, copy_crate, copy_driver, copy_go_module, debian_source,
                     write_makefile)

MAKE = "make -s -B -j2"
CARGO = "cargo build --quiet --release --locked"
GO = "go build"
BOTH = ("clang", "GCC")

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
    write_documents(folder, "txt", inputs.markdown, 56)


def duktape(project: Project, folder: Path) -> None:
    source = debian_source("duktape", f"{project.version}-2")
    copy(source / "src-separate", folder, "*.[ch]")
    copy(source / "examples" / "cmdline", folder, "duk_cmdline.[ch]")
    copy(source / "extras" / "print-alert", folder, "duk_print_alert.[ch]")
    copy(WORKLOADS, folder, "mixed.js")
    write_makefile(folder, project.binary, project.compiler,
                   ["-DDUK_CMDLINE_PRINTALERT_SUPPORT", "-lm"])
    (folder / "train.js").write_text(f"var seed = {TRAINING_SEED}, rounds = 500;\n")
    (folder / "measure.js").write_text(f"var seed = {MEASURED_SEED}, rounds = 50;\n")


def yaml_cpp(project: Project, folder: Path) -> None:
    copy(debian_source("yaml-cpp", f"{project.version}+dfsg-8"), folder,
         "src/*.cpp", "src/*.h", "include/**/*.h")
    copy_driver("yaml.cpp", folder)
    copy(WORKLOADS, folder, "documents.h")
    write_makefile(folder, project.binary, project.compiler,
                   ["-std=c++17", "-Iinclude", "-DNDEBUG"])
    write_documents(folder, "yaml", inputs.yaml, 240)


def tcc(project: Project, folder: Path) -> None:
    source = debian_source("tcc", f"{project.version}+git20200814.62c30a4a-1")
    copy(source, folder, "*.h", "*.def", "libtcc.c", "tccpp.c", "tccgen.c", "tccelf.c", "tccasm.c",
         "tccrun.c", "x86_64-gen.c", "x86_64-link.c", "i386-asm.c")
    (folder / "config.h").write_text(f'#define TCC_VERSION "{project.version}"\n')
    copy_driver("tcc.c", folder)
    write_makefile(folder, project.binary, project.compiler,
                   ["-DONE_SOURCE=0", "-DTCC_TARGET_X86_64", "-fno-strict-aliasing", "-w", "-lm"])
    write_documents(folder, "c", c_source, 1)  # After the Makefile, which must not list them.


def leveldb(project: Project, folder: Path) -> None:
    copy(debian_source("leveldb", f"{project.version}-4"), folder,
         "**/*.h", "db/*.cc", "table/*.cc", "util/*.cc", "helpers/memenv/memenv.cc")
    for unused in ("*_test.cc", "testutil.cc", "leveldbutil.cc", "env_windows.cc", "c.cc",
                   "dumpfile.cc", "repair.cc", "histogram.cc"):
        for path in list(folder.rglob(unused)):
            path.unlink()
    copy_driver("leveldb.cpp", folder)
    write_makefile(folder, project.binary, project.compiler,
                   ["-std=c++14", "-fno-exceptions", "-fno-rtti", "-I.", "-Iinclude", "-DNDEBUG",
                    "-DLEVELDB_PLATFORM_POSIX", "-DHAVE_FDATASYNC=1", "-DHAVE_O_CLOEXEC=1"])


def memcached(project: Project, folder: Path) -> None:
    # With its files' times, or make would want to run automake.
    shutil.copytree(debian_source("memcached", f"{project.version}-1"), folder, dirs_exist_ok=True)
    output("env", "-C", str(folder), "./configure", "--quiet", "--disable-docs",
           "--disable-dependency-tracking", f"CC={C_COMPILERS[project.compiler]}", "CFLAGS=-O2 -w")
    copy(WORKLOADS, folder, "replay.py")
    write_documents(folder, "txt", inputs.memcached_requests, 1)


def toml(project: Project, folder: Path) -> None:
    copy_crate(project.name, folder)
    write_documents(folder, "txt", inputs.toml, 150)


def gopher_lua(project: Project, folder: Path) -> None:
    copy_go_module(project.name, folder)
    copy(ROOT / "bench" / project.name, folder, "shop.lua")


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
                  *seeded(750, 80, "mixed.lua")) for compiler in BOTH),
        Project("sqlite", "clang", "C database", "3.46.0", False, sqlite, MAKE, "sqlite",
                *seeded(14000, 2500)),
        Project("json", "clang", "C++ parser, templates", "3.11.2", False, json, MAKE, "json",
                *seeded(1100, 120)),
        Project("zstd", "clang", "C compressor", "1.5.6", False, zstd, MAKE, "zstd",
                *seeded(19000, 2000)),
        Project("markdown", "rustc", "Rust Markdown renderer", "0.13.0", False, markdown, CARGO,
                "target/release/markdown", *seeded(3000, 300)),
        *(Project("tinyxml2", compiler, "C++ parser, virtual calls", "9.0.0", False, tinyxml2,
                  MAKE, "xml", *from_files("xml", 140, 14)) for compiler in BOTH),
        Project("goldmark", "Go", "Go Markdown renderer", "1.7.8", False, goldmark, GO, "goldmark",
                *from_files("txt", 10, 1)),
    ]


def held_out_half() -> list[Project]:
    replay = "python3 -S replay.py memcached.socket"
    # One worker, which goes on with a connection for as long as it has requests.
    server = Server(serve='./memcached -s memcached.socket -u "$(id -un)" -t 1 -R 10000',
                    ready=f"{replay} /dev/null 0", training_load=f"{replay} train.txt 50",
                    measured_load=f"{replay} measure.txt 5")
    return [
        *(Project("duktape", compiler, "C interpreter", "2.7.0", True, duktape, MAKE, "duk",
                  ("train.js", "mixed.js"), ("measure.js", "mixed.js")) for compiler in BOTH),
        *(Project("yaml-cpp", compiler, "C++ parser, virtual calls", "0.7.0", True, yaml_cpp, MAKE,
                  "yaml", *from_files("yaml", 10, 1)) for compiler in BOTH),
        *(Project("tcc", compiler, "C compiler", "0.9.27", True, tcc, MAKE, "tcc",
                  *from_files("c", 20, 2)) for compiler in BOTH),
        Project("leveldb", "clang", "C++ database, virtual calls", "1.23", True, leveldb, MAKE,
                "leveldb", *seeded(300000, 48000)),
        Project("memcached", "clang", "C server", "1.6.18", True, memcached,
                "make -s clean && make -s -j2 memcached", "memcached", server=server),
        Project("toml", "rustc", "Rust TOML and JSON converter", "0.9.8", True, toml, CARGO,
                "target/release/manifests", *from_files("txt", 40, 4)),
        Project("gopher-lua", "Go", "Go interpreter", "1.1.1", True, gopher_lua, GO, "gopher-lua",
                *seeded(950, 95, "shop.lua")),
    ]


def projects() -> list[Project]:
    return tuning_half() + held_out_half()
