/* SPDX-License-Identifier: MIT
 * Parses the suffixes of clones. A suffix counts only if nothing but other suffixes follows it. */
#include "symbolize/names/clones.h"

#include "base/scan.h"
#include "symbolize/names/demangle.h"

enum {
    MAX_SUFFIXES_SIZE = 256,
    RUST_HASH_DIGITS = 16,
};

enum suffix_kind {
    COPY,
    GO_ABI, /* On the symbols of assembly functions. Debug info and Go's own tables lack it. */
    PART,
    UNIT_NUMBER,
    UNIT_HASH,
};

static const struct suffix {
    const char *word;
    enum suffix_kind kind;
    bool needs_number;
} suffixes[] = {
    {".cold", PART, false},           {".warm", PART, false},       {".part", PART, true},
    {".__part", PART, true},          {".isra", COPY, true},        {".constprop", COPY, true},
    {".clone", COPY, true},           {".memprof", COPY, true},     {".org", COPY, true},
    {".specialized", COPY, false},    {".localalias", COPY, false}, {".argelim", COPY, false},
    {".argprom", COPY, false},        {".llvm", UNIT_HASH, true},   {".__uniq", UNIT_HASH, true},
    {".lto_priv", UNIT_NUMBER, true}, {".abi0", GO_ABI, false},
};

/* LLVM's hashes have more digits than 64 bits hold, so this wraps. */
static bool take_number(whet_bytes *text, uint32_t *number)
{
    if (text->size < 2 || text->data[0] != '.' || !text_is_digit(text->data[1]))
        return false;
    *number = 0;
    for (scan_advance(text, 1); text->size && text_is_digit(text->data[0]); scan_advance(text, 1))
        *number = (uint32_t)(*number * UINT64_C(10) + text->data[0] - '0');
    return true;
}

static bool read_suffixes(whet_bytes text, struct clone_name *out)
{
    for (out->is_doubtful = true; text.size;) {
        const struct suffix *suffix = suffixes;
        uint8_t initial = text.size > 1 ? text.data[1] : 0;
        while (suffix < suffixes + COUNT_OF(suffixes) &&
               (initial != (uint8_t)suffix->word[1] || !scan_text(&text, suffix->word)))
            suffix++;
        uint32_t number = 0, further;
        bool has_number = take_number(&text, &number);
        if (suffix == suffixes + COUNT_OF(suffixes) || (suffix->needs_number && !has_number))
            return false;
        while (take_number(&text, &further))
            continue;
        out->is_doubtful &= !has_number && suffix->kind != GO_ABI;
        out->is_part |= suffix->kind == PART;
        if (suffix->kind == UNIT_NUMBER)
            out->unit_number = number + (number < UINT32_MAX);
        else if (suffix->kind == UNIT_HASH && !out->unit_hash)
            out->unit_hash = number;
    }
    return true;
}

/* Cuts off a final `opening`, suffixes and `closing`. */
static bool cut_remark(struct clone_name *name, const char *opening, const char *closing)
{
    whet_bytes stem = name->stem;
    if (!text_cut_suffix(&stem, closing) || stem.size == 0)
        return false;
    const uint8_t *bracket = memrchr(stem.data, opening[1], stem.size);
    if (!bracket || bracket < stem.data + 2)
        return false;
    whet_bytes remark = bytes_from(stem, (size_t)(bracket - 1 - stem.data));
    struct clone_name found = *name;
    found.stem.size = stem.size - remark.size;
    if (!scan_text(&remark, opening) || !bytes_starts_with(remark, ".") ||
        !read_suffixes(remark, &found))
        return false;
    *name = found;
    name->is_doubtful = false;
    return true;
}

struct clone_name clone_name_read(whet_bytes name)
{
    struct clone_name whole = {.stem = name};
    while (cut_remark(&whole, " [clone ", "]") || cut_remark(&whole, " (", ")"))
        continue;
    if (whole.stem.size < name.size)
        return whole;
    size_t first = name.size > MAX_SUFFIXES_SIZE ? name.size - MAX_SUFFIXES_SIZE : 1;
    for (const uint8_t *dot; first < name.size; first = (size_t)(dot + 1 - name.data)) {
        if (!(dot = memchr(name.data + first, '.', name.size - first)))
            break;
        struct clone_name found = {.stem = {name.data, (size_t)(dot - name.data)}};
        if (read_suffixes(bytes_from(name, found.stem.size), &found)) {
            found.is_doubtful &= !is_mangled(name);
            return found;
        }
    }
    return whole;
}

/* In the Itanium ABI, D0 calls D1, D1 calls D2, and C1 calls C2. GCC may have any call C4 or D4. */
bool is_variant_call(whet_bytes caller, whet_bytes callee)
{
    if (caller.size != callee.size || !bytes_starts_with(caller, "_Z"))
        return false;
    size_t at = 2;
    while (at < caller.size && caller.data[at] == callee.data[at])
        at++;
    return at < caller.size && (caller.data[at - 1] == 'C' || caller.data[at - 1] == 'D') &&
           caller.data[at] >= '0' && caller.data[at] < callee.data[at] && callee.data[at] <= '4' &&
           bytes_starts_with(bytes_from(caller, at + 1), "E") &&
           bytes_equal(bytes_from(caller, at + 1), bytes_from(callee, at + 1));
}

uint32_t rust_symbol_hash(whet_bytes symbol)
{
    uint64_t hash;
    if (!bytes_starts_with(symbol, "_ZN") || !text_cut_suffix(&symbol, "E") ||
        symbol.size < RUST_HASH_DIGITS)
        return 0;
    symbol.size -= RUST_HASH_DIGITS;
    whet_bytes digits = {symbol.data + symbol.size, RUST_HASH_DIGITS};
    bool has_hash = bytes_ends_with(symbol, "17h") && text_is_hex(digits, &hash);
    return has_hash ? MAX((uint32_t)(hash >> 32), 1U) : 0;
}
