/* SPDX-License-Identifier: MIT
 * A traced process's address space: its memory, as far as its own threads could reach it, and the
 * records of its code's mappings, which no kernel event sends here.
 *
 * It reads /proc/PID/mem, since process_vm_readv() would wait for ever on memory that a stopped
 * thread serves through userfaultfd. /proc/PID/mem ignores protections and reaches into devices, so
 * each read is first checked against the mapping. */
#pragma once

#include "record/sources/trace/channel.h"
#include "record/sources/trace/kept.h"

struct region {
    uint64_t start, end, offset, inode;
    uint64_t changed; /* For code, when its file last changed; 0 if that is not known. */
    uint8_t access;   /* OVERLAY_READ, _WRITE and _EXECUTE. */
    bool is_constant; /* It is known to be a private mapping of a file, and not writable. */
    bool announced;   /* The stream has a record of it. */
};

struct space {
    pid_t pid, tid;        /* `tid` is the thread that is being sampled. */
    struct outbox *outbox; /* NULL if mappings are not to be sent. */
    uint64_t reading;      /* Nanoseconds spent on reads and on finding their mappings. */

    /* Private. */
    int memory, maps, pagemap;
    struct kept *kept; /* During a sample that is to be confirmed. */
    unsigned doubts;   /* How many more samples may assume nothing. */
    bool is_open, has_query;
    VEC(struct region) regions; /* From the text of the maps, sorted. */
    VEC(struct region) files;   /* Those of `regions` that are code from a file. */
    uint64_t fresh_until, time, mapped, library_code;
    bool was_read, has_new_code; /* During this sample. */
    struct region recent[32];    /* The regions that this sample has met. */
    size_t recent_count;
};

/* Starts a sample of the stopped thread. Of a new `space`, set only `pid` and `outbox`. */
struct overlay_source space_enter(struct space *space, pid_t tid, uint64_t sp, uint64_t time);

/* Lets the sample assume that the process's files and their pages are as they were, if that has
 * lately held. Call it straight after space_enter(), and space_confirm() once the thread runs. */
void space_assume_no_change(struct space *space, struct kept *kept);

/* False if the sample must be dropped, since it may have assumed too much. */
bool space_confirm(struct space *space, uint64_t mapped);

/* Gives the memory of a running process, for reads whose results are not used. False if those would
 * take long. */
bool space_visit(struct space *space, struct kept *kept, struct overlay_source *out);

/* The mapping that holds `address`; all zeros if there is none. */
struct region space_region(struct space *space, uint64_t address);

/* Reads within one mapping, and returns how many bytes it could. */
size_t space_read(struct space *space, uint64_t address, void *out, size_t size);

/* Reads what an earlier space_region() showed to be plain memory. After an exec it reads nothing,
 * and closes the space. */
size_t space_read_known(struct space *space, uint64_t address, void *out, size_t size);

/* As a code_reader, for an interpreter's own structs, which lie in plain memory. */
size_t space_read_structs(void *space, uint64_t address, void *out, size_t size);

/* Meets each known mapping of code that a word of `stack` points into, since the file of a caller
 * may have been replaced at the same addresses. */
void space_meet_callers(struct space *space, whet_bytes stack, unsigned word_size);

/* Sends records of new mappings of code, if the sample has touched such a mapping or the total size
 * of code has changed. `mapped` is the size of all the process's mappings. */
void space_announce(struct space *space, uint64_t mapped);

/* Does so if the last time was long ago. Call it once the thread runs again. */
void space_refresh(struct space *space);

/* Call this at an exec too. The space can then be entered again. */
void space_close(struct space *space);
