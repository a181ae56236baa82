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

/* A name from a file, in a reply that is read by lines. A control byte would break that, or steer a
 * terminal, so it becomes \xNN. Other bytes stay, or a client could not open the file. */
void addr2line_write_name(struct output *out, whet_bytes name);

/* "0x", and at least that many digits. */
void addr2line_write_hex(struct output *out, uint64_t value, unsigned digits);
