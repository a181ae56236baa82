/* SPDX-License-Identifier: MIT
 * Starts a server, waits until it is ready, and stops it.
 *
 *     CLEANUP(server_close) struct server server = {0};
 *     server_start(&server, &commands, &options, err) && drive() && server_stop(&server, err);
 *
 * A supervisor process runs the three commands and adopts their orphans, so a server may become a
 * daemon. It ends all of them when the caller ends, even by SIGKILL. */
#pragma once

#include <signal.h>

#include "bench/counters.h"

#define SERVER_READY_SECONDS 30.0
#define SERVER_STOP_SECONDS 60.0

/* Lines of shell. */
struct server_commands {
    const char *serve;
    const char *ready;    /* Repeated until it succeeds. With NULL, the server is ready at once. */
    const char *stop;     /* With NULL, the server's process group gets SIGTERM. */
    double ready_seconds; /* 0 for SERVER_READY_SECONDS. */
    double stop_seconds;  /* Until SIGKILL. 0 for SERVER_STOP_SECONDS. */
};

/* Any member may be zero. */
struct server_options {
    int output;           /* For the server's standard output and error; 0 discards them. */
    const char *folder;   /* In which the three commands run. */
    const char *variable; /* "NAME=value", to add to their environment. */
    /* Runs in the server's process in place of `sh -c serve`, and returns its exit status. */
    int (*run)(const void *context);
    const void *context;
    const struct counters *counters; /* For server_usage(). */
    /* A flag that the caller's signal handlers set. Once it is set, waiting fails. */
    const volatile sig_atomic_t *interruption;
};

/* Zeroed, it is closed. */
struct server {
    pid_t supervisor; /* Every process of the server descends from it. */

    /* Private. */
    pid_t group;
    int channel, counters[BENCH_MAX_EVENTS];
    size_t counter_count;
    const volatile sig_atomic_t *interruption;
};

/* Returns once the server is ready. It is an error if `ready` succeeds before the server has
 * started. This forks, so the caller must have one thread. Call server_close() after a failure too.
 */
bool server_start(struct server *server, const struct server_commands *commands,
                  const struct server_options *options, whet_error *err);

/* Fails if the server has ended. Ask this when a load fails, since it is the better explanation. */
bool server_check(struct server *server, whet_error *err);

/* Totals since the start, over all of the server's processes. */
struct server_usage {
    double cpu;    /* Seconds. */
    double memory; /* Bytes: the peak of the largest process that is still there. */
    struct counter_reading readings[BENCH_MAX_EVENTS];
};

bool server_usage(const struct server *server, struct server_usage *out, whet_error *err);

/* Returns once all of the server's processes have gone. It is an error if the server had ended
 * already, crashes as it stops, or needs SIGKILL. */
bool server_stop(struct server *server, whet_error *err);

/* Ends a server that is still running, with only a few seconds of grace. */
void server_close(struct server *server);
