# SPDX-License-Identifier: MIT
"""The peer for Rust: cargo-pgo with BOLT, in the steps that its README gives."""

import os
import shutil
import subprocess
from pathlib import Path

from measure import cargo_install

from .projects import Project

LLVM_TOOLS = "/usr/lib/llvm-22/bin"


def install() -> None:
    program = Path(cargo_install("cargo-pgo", "0.3.0", "cargo-pgo"))
    os.environ["WHET_CARGO_PGO"] = str(program.parent)


def optimize(project: Project) -> None:
    """Leaves the optimized program as `result`."""
    path = f"{os.environ['WHET_CARGO_PGO']}:{LLVM_TOOLS}:{os.environ['PATH']}"

    def run(*argv: str | Path) -> None:
        subprocess.run(argv, env={**os.environ, "PATH": path}, check=True, capture_output=True)

    def built(suffix: str) -> Path:
        return next(Path("target").glob(f"*/release/{Path(project.binary).name}{suffix}"))

    run("cargo", "pgo", "build")
    run(built(""), *project.train)
    run("cargo", "pgo", "bolt", "build", "--with-pgo")
    run(built("-bolt-instrumented"), *project.train)
    run("cargo", "pgo", "bolt", "optimize", "--with-pgo")
    shutil.copy(built("-bolt-optimized"), "result")
