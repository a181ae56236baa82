/* SPDX-License-Identifier: MIT
 * Makes up the records that the kernel would have sent, for a process that it has not told of. */
#pragma once

#include "stream/stream.h"

/* Gives `sink` the names of a process's threads and its executable mappings, at `time`. A process
 * that has gone, or whose mappings we may not read, gives what it can. */
bool snapshot_process(uint32_t pid, uint64_t time, struct stream_sink sink, whet_error *err);
