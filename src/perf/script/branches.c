/* SPDX-License-Identifier: MIT
 * The branches of `perf script -F brstack`: FROM/TO/PREDICTED/TRANSACTION/ABORT/CYCLES, where each
 * address may have a "(MODULE)", and newer versions of perf add /TYPE and /SPECULATION. */
#include "base/vector.h"
#include "perf/script/line.h"

enum {
    SHORTEST_BRANCH = sizeof "0x0/0x0" - 1,
    MAX_CYCLES = 0xffff,
    MAX_MODULE = 4096,
};

static COLD bool scan_module(whet_bytes *text)
{
    for (size_t i = 1; i < MIN(text->size, MAX_MODULE); i++) {
        if (text->data[i] == ')' && (i + 1 == text->size || text->data[i + 1] == '/')) {
            /* A folder's name may end in ')' too, so look for an address or a flag next. */
            whet_bytes rest = bytes_from(*text, i + 2);
            if (rest.size < 2 || rest.data[1] == '/' || bytes_starts_with(rest, "0x") ||
                bytes_starts_with(rest, "PN/") || bytes_starts_with(rest, "MN/") ||
                bytes_starts_with(rest, "-N/")) {
                scan_advance(text, i + 1);
                return true;
            }
        }
    }
    return false;
}

static ALWAYS_INLINE bool scan_address(whet_bytes *text, uint64_t *address)
{
    if (!scan_text(text, "0x") || !scan_hex(text, address))
        return false;
    if (likely(bytes_starts_with(*text, "/")))
        return true;
    whet_bytes rest = *text;           /* A copy, so that `*text` can stay in registers. */
    if (bytes_starts_with(rest, " (")) /* Newer versions of perf put a blank there. */
        scan_advance(&rest, 1);
    if (!bytes_starts_with(rest, "("))
        return true;
    bool found = scan_module(&rest);
    *text = rest;
    return found;
}

static ALWAYS_INLINE bool scan_ends(whet_bytes *text, uint64_t *from, uint64_t *to)
{
    return scan_address(text, from) && scan_text(text, "/") && scan_address(text, to);
}

/* The flags that have only this field set. Adding up such words is faster than setting fields. */
#define FLAG(field, value) ((value) * (struct stream_branch){.field = 1}.flags)

/* Reads the flags after a branch's target, and skips anything else up to the next blank. */
static ALWAYS_INLINE uint64_t scan_flags(whet_bytes *text)
{
    uint64_t flags = 0, cycles;
    whet_bytes rest = *text;
    if (rest.size >= 2 && rest.data[0] == '/') {
        flags = FLAG(mispredicted, rest.data[1] == 'M') | FLAG(predicted, rest.data[1] == 'P');
        if (rest.size >= 3 && rest.data[2] == 'N')
            scan_advance(&rest, 1); /* Not taken. */
        if (rest.size >= 6 && rest.data[2] == '/' && rest.data[4] == '/') {
            flags |= FLAG(in_transaction, rest.data[3] == 'X') | FLAG(aborted, rest.data[5] == 'A');
            scan_advance(&rest, 6);
            if (scan_text(&rest, "/") && scan_decimal(&rest, &cycles))
                flags |= FLAG(cycles, MIN(cycles, MAX_CYCLES));
            *text = rest;
        }
    }
    whet_bytes tail = *text;
    while (text->size && !text_is_blank(text->data[0]))
        scan_advance(text, 1);
    tail.size -= text->size;
    if (bytes_ends_with(tail, "/SPEC_WRONG_PATH"))
        flags |= FLAG(speculation, STREAM_BRANCH_WRONG_PATH);
    return flags;
}

size_t script_find_branches(whet_bytes line)
{
    for (size_t at = 1; at < line.size; at++) {
        const uint8_t *x = memchr(line.data + at, 'x', line.size - at);
        if (!x)
            break;
        at = (size_t)(x - line.data);
        whet_bytes rest = bytes_from(line, at - 1);
        uint64_t from, to;
        if ((at == 1 || text_is_blank(x[-2])) && scan_ends(&rest, &from, &to))
            return at - 1;
    }
    return line.size;
}

/* Eight hexadecimal digits, of which a byte 0 is the digit 0. The first is in the lowest byte. */
static ALWAYS_INLINE uint64_t value_of_digits(uint64_t word)
{
    word = (word & 0x0f0f0f0f0f0f0f0f) + 9 * (word >> 6 & 0x0101010101010101);
    word = (word << 4 | word >> 8) & 0x00ff00ff00ff00ff;
    word = (word << 8 | word >> 16) & 0x0000ffff0000ffff;
    return (word << 16 | word >> 32) & 0xffffffff;
}

/* From 1 to 16 digits, after which 8 bytes can be read. */
static ALWAYS_INLINE uint64_t hex_value(const uint8_t *digits, unsigned count)
{
    uint64_t first, last;
    memcpy(&first, digits, sizeof first);
    if (count <= 8)
        return value_of_digits(le64toh(first) << 8 * (8 - count));
    memcpy(&last, digits + count - 8, sizeof last);
    return value_of_digits(le64toh(first) << 8 * (16 - count)) << 32 |
           value_of_digits(le64toh(last));
}

/* The text from the end of a branch's target to the start of the next branch. */
struct tail {
    const uint8_t *text; /* 16 bytes can be read here. */
    size_t size;         /* 0 if there is none to compare with. */
    uint64_t flags;
};

/* As scan_ends(), where that is quick: "0xFROM/0xTO/", with room for a tail after it. */
static ALWAYS_INLINE bool scan_plain_ends(whet_bytes *text, uint64_t *from, uint64_t *to)
{
    if (text->size < 2 * sizeof "0x0123456789abcdef" + sizeof(vector_bytes))
        return false;
    const uint8_t *first = text->data + strlen("0x");
    unsigned first_size = vector_hex_prefix(first);
    const uint8_t *second = first + first_size + strlen("/0x");
    unsigned second_size = vector_hex_prefix(second);
    if (memcmp(text->data, "0x", 2) != 0 || memcmp(first + first_size, "/0x", 3) != 0 ||
        !first_size || !second_size || second[second_size] != '/')
        return false;
    *from = hex_value(first, first_size);
    *to = hex_value(second, second_size);
    scan_advance(text, (size_t)(second + second_size - text->data));
    return true;
}

/* As scan_flags(). Without counts of cycles, nearly every branch has the tail of the one before. */
static ALWAYS_INLINE uint64_t scan_tail(whet_bytes *text, struct tail *previous)
{
    whet_bytes start = *text;
    bool has_room = start.size >= sizeof(vector_bytes);
    if (has_room && previous->size &&
        (unsigned)__builtin_ctz(~vector_equal_bits(start.data, previous->text)) >= previous->size) {
        scan_advance(text, previous->size);
        return previous->flags;
    }
    uint64_t flags = scan_flags(text);
    size_t size = start.size - text_trim_start(*text).size;
    if (has_room && text->size && size <= sizeof(vector_bytes))
        *previous = (struct tail){.text = start.data, .size = size, .flags = flags};
    return flags;
}

bool script_parse_branches(whet_bytes text, script_branches *out, bool *damaged, whet_error *err)
{
    if (!vec_reserve(out, text.size / SHORTEST_BRANCH + 1, err))
        return false;
    struct stream_branch *next = out->data + out->count;
    bool had_flags = false;
    *damaged = false;
    struct tail tail = {0};
    while ((text = text_trim_start(text)).size) {
        bool is_branch = bytes_starts_with(text, "0x"); /* Any other word is a later field. */
        uint64_t from, to;
        /* A last branch that lacks the flags of the others was cut, perhaps inside its address. */
        if (!(scan_plain_ends(&text, &from, &to) || scan_ends(&text, &from, &to)) ||
            (text.size ? text.data[0] != '/' && !text_is_blank(text.data[0]) : had_flags)) {
            whet_bytes rest = text;
            *damaged = is_branch || scan_past(&rest, "/0x");
            break;
        }
        had_flags = bytes_starts_with(text, "/");
        next->from = from;
        next->to = to;
        next->flags = scan_tail(&text, &tail);
        next++;
    }
    out->count = (size_t)(next - out->data);
    return true;
}
