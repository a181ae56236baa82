/* SPDX-License-Identifier: MIT
 * What the two sides of the launcher agree on. */
#pragma once

#include <signal.h>
#include <sys/socket.h>

#include "bench/launcher.h"

/* Its argv[0]. Its standard input is the channel, and its standard error is that of the jobs. */
extern const char launcher_name[];

enum {
    LAUNCHER_END_SIGNAL = SIGUSR1,
};

/* It comes with the job's two descriptors. The words follow, each with a NUL after it. The answer
 * is a struct launcher_reply. */
struct launcher_request {
    size_t word_count, words_size, padding;
    struct counters counters;
};

union launcher_descriptors {
    struct cmsghdr header;
    uint8_t space[CMSG_SPACE(2 * sizeof(int))];
};
