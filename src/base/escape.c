/* SPDX-License-Identifier: MIT
 * Escaping for terminals, JSON and XML, over UTF-8 as RFC 3629 defines it. */
#include "base/escape.h"

#include <locale.h>
#include <wchar.h>

#define REPLACEMENT "\xef\xbf\xbd"

enum {
    INVALID = 0x110000,
};

struct character {
    uint32_t code;
    whet_bytes bytes;
};

static struct character first_character(whet_bytes text)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint32_t code = text.data[0];
    if (code < 0x80)
        return (struct character){code, {text.data, 1}};
    const struct character invalid = {INVALID, {text.data, 1}};
    size_t size = code >= 0xf0 ? 4 : code >= 0xe0 ? 3 : 2;
    if (code < 0xc0 || code >= 0xf8 || size > text.size)
        return invalid;
    code &= 0x7fu >> size;
    for (size_t i = 1; i < size; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return invalid;
        code = code << 6 | (text.data[i] & 0x3f);
    }
    if (code < least[size] || code >= INVALID || (code >= 0xd800 && code < 0xe000))
        return invalid;
    return (struct character){code, {text.data, size}};
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

static bool reorders_text(uint32_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static bool is_plain_everywhere(uint8_t byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '&' && byte != '\'' &&
           byte != '<' && byte != '>' && byte != '\\';
}

static ALWAYS_INLINE void escape(struct output *out, whet_bytes text,
                                 void (*write_special)(struct output *, struct character))
{
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && is_plain_everywhere(text.data[plain]))
            plain++;
        output_bytes(out, (whet_bytes){text.data, plain});
        if (plain == text.size)
            break;
        struct character special = first_character(bytes_from(text, plain));
        write_special(out, special);
        text = bytes_from(text, plain + special.bytes.size);
    }
}

static void write_for_terminal(struct output *out, struct character c)
{
    if (c.code != INVALID && !is_control(c.code) && !reorders_text(c.code)) {
        output_bytes(out, c.bytes);
        return;
    }
    for (size_t i = 0; i < c.bytes.size; i++)
        output_format(out, "\\x%02x", c.bytes.data[i]);
}

static size_t width_of(uint32_t code)
{
    static locale_t utf8; /* Only a command's first thread writes tables. */
    utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t earlier = uselocale(utf8);
    int width = wcwidth((wchar_t)code);
    uselocale(earlier);
    return width < 0 ? 1 : (size_t)width;
}

size_t escape_terminal_width(whet_bytes text)
{
    size_t width = 0;
    while (text.size) {
        struct character c = first_character(text);
        bool is_escaped = c.code == INVALID || is_control(c.code) || reorders_text(c.code);
        width += is_escaped ? 4 * c.bytes.size : c.code < 0x80 ? 1 : width_of(c.code);
        text = bytes_from(text, c.bytes.size);
    }
    return width;
}

static void write_for_lines(struct output *out, struct character c)
{
    if (c.code == '\t' || c.code == '\n')
        output_bytes(out, c.bytes);
    else
        write_for_terminal(out, c);
}

static void write_for_json(struct output *out, struct character c)
{
    if (c.code == INVALID)
        output_text(out, REPLACEMENT);
    else if (c.code == '"' || c.code == '\\')
        output_format(out, "\\%c", (char)c.code);
    else if (c.code == '\t' || c.code == '\n' || c.code == '\r')
        output_text(out, c.code == '\t' ? "\\t" : c.code == '\n' ? "\\n" : "\\r");
    else if (is_control(c.code) || reorders_text(c.code))
        output_format(out, "\\u%04x", c.code);
    else
        output_bytes(out, c.bytes);
}

static void write_for_xml(struct output *out, struct character c)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&apos;", ['<'] = "&lt;", ['>'] = "&gt;"};
    if (c.code < COUNT_OF(entities) && entities[c.code])
        output_text(out, entities[c.code]);
    else if (c.code == INVALID || c.code == 0xfffe || c.code == 0xffff || is_control(c.code) ||
             reorders_text(c.code))
        output_text(out, REPLACEMENT);
    else
        output_bytes(out, c.bytes);
}

void escape_terminal(struct output *out, whet_bytes text)
{
    escape(out, text, write_for_terminal);
}

void escape_terminal_lines(struct output *out, whet_bytes text)
{
    escape(out, text, write_for_lines);
}

void escape_json(struct output *out, whet_bytes text)
{
    output_text(out, "\"");
    escape(out, text, write_for_json);
    output_text(out, "\"");
}

void escape_xml(struct output *out, whet_bytes text)
{
    escape(out, text, write_for_xml);
}

whet_bytes utf8_prefix(whet_bytes text, size_t count)
{
    if (count >= text.size)
        return text;
    size_t size = 0;
    for (; count > 0 && size < text.size; count--)
        size += first_character((whet_bytes){text.data + size, text.size - size}).bytes.size;
    return (whet_bytes){text.data, size};
}

bool utf8_append_valid(byte_buffer *out, whet_bytes text, whet_error *err)
{
    for (size_t valid = 0;;) {
        if (valid == text.size)
            return buffer_append(out, text.data, valid, err);
        struct character c = first_character(bytes_from(text, valid));
        if (c.code != INVALID) {
            valid += c.bytes.size;
            continue;
        }
        if (!buffer_append(out, text.data, valid, err) ||
            !buffer_append(out, REPLACEMENT, sizeof REPLACEMENT - 1, err))
            return false;
        text = bytes_from(text, valid + 1);
        valid = 0;
    }
}

whet_bytes utf8_encode(uint8_t *room, uint32_t code)
{
    if ((code & ~0x7ffU) == 0xd800 || code > 0x10ffff)
        code = 0xfffd;
    size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, code >>= 6)
        room[i] = (uint8_t)(0x80 | (code & 0x3f));
    room[0] = (uint8_t)(size == 1 ? code : 0xff00u >> size | code);
    return (whet_bytes){room, size};
}
