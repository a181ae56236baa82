/* SPDX-License-Identifier: MIT
 * Tries ever shorter forms of a name, until one fits. */
#include "view/fit.h"

#include <inttypes.h>
#include <limits.h>

#include "base/escape.h"

#define ELLIPSIS "…"

enum {
    LEAST_ROOM = 24,
    DEEPEST_KEPT = 4,
    LONGEST_FORM = 4096, /* In bytes. A longer form keeps its end. */
};

void fit_cell(struct output *out, whet_bytes text, size_t width)
{
    size_t used = escape_terminal_width(text);
    escape_terminal(out, text);
    output_format(out, "%*s  ", (int)(width - MIN(width, used)), "");
}

struct listing fit_place(whet_bytes file, uint32_t line)
{
    struct listing place = {0};
    file = file.size ? bytes_basename(file) : bytes_of("?");
    file.size = MIN(file.size, NAME_MAX);
    if (line)
        listing_add(&place, "%.*s:%" PRIu32, BYTES(file), line);
    else
        listing_add(&place, "%.*s:?", BYTES(file));
    return place;
}

size_t fit_room(size_t width, size_t used)
{
    return width ? MAX(width - MIN(width, used), (size_t)LEAST_ROOM) : SIZE_MAX;
}

struct form {
    uint8_t bytes[LONGEST_FORM];
    size_t size;
};

static void append(struct form *form, whet_bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (form->size == LONGEST_FORM) {
            form->size /= 2;
            memmove(form->bytes, form->bytes + form->size, form->size);
        }
        form->bytes[form->size++] = text.data[i];
    }
}

/* The size of "operator<<", "operator()" or "->" at the start, whose brackets enclose nothing. */
static size_t size_of_operator(whet_bytes text)
{
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                        "<=",  ">=",  "->",  "()",  "<",  ">"};
    if (!bytes_starts_with(text, "operator"))
        return bytes_starts_with(text, "->") ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (bytes_starts_with(bytes_from(text, strlen("operator")), signs[i]))
            return strlen("operator") + strlen(signs[i]);
    return 0;
}

/* Keeps what lies within at most `kept` pairs of the brackets `opening` and `closing`. */
static whet_bytes elide(whet_bytes name, size_t kept, const char *opening, const char *closing,
                        struct form *form)
{
    form->size = 0;
    for (size_t depth = 0; name.size;) {
        whet_bytes piece = {name.data, size_of_operator(name) ?: 1};
        bool is_bracket = piece.size == 1 && name.data[0];
        name = bytes_from(name, piece.size);
        depth -= is_bracket && depth && strchr(closing, piece.data[0]);
        if (depth <= kept)
            append(form, piece);
        if (is_bracket && strchr(opening, piece.data[0]) && depth++ == kept && name.size &&
            !strchr(closing, name.data[0]))
            append(form, bytes_of(ELLIPSIS));
    }
    return (whet_bytes){form->bytes, form->size};
}

void fit_name(struct output *out, whet_bytes name, size_t room)
{
    struct form form;
    whet_bytes shown = name;
    for (size_t kept = DEEPEST_KEPT + 1; room < SIZE_MAX && kept-- > 0;)
        if (escape_terminal_width(shown) > room)
            shown = elide(name, kept, "<", ">", &form);
    if (room < SIZE_MAX && escape_terminal_width(shown) > room)
        shown = elide(name, 0, "<(", ">)", &form);
    size_t width = room < SIZE_MAX ? escape_terminal_width(shown) : 0;
    output_text(out, width > room ? ELLIPSIS : "");
    for (bool is_cut = width > room; is_cut && width >= room;) {
        whet_bytes first = utf8_prefix(shown, 1);
        width -= escape_terminal_width(first);
        shown = bytes_from(shown, first.size);
    }
    escape_terminal(out, shown);
}
