/* SPDX-License-Identifier: MIT
 * Cuts one of llvm-symbolizer's requests into its words. */
#include "symbolize/reply/session.h"

#include <ctype.h>

#define SPACES " \t\n\v\f\r"

static bool take(const char **rest, const char *prefix)
{
    bool is_there = strncmp(*rest, prefix, strlen(prefix)) == 0;
    *rest += is_there ? strlen(prefix) : 0;
    return is_there;
}

static whet_bytes take_word(const char **rest)
{
    *rest += strspn(*rest, SPACES);
    whet_bytes word = {(const uint8_t *)*rest, strcspn(*rest, SPACES)};
    *rest += word.size;
    return word;
}

/* Empty if a quote is not closed. */
static whet_bytes take_path(const char **rest)
{
    if (**rest != '"' && **rest != '\'')
        return take_word(rest);
    const char *start = *rest + 1, *end = strchr(start, **rest);
    if (!end)
        return (whet_bytes){0};
    *rest = end + 1;
    return (whet_bytes){(const uint8_t *)start, (size_t)(end - start)};
}

static bool parse_digits(whet_bytes text, unsigned base, uint64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        int c = text.data[i];
        unsigned digit = (unsigned)(isdigit(c) ? c - '0' : tolower(c) - 'a' + 10);
        if (!isxdigit(c) || digit >= base || __builtin_mul_overflow(*out, base, out) ||
            __builtin_add_overflow(*out, digit, out))
            return false;
    }
    return text.size > 0;
}

/* The base that a prefix such as "0x" gives, or 0. */
static unsigned marked_base(whet_bytes text)
{
    int letter = text.size > 1 && text.data[0] == '0' ? tolower(text.data[1]) : 0;
    return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
}

bool request_parse_number(whet_bytes text, uint64_t *out)
{
    if (marked_base(text))
        return parse_digits(bytes_from(text, 2), marked_base(text), out);
    return parse_digits(text, bytes_starts_with(text, "0") ? 8 : 10, out);
}

bool request_is_build_id(whet_bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!isxdigit(text.data[i]))
            return false;
    return text.size > 0 && text.size % 2 == 0;
}

static const char *parse_object(const char **rest, struct request *out)
{
    unsigned prefixes = 0;
    for (;; prefixes++) {
        *rest += strspn(*rest, SPACES);
        if (take(rest, "BUILDID:"))
            out->is_build_id = true;
        else if (!take(rest, "FILE:"))
            break;
    }
    if (prefixes > 1)
        return "duplicate input file specification prefix";
    if (prefixes && !**rest)
        return "must be followed by an input file";
    if (out->object.size)
        return prefixes ? "input file has already been specified" : NULL;
    whet_bytes object = take_path(rest);
    if (object.size == 0)
        return prefixes ? "must be followed by an input file"
                        : "no input filename has been specified";
    if (out->is_build_id && !request_is_build_id(object))
        return "wrong format of build-id";
    out->object = object;
    return NULL;
}

static bool parse_address(whet_bytes word, bool is_hex, uint64_t *out)
{
    if (!is_hex)
        return request_parse_number(word, out);
    size_t sign = bytes_starts_with(word, "+");
    bool is_marked = marked_base(bytes_from(word, sign)) == 16;
    return parse_digits(bytes_from(word, is_marked ? sign + 2 : 0), 16, out);
}

const char *request_parse(const char *line, bool is_hex, struct request *out)
{
    if (take(&line, "DATA "))
        out->kind = REPLY_DATA;
    else if (take(&line, "FRAME "))
        out->kind = REPLY_LOCALS;
    else
        take(&line, "CODE ");
    const char *problem = parse_object(&line, out);
    if (problem)
        return problem;
    whet_bytes word = take_word(&line);
    if (word.size == 0)
        return "no module offset has been specified";
    if (parse_address(word, is_hex, &out->number))
        return NULL;
    if (isdigit(word.data[0]))
        return "expected a number as module offset";
    const uint8_t *plus = memrchr(word.data, '+', word.size);
    size_t size = plus ? (size_t)(plus - word.data) : 0;
    if (size && request_parse_number(bytes_from(word, size + 1), &out->number))
        word.size = size;
    else
        out->number = 0;
    out->symbol = word;
    if (out->kind == REPLY_CODE)
        out->kind = REPLY_NAMED;
    return NULL;
}
