/* SPDX-License-Identifier: MIT
 * Chooses types of event as the JDK's tool does. */
#pragma once

#include "jfr/types.h"

/* Each is NULL, or patterns with commas between them, in which * and ? are wildcards. An event
 * must pass both, by any of their patterns. */
struct jfr_filter {
    const char *events;     /* Its name, with or without the package. */
    const char *categories; /* Any of its categories, or the initials of one. */
};

bool jfr_filter_accepts(const struct jfr_filter *filter, const whet_jfr_type *type);
