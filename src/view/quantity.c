/* SPDX-License-Identifier: MIT
 * Formats quantities. A flame graph has several for each frame, so printf() is kept off that path.
 */
#include "view/quantity.h"

#include "base/output.h"

static void append(struct quantity *q, whet_bytes text)
{
    size_t used = strlen(q->text), size = MIN(text.size, sizeof q->text - 1 - used);
    if (size)
        memcpy(q->text + used, text.data, size);
    q->text[used + size] = '\0';
}

struct quantity quantity_count(uint64_t count)
{
    struct quantity q = {0};
    struct decimal room;
    whet_bytes digits = decimal_digits(&room, count);
    for (size_t i = 0, size = 0; i < digits.size; i++) {
        if (i > 0 && (digits.size - i) % 3 == 0)
            q.text[size++] = ',';
        q.text[size++] = (char)digits.data[i];
    }
    return q;
}

static struct quantity hundredths(uint64_t value, const char *suffix)
{
    struct quantity q = quantity_count(value / 100);
    uint8_t fraction[] = {'.', (uint8_t)('0' + value / 10 % 10), (uint8_t)('0' + value % 10)};
    append(&q, (whet_bytes){fraction, sizeof fraction});
    append(&q, bytes_of(suffix));
    return q;
}

/* The names of a unit and of its multiples by 1,000, with NULL after them; or NULL. */
static const char *const *suffixes_of(whet_bytes unit)
{
    static const char *const time[] = {" ns", " us", " ms", " s", NULL};
    static const char *const size[] = {" B", " kB", " MB", " GB", " TB", NULL};
    if (bytes_is(unit, "microseconds"))
        return time + 1;
    return bytes_is(unit, "nanoseconds") ? time : bytes_is(unit, "bytes") ? size : NULL;
}

struct quantity quantity_weight(uint64_t weight, whet_bytes unit)
{
    const char *const *suffixes = suffixes_of(unit);
    if (!suffixes || weight < 1000) {
        struct quantity q = quantity_count(weight);
        append(&q, bytes_of(suffixes ? suffixes[0] : ""));
        return q;
    }
    for (uint64_t i = 1, step = 10;; i++, step *= 1000) {
        uint64_t value = weight / step + (weight % step >= step / 2);
        if (value < 100000 || !suffixes[i + 1])
            return hundredths(value, suffixes[i]);
    }
}

struct quantity quantity_with_unit(uint64_t weight, whet_bytes unit)
{
    struct quantity q = quantity_weight(weight, unit);
    if (suffixes_of(unit))
        return q;
    unit.size -= weight == 1 && bytes_ends_with(unit, "s");
    append(&q, bytes_of(" "));
    append(&q, unit);
    return q;
}

struct quantity quantity_share(uint64_t part, uint64_t whole)
{
    unsigned __int128 doubled = whole ? (unsigned __int128)part * 20000 / whole : 0;
    return hundredths((uint64_t)((doubled + 1) / 2), "%");
}

struct quantity quantity_of_count(const struct selection *s, uint64_t count)
{
    if (s->form.decimals == 0)
        return quantity_count(count);
    struct quantity q = quantity_count(count / weight_of_one(s->form.decimals));
    struct weight_text exact =
        weight_format((struct weight_form){.decimals = s->form.decimals}, count);
    append(&q, bytes_of(strchrnul(exact.text, '.')));
    return q;
}

static struct quantity with_sign(const struct selection *s, uint64_t weight, struct quantity size)
{
    if (!weight_is_negative(s->form, weight))
        return size;
    struct quantity q = {.text = "-"};
    append(&q, bytes_of(size.text));
    return q;
}

struct quantity quantity_of_weight(const struct selection *s, uint64_t weight)
{
    uint64_t size = weight_magnitude(s->form, weight);
    return with_sign(
        s, weight, s->form.decimals ? quantity_of_count(s, size) : quantity_weight(size, s->unit));
}

struct quantity quantity_of_weight_with_unit(const struct selection *s, uint64_t weight)
{
    if (s->form.decimals == 0)
        return with_sign(s, weight, quantity_with_unit(weight_magnitude(s->form, weight), s->unit));
    struct quantity q = quantity_of_weight(s, weight);
    append(&q, bytes_of(" "));
    append(&q, s->unit);
    return q;
}

struct quantity quantity_of_share(const struct selection *s, uint64_t part, uint64_t whole)
{
    return with_sign(
        s, part, quantity_share(weight_magnitude(s->form, part), weight_magnitude(s->form, whole)));
}
