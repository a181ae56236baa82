/* SPDX-License-Identifier: MIT
 * Parses and answers llvm-symbolizer's requests, about any number of objects. */
#pragma once

#include "base/strings.h"
#include "symbolize/reply/llvm.h"

/* [CODE|DATA|FRAME] [[FILE:|BUILDID:]OBJECT] ADDRESS|SYMBOL[+OFFSET]. Its text is borrowed. */
struct request {
    enum reply_kind kind;
    whet_bytes object, symbol;
    bool is_build_id;
    uint64_t number; /* The address, or the offset from the symbol. */
};

/* Returns NULL, or llvm-symbolizer's words for what is wrong. `out` must be zeroed, except for an
 * object that all requests share. `is_hex` means that numbers need no "0x". */
const char *request_parse(const char *line, bool is_hex, struct request *out);

/* A whole number in C's notation, or with "0b" or "0o". */
bool request_parse_number(whet_bytes text, uint64_t *out);

bool request_is_build_id(whet_bytes text);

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

/* Answers requests, which come as for serve(), and frees the private members. `*is_usable` is false
 * if `object` is a file that cannot be opened; then no request is read. */
bool symbolize_session_run(struct symbolize_session *session, char *const *requests, size_t count,
                           bool *is_usable, whet_error *err);
