# SPDX-License-Identifier: MIT
"""Generates the projects' inputs. The same seed gives the same text."""

import random
from pathlib import Path
from typing import Callable

TRAINING_SEED, MEASURED_SEED = 1, 2
LETTERS = "etaoinshrdlcumwfgypbvkjxqz"


class Dice(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.vocabulary = ["".join(self.skewed(LETTERS) for _ in range(self.randint(2, 10)))
                           for _ in range(2000)]

    def skewed(self, choices: str | list[str]) -> str:
        """Prefers the early choices."""
        return choices[int(len(choices) * self.random() ** 2)]

    def one_in(self, count: int) -> bool:
        return self.randrange(count) == 0

    def word(self) -> str:
        return self.skewed(self.vocabulary)

    def words(self, most: int) -> str:
        return " ".join(self.word() for _ in range(self.randint(1, most)))

    def keys(self, most: int) -> list[str]:
        """Words that differ from each other."""
        return list(dict.fromkeys(self.words(most).split()))

    def fill(self, pattern: str) -> str:
        """The pattern, with a word for each W and a number for each N."""
        return "".join(self.word() if mark == "W" else
                       str(self.randrange(1, 10 ** self.randint(1, 5))) if mark == "N" else mark
                       for mark in pattern)


def write_documents(folder: Path, suffix: str, document: Callable[[Dice], str], count: int) -> None:
    """Writes train.SUFFIX and measure.SUFFIX, with form feeds between documents."""
    for name, seed in (("train", TRAINING_SEED), ("measure", MEASURED_SEED)):
        dice = Dice(seed)
        text = "\f".join(document(dice) for _ in range(count))
        (folder / f"{name}.{suffix}").write_text(text, encoding="utf-8")


def xml(dice: Dice) -> str:
    tags = ["item", "name", "entry", "p", "link", "section", "price", "dc:creator", "description"]
    values = ["W", "N", "W W", "/W/W.W", "true", "W &amp; W", "&quot;W&quot;"]
    leaves = ["<!-- W W W -->", "<![CDATA[W < W && W]]>", "W &lt; N &#233;W &#x20ac;", "W\r\nW é"]

    def element(depth: int) -> str:
        tag, indent = dice.skewed(tags), "\n" + "  " * (5 - depth)
        start = tag + (dice.fill(' id="N"') if dice.one_in(6) else "")
        if dice.one_in(2):
            start += "".join(f' x{key}="{dice.fill(dice.skewed(values))}"' for key in dice.keys(3))
        if dice.one_in(8):
            return f"{indent}<{start}/>"
        if depth == 0 or dice.one_in(3):
            text = dice.fill(dice.choice(leaves)) if dice.one_in(5) else dice.words(6)
            return f"{indent}<{start}>{text}</{tag}>"
        children = "".join(element(depth - 1) for _ in range(dice.randint(1, 6)))
        return f"{indent}<{start}>{children}{indent}</{tag}>"

    body = "".join(element(4) for _ in range(dice.randint(2, 12)))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE feed>\n<feed>{body}\n</feed>\n'


def markdown(dice: Dice) -> str:
    marked = ["*W W*", "**W**", "_W **W** W_", "~~W~~", "`W(W)`", '[W](/W/W "W")', "[W][ref]",
              "![W](W.png)", "<b>W</b>", "W &amp; W", "\\*W", '"W" -- W\'s', "W[^note]", "W < N"]
    blocks = ["P.\nP, P.\n", "P.\n", "P;\nP\nP.\n", "## P\n", "W W\n---\n", "> P\n> > P\n",
              "- P\n- P\n  1. P\n  2. P\n- [x] P\n", "```W\nW = W(N);\n  W < W && W\n```\n",
              "| W | W | W |\n| :-- | --- | --: |\n| P | W | N |\n| W | P | N |\n",
              "<div>\nW W\n</div>\n", "W\n: P\n"]

    def phrase() -> str:
        return " ".join(dice.choice(marked) if dice.one_in(5) else "W"
                        for _ in range(dice.randint(2, 11)))

    pattern = "\n".join(dice.choices(blocks, k=60)) + "\n[ref]: /W\n\n[^note]: P\n"
    return dice.fill("".join(phrase() if mark == "P" else mark for mark in pattern))


def yaml(dice: Dice) -> str:
    scalars = ["W", "N", "W W W", "true", '"W\\tW: N"', "'W''s W'", "N.N", "/W/W  # W W", "~",
               "[W, N, W]", "{a: W, b: N}", "*defaults", "!!str N"]

    def value(depth: int) -> str:
        indent = "\n" + "  " * (4 - depth)
        if dice.one_in(20):
            return " " + dice.choice("|>") + "".join(indent + dice.words(9) for _ in range(3))
        if depth == 0 or dice.one_in(2):
            return " " + dice.fill(dice.skewed(scalars))
        if dice.one_in(3):
            return "".join(f"{indent}-{value(depth - 1)}" for _ in range(dice.randint(1, 5)))
        keys = [f"{key}_" for key in dice.keys(6)] + ["enabled"] * dice.one_in(3)
        return "".join(f"{indent}{key}:{value(depth - 1)}" for key in keys)

    return (dice.fill("---\n# W W\ndefaults: &defaults\n  name: W\n  port: N\n")
            + "".join(f"{key}_:{value(3)}\n" for key in dice.keys(12)))


def toml(dice: Dice) -> str:
    values = ['"W"', "N", '"W W W W W W"', "true", '"N.N.N"', '["W", "W-W", "W"]', "'/W/W.W'",
              "N.N", '{ version = "N.N", features = ["W"], optional = false }', "0xN  # W W",
              '"W\\t\\u00e9 \\"W\\""', '"""\nW W W\nW W."""', "[\n  [N, N],\n  [N, -N],\n]"]

    def pairs() -> str:
        return "".join(key + dice.fill((".W = " if dice.one_in(8) else " = ") + dice.skewed(values))
                       + "\n" for key in dice.keys(10))

    def section(name: str) -> str:
        if dice.one_in(4):
            return "".join(f"[[{name}]]\n{pairs()}\n" for _ in range(dice.randint(1, 4)))
        return f"# {dice.words(10)}\n[{name}{dice.fill(dice.skewed(['', '.W']))}]\n{pairs()}\n"

    return "".join(map(section, dice.keys(30)))


def memcached_requests(dice: Dice) -> str:
    """Few requests have replies, since sending those is the kernel's work."""
    def request() -> str:
        key = dice.skewed(["user:", "page:", "session:"]) + dice.word()
        counter, data = f"count:{dice.word()}", dice.words(12)
        # memcached sends the reply to each of these at once, but batches those to meta commands.
        if dice.one_in(150):
            keys = " ".join(f"page:{word}" for word in dice.keys(20))
            return dice.skewed([f"get {keys}", f"gat 3600 {keys}"])
        body = f"{len(data)} noreply\r\n{data}"
        return dice.skewed([
            f"mg {key} s v f q", f"set {key} 0 0 {body}", f"incr {counter} 3 noreply",
            f"mg {key}:draft v k O17 q", f"add {key} 1 3600 {body}", f"touch {key} 7200 noreply",
            f"ms {key} {len(data)} T3600 F5 q\r\n{data}", f"delete {key} noreply",
            f"add {counter} 0 0 2 noreply\r\n10", f"append {key} 0 0 {body}",
            f"replace {key} 2 0 {body}", f"decr {counter} 1 noreply", f"ma {counter} N0 D2 q"])

    # Each round starts empty, so that a server gives the same replies to every load.
    return "flush_all\r\n" + "".join(request() + "\r\n" for _ in range(40000))
