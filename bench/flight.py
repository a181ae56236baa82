# SPDX-License-Identifier: MIT
"""Flight Recorder files, beside jfrs, the JDK and async-profiler's converter."""

import os
import shutil
import zipfile
from collections import Counter
from pathlib import Path

from measure import (ROOT, WHET, Command, cargo_build, cmake_build, compare, floor, output,
                     print_costs, require)

DRIVERS = ROOT / "bench" / "flight"
ROUNDS = 5
SLOW_ROUNDS = 3
JDK_TAGS = ("apiNote", "implNote", "implSpec", "jls", "jvms", "moduleGraph", "revised",
            "sealedGraph", "toolGuide")


def jdk(command: str) -> str:
    if not Path("jdk").exists():
        output("micromamba", "create", "-q", "-y", "-p", os.path.abspath("jdk"), "-c",
               "conda-forge", "openjdk=25.0.2")
    return os.path.abspath(f"jdk/bin/{command}")


def from_maven(name: str) -> str:
    if not Path(f"{name}-4.5.jar").exists():
        output("mvn", "-q", "dependency:copy", f"-Dartifact=tools.profiler:{name}:4.5",
               "-DoutputDirectory=.")
    return f"{name}-4.5.jar"


def record(path: str, flags: list[str], work: list[str]) -> str:
    """The recorder writes to partial.d/, whose size the workload watches."""
    if not Path(path).exists():
        shutil.rmtree("partial.d", ignore_errors=True)
        os.mkdir("partial.d")
        output(jdk("java"), *flags, "-cp", "classes", "Workload", "partial.d", *work)
        os.rename("partial.d/out.jfr", path)
    return path


def sampler(interval: str) -> str:
    """The flag that starts async-profiler."""
    agent = zipfile.ZipFile(from_maven("async-profiler")).extract("linux-x64/libasyncProfiler.so")
    return (f"-agentpath:{agent}=start,event=cpu,interval={interval},chunksize=12m,"
            "file=partial.d/out.jfr")


def javadoc(path: str, packages: str, interval: str) -> str:
    """javadoc, as it documents some of the JDK's own packages."""
    if not Path(path).exists():
        with zipfile.ZipFile("jdk/lib/jvm/lib/src.zip") as sources:
            sources.extractall("jdk-sources", [name for name in sources.namelist()
                                               if name.startswith("java.base/")])
        os.makedirs("partial.d", exist_ok=True)
        output(jdk("javadoc"), f"-J{sampler(interval)}", "-quiet", "-Xdoclint:none",
               "--ignore-source-errors", "-d", "partial.d/pages", "--patch-module",
               "java.base=jdk-sources/java.base",
               *(word for tag in JDK_TAGS for word in ("-tag", f"{tag}:X")), *packages.split())
        os.rename("partial.d/out.jfr", path)
    return path


def held_out() -> str:
    """The reader was not tuned on this one."""
    return javadoc("javadoc.jfr", "java.util java.util.concurrent java.lang java.io java.time",
                   "100us")


def recordings() -> list[str]:
    sources = [str(path) for path in DRIVERS.glob("*.java")]
    output(jdk("javac"), "-d", "classes", *sources)
    return [
        record("pools.jfr", ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
                             "-XX:FlightRecorderOptions=repository=partial.d,stackdepth=2048",
                             "-XX:StartFlightRecording=filename=partial.d/out.jfr,settings=profile,"
                             "maxsize=0,jdk.ExecutionSample#period=1ms"],
               ["-d", "compiled", *sources]),
        record("events.jfr", [sampler("20us")], [])]


def counts(path: str) -> Counter[str]:
    found: Counter[str] = Counter()
    with open(path) as lines:
        for name, count in (line.rsplit(" ", 1) for line in lines):
            found[name] += int(count)
    return found


def by_thread(path: str) -> None:
    drivers = {"whet": [cmake_build("whet-jfr-threads")],
               "jfrs": [cargo_build("flight", "jfrs-driver", "jfrs")],
               "RecordingFile": [jdk("java"), "-cp", "classes", "CountThreads"]}
    commands = {name: Command(["taskset", "-c", "0", *argv, path], stdout=f"{name}.txt")
                for name, argv in drivers.items()}
    least = Command(["taskset", "-c", "0", cmake_build("whet-floor"), "0", path])
    print_costs(f"{path}, {os.path.getsize(path) / 1e6:.0f} MB: samples by thread, on one core",
                compare({**commands, "The floor": least}, SLOW_ROUNDS))
    ours, jfrs, jdks = (counts(command.stdout) for command in commands.values())
    require(bool(ours) and ours == jfrs, "the counts by thread differ from jfrs's")
    # The JDK carries constants over from chunk to chunk, so a renamed thread keeps its old name.
    for found in (ours, jdks):
        found["main"] += found.pop("DestroyJavaVM", 0)
    require(ours == jdks, "the counts by thread differ from the JDK's")


def by_leaf(path: str) -> Counter[str]:
    """By the innermost method's bare name, since the tools spell classes in their own ways, and
    only whet tells overloads apart."""
    found: Counter[str] = Counter()
    for stack, count in counts(path).items():
        method = stack.rsplit(";", 1)[-1].rsplit("_[", 1)[0].split("(")[0]
        found[method.rsplit(".", 1)[-1]] += count
    return found


def folded(path: str) -> None:
    job = Command([WHET, "convert", "--to", "folded", "--annotate", path], stdout="ours.folded")
    print_costs(f"{path}: folded stacks", compare({
        "whet": job,
        "jfr-converter": Command([jdk("java"), "-jar", from_maven("jfr-converter"), "--dot",
                                  "--norm", "-o", "collapsed", path, "theirs.folded"]),
        **floor(job, [path]),
    }, ROUNDS))
    ours, theirs = by_leaf("ours.folded"), by_leaf("theirs.folded")
    # The converter also counts jdk.NativeMethodSample.
    require((ours & theirs).total() > 0.99 * max(ours.total(), theirs.total()),
            "the folded stacks differ")


def printed(path: str, flags: list[str]) -> None:
    """Output goes to a count of its lines, since it would fill a disk."""
    commands = {name: Command(["sh", "-c", '"$@" 2>/dev/null | wc -l', "sh", *tool, "print",
                               "--events", "jdk.ExecutionSample", *flags, path],
                              stdout=f"{name}.txt")
                for name, tool in {"whet": [WHET, "jfr"], "jfr": [jdk("jfr")]}.items()}
    print_costs(f"{path}: {' '.join(['print', *flags])}", compare(commands, SLOW_ROUNDS))
    require(Path("whet.txt").read_text() == Path("jfr.txt").read_text() != "0\n",
            "the printed samples differ")


def memory(path: str) -> None:
    with open("longer.jfr", "wb") as longer:
        longer.writelines([Path(path).read_bytes()] * 10)
    print_costs(f"{path}: folded stacks of ten copies", compare({
        name: Command([WHET, "convert", "--to", "folded", file])
        for name, file in {"once": path, "ten times": "longer.jfr"}.items()}, 3))
    os.unlink("longer.jfr")


def reading() -> None:
    for path in (*recordings(), held_out()):
        by_thread(path)
        folded(path)


def growth() -> None:
    for path in recordings():
        memory(path)


def printing() -> None:
    path = recordings()[0]
    printed(path, [])
    printed(path, ["--json"])
