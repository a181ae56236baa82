# SPDX-License-Identifier: MIT
"""Sends a file of requests to memcached without waiting, and prints a checksum of the replies.

Usage: replay.py SOCKET FILE ROUNDS. With no rounds, it only checks that the server answers."""

import socket
import sys
import threading
import zlib

LAST_REQUEST, LAST_REPLY = b"version\r\n", b"VERSION "


def main(address: str, path: str, rounds: str) -> None:
    with open(path, "rb") as file:
        requests = file.read()
    server = socket.socket(socket.AF_UNIX)
    server.connect(address)

    def send() -> None:
        for _ in range(int(rounds)):
            server.sendall(requests)
        server.sendall(LAST_REQUEST)

    threading.Thread(target=send, daemon=True).start()
    checksum, tail = 0, b""
    while not (LAST_REPLY in tail and tail.endswith(b"\n")):
        replies = server.recv(1 << 20)
        if not replies:
            sys.exit("replay.py: the server hung up")
        checksum = zlib.crc32(replies, checksum)
        tail = (tail + replies[-32:])[-32:]
    print(f"{checksum:08x}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(f"replay.py: {error}")
