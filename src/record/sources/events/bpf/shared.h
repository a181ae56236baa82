/* SPDX-License-Identifier: MIT
 * What the BPF programs and the recorder agree on. Both compilers read this file. */
#pragma once

enum {
    PIECE_SIZE = 4096,
    DEEPEST_COPY = 2 << 20,     /* Of one stack, in bytes. */
    SHALLOWEST_COPY = 64 << 10, /* Of a stack whose end is unknown or too far away. */
};

/* The pieces of a capture have addresses from here on, where no memory of a process lies. */
#define CAPTURE_ADDRESS (1ULL << 63)

/* The value in the map "members", for each task that is recorded. */
enum membership {
    MEMBER_FROM_EXEC, /* The task has yet to start its program. */
    MEMBER_NOW,
};

/* The one value in the map "settings". */
struct copier_settings {
    unsigned keeps_only_members; /* Drop the samples of all other tasks. */
    unsigned copies_stacks;
    unsigned blind_copy; /* How many bytes to copy of a stack whose end is unknown. */
};

/* Up to a page of stack, as the raw data of a sample of the event in the map "outputs". A sample's
 * pieces come just before that sample, in the same ring. */
struct piece_header {
    unsigned long long address;
    unsigned size;
    unsigned is_first; /* The piece starts at the stack pointer. It may be empty. */
};
