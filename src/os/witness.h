/* SPDX-License-Identifier: MIT
 * A witness is an idle child that reports the signals which it gets. The kernel does not say
 * whether a signal was sent to one process or to its whole group, but a witness in the group gets
 * only the second kind. Its name, command line and program file are not the caller's, so pkill,
 * killall and pidof do not take it for the caller. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    /* `timeout` and systemd signal one process first, and the others within this time. */
    WITNESS_GRACE_MILLISECONDS = 50,
};

struct witness {
    pid_t pid;
    int channel; /* Readable when there is a sighting; -1 if the witness is gone. */
};

struct sighting {
    int number;
    pid_t sender; /* 0 for the kernel, or for a process in an outer PID namespace. */
};

enum witness_place {
    WITNESS_IN_GROUP,  /* The caller's process group. */
    WITNESS_ELSEWHERE, /* It gets only what is sent to a whole cgroup, session or tree. */
};

/* Forks, so the caller must have one thread. A witness that cannot start sees nothing. */
struct witness witness_start(enum witness_place place);

/* Takes the next sighting, without waiting. */
bool witness_next(struct witness *witness, struct sighting *out);

/* Whether the witness may have a signal that it has yet to report. */
bool witness_is_busy(const struct witness *witness);

/* Waits for a sighting, for at most the grace, and leaves the sighting unread. */
void witness_await(const struct witness *witness);

/* Whether the witness has had this signal. It takes every sighting up to that one. */
bool witness_has_seen(struct witness *witness, int number);

/* Has the witness send its parent SIGCONT whenever process `pid` is not stopped; 0 ends that. */
void witness_follow_stop(const struct witness *witness, pid_t pid);

void witness_end(struct witness *witness);
