/* SPDX-License-Identifier: MIT
 * Decodes OTLP's Profile and Sample messages, and refuses those of earlier versions. */
#pragma once

#include "formats/otlp/dictionary.h"

/* A Profile message, which has one type of value. Names are strings of whet's profile. */
struct otlp_header {
    whet_bytes message;
    uint32_t type, unit, period_type, period_unit;
    uint64_t start, duration, period;
};

bool otlp_header_read(struct otlp_header *out, struct otlp_dictionary *dictionary,
                      whet_bytes message, whet_error *err);

/* It starts zeroed, and is used for one sample after another. */
struct otlp_sample {
    uint32_t stack, labels;
    uint8_t signs;           /* PROFILE_BASE or 0. */
    protobuf_numbers values; /* At least one. They are signed. */
    protobuf_numbers times;  /* None, or one for each value. */

    /* Private. */
    protobuf_numbers attributes;
    otlp_labels all;
};

/* The sample's labels follow `inherited`, which are its resource's. */
bool otlp_sample_read(struct otlp_sample *sample, struct otlp_dictionary *dictionary,
                      whet_bytes message, const otlp_labels *inherited, whet_error *err);

void otlp_sample_free(struct otlp_sample *sample);
