# SPDX-License-Identifier: MIT
"""The headline jobs as a whole: their instructions beside another commit's, and their threads."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import binaries
import earlier
import flight
import profgen
import profiling
import scaling
import texts
from measure import WHET, Command, cmake_build, compare, output, print_table, require

TOLERANCE = 0.02  # Hashes are seeded afresh in each run, which moves a count by less than this.
TO_FOLDED = ["convert", "--to", "folded"]


@dataclass(frozen=True)
class Job:
    name: str
    arguments: Sequence[str]
    stdin: str = os.devnull
    target: str = "whet"


@dataclass(frozen=True)
class Inputs:
    script: str
    folded: str
    random_folded: str
    random_pprof: str
    pprof_files: Sequence[str]
    jfr: str
    perf_data: str
    probes: tuple[str, str]  # A binary, and its branches.
    binary: str
    compressed_binary: str


def addresses(program: str) -> str:
    path = f"{Path(program).name}.addresses"
    if not Path(path).exists():
        os.rename(binaries.write_addresses(program, 1000), path)
    return path


def jobs(inputs: Inputs) -> list[Job]:
    binary, branches = inputs.probes
    feedback = ["profgen", "-q", "-o", "-", "--binary", binary, branches]
    return [
        Job("`perf script` text to folded stacks", [*TO_FOLDED, inputs.script]),
        Job("Folded stacks to SVG", ["flame", inputs.folded]),
        Job("Report of random folded stacks", ["report", inputs.random_folded]),
        Job("Report of a random pprof file", ["report", inputs.random_pprof]),
        Job("Merging pprof files", ["convert", "--to", "pprof", *inputs.pprof_files]),
        Job("JFR to folded stacks", [*TO_FOLDED, inputs.jfr]),
        Job("perf's DWARF recording to folded stacks", [*TO_FOLDED, inputs.perf_data]),
        Job("profgen with probes", feedback),
        Job("profgen with probes and contexts", [*feedback, "-c"]),
        *(Job(f"1,000 addresses, {kind} sections", ["addr2line", *binaries.FLAGS, program],
              addresses(program))
          for kind, program in (("plain", inputs.binary), ("zlib", inputs.compressed_binary)))]


def branches_of(name: str) -> tuple[str, str]:
    program = profgen.named(name)
    binary = profgen.built(program, "probes")
    return binary, profgen.recorded(program, binary)


def random_stacks(scale: int) -> tuple[str, str]:
    return (scaling.made(scaling.folded, scale),
            scaling.made(scaling.converted("pprof", scaling.folded), scale, "pprof"))


def small_inputs() -> Inputs:
    """Such that callgrind takes a few seconds for each."""
    texts.record("small.whet.data", profiling.python("1"))
    python = shutil.which("python3.11d") or "python3.11d"
    if not Path("python.zlib").exists():
        output("objcopy", "--compress-debug-sections=zlib", python, "python.zlib")
    return Inputs(texts.script("small"), texts.folded("small"), *random_stacks(1),
                  texts.slices("small", 10), flight.javadoc("small.jfr", "java.math", "1ms"),
                  profiling.recording("small", profiling.python("1")), branches_of("lua"), python,
                  "python.zlib")


def large_inputs() -> Inputs:
    _, _, compressed, plain = binaries.programs()
    return Inputs(texts.script("clang"), texts.folded("clang"), *random_stacks(10),
                  texts.separate_runs(), flight.recordings()[0],
                  profiling.recording("clang", profiling.WORKLOADS["clang"]),
                  branches_of("sqlite"), plain, compressed)


def count_instructions(program: str, job: Job, cpu: int) -> int:
    """On one processor, where whet starts no threads whose waiting would vary."""
    log = f"callgrind{cpu}.log"
    output("sh", "-c", 'input=$1; shift; "$@" <"$input" >/dev/null 2>&1', "sh", job.stdin,
           "taskset", "-c", str(cpu), "valgrind", "--tool=callgrind", f"--log-file={log}",
           f"--callgrind-out-file={os.devnull}", program, *job.arguments)
    return int(re.findall(r"Collected : (\d+)", Path(log).read_text())[0])


def instructions(against: str) -> None:
    """Fails if a job takes more instructions than it did. Those do not show misses of the cache."""
    inputs = small_inputs()
    cpus = sorted(os.sched_getaffinity(0))
    rows, worse = [], []
    by_thread = Job("JFR samples by thread", [inputs.jfr], target="whet-jfr-threads")
    for job in (*jobs(inputs), by_thread):
        programs = [earlier.build(against, job.target), cmake_build(job.target)]
        with ThreadPoolExecutor(min(2, len(cpus))) as workers:
            then, now = workers.map(count_instructions, programs, [job] * 2, (cpus[0], cpus[-1]))
        rows.append([job.name, f"{then / 1e6:,.1f}", f"{now / 1e6:,.1f}", f"{now / then - 1:+.1%}"])
        worse += [job.name] if now > then * (1 + TOLERANCE) else []
    print_table("Millions of instructions", ["Job", against, "Now", "Change"], rows)
    require(not worse, f"more instructions than in {against}: {'; '.join(worse)}")


def threads() -> None:
    """By Amdahl's law, a job whose serial share is s takes s + (1 - s) / n on n processors."""
    cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))[:2]]
    require(len(cpus) == 2, "this takes two processors")
    rows = []
    for job in jobs(large_inputs()):
        commands = {count: Command(["taskset", "-c", ",".join(cpus[:int(count)]), WHET,
                                    *job.arguments], job.stdin, f"threads{count}.out")
                    for count in "12"}
        one, two = (cost.wall for cost in compare(commands, 7).values())
        output("cmp", "threads1.out", "threads2.out")
        serial = min(max(2 * two / one - 1, 0), 1)
        rows.append([job.name, f"{one:.3g} s", f"{one / two:.2f}×", f"{serial:.0%}",
                     *(f"{1 / (serial + (1 - serial) / count):.1f}×" for count in (4, 16))])
    print_table("Measured on one and two processors, and predicted for more",
                ["Job", "One", "Two", "Serial share", "Four", "Sixteen"], rows)
