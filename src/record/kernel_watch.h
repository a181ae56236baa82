/* SPDX-License-Identifier: MIT
 * Adds records of the kernel's code to a recording, and saves the symbols of modules that samples
 * touch. The kernel sends no record for a module, nor for a BPF program that was loaded before the
 * recording or by a process outside it, so the watch makes them from the kernel's lists. */
#pragma once

#include "stream/tasks.h"

/* The state of the watch. Fill the first four members and zero the rest. */
struct kernel_watch {
    struct stream_sink sink;
    const struct stream_tasks *tasks; /* The replay that the sink applies each record to. */
    const char *cache_dir;            /* NULL to save nothing. */
    unsigned
        slowdown; /* Above 1, the lists of generated code are read so many times more rarely. */

    /* Private. */
    uint64_t image_start, image_end;
    uint64_t time;             /* Of the stream's latest record. */
    struct loaded_code listed; /* The generated code that kallsyms had at `listed_at`. */
    uint64_t listed_at, next_listing;
    struct loaded_code programs; /* The BPF functions that bpf(2) told of last. */
    uint64_t next_asking;
    bool is_listing_ahead;  /* The stream has yet to reach `listed_at`. */
    byte_buffer symbols;    /* kallsyms; empty if the modules have changed since it was read. */
    struct strings touched; /* The build ids of the modules that samples have touched. */
    whet_error unsaved;
};

/* Sends the mappings of the kernel and its modules. */
bool kernel_watch_start(struct kernel_watch *watch, whet_error *err);

/* Sends the loads and unloads of modules since the last call. */
bool kernel_watch_poll(struct kernel_watch *watch, whet_error *err);

/* Call this with each record from the kernel, before sending that record to the sink. If a sample
 * has an address in kernel code that the sink does not know, this sends a record of the code. */
bool kernel_watch_see(struct kernel_watch *watch, const struct stream_record *record,
                      whet_error *err);

/* Warns if a module's symbols could not be saved. */
void kernel_watch_warn(const struct kernel_watch *watch, const whet_warnings *warnings);

void kernel_watch_free(struct kernel_watch *watch);
