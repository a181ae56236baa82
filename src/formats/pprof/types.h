/* SPDX-License-Identifier: MIT
 * The conventions by which pprof and OTLP name what their values measure. */
#pragma once

#include "profile/select.h"

enum {
    PPROF_MAX_TYPES = 256,
};

/* Values are integers, so 12.5 samples are 1250 of the unit "e-2", which pprof shows as 1250e-2.
 * Returns 2 for that type and unit, and 0 for whole numbers. */
uint8_t pprof_decimals(whet_bytes type, whet_bytes unit);

struct pprof_unit_text {
    char text[sizeof "e-255"];
};

/* The unit of the type "samples": "count", or one that pprof_decimals() reads. */
struct pprof_unit_text pprof_samples_unit(struct weight_form form);

/* Whether the shown events are types of pprof files, and are to be written as they were read. */
bool pprof_keeps_types(const struct selection *selection);

/* The name of the type that the selection's weights have. */
whet_bytes pprof_weight_type(const struct selection *selection);

/* Finds or adds the event for a type. `file` names the input, for errors. */
bool pprof_declare_event(struct profile *profile, const char *file, whet_bytes type,
                         struct weight_unit unit, uint8_t decimals, uint32_t *id, whet_error *err);

/* Whether the label marks a sample of the profile that `pprof -diff_base` subtracted. */
bool pprof_marks_base(const struct profile *profile, const struct profile_label *label);
