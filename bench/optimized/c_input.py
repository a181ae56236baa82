# SPDX-License-Identifier: MIT
"""Generates a C file for a compiler to read. Its function `run` calls a few of the others."""

from .inputs import Dice

PRELUDE = """\
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define ROTATE(x, n) ((unsigned)(x) << (n) | (unsigned)(x) >> (32 - (n)))
#define SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define FIELD(record, name) (record)->m_##name
#define REPEAT(i, n) for (int i = 0; i < (n); i++)
#define LEVEL 2
typedef unsigned char byte;
struct record {
    unsigned m_size, m_flags : 5;
    long m_total;
    byte m_data[16];
    double m_weight;
    struct record *m_next;
};
"""
FUNCTIONS, CALLED = 1200, 10
TARGETS = ["a", "b", "sum", "r->m_size", "FIELD(r, total)", "r->m_data[a & 15]", "r->m_flags",
           "r->m_next->m_size"]


def expression(dice: Dice, depth: int) -> str:
    if depth == 0:
        return dice.fill(dice.choice(
            [*TARGETS, "N", "0xNu", "'x'", "table[b % SIZE(table)]", 'sizeof "W W\\n"']))
    left, right = expression(dice, depth - 1), expression(dice, dice.randrange(depth))
    operator = dice.skewed(["+", "-", "&", "*", "==", "<", "|", "^", "&&", "||", "!="])
    return dice.skewed([f"({left} {operator} {right})"] * 4 + [
        f"MIN({left}, {right})", f"(byte)~{left}", f"ROTATE({left}, 7)", f"({left} >> 2)",
        f"(a > b ? {left} : {right})", f"({left} / 10)"])


def statement(dice: Dice, depth: int, callees: list[str]) -> str:
    value = expression(dice, dice.randint(0, 2))
    if depth == 0 or dice.one_in(2):
        if callees and dice.one_in(6):
            return f"if (a % 64 == 0)\nsum += {dice.choice(callees)}(r, a + 1, {value});\n"
        if dice.one_in(12):
            return dice.fill("r->m_weight = r->m_weight * 0.5 + (int)b / N.0; /* W W W */\n")
        return f"{dice.choice(TARGETS)} {dice.skewed(['=', '+=', '^=', '|='])} {value};\n"

    def block() -> str:
        return "".join(statement(dice, depth - 1, callees) for _ in range(dice.randint(1, 3)))

    match dice.randrange(7):
        case 0:
            return f"REPEAT(i, 3) {{\nsum += i;\n{block()}}}\n"
        case 1:
            cases = "".join(f"case {label}:\n{block()}break;\n" for label in range(3))
            return f"switch ({value} & 3) {{\n{cases}default:\ngoto done;\n}}\n"
        case 2:
            return f"#if LEVEL > {dice.randrange(3)}\n{block()}#endif\n"
        case 3:
            return f"if ({value}) {{\n{block()}}} else {{\n{block()}}}\n"
        case 4:
            return f"do {{\nint local = {value};\n{block()}b += local;\n}} while (0);\n"
        case _:
            return f"if ({value}) {{\n{block()}}}\n"


def c_source(dice: Dice) -> str:
    text = [PRELUDE]
    names: list[str] = []
    for serial in range(FUNCTIONS):
        name = dice.fill(f"W_W_{serial}")
        body = "".join(statement(dice, 2, names) for _ in range(dice.randint(1, 6)))
        text.append(f"""
// {dice.words(12)}
enum {{ {name.upper()}_FIRST = {serial}, {name.upper()}_NEXT }};
typedef struct {{ const char *name; short codes[2]; }} {name}_t;
{name}_t {name}_info = {{.name = "{dice.words(4)}", .codes = {{1, {name.upper()}_NEXT}}}};

unsigned {name}(struct record *r, unsigned a, unsigned b)
{{
static const int table[] = {{{dice.fill("N, " * dice.randint(1, 12))}}};
unsigned sum = {name}_info.codes[1];
{body}done:
return sum + a + b;
}}
""")
        names.append(name)
    calls = "".join(f"x = x * 31 + {name}(&r, x | 1, 7);\n" for name in dice.sample(names, CALLED))
    text.append("unsigned run(unsigned x)\n{\nstatic struct record r = {.m_next = &r};\n"
                f"{calls}return x;\n}}\n")
    return "".join(text)
