/* SPDX-License-Identifier: MIT
 * Decodes DEFLATE's blocks (RFC 1951, section 3.2).
 *
 * In debug info, literals and short matches alternate with no pattern, so a decoder that branches
 * on the kind of symbol spends most of its time on mispredictions. The main loop here does the same
 * work for either kind: one lookup, which gives a whole match or up to two literals. */
#include "elf/compressed/deflate.h"

#include "elf/compressed/symbols.h"

static void end_block(struct deflate *d)
{
    d->at.block = d->at.next;
    d->has_ended = d->is_last;
}

static bool copy_stored(struct deflate *d, struct deflate_output *out, size_t goal)
{
    size_t start = (size_t)(d->at.next / 8);
    size_t size = MIN((size_t)d->stored_end - start, goal - out->count);
    if (size > out->capacity - out->count)
        return false;
    memcpy(out->data + out->count, d->stream.data + start, size);
    out->count += size;
    d->at.next += 8 * (uint64_t)size;
    if (start + size == d->stored_end)
        end_block(d);
    return true;
}

/* False, with nothing done, if the entry is rare or its match overlaps itself. */
static ALWAYS_INLINE bool run_entry(const struct deflate *d, size_t index, struct reservoir *r,
                                    uint8_t **out)
{
    const struct deflate_entry *entry = &d->main[index];
    size_t bits = d->main_bits[index], length = entry->length;
    size_t distance = distance_of(entry, r->bits, bits);
    if (unlikely(distance < length))
        return false;
    /* A match overwrites the literals. After literals, later output overwrites the copy. */
    uint8_t *copy = *out + entry->literal_count;
    memcpy(*out, entry->literals, sizeof entry->literals);
    copy_stride(copy, *out - distance);
    *out += length;
    r->bits >>= bits;
    r->count -= bits;
    return true;
}

/* Stops before the block's end, before damage, and near the end of the input. The output has a full
 * window behind it, so that any distance is valid, and DEFLATE_OVERRUN bytes of room after `stop`.
 */
static ALWAYS_INLINE uint8_t *run_unchecked(struct deflate *d, uint8_t *out, const uint8_t *stop)
{
    const uint8_t *last = d->stream.data + d->stream.size - INPUT_MARGIN;
    struct reservoir r = reservoir_open(d);
    while (out < stop && r.next < last) {
        /* A turn takes at most 48 bits, so the next lookup need not wait for the refill. */
        size_t index = (size_t)low_bits(r.bits, DEFLATE_MAIN_BITS);
        refill(&r);
        if (likely(run_entry(d, index, &r, &out) &&
                   run_entry(d, (size_t)low_bits(r.bits, DEFLATE_MAIN_BITS), &r, &out)))
            continue;
        refill(&r);
        struct token token = read_token(d, r.bits);
        if (unlikely(!token.length))
            break;
        r.bits >>= token.bits;
        r.count -= token.bits;
        *out = token.literals[0];
        if (token.distance)
            copy_match(out, token.distance, token.length);
        out += token.length;
    }
    reservoir_close(d, r);
    return out;
}

#ifdef __x86_64__
WITH_BMI2 static uint8_t *run_with_bmi2(struct deflate *d, uint8_t *out, const uint8_t *stop)
{
    return run_unchecked(d, out, stop);
}
#endif

static uint8_t *run_quickly(struct deflate *d, uint8_t *out, const uint8_t *stop)
{
#ifdef __x86_64__
    if (has_bmi2())
        return run_with_bmi2(d, out, stop);
#endif
    return run_unchecked(d, out, stop);
}

static bool run_one_token(struct deflate *d, struct deflate_output *out)
{
    struct token token = read_token(d, peek(d));
    d->at.next += token.bits;
    if (!token.bits || !is_inside(d) || token.distance > out->count ||
        token.length > out->capacity - out->count)
        return false;
    if (!token.length)
        end_block(d);
    uint8_t *to = out->data + out->count;
    const uint8_t *from = token.distance ? to - token.distance : token.literals;
    for (unsigned i = 0; i < token.length; i++)
        to[i] = from[i];
    out->count += token.length;
    return true;
}

static bool run_coded(struct deflate *d, struct deflate_output *out, size_t goal)
{
    size_t stop = MIN(goal, out->capacity - MIN(out->capacity, (size_t)DEFLATE_OVERRUN));
    if (out->count >= DEFLATE_WINDOW && out->count < stop && has_input_margin(d))
        out->count = (size_t)(run_quickly(d, out->data + out->count, out->data + stop) - out->data);
    return out->count >= goal || run_one_token(d, out);
}

bool deflate_start(struct deflate *d, whet_bytes stream, struct deflate_position at)
{
    d->stream = stream;
    d->at = (struct deflate_position){.block = at.block, .next = at.block};
    d->has_ended = d->has_fixed_tables = false;
    if (at.next != at.block && !deflate_read_header(d))
        return false;
    d->at = at;
    return true;
}

bool deflate_run_block(struct deflate *d, struct deflate_output *out, size_t goal)
{
    if (d->at.next == d->at.block && !deflate_read_header(d))
        return false;
    while (d->at.next != d->at.block && out->count < goal)
        if (!(d->is_stored ? copy_stored(d, out, goal) : run_coded(d, out, goal)))
            return false;
    return true;
}

bool deflate_run(struct deflate *d, struct deflate_output *out, size_t goal)
{
    while (!d->has_ended && out->count < goal)
        if (!deflate_run_block(d, out, goal))
            return false;
    return true;
}
