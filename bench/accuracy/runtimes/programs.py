# SPDX-License-Identifier: MIT
"""A real program in each language, and the peers that profile it."""

import contextlib
import http.client
import json
import shutil
import socket
import time
import zipfile
from functools import cache
from pathlib import Path
from typing import Sequence

from flight import from_maven
from measure import ROOT, output
from programs import WORKLOADS

from ..running import Failure, supervise, wait_until

PYTHON = "/usr/bin/python3.11"
SOURCES = WORKLOADS / "runtimes"


@cache
def python_packages(home: Path) -> Path:
    folder = home / "python"
    output(PYTHON, "-m", "pip", "install", "--quiet", "--root-user-action=ignore", "--target",
           str(folder), "django==5.2.20", "py-spy==0.4.4")
    shutil.copy(SOURCES / "admin_site.py", folder)
    return folder


def django(home: Path, rounds: int) -> list[str]:
    return [PYTHON, str(python_packages(home) / "admin_site.py"), str(rounds)]


def py_spy(home: Path, rate: int, *flags: str) -> list[str]:
    return [str(python_packages(home) / "bin" / "py-spy"), "record", f"--rate={rate}",
            "--format=raw", "--function", "--output=peer.txt", *flags, "--"]


@cache
def java_sources(home: Path) -> Path:
    """Of Apache Commons Math, listed in a file."""
    output("mvn", "-q", "dependency:copy", f"-DoutputDirectory={home}",
           "-Dartifact=org.apache.commons:commons-math3:3.6.1:jar:sources")
    zipfile.ZipFile(home / "commons-math3-3.6.1-sources.jar").extractall(home / "math")
    listing = home / "math" / "files"
    listing.write_text("".join(f"{path}\n" for path in sorted(home.glob("math/**/*.java"))))
    return listing


def javac(home: Path, *flags: str) -> list[str]:
    return ["javac", *(f"-J{flag}" for flag in flags), "-nowarn", "-encoding", "UTF-8", "-d",
            "classes", f"@{java_sources(home)}"]


@cache
def async_profiler(home: Path) -> str:
    """The flag of the JVM."""
    with contextlib.chdir(home / "kept"):
        jar = zipfile.ZipFile(from_maven("async-profiler"))
    agent = jar.extract("linux-x64/libasyncProfiler.so", home)
    return f"-agentpath:{agent}=start,event=cpu,interval=1001us,ann,dot,collapsed,file=peer.txt"


@cache
def node_server(home: Path) -> str:
    output("npm", "install", "--silent", "--prefix", str(home / "node"), "express@5.3.0",
           "ejs@7.0.2", "marked@15.0.8")
    return str(shutil.copy(SOURCES / "blog.js", home / "node"))


@cache
def go_server(home: Path) -> str:
    output("go", "build", "-ldflags=-s -w", "-o", str(home / "blog"), str(SOURCES / "blog.go"))
    return str(home / "blog")


def serve(argv: Sequence[str], seconds: float) -> None:
    """Runs a server that listens at "socket", and sends it the pages of whet's manual."""
    posts = [json.dumps({"title": page.name, "text": page.read_text()})
             for page in sorted(ROOT.glob("docs/*.md"))]

    def load(_: int) -> None:
        if not wait_until(Path("socket").exists, 30):
            raise Failure("the server did not start")
        client = http.client.HTTPConnection("blog")
        client.sock = socket.socket(socket.AF_UNIX)
        client.sock.connect("socket")
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for post in posts:
                client.request("POST", "/render", post, {"Content-Type": "application/json"})
                reply = client.getresponse()
                if not reply.read() or reply.status != 200:
                    raise Failure(f"the server answered {reply.status}")
        client.request("POST", "/quit")

    supervise(argv, load, 60)
