/* SPDX-License-Identifier: MIT
 * Turns libiberty's spelling of a name into LLVM's, in one pass. The new text is built after the
 * old, and then moved over it. */
#include "symbolize/names/demangle.h"

#include <stdio.h>

#include "base/scan.h"

struct rewriting {
    whet_bytes rest;
    uint8_t *out;
};

static void put(struct rewriting *r, const char *text)
{
    r->out = mempcpy(r->out, text, strlen(text));
}

/* libiberty ends a lambda or an unnamed type with "#1}", and counts from 1. LLVM leaves the first
 * without a number and counts the rest from 0. `rest` starts inside the braces. */
static void put_numbered(struct rewriting *r, const char *kind)
{
    unsigned number = 0;
    for (size_t i = 0, depth = 1; i < r->rest.size && depth > 0; i++) {
        uint8_t c = r->rest.data[i];
        depth = depth + (c == '{') - (c == '}');
        if (c != '}')
            number = c >= '0' && c <= '9' ? number * 10 + (c - '0') : 0;
    }
    char text[32];
    snprintf(text, sizeof text, number < 2 ? "'%s'" : "'%s%u'", kind, number - 2);
    put(r, text);
}

static void rewrite_next(struct rewriting *r)
{
    uint8_t c = r->rest.data[0];
    if (c == '>' && bytes_starts_with(r->rest, "> >")) {
        scan_text(&r->rest, "> ");
        put(r, ">");
    } else if (c == '<' && scan_text(&r->rest, "< <")) {
        put(r, "<<"); /* The arguments of operator< or operator<<. */
    } else if (c == '{' && scan_text(&r->rest, "{lambda")) {
        put_numbered(r, "lambda");
    } else if (c == '{' && scan_text(&r->rest, "{unnamed type")) {
        put_numbered(r, "unnamed");
    } else if (c == '#') {
        const uint8_t *end = memchr(r->rest.data, '}', r->rest.size);
        r->rest = bytes_from(r->rest, end ? (size_t)(end + 1 - r->rest.data) : 1);
    } else if (c == 'd' && scan_text(&r->rest, "decltype(nullptr)")) {
        put(r, "std::nullptr_t");
    } else if (c == ' ' && scan_text(&r->rest, " [clone ")) {
        put(r, " (");
        for (; r->rest.size; r->rest = bytes_from(r->rest, 1)) {
            scan_text(&r->rest, "] [clone ");
            if (r->rest.size)
                *r->out++ = r->rest.data[0] == ']' ? ')' : r->rest.data[0];
        }
    } else {
        *r->out++ = c;
        r->rest = bytes_from(r->rest, 1);
    }
}

bool respell_suffix(whet_bytes suffix, byte_buffer *text, whet_error *err)
{
    return buffer_append(text, " (", 2, err) &&
           buffer_append(text, suffix.data, suffix.size, err) && buffer_append(text, ")", 1, err);
}

bool respell_as_llvm(whet_bytes mangled, byte_buffer *text, whet_error *err)
{
    if (!bytes_starts_with(mangled, "_Z")) {
        /* Of Rust's v0 names, libiberty drops the suffix. */
        const uint8_t *dot = memchr(mangled.data, '.', mangled.size);
        return !dot || respell_suffix(bytes_from(mangled, (size_t)(dot - mangled.data)), text, err);
    }
    size_t size = text->count;
    if (!vec_reserve(text, 3 * size, err)) /* No piece more than triples. */
        return false;
    struct rewriting r = {.rest = {text->data, size}, .out = text->data + size};
    while (r.rest.size)
        rewrite_next(&r);
    text->count = (size_t)(r.out - text->data) - size;
    memmove(text->data, text->data + size, text->count);
    return true;
}
