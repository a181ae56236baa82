/* SPDX-License-Identifier: MIT
 * Classifies lines of text. A function's name may hold almost anything, so no single line decides.
 * Most lines must look like stacks, and nearly all must if no line has a caller. */
#include "formats/folded/folded.h"

#include <ctype.h>

#include "base/scan.h"

enum {
    WORDS_IN_PROSE = 3,
    MAX_EXTRA_DAMAGE = 4,
};

static bool is_numeric(whet_bytes word)
{
    text_cut_suffix(&word, ".");
    if (word.size == 0 || !text_is_digit(word.data[word.size - 1]))
        return false;
    for (size_t i = 0; i < word.size; i++) {
        uint8_t byte = word.data[i], before = i ? word.data[i - 1] : 0;
        bool exponent = (byte == 'e' || byte == 'E') && text_is_digit(before);
        bool sign = (byte == '+' || byte == '-') && (i == 0 || before == 'e' || before == 'E');
        if (!text_is_digit(byte) && byte != '.' && byte != ',' && !exponent && !sign)
            return false;
    }
    return true;
}

whet_bytes folded_final_number(whet_bytes text)
{
    size_t start = text.size;
    while (start > 0 && text_is_digit(text.data[start - 1]))
        start--;
    if (likely(start > 0 && text_is_blank(text.data[start - 1])))
        return bytes_from(text, start);
    if (start > 0 && text.data[start - 1] != '.' && text.data[start - 1] != ',' &&
        text.data[start - 1] != '+' && text.data[start - 1] != '-' &&
        (text.data[start - 1] | ' ') != 'e')
        return (whet_bytes){0};
    while (start > 0 && text.data[start - 1] > ' ' && text.data[start - 1] <= 'e' &&
           text.data[start - 1] != ';')
        start--;
    whet_bytes word = bytes_from(text, start);
    return start > 0 && text_is_blank(text.data[start - 1]) && is_numeric(word) ? word
                                                                                : (whet_bytes){0};
}

/* Describes a frame's text outside brackets. Inside, signatures and paths may hold anything. */
struct shape {
    size_t words, separators;
    bool has_brackets, has_columns, has_assignment;
};

static struct shape shape_of(whet_bytes frame)
{
    struct shape shape = {.words = 1};
    size_t depth = 0;
    for (size_t i = 0; i < frame.size; i++) {
        uint8_t byte = frame.data[i], before = i ? frame.data[i - 1] : 0;
        if (byte && strchr("([{<", byte)) {
            depth++;
        } else if (depth && byte && strchr(")]}>", byte)) {
            depth--;
            shape.has_brackets = true;
        } else if (depth == 0) {
            shape.words += byte == ' ' && before != ' ';
            shape.has_brackets |= byte == ':' && before == ':';
            shape.has_columns |= byte == '\t' || (byte == ' ' && before == ' ');
            shape.separators += byte == ',' || byte == '|';
            shape.has_assignment |=
                byte == '=' && (before == ' ' || i + 1 == frame.size || shape.words > 1);
        }
    }
    return shape;
}

static bool is_prose(struct shape shape)
{
    return shape.words >= (shape.has_brackets ? 2 : 1) * (size_t)WORDS_IN_PROSE;
}

/* Such as "14:20:31", which nearly every line of a log has. */
static bool has_clock_time(whet_bytes text)
{
    for (size_t i = 2; i + strlen(":00:00") <= text.size; i++) {
        const uint8_t *at = text.data + i;
        if (at[0] == ':' && at[3] == ':' && text_is_digit(at[-2]) && text_is_digit(at[-1]) &&
            text_is_digit(at[1]) && text_is_digit(at[2]) && text_is_digit(at[4]) &&
            text_is_digit(at[5]) && (i == 2 || !text_is_digit(at[-3])))
            return true;
    }
    return false;
}

/* A date, a row's number or a time since boot, as the first of several words. */
static bool starts_with_number(whet_bytes frame)
{
    whet_bytes word;
    if (scan_text(&frame, "["))
        frame = text_trim_start(frame);
    scan_word(&frame, &word);
    for (size_t i = 0; i < word.size; i++)
        if (!text_is_digit(word.data[i]) && !(word.data[i] && strchr(".,:-/%]", word.data[i])))
            return false;
    return word.size && text_is_digit(word.data[0]);
}

/* Such as "[INFO] connected" or "error: no space". */
static bool starts_with_log_level(whet_bytes frame)
{
    static const char *const levels[] = {"DEBUG", "INFO",   "WARN",     "WARNING", "ERROR",
                                         "FATAL", "error:", "warning:", "note:"};
    scan_text(&frame, "[");
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        whet_bytes rest = frame;
        if (scan_text(&rest, levels[i]) &&
            (scan_text(&rest, " ") || scan_text(&rest, "] ") || scan_text(&rest, ": ")))
            return true;
    }
    return false;
}

/* A file's path, a metric such as requests{code="200"}, or words of letters alone. */
static bool is_label(whet_bytes name, struct shape shape)
{
    if (bytes_starts_with(name, "/") || bytes_starts_with(name, "./") ||
        bytes_starts_with(name, "../") || bytes_ends_with(name, "\"}"))
        return true;
    for (size_t i = 0; i < name.size; i++)
        if (!isalpha(name.data[i]) && name.data[i] != ' ')
            return false;
    return shape.words > 1 && !bytes_starts_with(name, "operator ");
}

bool folded_is_heading(whet_bytes name)
{
    struct shape shape = shape_of(name);
    return !shape.has_brackets && (is_prose(shape) || bytes_ends_with(name, ":"));
}

enum folded_form folded_form_of_name(whet_bytes name)
{
    struct shape shape = shape_of(name);
    whet_bytes rest = name, number = folded_final_number(name);
    bool is_operator = scan_past(&rest, "operator");
    bool has_numbers =
        number.size &&
        folded_final_number(text_trim_end((whet_bytes){name.data, name.size - number.size})).size;
    bool is_other = is_prose(shape) || shape.has_columns || has_numbers ||
                    starts_with_number(name) || starts_with_log_level(name) ||
                    has_clock_time(name) || bytes_ends_with(name, ":") ||
                    (bytes_starts_with(name, "#") && shape.words > 1) ||
                    (!is_operator &&
                     (shape.separators > 1 || bytes_ends_with(name, ",") || shape.has_assignment));
    if (is_other)
        return FOLDED_OTHER;
    return is_label(name, shape) ? FOLDED_LABEL : FOLDED_NAME;
}

enum folded_form folded_form_of_calls(whet_bytes root, whet_bytes leaf)
{
    struct shape outer = shape_of(root), inner = shape_of(text_trim(leaf));
    /* Sentences and statements have a blank after a semicolon, as do the stacks of a few tools. */
    bool is_spaced = bytes_starts_with(leaf, " ");
    bool is_other = text_trim(leaf).size == 0 || has_clock_time(root) ||
                    starts_with_log_level(root) ||
                    (outer.words > 1 && starts_with_number(root) && is_spaced) ||
                    (outer.words > WORDS_IN_PROSE && starts_with_number(root)) ||
                    (is_spaced && (is_prose(outer) || is_prose(inner) || outer.has_assignment ||
                                   inner.has_assignment || bytes_ends_with(leaf, ":")));
    return is_other ? FOLDED_OTHER : FOLDED_CALLS;
}

bool folded_is_plausible(const double lines[FOLDED_FORMS], double dropped)
{
    double calls = lines[FOLDED_CALLS], names = lines[FOLDED_NAME], others = lines[FOLDED_OTHER];
    if (calls > 0)
        names += lines[FOLDED_LABEL];
    else
        others += lines[FOLDED_LABEL];
    if (calls > 0 && 10 * calls >= dropped + others)
        return dropped + others <= calls + names + MIN(2 * calls, (double)MAX_EXTRA_DAMAGE);
    double title = names > 1;
    return names > 0 && 2 * others <= names + calls && 10 * (dropped - title) <= names + calls;
}
