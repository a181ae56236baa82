/* SPDX-License-Identifier: MIT
 * The PMUs (performance monitoring units) of a recording, and how many branches each can hold. */
#pragma once

#include "base/strings.h"
#include "perf/data/events.h"

struct perf_pmu {
    uint32_t type;
    uint64_t branches; /* The depth of its branch stack; 0 if it has none. */
    const char *cpus;  /* Such as "0-3,6", for one kind of a hybrid processor's cores; or NULL. */
};

/* The PMUs that a recording describes. Zeroed, there are none. */
struct perf_pmus {
    struct strings names;
    VEC(struct perf_pmu) list; /* A PMU's entry is at its name's id in `names` minus one. */
    uint64_t model_branches;   /* The depth that the processor's model implies, or 0. */
};

bool perf_pmus_wants_feature(uint64_t feature);

/* Reads PMUs up to any damage, which is no error, since some versions of perf miscount. */
bool perf_pmus_read_feature(struct perf_pmus *pmus, uint64_t feature, struct cursor *c,
                            whet_error *err);

/* Sets the depth of a PMU's branch stack. `depth` starts with a decimal number, or is empty. */
bool perf_pmus_set_branches(struct perf_pmus *pmus, whet_bytes name, whet_bytes depth,
                            whet_error *err);

/* Sets `model_branches` from a text such as "GenuineIntel,6,60,3". */
void perf_pmus_set_model(struct perf_pmus *pmus, whet_bytes cpuid);

/* Whether `calls` fill the stack of `--call-graph lbr`, which then drops the outermost calls. */
bool perf_pmus_calls_fill_stack(const struct perf_pmus *pmus, const struct perf_event *event,
                                uint32_t cpu, size_t calls);

/* Whether a list such as "0-3,6" has the processor. */
bool perf_cpu_list_has(whet_bytes list, uint32_t cpu);

void perf_pmus_free(struct perf_pmus *pmus);
