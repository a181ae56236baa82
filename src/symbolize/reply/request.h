/* SPDX-License-Identifier: MIT
 * llvm-symbolizer's requests: [CODE|DATA|FRAME] [[FILE:|BUILDID:]OBJECT] ADDRESS|SYMBOL[+OFFSET] */
#pragma once

#include "symbolize/reply/llvm.h"

/* Its text is borrowed from the line. */
struct request {
    enum reply_kind kind;
    whet_bytes object, symbol;
    bool is_build_id;
    uint64_t number; /* The address, or the offset from the symbol. */
};

/* Fills the zeroed `out`. Returns NULL, or llvm-symbolizer's words for what is wrong. `has_object`
 * means that the session has one object for all requests; `is_hex` that numbers need no "0x". */
const char *request_parse(const char *line, bool has_object, bool is_hex, struct request *out);

/* A whole number in C's notation, or with "0b" or "0o". */
bool request_parse_number(whet_bytes text, uint64_t *out);

bool request_is_build_id(whet_bytes text);
