/* SPDX-License-Identifier: MIT
 * Replies as GNU addr2line 2.40 writes them. */
#pragma once

#include "base/output.h"
#include "whet/symbolize.h"

struct addr2line_format {
    bool addresses, functions, pretty, basenames;
    unsigned address_digits;
};

void addr2line_write(struct output *out, const struct addr2line_format *format, uint64_t address,
                     whet_frames frames);

/* Writes a name that came from a file. A control byte would break the reply's lines or steer a
 * terminal, so it becomes \xNN. Other bytes stay, so that a client can open a path. */
void addr2line_write_name(struct output *out, whet_bytes name);

/* Writes "0x" and at least `digits` digits. */
void addr2line_write_hex(struct output *out, uint64_t value, unsigned digits);
