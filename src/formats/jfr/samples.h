/* SPDX-License-Identifier: MIT
 * Adds the sums of one Flight Recorder chunk to a profile, as samples. */
#pragma once

#include "formats/jfr/sums.h"

/* `*best` becomes the chunk's highest ranked type of event, or NULL. */
bool jfr_samples_add(struct profile *profile, const struct jfr_sums *sums, bool with_classes,
                     const struct jfr_plan **best, whet_error *err);
