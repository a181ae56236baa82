/* SPDX-License-Identifier: MIT
 * Finds a sample's IP among the fields that perf script prints after the event:
 *
 *     TRACE ADDR DATA_SRC WEIGHT LATENCIES CGROUP  IP SYMBOL (MODULE)  REGISTERS BRANCHES
 *     INSTRUCTION PHYS_ADDR PAGE_SIZES CGROUP IPC
 *
 * The cgroup's place depends on the version of perf.
 * The fields after the IP are called the later fields here. If the sample has a source line or
 * a call chain, the later fields go on the sample's last line. */
#pragma once

#include "base/scan.h"

enum {
    SCRIPT_COLUMN_WIDTH = 16, /* perf pads addresses and weights to this. */
};

/* The IP with its symbol and module; empty if there is none. If the sample has a call chain
 * instead, the result may be a data address or a weight. */
whet_bytes script_find_ip(whet_bytes fields);

/* A source line, or the line that ends a call chain, up to its later fields. */
whet_bytes script_before_later_fields(whet_bytes line);

/* Whether the line is one that `-F +brstackinsn` or `-F +bpf-output` prints below a sample. */
bool script_is_dump(whet_bytes line);
