/* SPDX-License-Identifier: MIT
 * Runs whet's commands on given bytes, within this process. A job is a folder that holds:
 *
 *   commands   A line for each, in which INPUT and OUTPUT stand for files. The words "deflate",
 *              "expression", "interpreter", "llvm-graphs", "gcc-graphs", "jit-names" and "runtimes"
 *              call those parts directly.
 *   seeds/     Sound inputs.
 *   section    If it is there, the bytes take the place of that section of `binary`. */
#pragma once

#include "base/memory.h"

enum {
    JOB_MAX_COMMANDS = 8,
};

struct job {
    byte_buffer text, binary;
    char *commands[JOB_MAX_COMMANDS];
    size_t count;
    size_t header; /* The offset in `binary` of the section's, or 0. */
    int input;
};

/* Each aborts if the job or the machine is at fault. */
void job_open(struct job *job, const char *folder);
void job_set_input(const struct job *job, whet_bytes bytes);
void job_close(struct job *job);

/* Returns the command's exit status. */
int job_run(const struct job *job, size_t command, const char *output);

void compare_with_zlib(whet_bytes bytes);
void evaluate_expression(whet_bytes bytes);
void interpret_code(whet_bytes bytes);
void fit_llvm_graphs(whet_bytes bytes);
void fit_gcc_graphs(whet_bytes bytes);
void name_generated_code(whet_bytes bytes);
void read_runtimes(whet_bytes bytes);
