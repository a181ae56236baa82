/* SPDX-License-Identifier: MIT
 * Selects types of event by name and category, as the JDK's jfr tool does. */
#include <ctype.h>

#include "base/scan.h"
#include "jfr/print/print.h"

/* A mismatch backtracks only to the last star, which is enough and never takes exponential time. */
static bool matches(whet_bytes pattern, whet_bytes name)
{
    size_t p = 0, n = 0, after_star = 0, resume = 0;
    while (n < name.size) {
        if (p < pattern.size && pattern.data[p] == '*') {
            after_star = ++p;
            resume = n;
        } else if (p < pattern.size &&
                   (pattern.data[p] == '?' || pattern.data[p] == name.data[n])) {
            p++;
            n++;
        } else if (after_star) {
            p = after_star;
            n = ++resume;
        } else {
            return false;
        }
    }
    while (p < pattern.size && pattern.data[p] == '*')
        p++;
    return p == pattern.size;
}

static bool are_initials(whet_bytes letters, whet_bytes name)
{
    size_t count = 0, words = 0;
    for (whet_bytes word; scan_word(&name, &word); words++) {
        if (!isupper(word.data[0]))
            continue;
        if (count == letters.size || letters.data[count] != word.data[0])
            return false;
        count++;
    }
    return words > 1 && count == letters.size;
}

static bool is_of_category(whet_bytes pattern, const whet_jfr_type *type)
{
    const struct jfr_element *list = jfr_find_annotation(type->element, "jdk.jfr.Category");
    size_t position = 0;
    for (whet_bytes name; list && jfr_annotation_next(list, bytes_of("value"), &position, &name);)
        if (matches(pattern, name) || are_initials(pattern, name))
            return true;
    return false;
}

static bool is_named(whet_bytes pattern, const whet_jfr_type *type)
{
    return matches(pattern, type->name) || matches(pattern, jfr_simple_name(type->name));
}

static bool any_pattern(const char *list, bool (*test)(whet_bytes, const whet_jfr_type *),
                        const whet_jfr_type *type)
{
    for (const char *end;; list = end + 1) {
        end = strchrnul(list, ',');
        whet_bytes pattern = text_trim((whet_bytes){(const uint8_t *)list, (size_t)(end - list)});
        if (pattern.size && test(pattern, type))
            return true;
        if (!*end)
            return false;
    }
}

bool jfr_filter_accepts(const struct jfr_filter *filter, const whet_jfr_type *type)
{
    return type->is_event && (!filter->events || any_pattern(filter->events, is_named, type)) &&
           (!filter->categories || any_pattern(filter->categories, is_of_category, type));
}
