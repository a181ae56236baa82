/* SPDX-License-Identifier: MIT
 * Hashes the <name> that starts a symbol and precedes its parameters (Itanium C++ ABI, 5.1.5).
 * Hashing stops at anything unusual, which only makes more symbols share a key. */
#include "symbolize/names/name_key.h"

#include <ctype.h>

#include "base/scan.h"
#include "base/table.h"

enum {
    RUST_HASH_SIZE = 17,
};

struct name_hasher {
    whet_bytes rest;
    uint64_t key;
    bool is_internal;
    bool is_rough; /* Stop at the first template arguments. */
};

static uint8_t peek(const struct name_hasher *s, size_t ahead)
{
    return ahead < s->rest.size ? s->rest.data[ahead] : 0;
}

/* Adds the next `size` bytes to the key. Of long text, only the size and the two ends count. */
static ALWAYS_INLINE bool take(struct name_hasher *s, uint64_t size)
{
    if (size > s->rest.size || size == 0)
        return false;
    const uint8_t *text = s->rest.data;
    uint64_t first = text[0] | (uint64_t)text[size / 2] << 8, last = text[size - 1];
    if (size >= sizeof first) {
        memcpy(&first, text, sizeof first);
        memcpy(&last, text + size - sizeof last, sizeof last);
    }
    s->key = hash_pair(s->key << 32 ^ size ^ first, last);
    scan_advance(&s->rest, (size_t)size);
    return true;
}

static bool take_through(struct name_hasher *s, uint8_t last)
{
    size_t size = 0;
    while (peek(s, size) && peek(s, size) != last)
        size++;
    return peek(s, size) && take(s, size + 1);
}

static ALWAYS_INLINE bool take_identifier(struct name_hasher *s)
{
    uint64_t size = 0, hash;
    for (; text_is_digit(peek(s, 0)) && size < s->rest.size; scan_advance(&s->rest, 1))
        size = size * 10 + s->rest.data[0] - '0';
    bool is_rust_hash = size == RUST_HASH_SIZE && peek(s, 0) == 'h' && peek(s, size) == 'E' &&
                        text_is_hex((whet_bytes){s->rest.data + 1, RUST_HASH_SIZE - 1}, &hash);
    return !is_rust_hash && take(s, size);
}

static bool take_substitution(struct name_hasher *s)
{
    return islower(peek(s, 1)) ? take(s, 2) : take_through(s, '_');
}

static bool take_template_arguments(struct name_hasher *s)
{
    if (s->is_rough)
        return false;
    size_t depth = 0;
    bool ok;
    do {
        uint8_t byte = peek(s, 0);
        depth += byte == 'I' || byte == 'N' || byte == 'J' || byte == 'F';
        depth -= byte == 'E';
        if (text_is_digit(byte))
            ok = take_identifier(s);
        else if (byte == 'S')
            ok = take_substitution(s);
        else if (byte == 'L')
            ok = islower(peek(s, 1)) && take_through(s, 'E');
        else
            ok = (islower(byte) || (byte && strchr("INJFEPROKVB", byte))) && take(s, 1);
    } while (ok && depth > 0);
    return ok;
}

static ALWAYS_INLINE bool take_component(struct name_hasher *s)
{
    s->is_internal |= scan_text(&s->rest, "L");
    uint8_t byte = peek(s, 0);
    if (text_is_digit(byte))
        return take_identifier(s);
    if (byte == 'S')
        return take_substitution(s);
    if (byte == 'I')
        return take_template_arguments(s);
    if (byte == 'B' || byte == 'C' || byte == 'D') /* An ABI tag, a constructor or a destructor. */
        return take(s, 1) && byte == 'B';
    return islower(byte) && !bytes_starts_with(s->rest, "cv") && take(s, 2);
}

static bool is_qualifier(uint8_t byte)
{
    return byte == 'K' || byte == 'V' || byte == 'r' || byte == 'R' || byte == 'O';
}

static struct name_hasher hash_name(whet_bytes symbol, bool is_rough)
{
    struct name_hasher s = {.rest = symbol, .is_rough = is_rough};
    uint8_t first = peek(&s, 2);
    bool is_special = first == 'Z' || first == 'T' || first == 'G'; /* Local, thunk or guard. */
    if (!scan_text(&s.rest, "_Z") || is_special) {
        whet_bytes name = bytes_until_nul(s.rest);
        const uint8_t *end = name.size ? memchr(name.data, '.', name.size) : NULL;
        take(&s, end ? (size_t)(end - name.data) : name.size);
    } else if (scan_text(&s.rest, "N")) {
        while (is_qualifier(peek(&s, 0)))
            scan_advance(&s.rest, 1);
        while (take_component(&s))
            continue;
    } else if ((!bytes_starts_with(s.rest, "St") || take(&s, 2)) && take_component(&s) &&
               peek(&s, 0) == 'I') {
        take_template_arguments(&s);
    }
    return s;
}

uint32_t symbol_name_key(whet_bytes symbol)
{
    return (uint32_t)hash_name(symbol, false).key;
}

uint32_t symbol_rough_key(whet_bytes symbol)
{
    return (uint32_t)hash_name(symbol, true).key;
}

/* Names local to a static function start "_ZZL". Clang names a lambda without linkage "$_0". */
bool symbol_is_internal(whet_bytes symbol)
{
    whet_bytes rest = symbol;
    return hash_name(symbol, false).is_internal || bytes_starts_with(symbol, "_ZZL") ||
           scan_past(&rest, "_GLOBAL__N") || scan_past(&rest, "$_");
}
