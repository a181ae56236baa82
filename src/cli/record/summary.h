/* SPDX-License-Identifier: MIT
 * What whet record says once it has finished. */
#pragma once

#include "record/job.h"

void record_warn_of_concerns(const struct record_job *job, const struct record_result *result);

void record_summarize(const struct record_options *options, const struct record_result *result);

/* Says how the pauses for running ahead went, unless no thread was paused. */
void record_explain_bursts(const struct trace_totals *totals);

/* For a file of a rotation that is not the last. */
void record_summarize_file(const char *path, const struct record_totals *totals);
