# SPDX-License-Identifier: MIT
"""Six real programs, each with a fixed amount of work."""

import contextlib
import os
import shutil
import signal
import time
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Callable, NamedTuple, Optional, Sequence

from measure import cargo_build, output
from programs import WORKLOADS, crates

from .judge import Findings
from .oracle import SOURCES, Oracle, probing
from .profilers import Profile, Recorder
from .running import NOBODY, Failure, as_user, capture, has_ended, supervise, wait_until

POSTGRES = Path("/usr/lib/postgresql/15/bin")


@dataclass(frozen=True)
class Server:
    is_ready: Callable[[], bool]
    load: Sequence[str]
    stop: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Job:
    argv: Sequence[str]
    server: Optional[Server] = None
    refuses_root: bool = False


class Cost(NamedTuple):
    """Seconds."""
    wall: float  # Of the program, or of a server's load.
    program_cpu: float
    recorder_cpu: float


def count(at_scale_one: float, scale: float) -> int:
    return max(round(at_scale_one * scale), 1)


@cache
def copy(source: Path, home: Path) -> str:
    """An ordinary user may be unable to reach the original."""
    if source.is_dir():
        return str(shutil.copytree(source, home / source.name))
    return str(shutil.copy(source, home))


def compiler(home: Path, scale: float) -> Job:
    """Each compilation takes seconds, so the scale moves in steps."""
    source = copy(WORKLOADS / "templates.cpp", home)
    return Job(["clang++-22", "-std=c++20", "-DDEPTH=0", "-fintegrated-cc1", "-c",
                *[source] * count(1, scale)])


def interpreter(home: Path, scale: float) -> Job:
    return Job(["/usr/bin/python3.11", copy(WORKLOADS / "interpreter.py", home), "--rounds",
                str(count(1400, scale))])


def postgres_job(data: Path, *pgbench: str) -> Job:
    """The server listens only on a socket in the current folder."""
    here = str(Path.cwd())
    client = ["-h", here, "-p", "5432", "-U", "bench"]
    pid_file = data / "postmaster.pid"
    pid_file.unlink(missing_ok=True)
    return Job([str(POSTGRES / "postgres"), "-D", str(data), "-k", here, "-p", "5432", "-c",
                "listen_addresses=", "-c", "fsync=off"],
               Server(lambda: pid_file.exists() and "\nready" in pid_file.read_text(),
                      [str(POSTGRES / "pgbench"), *client, *pgbench, "postgres"],
                      lambda: os.kill(int(pid_file.read_text().split()[0]), signal.SIGINT)),
               refuses_root=True)


@cache
def postgres_data(home: Path) -> Path:
    data = home / "postgres"
    data.mkdir()
    os.chown(data, NOBODY, NOBODY)
    capture([*as_user(), str(POSTGRES / "initdb"), "--no-sync", "--no-locale", "--auth=trust",
             "--username=bench", str(data)], patience=120)
    run(home, postgres_job(data, "--initialize", "--scale=4"), None, [], patience=120)
    return data


def database(home: Path, scale: float) -> Job:
    return postgres_job(postgres_data(home), "--client=4", "--protocol=extended", "--scale=4",
                        f"--file={WORKLOADS / 'payment.sql'}",
                        f"--transactions={count(2200, scale)}")


@cache
def rust_server(home: Path) -> str:
    return copy(Path(cargo_build("server", "server", str(home / "kept" / "server"))), home)


def server(home: Path, scale: float) -> Job:
    binary = rust_server(home)
    return Job([binary, "serve", "socket"],
               Server(Path("socket").exists, [binary, "load", "socket", str(count(40000, scale))]))


@cache
def go_formatter(home: Path) -> Sequence[str]:
    output("env", "CGO_ENABLED=1", "go", "build", "-o", str(home / "reformat"),
           str(WORKLOADS / "reformat.go"))
    sources = Path(output("go", "env", "GOROOT").strip(), "src", "go", "types").resolve()
    return str(home / "reformat"), copy(sources, home)


def go(home: Path, scale: float) -> Job:
    return Job([*go_formatter(home), str(count(800, scale))])


def parallel_build(home: Path, scale: float) -> Job:
    """The recipe needs no shell, whose fork and exec the probe does not survive."""
    with contextlib.chdir(home / "kept"):
        lua = Path(copy(crates() / "lua-src" / "lua-5.4.7", home))
    sources = sorted(lua.glob("*.c"))
    targets = {f"{i}.o": sources[i % len(sources)] for i in range(count(24, scale))}
    rules = [f"{target}:\n\tgcc -O1 -c {source} -o {target}" for target, source in targets.items()]
    Path("Makefile").write_text("\n".join([f"all: {' '.join(targets)}", *rules, ""]))
    return Job(["make", "--silent", "--jobs=4"])


@cache
def launcher(home: Path) -> str:
    output("gcc", "-O2", "-static", str(SOURCES / "launch.c"), "-o", str(home / "launch"))
    return str(home / "launch")


def run(home: Path, job: Job, recorder: Optional[Recorder], environment: Sequence[str],
        patience: float) -> Cost:
    load_times = []

    def drive(child: int) -> None:
        if not job.server:
            return
        is_ready = job.server.is_ready
        if not wait_until(lambda: is_ready() or has_ended(child), 30) or not is_ready():
            raise Failure("the server did not start")
        start = time.monotonic()
        capture(job.server.load, patience)
        load_times.append(time.monotonic() - start)
        job.server.stop()

    demote = job.refuses_root and (not recorder or recorder.as_root)
    argv = [*(recorder.prefix if recorder else ()), launcher(home),
            *(["--user", str(NOBODY)] if demote else []), *environment, *job.argv]
    all_cpu = supervise(argv, drive, patience)
    wall, cpu = map(float, Path("times").read_text().split())
    Path("times").unlink()
    return Cost(load_times[0] if load_times else wall, cpu, all_cpu - cpu)


@dataclass(frozen=True)
class Real:
    name: str
    job: Callable[[Path, float], Job]
    is_go: bool = False

    def record(self, home: Path, recorder: Recorder,
               scale: float) -> Callable[[Profile], Findings]:
        """Records in the current folder. Returns the judge of that recording."""
        scale *= recorder.stretch
        patience = 60 + 60 * scale
        probe = probing(home, recorder.counts_kernel, self.is_go)
        cpu_time = run(home, self.job(home, scale), recorder, probe, patience).program_cpu * 1e9
        oracle = Oracle(home, self.is_go, patience)

        def judge(profile: Profile) -> Findings:
            accounted = sum(sample.weight for sample in profile.samples) / cpu_time
            return replace(oracle.judge(profile),
                           accounted=accounted if recorder.counts_kernel else None)

        return judge

    def cost(self, home: Path, recorder: Optional[Recorder], scale: float) -> Cost:
        """Without the oracle."""
        return run(home, self.job(home, scale), recorder, [], patience=60 + 30 * scale)


REAL = [
    Real("clang", compiler),
    Real("python", interpreter),
    Real("postgres", database),
    Real("tokio", server),
    Real("go", go, is_go=True),
    Real("make", parallel_build),
]
