/* SPDX-License-Identifier: MIT
 * Selects types of event by name and category, as the JDK's jfr tool does. */
#pragma once

#include "jfr/types.h"

/* Each member is NULL, or comma-separated patterns in which * and ? are wildcards. A type must
 * match some pattern of each member that is set. */
struct jfr_filter {
    const char *events;     /* Matches a type's name, with or without the package. */
    const char *categories; /* Matches any of a type's categories, or a category's initials. */
};

bool jfr_filter_accepts(const struct jfr_filter *filter, const whet_jfr_type *type);
