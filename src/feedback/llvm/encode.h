/* SPDX-License-Identifier: MIT
 * The contents of the sections of LLVM's binary formats. */
#pragma once

#include "feedback/feedback.h"

/* A buffer of encoded bytes. After a failure, further bytes are dropped. */
struct encoded {
    byte_buffer bytes;
    bool failed; /* Memory ran out. */
};

void encode_bytes(struct encoded *out, whet_bytes bytes);
void encode_number(struct encoded *out, uint64_t value);
void encode_fixed(struct encoded *out, uint64_t value);

/* How a file numbers a profile's names and functions. */
struct encoder {
    const struct feedback *f;
    bool md5, vtables;
    bool unique_suffixes;
    VEC(uint32_t) names;  /* The names in use, sorted. */
    uint32_t *name_index; /* Each name's index in `names`. */
    size_t count;
    struct encoder_function {
        uint64_t offset; /* The body's offset. Until the body is encoded, the key to sort by. */
        uint64_t index;  /* The index of its name, or with contexts of its context. */
        const struct feedback_function *function;
    } *functions;           /* Largest total first. */
    feedback_list contexts; /* Sorted. */
};

/* Takes an encoder with `f`, `md5` and `vtables` set, and the rest zeroed. */
bool encoder_prepare(struct encoder *e, whet_error *err);
void encoder_free(struct encoder *e);

/* These may run on several threads at once, except that encode_offsets() must follow
 * encode_bodies(). */
bool encode_summary(const struct encoder *e, struct encoded *out, whet_error *err);
void encode_names(const struct encoder *e, struct encoded *out);
void encode_contexts(const struct encoder *e, struct encoded *out);
bool encode_bodies(struct encoder *e, struct encoded *out, whet_error *err);
bool encode_offsets(const struct encoder *e, struct encoded *out, whet_error *err);
void encode_metadata(const struct encoder *e, struct encoded *out);
