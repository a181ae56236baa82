/* SPDX-License-Identifier: MIT
 * Parses and writes the frames of a context. */
#include "counts/context_text.h"

#include "base/output.h"

#define SEPARATOR " @ "

struct text_frame context_text_next(whet_bytes *rest)
{
    struct text_frame frame = {.text = *rest};
    frame.is_last = !scan_past(rest, SEPARATOR);
    if (frame.is_last)
        rest->size = 0;
    else
        frame.text.size -= strlen(SEPARATOR) + rest->size;
    frame.name = frame.text;
    /* A name that was never mangled may hold colons too. */
    const uint8_t *colon = frame.text.size ? memrchr(frame.text.data, ':', frame.text.size) : NULL;
    size_t name_size = colon ? (size_t)(colon - frame.text.data) : 0;
    whet_bytes site = bytes_from(frame.text, name_size + 1);
    frame.has_site = name_size && scan_site(&site, &frame.site) && site.size == 0;
    if (frame.has_site)
        frame.name.size = name_size;
    else
        frame.site = 0;
    return frame;
}

static bool append_number(byte_buffer *out, char prefix, uint32_t value, whet_error *err)
{
    struct decimal room;
    whet_bytes digits = decimal_digits(&room, value);
    return vec_push(out, err, (uint8_t)prefix) && buffer_append(out, digits.data, digits.size, err);
}

bool context_text_append(byte_buffer *out, whet_bytes name, const uint64_t *site, whet_error *err)
{
    if ((out->count && !buffer_append(out, SEPARATOR, strlen(SEPARATOR), err)) ||
        !buffer_append(out, name.data, name.size, err))
        return false;
    if (!site)
        return true;
    uint32_t discriminator = place_discriminator(*site);
    return append_number(out, ':', place_line(*site), err) &&
           (!discriminator || append_number(out, '.', discriminator, err));
}
