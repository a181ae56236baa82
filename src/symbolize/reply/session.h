/* SPDX-License-Identifier: MIT
 * Answers llvm-symbolizer's requests, about any number of objects. */
#pragma once

#include "base/strings.h"
#include "symbolize/reply/llvm.h"
#include "symbolize/reply/serve.h"

/* Fill the first members and zero the rest. */
struct symbolize_session {
    /* Told of a request or an object that cannot be answered. The session then goes on. */
    void (*complain)(const char *subject, const char *problem);
    struct output *out;
    struct reply_format format;
    struct symbolizer_setup setup;
    char *const *debug_dirs;
    size_t debug_dir_count;
    const char *object; /* The object of every request, or NULL if each names its own. */
    bool is_build_id, is_hex, inlines;
    uint64_t adjust_vma;

    /* Private. */
    struct json json;
    bool is_array;        /* The JSON replies are elements of one array. */
    struct strings names; /* The id of an object's name is its index in `objects`. */
    VEC(struct session_object) objects;
    struct arena arena;
};

/* Answers the requests, and frees the private members. `*is_usable` is false if `object` is a file
 * that cannot be opened; then no request is read. */
bool symbolize_session_run(struct symbolize_session *session, struct requests requests,
                           bool *is_usable, whet_error *err);
