/* SPDX-License-Identifier: MIT
 * Events as users name them: NAME or NAME:MODIFIERS, where NAME is a generic event, rHEX for a raw
 * one, or SYSTEM:TRACEPOINT. */
#pragma once

#include "base/error.h"
#include "perf/data/format.h"

struct event_spec {
    char name[256]; /* With its modifiers. */
    struct perf_event_attr attr;
    bool has_modifiers;
    bool has_levels; /* The modifiers include `u` (user space) or `k` (the kernel). */
};

bool event_spec_parse(const char *text, struct event_spec *out, whet_error *err);

/* Narrows the event to user space, and adds the modifier `u` to its name. */
void event_spec_exclude_kernel(struct event_spec *spec);
