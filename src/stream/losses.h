/* SPDX-License-Identifier: MIT
 * Sums up the records that a stream has lost. */
#pragma once

#include "stream/stream.h"

/* It starts zeroed. */
struct stream_losses {
    uint64_t samples; /* That were not lost. */
    /* Recorders since Linux 6.0 end with each event's total, which repeats the rings' losses. */
    uint64_t in_rings, in_total;
};

static inline void stream_losses_note(struct stream_losses *losses,
                                      const struct stream_record *record)
{
    losses->samples += record->kind == STREAM_SAMPLE;
    if (record->kind != STREAM_LOST)
        return;
    uint64_t *count = record->lost.is_total ? &losses->in_total : &losses->in_rings;
    *count = saturating_add(*count, record->lost.count);
}

/* Warns if the recording called `name` lost records. This is for recorders whose mappings share a
 * ring with their samples, so that nothing tells which kind of record was lost. */
void stream_losses_warn(const struct stream_losses *losses, const char *name,
                        const whet_warnings *warnings);
