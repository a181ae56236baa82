/* SPDX-License-Identifier: MIT
 * The open events of a recording, and their rings.
 *
 * Each processor has two rings. Changes of state have one to themselves, so that a flood of samples
 * cannot push out the record of a mapping. */
#pragma once

#include "record/sources/events/copier.h"
#include "record/sources/events/plan.h"
#include "record/sources/events/ring.h"

enum event_role {
    ROLE_STATE,       /* Reports changes of state, and counts its threads' CPU time. */
    ROLE_SAMPLES,     /* Takes samples throughout. */
    ROLE_FIRST_TURN,  /* A clock that takes turns with the next handle's: see turns.h. */
    ROLE_SECOND_TURN, /* It starts disabled. */
    ROLE_PIECES,      /* The copier writes through it. */
};

struct open_event {
    int fd;
    uint32_t event; /* Its index in the plan. */
    enum event_role role;
    bool starts_at_exec;
};

/* A ring, and the event that it belongs to. Other events write there too. */
struct owned_ring {
    struct ring ring;
    int fd; /* Meaningless until the ring is mapped. */
    uint64_t id;
};

struct processor {
    int number;
    struct owned_ring samples, state;
    uint32_t event;     /* The plan's event that owns the ring of samples. */
    uint64_t pieces_id; /* Of the event with ROLE_PIECES, or 0. */
    int pieces_fd;
    uint64_t lost_pieces; /* Those that have been taken off the ring's count of lost records. */
};

struct attachment {
    /* Set these before attach(). */
    struct record_plan *plan; /* It gets the events' ids. */
    const struct copier *copier;
    int ready;    /* An epoll set, which attach() makes readable when a ring is filling up. */
    double swing; /* The share by which the periods of a clock's two turns differ from the mean. */

    struct processor *processors; /* One for each of the plan's. */
    VEC(struct open_event) handles;
    id_list threads;  /* Those whose events new threads inherit. */
    id_list left_out; /* Descendants of the named processes that this user may not sample. */
    uint64_t last_id; /* The kernel gives higher ids to events that are opened later. */

    /* Private. */
    size_t ring_size;
    bool is_ring_too_large; /* Why attaching failed. */
};

/* Opens the events. Those on a command's own thread start by themselves at its exec. Call detach()
 * after a failure too. */
bool attach(struct attachment *attachment, const struct record_options *options,
            const whet_warnings *warnings, whet_error *err);

void detach(struct attachment *attachment);

/* Whether one event on each processor may stand for those of all threads: a clock or a counter of
 * the processor's. Branch records would run on from another program's. */
bool attach_may_share(const struct perf_event_attr *attr);

/* The plan's attributes for an event that only takes samples. */
struct perf_event_attr attach_sampling_attributes(const struct attachment *attachment,
                                                  uint32_t event);
