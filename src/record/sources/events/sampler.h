/* SPDX-License-Identifier: MIT
 * The source that samples through the kernel's perf events, with a ring for each processor. */
#pragma once

#include "record/sources/source.h"

extern const struct source_type sampler_source;
