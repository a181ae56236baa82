/* SPDX-License-Identifier: MIT
 * Formats counts and shares. A flame graph has several for each frame, so printf() is avoided. */
#include "base/quantity.h"

#include <stdio.h>

#include "base/output.h"

void quantity_append(struct quantity *q, whet_bytes text)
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

struct quantity quantity_hundredths(uint64_t value, const char *suffix)
{
    struct quantity q = quantity_count(value / 100);
    uint8_t fraction[] = {'.', (uint8_t)('0' + value / 10 % 10), (uint8_t)('0' + value % 10)};
    quantity_append(&q, (whet_bytes){fraction, sizeof fraction});
    quantity_append(&q, bytes_of(suffix));
    return q;
}

struct quantity quantity_share(uint64_t part, uint64_t whole)
{
    unsigned __int128 doubled = whole ? (unsigned __int128)part * 20000 / whole : 0;
    return quantity_hundredths((uint64_t)((doubled + 1) / 2), "%");
}

struct quantity quantity_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    struct quantity q;
    snprintf(q.text, sizeof q.text, "%.*f %s", unit && size < 100, size, units[unit]);
    return q;
}
