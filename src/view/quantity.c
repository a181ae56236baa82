/* SPDX-License-Identifier: MIT
 * Formats weights in their units. */
#include "view/quantity.h"

#include "base/escape.h"
#include "profile/waits.h"

/* The names of a unit and its multiples by 1,000, ending with NULL. NULL if it has no multiples. */
static const char *const *suffixes_of(struct weight_unit unit)
{
    static const char *const time[] = {" ns", " us", " ms", " s", NULL};
    static const char *const size[] = {" B", " kB", " MB", " GB", " TB", NULL};
    if (unit.kind == UNIT_NANOSECONDS)
        return time;
    if (unit.kind == UNIT_MICROSECONDS)
        return time + 1;
    return unit.kind == UNIT_BYTES ? size : NULL;
}

/* "12.34 ms" or "12.34 MB"; in any other unit, just "1,234". */
static struct quantity scale_weight(uint64_t weight, struct weight_unit unit)
{
    const char *const *suffixes = suffixes_of(unit);
    if (!suffixes || weight < 1000) {
        struct quantity q = quantity_count(weight);
        quantity_append(&q, bytes_of(suffixes ? suffixes[0] : ""));
        return q;
    }
    for (uint64_t i = 1, step = 10;; i++, step *= 1000) {
        uint64_t value = weight / step + (weight % step >= step / 2);
        if (value < 100000 || !suffixes[i + 1])
            return quantity_hundredths(value, suffixes[i]);
    }
}

struct quantity quantity_with_unit(uint64_t weight, struct weight_unit unit)
{
    struct quantity q = scale_weight(weight, unit);
    if (suffixes_of(unit))
        return q;
    unit.name.size -= weight == 1 && bytes_ends_with(unit.name, "s");
    quantity_append(&q, bytes_of(" "));
    quantity_append(&q, unit.name);
    return q;
}

struct quantity quantity_of_count(const struct selection *s, uint64_t count)
{
    if (s->form.decimals == 0)
        return quantity_count(count);
    struct quantity q = quantity_count(count / weight_of_one(s->form.decimals));
    struct weight_text exact =
        weight_format((struct weight_form){.decimals = s->form.decimals}, count);
    quantity_append(&q, bytes_of(strchrnul(exact.text, '.')));
    return q;
}

static struct quantity with_sign(const struct selection *s, uint64_t weight, struct quantity size)
{
    if (!weight_is_negative(s->form, weight))
        return size;
    struct quantity q = {.text = "-"};
    quantity_append(&q, bytes_of(size.text));
    return q;
}

struct quantity quantity_of_weight(const struct selection *s, uint64_t weight)
{
    uint64_t size = weight_magnitude(s->form, weight);
    return with_sign(s, weight,
                     s->form.decimals ? quantity_of_count(s, size) : scale_weight(size, s->unit));
}

struct quantity quantity_of_weight_with_unit(const struct selection *s, uint64_t weight)
{
    if (s->form.decimals == 0)
        return with_sign(s, weight, quantity_with_unit(weight_magnitude(s->form, weight), s->unit));
    struct quantity q = quantity_of_weight(s, weight);
    quantity_append(&q, bytes_of(" "));
    quantity_append(&q, s->unit.name);
    return q;
}

struct quantity quantity_of_share(const struct selection *s, uint64_t part, uint64_t whole)
{
    return with_sign(
        s, part, quantity_share(weight_magnitude(s->form, part), weight_magnitude(s->form, whole)));
}

struct listing quantity_describe_idle(const struct selection *s)
{
    struct listing text = {0};
    struct frame place = {0};
    profile_place_of_wait(s->profile, s->idle.stack, &place, 1);
    listing_add(&text, "left out: %s in which %s thread%s for work, %s of it in %.*s",
                quantity_of_weight_with_unit(s, s->idle.weight).text,
                quantity_count(s->idle.threads).text, s->idle.threads == 1 ? " waits" : "s wait",
                quantity_of_weight(s, s->idle.heaviest).text, BYTES(utf8_prefix(place.name, 100)));
    return text;
}
