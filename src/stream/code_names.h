/* SPDX-License-Identifier: MIT
 * The names of the generated code that has samples. A run-time compiler may give them long after
 * the samples, so they come apart from the stream, and each says when it holds. */
#pragma once

#include "stream/functions.h"

struct code_name {
    uint64_t address;      /* In a caller, one less than the return address. */
    uint64_t since, until; /* `until` is not included. */
    uint32_t pid;
    uint32_t function, line; /* The function is 0 if the compiler's files did not name it. */
};

/* Zeroed, there are none. */
struct code_names {
    VEC(struct code_name) list;
    struct stream_functions functions;
};

/* The next three functions need this to have been called. */
void code_names_sort(struct code_names *names);

/* A part of the list. */
struct code_name_range {
    const struct code_name *first;
    size_t count;
};

struct code_name_range code_names_of_process(const struct code_names *names, uint32_t pid);

/* NULL if no name holds at that time. */
const struct code_name *code_names_find(struct code_name_range range, uint64_t address,
                                        uint64_t time);

void code_names_free(struct code_names *names);
