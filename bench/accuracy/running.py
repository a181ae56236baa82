# SPDX-License-Identifier: MIT
"""Runs a command so that it cannot hang the suite or leave processes behind."""

import contextlib
import ctypes
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator, Optional, Sequence

PR_SET_CHILD_SUBREAPER = 36
NOBODY = 65534

# Acts beside a command while it runs, as a server's load does. Takes the command's process id.
Driver = Callable[[int], None]


class Failure(Exception):
    """Spoils one cell of a table."""


def as_user(*, may_sample_kernel: bool = False) -> list[str]:
    capability = ["--inh-caps=+perfmon", "--ambient-caps=+perfmon"] if may_sample_kernel else []
    return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *capability]


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[None]:
    """Works in an empty folder that any user may write, and removes it."""
    path.mkdir()
    path.chmod(0o777)
    try:
        with contextlib.chdir(path):
            yield
    finally:
        shutil.rmtree(path)


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def has_ended(child: int) -> bool:
    return os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def end_descendants(grace: float) -> None:
    """Orphans become children of this process, so each round finds the next generation."""
    wait_until(lambda: all(map(has_ended, children())), grace)
    while remaining := children():
        for child in remaining:
            os.kill(child, signal.SIGKILL)
        for child in remaining:
            os.waitpid(child, 0)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def last_lines(text: bytes) -> str:
    return " / ".join(text.decode(errors="replace").strip().splitlines()[-3:])


def supervise(argv: Sequence[str], driver: Optional[Driver], patience: float) -> float:
    """Returns the CPU time of the command and all that it started, in seconds."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with open("log", "wb") as log:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    grace = 0
    try:
        if driver:
            driver(process.pid)
        before = children_cpu()
        if process.wait(patience) != 0:
            raise Failure(f"status {process.returncode}")
        grace = 2
    except Failure as failure:
        raise Failure(f"{failure}: {last_lines(Path('log').read_bytes())}") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"still running after {patience:.0f} s") from None
    finally:
        process.kill()
        process.wait()
        end_descendants(grace)
    return children_cpu() - before


def capture(argv: Sequence[str], patience: float) -> str:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False,
                              timeout=patience)
    except subprocess.TimeoutExpired:
        raise Failure(f"{os.path.basename(argv[0])} took over {patience:.0f} s") from None
    if done.returncode != 0:
        raise Failure(f"{os.path.basename(argv[0])}: status {done.returncode}: "
                      f"{last_lines(done.stderr)}")
    return done.stdout.decode(errors="replace")
