/* SPDX-License-Identifier: MIT
 * Reads a running thread's stack and code, without any effect that the program could notice. */
#pragma once

#include "stream/live_stack.h"

/* A stack_reader. It leaves out the pages that are not in memory, since reading those would map or
 * fetch them. It needs no context. */
void read_resident_stack(void *context, uint32_t tid, uint64_t start, uint64_t end,
                         struct stack_snapshot *out);

/* The memory of the process that was last read. It starts as CODE_FILE_CLOSED. */
struct code_file {
    uint32_t pid;
    int fd;
};

#define CODE_FILE_CLOSED ((struct code_file){.fd = -1})

/* Reads code that the process has just run, which is therefore in memory. Returns how many bytes it
 * could. */
size_t read_running_code(struct code_file *file, uint32_t pid, uint64_t address, void *out,
                         size_t size);
