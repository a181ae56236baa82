/* SPDX-License-Identifier: MIT
 * Answers llvm-symbolizer's requests, about any number of objects. */
#pragma once

#include "base/strings.h"
#include "cli/command.h"
#include "symbolize/reply/llvm.h"

/* Fill the first members and zero the rest. */
struct symbolize_session {
    const char *program; /* For messages. */
    struct output *out;
    struct reply_format format;
    struct symbolizer_setup setup;
    struct words debug_dirs;
    const char *object; /* That of every request, or NULL. */
    bool is_build_id, is_hex, inlines;
    uint64_t adjust_vma;

    /* Private. */
    bool is_array;
    struct strings names; /* Of `objects`, by id. */
    VEC(struct session_object) objects;
    struct arena arena;
};

/* Answers the operands, or without any, standard input. Returns the exit status. */
int symbolize_session_run(struct symbolize_session *session, struct words operands);
