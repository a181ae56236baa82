/* SPDX-License-Identifier: MIT
 * Parses event names (perf-list(1)). */
#include "record/sources/events/event_spec.h"

#include <stdio.h>

#include "base/bytes.h"
#include "os/system.h"
#include "perf/data/event_names.h"

static bool consists_of(const char *text, const char *allowed)
{
    return *text && text[strspn(text, allowed)] == 0;
}

static void apply_modifiers(const char *modifiers, struct event_spec *spec)
{
    bool user = strchr(modifiers, 'u'), kernel = strchr(modifiers, 'k');
    spec->has_modifiers = true;
    spec->has_levels = user || kernel;
    spec->attr.exclude_user = kernel && !user;
    spec->attr.exclude_kernel = user && !kernel;
    spec->attr.exclude_hv = spec->has_levels;
    unsigned precision = 0;
    for (; *modifiers; modifiers++)
        precision += *modifiers == 'p';
    spec->attr.precise_ip = MIN(precision, 3U) & 3;
}

bool event_spec_parse(const char *text, struct event_spec *out, whet_error *err)
{
    *out = (struct event_spec){.attr = {.size = sizeof out->attr}};
    char base[sizeof out->name - 2]; /* Leaves room for ":u". */
    if (snprintf(base, sizeof base, "%s", text) >= (int)sizeof base)
        return error_set(err, WHET_OVER_LIMIT, "event name \"%.40s…\" is too long", text);
    snprintf(out->name, sizeof out->name, "%s", base);
    char *colon = strrchr(base, ':');
    if (colon && consists_of(colon + 1, "ukp")) {
        apply_modifiers(colon + 1, out);
        *colon = 0;
    }
    if (perf_event_from_name(bytes_of(base), &out->attr))
        return true;
    if (base[0] == 'r' && consists_of(base + 1, "0123456789abcdefABCDEF")) {
        out->attr.type = PERF_TYPE_RAW;
        out->attr.config = strtoull(base + 1, NULL, 16);
        return true;
    }
    if (strchr(base, ':') && !strchr(base, '/')) {
        long id = 0;
        bool found = system_tracepoint_id(base, &id, err);
        out->attr.type = PERF_TYPE_TRACEPOINT;
        out->attr.config = (uint64_t)id;
        return found;
    }
    return error_set(
        err, WHET_NOT_FOUND,
        "unknown event \"%s\"; name a generic one (cycles, instructions, cache-misses, "
        "cpu-clock, page-faults, …), a raw one (r01c2) or a tracepoint "
        "(sched:sched_switch)",
        text);
}

void event_spec_exclude_kernel(struct event_spec *spec)
{
    size_t size = strlen(spec->name);
    snprintf(spec->name + size, sizeof spec->name - size, spec->has_modifiers ? "u" : ":u");
    spec->attr.exclude_kernel = spec->attr.exclude_hv = 1;
    spec->has_levels = true;
}
