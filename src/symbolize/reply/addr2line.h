/* SPDX-License-Identifier: MIT
 * Answers requests as GNU addr2line 2.40 does. */
#pragma once

#include "symbolize/reply/serve.h"
#include "symbolize/symbolizer.h"

struct addr2line_format {
    bool addresses, functions, pretty, basenames;
};

struct addr2line_job {
    struct addr2line_format format;
    struct symbolizer_setup setup; /* Its model is ignored. */
    const char *section; /* Addresses are offsets in the section of this name, unless it is NULL. */
    struct output *out;
};

/* Answers requests about `elf`, which come as for serve(), and closes it. */
bool addr2line_serve(const struct addr2line_job *job, struct elf *elf, char *const *requests,
                     size_t count, whet_error *err);

/* Writes a name that came from a file. A control byte would break the reply's lines or steer a
 * terminal, so it becomes \xNN. Other bytes stay, so that a client can open a path. */
void addr2line_write_name(struct output *out, whet_bytes name);
