/* SPDX-License-Identifier: MIT
 * Keeps a recording informed of the kernel's code, and saves the symbols of modules that samples
 * touch. The kernel sends no record for a module, and none for a BPF program that was loaded before
 * the recording or by a process outside it, so those are made up from its lists. */
#pragma once

#include "stream/kernel_code.h"

/* Fill the first two members and zero the rest. */
struct kernel_watch {
    struct perf_sink sink;
    const char *cache_dir; /* NULL to save nothing. */

    /* Private. */
    uint64_t image_start, image_end;
    uint64_t time;                  /* Of the stream. */
    struct perf_kernel_code sent;   /* What the stream has told of. */
    struct perf_kernel_code listed; /* The generated code that kallsyms had at `listed_at`. */
    uint64_t listed_at, next_listing;
    bool is_listing_ahead;  /* The stream has yet to reach `listed_at`. */
    byte_buffer symbols;    /* kallsyms; empty if the modules have changed since it was read. */
    struct strings touched; /* The build ids of the modules that samples have touched. */
    whet_error unsaved;
};

/* Sends the mappings of the kernel and its modules. */
bool kernel_watch_start(struct kernel_watch *watch, whet_error *err);

/* Sends what has changed among the modules. */
bool kernel_watch_poll(struct kernel_watch *watch, whet_error *err);

/* Sees each of the kernel's records before the sink does, and first sends what a sample needs. */
bool kernel_watch_see(struct kernel_watch *watch, const struct perf_record *record,
                      whet_error *err);

/* Tells what could not be saved. */
void kernel_watch_warn(const struct kernel_watch *watch, const whet_warnings *warnings);

void kernel_watch_free(struct kernel_watch *watch);
