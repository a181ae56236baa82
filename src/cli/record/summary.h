/* SPDX-License-Identifier: MIT
 * What whet record says once it has finished. */
#pragma once

#include "record/pipeline.h"

void record_warn_of_totals(const struct record_options *options, const struct perf_events *events,
                           const struct record_totals *totals);

void record_summarize(const struct record_options *options, const struct perf_events *events,
                      const struct record_totals *totals);

/* It says nothing of a recording that paused no thread. */
void record_explain_bursts(const struct record_totals *totals);
