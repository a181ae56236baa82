# SPDX-License-Identifier: MIT
"""Merges a fleet's recordings on Spark, into one pprof file, and feedback for each binary.

    spark-submit merge.py --binary app --output merged recordings/

A recording is perf.data or an archive of it. A folder stands for all the files under it.
Every executor needs whet on its PATH, and the recordings and binaries at these paths.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping, Sequence

from pyspark import SparkContext


@dataclass
class Sum:
    """Of some recordings. Both kinds of part add up exactly, in any order."""
    pprof: bytes = b""
    counts: dict[str, bytes] = field(default_factory=dict)  # By build id.
    problems: list[str] = field(default_factory=list)


def whet(*arguments: str, inputs: Sequence[bytes] = ()) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(number)) for number in range(len(inputs))]
        for path, contents in zip(paths, inputs):
            path.write_bytes(contents)
        done = subprocess.run(["whet", *arguments, *map(str, paths)], capture_output=True)
    if done.returncode != 0:
        raise ValueError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def count(binary: str, *recordings: str, inputs: Sequence[bytes] = ()) -> bytes:
    return whet("profgen", "--binary", binary, "--to", "counts", "--", *recordings, inputs=inputs)


def reduce_recording(path: str, binaries: Mapping[str, str]) -> Sum:
    try:
        result = Sum(whet("convert", "--to", "pprof", "--", path))
    except ValueError as error:
        return Sum(problems=[f"skipped {path}: {error}"])
    reasons = []
    for build_id, binary in binaries.items():
        try:
            result.counts[build_id] = count(binary, path)
        except ValueError as error:  # Most often, this host ran another build.
            reasons.append(str(error))
    if reasons and not result.counts:
        result.problems.append(f"no counts from {path}: {reasons[0]}")
    return result


def add(a: Sum, b: Sum, binaries: Mapping[str, str]) -> Sum:
    counts = a.counts | b.counts
    for build_id in a.counts.keys() & b.counts.keys():
        counts[build_id] = count(binaries[build_id], inputs=[a.counts[build_id], counts[build_id]])
    pprof = a.pprof or b.pprof
    if a.pprof and b.pprof:
        pprof = whet("convert", "--to", "pprof", inputs=[a.pprof, b.pprof])
    return Sum(pprof, counts, a.problems + b.problems)


def build_id_of(binary: str) -> str:
    finding = json.loads(whet("check", "--json", "--", binary))["build_id"]
    if not finding["ok"]:
        raise ValueError(f"{binary} has no build id; {finding['remedy']}")
    return str(finding["found"])


def find_recordings(paths: Sequence[Path]) -> list[str]:
    """Each recording once: by its archive, if that is beside it. Hidden files are unfinished."""
    found = set()
    for path in paths:
        files = [file for file in path.rglob("*") if file.is_file() and file.name[0] != "."]
        found |= {str(file.resolve()) for file in (files if path.is_dir() else [path])}
    by_recording = {re.sub(r"\.tar(\.(gz|zst|xz|bz2))?$", "", file): file for file in sorted(found)}
    return list(by_recording.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", action="append", default=[], type=Path)
    parser.add_argument("--output", required=True, type=Path)
    parser.add_argument("recordings", nargs="+", type=Path)
    args = parser.parse_args()
    binaries = {build_id_of(str(path)): str(path.resolve()) for path in args.binary}
    if len(binaries) < len({path.resolve() for path in args.binary}):
        raise ValueError("two binaries have one build id; merge for each of them apart")
    recordings = find_recordings(args.recordings)
    if not recordings:
        raise ValueError("those folders hold no recording")
    with SparkContext(appName="whet fleet") as spark:
        total = (spark.parallelize(recordings)
                 .map(lambda path: reduce_recording(path, binaries))
                 .treeReduce(lambda a, b: add(a, b, binaries)))
    for problem in sorted(total.problems):
        print(problem)
    if not total.pprof:
        raise ValueError("no recording could be read")
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "fleet.pprof").write_bytes(total.pprof)
    for build_id, counts in total.counts.items():
        (args.output / f"{build_id}.counts").write_bytes(counts)
        whet("profgen", "--binary", binaries[build_id], "-o", str(args.output / f"{build_id}.prof"),
             inputs=[counts])


if __name__ == "__main__":
    try:
        main()
    except ValueError as failure:
        sys.exit(str(failure))
