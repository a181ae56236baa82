/* SPDX-License-Identifier: MIT
 * What the files of this folder share. */
#pragma once

#include "runtimes/python/plan.h"
#include "runtimes/runtime.h"

struct python_range {
    uint64_t start, size;
};

struct python {
    struct runtime runtime;
    struct python_plan plan; /* With the binary's addresses. */
    /* Before 3.11: _PyEval_EvalFrameDefault, and the cold part that a compiler split off it. */
    struct python_range loop[2];

    /* The code objects that captures have described. */
    VEC(struct python_code) codes;
    struct table by_key;
    VEC(struct python_line) lines;
    byte_buffer name, file;
    VEC(struct python_call) calls; /* Of the latest capture. */
};

struct python_line {
    uint64_t start; /* The offset of its first instruction, in bytes. */
    uint32_t line;
};

bool python_examine(struct runtime *runtime, struct elf *binary,
                    const struct elf_symbols *exported);

/* Appends a code object's lines, in the order of their offsets. */
bool python_decode_lines(struct python *python, whet_bytes table, uint32_t first_line,
                         whet_error *err);
