/* SPDX-License-Identifier: MIT
 * Turns the names of types and units into events, and back. */
#include "formats/pprof/types.h"

#include <stdio.h>

#include "base/scan.h"

#define FRACTION_UNIT "e-"

uint8_t pprof_decimals(whet_bytes type, whet_bytes unit)
{
    uint64_t decimals;
    return bytes_is(type, "samples") && scan_text(&unit, FRACTION_UNIT) &&
                   text_is_decimal(unit, &decimals) && decimals <= WEIGHT_MAX_DECIMALS
               ? (uint8_t)decimals
               : 0;
}

struct pprof_unit_text pprof_samples_unit(struct weight_form form)
{
    struct pprof_unit_text unit = {"count"};
    if (form.decimals)
        snprintf(unit.text, sizeof unit.text, FRACTION_UNIT "%u", form.decimals);
    return unit;
}

bool pprof_keeps_types(const struct selection *selection)
{
    return selection->event->is_pprof_type && !selection->form.decimals &&
           weight_units_equal(selection->unit, selection->event->unit);
}

whet_bytes pprof_weight_type(const struct selection *selection)
{
    const struct profile_event *event = selection->event;
    if (event->kind == PROFILE_EVENT_CPU && event->unit.kind == UNIT_NANOSECONDS && !event->group)
        return bytes_of("cpu");
    return profile_string(selection->profile, event->group ? event->group : event->name);
}

/* The names of perf's clocks come from converters of perf.data. */
static enum profile_event_kind kind_of(whet_bytes type, bool is_count)
{
    if (bytes_is(type, "cpu") || bytes_starts_with(type, "cpu-clock") ||
        bytes_starts_with(type, "task-clock"))
        return PROFILE_EVENT_CPU;
    if (bytes_is(type, "wall"))
        return PROFILE_EVENT_WALL;
    if (bytes_is(type, "off_cpu"))
        return PROFILE_EVENT_OFF_CPU;
    if (bytes_is(type, "delay") || bytes_is(type, "contentions"))
        return PROFILE_EVENT_LOCK;
    if (bytes_starts_with(type, "alloc_") || bytes_starts_with(type, "allocated_") ||
        bytes_starts_with(type, "inuse_"))
        return PROFILE_EVENT_ALLOCATION;
    return is_count && !bytes_is(type, "samples") ? PROFILE_EVENT_COUNT : PROFILE_EVENT_UNKNOWN;
}

bool pprof_declare_event(struct profile *profile, const char *file, whet_bytes type,
                         struct weight_unit unit, uint8_t decimals, uint32_t *id, whet_error *err)
{
    bool is_count = unit.kind == UNIT_EVENTS;
    if (!profile_declare_event(profile, type, kind_of(type, is_count), unit, id, err))
        return false;
    struct profile_event *event = &profile->events.data[*id];
    if (event->samples && event->decimals != decimals)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: its weights have other decimals than an earlier file's; merge them "
                         "as folded stacks",
                         file);
    event->decimals = decimals;
    return true;
}

bool pprof_marks_base(const struct profile *profile, const struct profile_label *label)
{
    return bytes_is(profile_string(profile, label->key), "pprof::base") &&
           bytes_is(profile_string(profile, label->text), "true");
}
