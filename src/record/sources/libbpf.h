/* SPDX-License-Identifier: MIT
 * libbpf's functions. The library is opened only when it is needed, so that whet runs without it,
 * and other commands start no slower. The static command has it built in. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/bytes.h"

#define LIBBPF_FUNCTIONS(X)                                                                        \
    X(libbpf_set_print)                                                                            \
    X(bpf_object__open_mem)                                                                        \
    X(bpf_object__load)                                                                            \
    X(bpf_object__close)                                                                           \
    X(bpf_object__find_map_by_name)                                                                \
    X(bpf_object__find_program_by_name)                                                            \
    X(bpf_map__fd)                                                                                 \
    X(bpf_map__update_elem)                                                                        \
    X(bpf_program__fd)                                                                             \
    X(bpf_program__attach)                                                                         \
    X(bpf_prog_test_run_opts)                                                                      \
    X(bpf_link__destroy)                                                                           \
    X(ring_buffer__new)                                                                            \
    X(ring_buffer__consume)                                                                        \
    X(ring_buffer__free)

#define LIBBPF_MEMBER(name) __typeof__(name) *(name);

/* Set once libbpf_load() has succeeded. */
extern struct libbpf {
    LIBBPF_FUNCTIONS(LIBBPF_MEMBER)
} libbpf;

/* Loads compiled programs. NULL if there are none, if libbpf is missing, or if this user or this
 * kernel does not allow them. */
struct bpf_object *libbpf_load(whet_bytes compiled);
