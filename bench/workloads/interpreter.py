# SPDX-License-Identifier: MIT
"""Keeps many parts of CPython busy. Usage: interpreter.py SECONDS, or --rounds N."""

import collections
import difflib
import json
import re
import sys
import time

TEXT = " ".join(f"word{i * 7919 % 503}" for i in range(2000))


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round() -> int:
    counts = collections.Counter(re.findall(r"\w+", TEXT))
    rows = json.loads(json.dumps([{"word": w, "count": c} for w, c in counts.items()]))
    rows.sort(key=lambda row: (row["count"], row["word"]))
    code = compile("\n".join(f"x{i} = [y * {i} for y in range(9)]" for i in range(40)), "", "exec")
    exec(code, {})
    likeness = difflib.SequenceMatcher(None, TEXT[:300], TEXT[100:400]).ratio()
    return len(rows) + fibonacci(17) + int(likeness * 100) + len(str(7**3000))


def main() -> None:
    if sys.argv[1] == "--rounds":
        print(sum(one_round() for _ in range(int(sys.argv[2]))))
        return
    while time.process_time() < float(sys.argv[1]):
        one_round()


if __name__ == "__main__":
    main()
