/* SPDX-License-Identifier: MIT
 * The process that runs a server's commands for server.c. */
#pragma once

#include "bench/server.h"

/* A request is one byte. */
enum supervisor_request {
    SUPERVISOR_START,
    SUPERVISOR_CHECK,
    SUPERVISOR_STOP,
};

struct supervisor_reply {
    whet_error error; /* WHET_OK for success. */
    pid_t group;      /* The server's, or 0 once the server has gone. */
};

/* Call it in a new child of `caller`. It answers requests until the channel closes, the caller ends
 * or SIGTERM comes, and then ends whatever is left of the server. */
_Noreturn void supervisor_run(int channel, pid_t caller, const struct server_commands *commands,
                              const struct server_options *options);
