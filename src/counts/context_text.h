/* SPDX-License-Identifier: MIT
 * Calling contexts as text, in counts and in LLVM's profiles: "main:3 @ parse:1.2 @ next". Each
 * frame but the last has the site of its call: a line offset, and a discriminator if not 0. */
#pragma once

#include "base/scan.h"
#include "counts/counts.h"

/* Takes a site, "3" or "1.2", off the front of the text, and joins it as place_join() does. */
static inline bool scan_site(whet_bytes *text, uint64_t *site)
{
    uint64_t line, discriminator = 0;
    if (!scan_decimal(text, &line) ||
        (scan_text(text, ".") && !scan_decimal(text, &discriminator)) ||
        (line | discriminator) > UINT32_MAX)
        return false;
    *site = place_join((uint32_t)line, (uint32_t)discriminator);
    return true;
}

struct text_frame {
    whet_bytes text;
    whet_bytes name; /* The text without its site. */
    uint64_t site;   /* 0 without one. */
    bool has_site, is_last;
};

/* Takes the outermost frame off `*rest`. The caller checks that its format allows the frame. */
struct text_frame context_text_next(whet_bytes *rest);

/* Appends a frame to the context in `out`. `site` is NULL for a frame without one. */
bool context_text_append(byte_buffer *out, whet_bytes name, const uint64_t *site, whet_error *err);
