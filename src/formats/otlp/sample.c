/* SPDX-License-Identifier: MIT
 * No message states its version, and later versions gave old field numbers new meanings. So the
 * wire types tell: every writer packs its lists of numbers, and never a single number. */
#include "formats/otlp/sample.h"

#include "formats/otlp/conventions.h"
#include "formats/pprof/types.h"

enum {
    MAX_ALL_LABELS = 1 << 26, /* A few bytes of input can ask for a whole new set. */
};

bool otlp_header_read(struct otlp_header *out, struct otlp_dictionary *d, whet_bytes message,
                      whet_error *err)
{
    *out = (struct otlp_header){.message = message};
    whet_bytes type = bytes_of(""), period_type = type;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);) {
        if (f.number == OTLP_PROFILE_TIME && !f.fixed.size)
            return otlp_too_old(d->file, "1.7", "there is no table of stacks", err);
        if (f.number == OTLP_PROFILE_TIME) {
            struct cursor time = cursor_open(f.fixed, order_flip(false));
            out->start = cursor_u64(&time);
        } else if (f.number == OTLP_PROFILE_DURATION) {
            out->duration = f.value;
        } else if (f.number == OTLP_PROFILE_PERIOD) {
            out->period = f.value <= INT64_MAX ? f.value : 0;
        } else if (f.number == OTLP_PROFILE_TYPE && f.bytes.data) {
            type = f.bytes;
        } else if (f.number == OTLP_PROFILE_PERIOD_TYPE && f.bytes.data) {
            period_type = f.bytes;
        }
    }
    if (c.failed)
        return pprof_malformed(&d->file->common, message.data, "a profile is damaged", err);
    return pprof_places_value_type(&d->places, type, &out->type, &out->unit, err) &&
           pprof_places_value_type(&d->places, period_type, &out->period_type, &out->period_unit,
                                   err);
}

static bool too_old(const struct otlp_dictionary *d, whet_error *err)
{
    return otlp_too_old(d->file, "1.8 or 1.9", "a sample's fields have other numbers", err);
}

static bool read_times(struct otlp_sample *s, const struct protobuf_field *f, bool *is_damaged,
                       whet_error *err)
{
    struct cursor c = cursor_open(f->bytes.data ? f->bytes : f->fixed, order_flip(false));
    while (cursor_left(&c))
        if (!vec_push(&s->times, err, cursor_u64(&c)))
            return false;
    *is_damaged |= c.failed;
    return true;
}

/* Until OTLP 1.10, fields 2, 3 and 4 were the values, the attributes and the link. */
static bool read_fields(struct otlp_sample *s, struct otlp_dictionary *d, whet_bytes message,
                        uint64_t *stack, uint64_t *link, whet_error *err)
{
    bool ok = true, is_damaged = false;
    s->values.count = s->times.count = s->attributes.count = 0;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; ok && protobuf_next(&c, &f);) {
        if (f.number == (f.bytes.data ? OTLP_SAMPLE_LINK : OTLP_SAMPLE_VALUES))
            return too_old(d, err);
        if (f.number == OTLP_SAMPLE_STACK)
            *stack = f.value;
        else if (f.number == OTLP_SAMPLE_LINK)
            *link = f.value;
        else if (f.number == OTLP_SAMPLE_ATTRIBUTES)
            ok = protobuf_read_repeated(&f, &s->attributes, &is_damaged, err);
        else if (f.number == OTLP_SAMPLE_VALUES)
            ok = protobuf_read_repeated(&f, &s->values, &is_damaged, err);
        else if (f.number == OTLP_SAMPLE_TIMES && (f.bytes.data || f.fixed.data))
            ok = read_times(s, &f, &is_damaged, err);
    }
    if (ok && (c.failed || is_damaged))
        return pprof_malformed(&d->file->common, message.data, "a sample is damaged", err);
    return ok;
}

static bool describes_code(const struct profile *profile, const struct profile_label *label)
{
    whet_bytes key = profile_string(profile, label->key);
    return bytes_is(key, OTLP_KEY_FRAME_TYPE) ||
           bytes_starts_with(key, "process.executable.build_id.");
}

/* An old sample without attributes or a link has the right wire types, and its values look like
 * attributes. It gives itself away by indexes that no sample's attribute can have. */
static bool read_labels(struct otlp_sample *s, struct otlp_dictionary *d, whet_bytes message,
                        whet_error *err)
{
    bool may_be_old = !s->values.count && s->attributes.count == s->times.count;
    for (size_t i = 0; i < s->attributes.count; i++) {
        size_t known = s->all.count;
        uint64_t index = s->attributes.data[i];
        if (index >= d->file->attributes.count)
            return may_be_old ? too_old(d, err)
                              : pprof_malformed(&d->file->common, message.data,
                                                "a sample's attribute is missing", err);
        if (!otlp_add_attribute(d, (size_t)index, &s->all, err))
            return false;
        if (may_be_old && s->all.count > known &&
            describes_code(d->places.profile, &s->all.data[known]))
            return too_old(d, err);
    }
    return true;
}

static bool intern_labels(struct otlp_sample *s, struct otlp_dictionary *d, whet_error *err)
{
    struct profile *profile = d->places.profile;
    s->signs = 0;
    for (size_t i = 0; i < s->all.count; i++)
        if (pprof_marks_base(profile, &s->all.data[i]))
            s->signs = PROFILE_BASE;
    if (profile->all_labels.count > MAX_ALL_LABELS)
        return error_set(err, WHET_OVER_LIMIT, "%s: its distinct sets have over %d labels in all",
                         d->file->common.name, MAX_ALL_LABELS);
    return profile_intern_label_set(profile, s->all.data, s->all.count, &s->labels, err);
}

bool otlp_sample_read(struct otlp_sample *s, struct otlp_dictionary *d, whet_bytes message,
                      const otlp_labels *inherited, whet_error *err)
{
    const struct otlp_file *file = d->file;
    uint64_t stack = 0, link = 0;
    if (!read_fields(s, d, message, &stack, &link, err))
        return false;
    const char *flaw = NULL;
    if (!s->values.count && !s->times.count && s->attributes.count)
        return too_old(d, err);
    if (!s->values.count && !s->times.count)
        flaw = "a sample has neither values nor timestamps";
    else if (s->values.count && s->times.count && s->values.count != s->times.count)
        flaw = "a sample has unequal numbers of values and timestamps";
    else if (stack >= file->stacks.count)
        flaw = "a sample's stack is missing";
    else if (link && link >= file->links.count)
        flaw = "a sample's link is missing";
    if (flaw)
        return pprof_malformed(&file->common, message.data, flaw, err);
    s->all.count = 0;
    for (size_t i = 0; i < inherited->count; i++)
        if (!vec_push(&s->all, err, inherited->data[i]))
            return false;
    if (!read_labels(s, d, message, err) || (link && !otlp_add_link(d, (size_t)link, &s->all, err)))
        return false;
    while (s->values.count < s->times.count)
        if (!vec_push(&s->values, err, 1))
            return false;
    return intern_labels(s, d, err) && otlp_intern_stack(d, (size_t)stack, &s->stack, err);
}

void otlp_sample_free(struct otlp_sample *s)
{
    vec_free(&s->values);
    vec_free(&s->times);
    vec_free(&s->attributes);
    vec_free(&s->all);
}
