/* SPDX-License-Identifier: MIT
 * The names that perf gives to the kernel's generic events (perf-list(1)). */
#pragma once

#include "base/arena.h"
#include "perf/data/format.h"

/* Sets the type and config of a hardware, software or cache event; false for any other name. */
bool perf_event_from_name(whet_bytes name, struct perf_event_attr *attr);

/* The name that perf shows for an event that the file leaves nameless, such as "cycles:u". */
char *perf_event_default_name(const struct perf_event_attr *attr, struct arena *arena,
                              whet_error *err);

/* The PMU in a name such as "cpu_core/cycles/u"; empty if it has none. */
whet_bytes perf_event_pmu(whet_bytes name);

/* What an event counts, whichever PMU counts it and however it is sampled: "cycles:u" for
 * "cpu_core/cycles/upp", "cpu_atom/cpu-cycles,period=9:u/" and "cycles:u". Longer text is cut. */
struct perf_measure {
    char text[256];
};

struct perf_measure perf_event_measure(whet_bytes name);

/* Whether the event's periods are nanoseconds. */
bool perf_event_is_clock(const struct perf_event_attr *attr);
