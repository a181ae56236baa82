/* SPDX-License-Identifier: MIT
 * Made-up records, and a comparison of two records. */
#pragma once

#include "support/recording.h"

/* Records of every kind, with a value of its own in every field, in time order. */
struct assortment {
    struct stream_record records[17];
    size_t count;
    /* All that the records point to. */
    struct stream_frame frames[8];
    struct stream_branch branches[2];
    uint8_t bytes[128];
};

void assortment_fill(struct assortment *assortment);

/* Every field, and all that the record points to apart from its spaces, as a line of text. */
const char *record_text(const struct stream_record *record);

struct stream_record mapping_record(uint32_t pid, uint64_t start, uint64_t size, const char *path);

/* A STREAM_FORK or a STREAM_EXIT. The parent is process 1. */
struct stream_record task_record(enum stream_kind kind, uint32_t pid, uint32_t tid);

struct stream_record name_record(uint32_t pid, uint32_t tid, const char *name, bool is_exec);

/* A STREAM_LOAD or a STREAM_UNLOAD of a BPF program. */
struct stream_record code_record(enum stream_kind kind, uint32_t pid, uint64_t start, uint64_t end,
                                 const char *name);
