/* SPDX-License-Identifier: MIT
 * Reads through /proc/TID/mem the pages that /proc/TID/pagemap shows as present
 * (proc_pid_pagemap(5)).
 */
#include "record/stack_reader.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/thread_status.h"

static bool is_present(uint64_t entry)
{
    return entry >> 63;
}

/* Not process_vm_readv(), which waits for ever on memory that userfaultfd serves. */
static bool read_piece(int memory, uint64_t address, size_t size, struct stack_snapshot *out)
{
    whet_error ignored;
    uint8_t *into = out->bytes.data + out->bytes.count;
    ssize_t got = pread(memory, into, size, (off_t)address);
    if (got <= 0)
        return true;
    out->bytes.count += (size_t)got;
    return vec_push(&out->pieces, &ignored,
                    (struct stack_piece){.address = address, .bytes = {into, (size_t)got}});
}

void read_resident_stack(void *context, uint32_t tid, uint64_t start, uint64_t end,
                         struct stack_snapshot *out)
{
    (void)context;
    whet_error ignored;
    uint64_t page = (uint64_t)getpagesize(), first = start / page;
    size_t count = (end - 1) / page + 1 - first, present = 0;
    AUTO_CLOSE int map = status_open_file((pid_t)tid, "pagemap");
    AUTO_CLOSE int memory = status_open_file((pid_t)tid, "mem");
    AUTO_FREE uint64_t *entries = heap_new(uint64_t, count, &ignored);
    if (map < 0 || memory < 0 || !entries ||
        pread(map, entries, count * sizeof *entries, (off_t)(first * sizeof *entries)) <= 0)
        return;
    for (size_t i = 0; i < count; i++)
        present += is_present(entries[i]);
    if (!vec_reserve(&out->bytes, present * page, &ignored))
        return;
    out->time = clock_now();
    for (size_t i = 0, run = 0; i <= count; i++) {
        if (i < count && is_present(entries[i]))
            continue;
        if (i > run && !read_piece(memory, (first + run) * page, (i - run) * page, out))
            return;
        run = i + 1;
    }
}

size_t read_running_code(struct code_file *file, uint32_t pid, uint64_t address, void *out,
                         size_t size)
{
    ssize_t got = file->pid == pid ? pread(file->fd, out, size, (off_t)address) : 0;
    if (got <= 0) { /* After an exec, the file is empty. */
        file_close(&file->fd);
        *file = (struct code_file){.pid = pid, .fd = status_open_file((pid_t)pid, "mem")};
        got = pread(file->fd, out, size, (off_t)address);
    }
    return (size_t)MAX(got, 0);
}
