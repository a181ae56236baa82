/* SPDX-License-Identifier: MIT
 * Reads folded stacks. Lines mostly start as the one before did, so only the frames after the
 * shared part are looked up. */
#include <inttypes.h>

#include "profile/folded.h"

/* A frame of the previous stack: where its text ends, and the stack up to it. */
struct prefix {
    uint32_t end, stack;
};

struct reader {
    struct profile *profile;
    struct input *in;
    byte_buffer previous;
    VEC(struct prefix) prefixes;
    VEC(uint32_t) locations; /* For each string: the location of that name plus one, or 0. */
    /* The latest line's sample. It waits for the next line, as a cut may have shortened it. */
    struct profile_sample sample;
    uint64_t stacks, with_callers, with_two_counts;
    struct listing dropped;
};

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

static whet_bytes trim(whet_bytes text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_blank(text.data[0]))
        text = bytes_from(text, 1);
    return text;
}

/* Whether the word is a number in any spelling, such as 12, -3, 1,024 or 1.5e+3. */
static bool is_numeric(whet_bytes word)
{
    if (word.size == 0 || !is_digit(word.data[word.size - 1]))
        return false;
    for (size_t i = 0; i < word.size; i++) {
        uint8_t byte = word.data[i], before = i ? word.data[i - 1] : 0;
        bool exponent = (byte == 'e' || byte == 'E') && is_digit(before);
        bool sign = (byte == '+' || byte == '-') && (i == 0 || before == 'e' || before == 'E');
        if (!is_digit(byte) && byte != '.' && byte != ',' && !exponent && !sign)
            return false;
    }
    return true;
}

/* The number that ends `text`, after a blank; empty if there is none. */
static whet_bytes final_number(whet_bytes text)
{
    size_t start = text.size;
    while (start > 0 && !is_blank(text.data[start - 1]) && text.data[start - 1] <= 'e' &&
           text.data[start - 1] != ';')
        start--;
    whet_bytes word = bytes_from(text, start);
    return start > 0 && is_blank(text.data[start - 1]) && is_numeric(word) ? word : (whet_bytes){0};
}

#define line_error(r, err, status, format, ...)                                                    \
    error_set(err, status, "%s: line %" PRIu64 ": " format, input_name((r)->in),                   \
              input_line_number((r)->in), ##__VA_ARGS__)

static bool parse_count(const struct reader *r, whet_bytes word, uint64_t *count, whet_error *err)
{
    size_t digits = 0;
    for (*count = 0; digits < word.size && is_digit(word.data[digits]); digits++)
        if (__builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, word.data[digits] - '0', count))
            return line_error(r, err, WHET_OVER_LIMIT, "the count does not fit 64 bits");
    /* Not ".000", which is also how some write a thousand. */
    whet_bytes rest = bytes_from(word, digits);
    if (rest.size == 0 || bytes_is(rest, ".0") || bytes_is(rest, ".00") ||
        bytes_is(rest, ".000000"))
        return true;
    word.size = MIN(word.size, 40);
    return line_error(r, err, WHET_UNSUPPORTED,
                      "the count %.*s is not a plain whole number; write counts as digits alone, "
                      "scaled up if they have fractions",
                      BYTES(word));
}

static size_t common_prefix(whet_bytes a, whet_bytes b)
{
    enum {
        BLOCK = 32,
    };
    size_t size = MIN(a.size, b.size), same = 0;
    while (same + BLOCK <= size && memcmp(a.data + same, b.data + same, BLOCK) == 0)
        same += BLOCK;
    while (same < size && a.data[same] == b.data[same])
        same++;
    return same;
}

/* The profile's own index of names takes three more dependent loads, which miss the cache. */
static bool intern_name(struct reader *r, whet_bytes name, uint32_t *location, whet_error *err)
{
    uint32_t string;
    if (!strings_intern(&r->profile->strings, name, &string, err))
        return false;
    while (r->locations.count <= string)
        if (!vec_push(&r->locations, err, 0))
            return false;
    uint32_t *known = &r->locations.data[string];
    if (!*known) {
        if (!profile_intern_name(r->profile, name, location, err))
            return false;
        *known = *location + 1;
    }
    *location = *known - 1;
    return true;
}

static bool intern_stack(struct reader *r, whet_bytes text, uint32_t *stack, whet_error *err)
{
    size_t same = common_prefix(text, (whet_bytes){r->previous.data, r->previous.count});
    while (r->prefixes.count && r->prefixes.data[r->prefixes.count - 1].end >= same)
        r->prefixes.count--;
    size_t start = 0;
    *stack = 0;
    if (r->prefixes.count) {
        start = r->prefixes.data[r->prefixes.count - 1].end + 1;
        *stack = r->prefixes.data[r->prefixes.count - 1].stack;
    }
    for (size_t end; start <= text.size; start = end + 1) {
        const uint8_t *separator = memchr(text.data + start, ';', text.size - start);
        end = separator ? (size_t)(separator - text.data) : text.size;
        uint32_t location;
        if (!intern_name(r, (whet_bytes){text.data + start, end - start}, &location, err) ||
            !profile_intern_stack(r->profile, *stack, location, stack, err) ||
            !vec_push(&r->prefixes, err, (struct prefix){(uint32_t)end, *stack}))
            return false;
    }
    r->previous.count = same;
    return buffer_append(&r->previous, text.data + same, text.size - same, err);
}

/* A name may start with these too, as JavaScript's private methods do. */
static bool is_comment(whet_bytes line)
{
    size_t sign = bytes_starts_with(line, "#") ? 1 : bytes_starts_with(line, "//") ? 2 : 0;
    return sign && (line.size == sign || is_blank(line.data[sign]) || !final_number(line).size);
}

/* Whether a lone CR follows a count, so that several lines would pass for one. */
static bool has_cr_line_ends(whet_bytes line)
{
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *cr = line.data; (cr = memchr(cr, '\r', (size_t)(end - cr))); cr++)
        if (final_number((whet_bytes){line.data, (size_t)(cr - line.data)}).size)
            return true;
    return false;
}

static bool read_line(struct reader *r, whet_bytes line, whet_error *err)
{
    /* Files that were joined bring their byte order marks along. */
    line = trim(bytes_from(line, bytes_starts_with(line, "\xef\xbb\xbf") ? 3 : 0));
    if (line.size && has_cr_line_ends(line))
        return line_error(r, err, WHET_UNSUPPORTED,
                          "lines end in CR alone; convert them with tr '\\r' '\\n'");
    if (line.size == 0 || is_comment(line))
        return true;
    whet_bytes count = final_number(line);
    if (count.size == 0) {
        listing_add(&r->dropped, "%" PRIu64, input_line_number(r->in));
        return true;
    }
    whet_bytes text = trim((whet_bytes){line.data, line.size - count.size});
    if (!parse_count(r, count, &r->sample.weight, err) ||
        !intern_stack(r, text, &r->sample.stack, err))
        return false;
    r->sample.count = r->sample.weight;
    r->stacks++;
    r->with_callers += r->prefixes.count > 1;
    r->with_two_counts += final_number(text).size > 0;
    return true;
}

static bool read_lines(struct reader *r, whet_error *err)
{
    for (;;) {
        whet_bytes line;
        if (!input_line(r->in, &line, err))
            return false;
        if (!line.data && input_was_cut(r->in)) {
            r->stacks -= r->sample.stack != 0;
            return true;
        }
        if (r->sample.stack && !profile_add_sample(r->profile, r->sample, err))
            return false;
        r->sample.stack = 0;
        if (!line.data)
            return true;
        if (!read_line(r, line, err))
            return false;
    }
}

static bool judge(const struct reader *r, const whet_warnings *warnings, whet_error *err)
{
    const char *name = input_name(r->in);
    size_t dropped = r->dropped.count;
    if (input_was_cut(r->in))
        warning(warnings, "%s: the gzip data is cut short; dropped line %" PRIu64 " and the rest",
                name, input_line_number(r->in));
    if (r->stacks == 0 && dropped == 0)
        return error_set(err, WHET_MALFORMED, "%s: there are no stacks in it", name);
    /* In any text, a few lines happen to end in a number. */
    if (r->stacks == 0 || (r->with_callers == 0 && dropped > r->stacks))
        return error_set(err, WHET_MALFORMED,
                         "%s: not perf.data, perf script text or folded stacks: "
                         "'FRAME;FRAME COUNT' is not the form of line%s %s",
                         name, dropped == 1 ? "" : "s", r->dropped.text);
    if (dropped)
        warning(warnings, "%s: dropped %zu line%s without a stack and a count: line%s %s", name,
                dropped, dropped == 1 ? "" : "s", dropped == 1 ? "" : "s", r->dropped.text);
    if (r->stacks > 1 && r->with_two_counts == r->stacks)
        warning(warnings,
                "%s: every line ends in two numbers, as in a diff; the first was taken as part "
                "of the name",
                name);
    return true;
}

bool folded_read(struct profile *profile, struct input *in, const whet_warnings *warnings,
                 whet_error *err)
{
    struct reader r = {.profile = profile, .in = in};
    bool ok = profile_intern_event(profile, bytes_of("folded"), bytes_of("samples"),
                                   &r.sample.event, err) &&
              read_lines(&r, err) && judge(&r, warnings, err);
    vec_free(&r.previous);
    vec_free(&r.prefixes);
    vec_free(&r.locations);
    return ok;
}
