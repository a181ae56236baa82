/* SPDX-License-Identifier: MIT
 * Turns OTLP's attributes (opentelemetry/proto/common/v1/common.proto) and links into labels. */
#include <stdio.h>
#include <stdlib.h>

#include "formats/otlp/conventions.h"
#include "formats/otlp/dictionary.h"

static bool intern(struct otlp_dictionary *d, whet_bytes text, uint32_t *id, whet_error *err)
{
    return strings_intern(&d->places.profile->strings, text, id, err);
}

static bool intern_hex(struct otlp_dictionary *d, whet_bytes bytes, uint32_t *id, whet_error *err)
{
    d->digits.count = 0;
    for (size_t i = 0; i < 2 * bytes.size; i++) {
        unsigned digit = i % 2 ? bytes.data[i / 2] & 15U : bytes.data[i / 2] >> 4U;
        if (!vec_push(&d->digits, err, (uint8_t)"0123456789abcdef"[digit]))
            return false;
    }
    return !bytes.size || intern(d, (whet_bytes){d->digits.data, d->digits.count}, id, err);
}

static bool intern_double(struct otlp_dictionary *d, whet_bytes fixed, uint32_t *id,
                          whet_error *err)
{
    struct cursor c = cursor_open(fixed, order_flip(false));
    uint64_t bits = cursor_u64(&c);
    double value;
    memcpy(&value, &bits, sizeof value);
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    return intern(d, bytes_of(text), id, err);
}

static bool push(struct otlp_dictionary *d, otlp_labels *to, struct profile_label label,
                 whet_error *err)
{
    if (to->count >= OTLP_MAX_LABELS)
        return error_set(err, WHET_OVER_LIMIT, "%s: a sample has over %d labels",
                         d->file->common.name, OTLP_MAX_LABELS);
    return vec_push(to, err, label);
}

/* The one field of an AnyValue message. Its number is 0 if there is no value. */
static bool read_any(const struct otlp_dictionary *d, whet_bytes message,
                     struct protobuf_field *out, whet_error *err)
{
    *out = (struct protobuf_field){0};
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);)
        *out = f;
    return !c.failed || pprof_malformed(&d->file->common, message.data, "a value is damaged", err);
}

/* `label` has its key and unit. Empty text gives no label, since it would read as the number 0. */
static bool add_scalar(struct otlp_dictionary *d, struct profile_label label,
                       const struct protobuf_field *value, otlp_labels *to, whet_error *err)
{
    bool ok = true;
    if (value->number == OTLP_ANY_INTEGER)
        label.number = value->value;
    else if (value->number == OTLP_ANY_TEXT)
        ok = intern(d, value->bytes, &label.text, err);
    else if (value->number == OTLP_ANY_TEXT_INDEX)
        ok = pprof_places_string(&d->places, value->value, &label.text, err);
    else if (value->number == OTLP_ANY_BOOL)
        ok = intern(d, bytes_of(value->value ? "true" : "false"), &label.text, err);
    else if (value->number == OTLP_ANY_DOUBLE)
        ok = intern_double(d, value->fixed, &label.text, err);
    else if (value->number == OTLP_ANY_BYTES)
        ok = intern_hex(d, value->bytes, &label.text, err);
    else
        d->dropped_values += value->number != 0;
    if (!ok || (!label.text && value->number != OTLP_ANY_INTEGER))
        return ok;
    whet_bytes key = profile_string(d->places.profile, label.key);
    whet_bytes ours = otlp_label_key(key, label.text);
    return (ours.data == key.data || intern(d, ours, &label.key, err)) && push(d, to, label, err);
}

static bool add_value(struct otlp_dictionary *d, struct profile_label label, whet_bytes message,
                      otlp_labels *to, whet_error *err)
{
    struct protobuf_field value;
    if (!label.key || !message.size)
        return true;
    if (!read_any(d, message, &value, err))
        return false;
    if (value.number != OTLP_ANY_ARRAY || !value.bytes.data)
        return add_scalar(d, label, &value, to, err);
    if (!otlp_list(d->file, value.bytes, OTLP_ARRAY_VALUES, &d->values, err))
        return false;
    for (size_t i = 0; i < d->values.count; i++)
        if (!read_any(d, d->values.data[i], &value, err) || !add_scalar(d, label, &value, to, err))
            return false;
    return true;
}

/* Reads a KeyValue if `is_pair`, and otherwise a KeyValueAndUnit. */
static bool add_keyed(struct otlp_dictionary *d, whet_bytes message, bool is_pair, otlp_labels *to,
                      whet_error *err)
{
    struct profile_label label = {0};
    whet_bytes value = {0};
    bool ok = true;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; ok && protobuf_next(&c, &f);)
        if (f.number == OTLP_ATTRIBUTE_VALUE)
            value = f.bytes;
        else if (is_pair && f.number == OTLP_PAIR_KEY && f.bytes.size)
            ok = intern(d, f.bytes, &label.key, err);
        else if (f.number == (is_pair ? OTLP_PAIR_KEY_INDEX : OTLP_ATTRIBUTE_KEY) && f.value)
            ok = pprof_places_string(&d->places, f.value, &label.key, err);
        else if (!is_pair && f.number == OTLP_ATTRIBUTE_UNIT)
            ok = pprof_places_string(&d->places, f.value, &label.unit, err);
    if (ok && c.failed)
        return pprof_malformed(&d->file->common, message.data, "an attribute is damaged", err);
    return ok && add_value(d, label, value, to, err);
}

bool otlp_add_pair(struct otlp_dictionary *d, whet_bytes pair, otlp_labels *to, whet_error *err)
{
    return add_keyed(d, pair, true, to, err);
}

/* Keeps the labels that were appended to `from` after `start`, for the entry's next use. */
static bool remember(struct otlp_dictionary *d, const otlp_labels *from, size_t start,
                     struct profile_label_set *entry, whet_error *err)
{
    *entry = (struct profile_label_set){.first = (uint32_t)d->labels.count + 1,
                                        .count = (uint32_t)(from->count - start)};
    for (size_t i = start; i < from->count; i++)
        if (!vec_push(&d->labels, err, from->data[i]))
            return false;
    return true;
}

static bool recall(struct otlp_dictionary *d, struct profile_label_set entry, otlp_labels *to,
                   whet_error *err)
{
    for (uint32_t i = 0; i < entry.count; i++)
        if (!push(d, to, d->labels.data[entry.first - 1 + i], err))
            return false;
    return true;
}

bool otlp_add_attribute(struct otlp_dictionary *d, size_t index, otlp_labels *to, whet_error *err)
{
    size_t start = to->count;
    if (d->attributes[index].first)
        return recall(d, d->attributes[index], to, err);
    return add_keyed(d, d->file->attributes.data[index], false, to, err) &&
           remember(d, to, start, &d->attributes[index], err);
}

bool otlp_add_link(struct otlp_dictionary *d, size_t index, otlp_labels *to, whet_error *err)
{
    size_t start = to->count;
    if (d->links[index].first)
        return recall(d, d->links[index], to, err);
    struct cursor c = cursor_open(d->file->links.data[index], false);
    for (struct protobuf_field f; protobuf_next(&c, &f);) {
        struct profile_label label = {0};
        if (!f.bytes.size || (f.number != OTLP_LINK_TRACE && f.number != OTLP_LINK_SPAN))
            continue;
        if (!intern(d, bytes_of(f.number == OTLP_LINK_TRACE ? "trace_id" : "span_id"), &label.key,
                    err) ||
            !intern_hex(d, f.bytes, &label.text, err) || !push(d, to, label, err))
            return false;
    }
    if (c.failed)
        return pprof_malformed(&d->file->common, c.pos, "a link is damaged", err);
    return remember(d, to, start, &d->links[index], err);
}
