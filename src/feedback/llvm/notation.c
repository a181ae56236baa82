/* SPDX-License-Identifier: MIT
 * Sites, contexts and the order of call targets. */
#include "feedback/llvm/notation.h"

#include "base/sort.h"

void spell_site(struct output *out, uint64_t site)
{
    output_number(out, feedback_site_line(site));
    if (feedback_site_discriminator(site)) {
        output_text(out, ".");
        output_number(out, feedback_site_discriminator(site));
    }
}

void spell_indent(struct output *out, size_t width)
{
    while (width--)
        output_text(out, " ");
}

static bool append(byte_buffer *out, whet_bytes text, whet_error *err)
{
    return buffer_append(out, text.data, text.size, err);
}

static bool append_number(byte_buffer *out, const char *prefix, uint64_t value, whet_error *err)
{
    struct decimal room;
    return append(out, bytes_of(prefix), err) && append(out, decimal_digits(&room, value), err);
}

bool spell_function(const struct feedback *f, const struct feedback_function *function,
                    byte_buffer *out, whet_error *err)
{
    out->count = 0;
    for (size_t i = 0; i + 1 < function->frame_count; i++) {
        struct feedback_frame frame = function->frames[i];
        uint32_t discriminator = feedback_site_discriminator(frame.site);
        if (!append(out, feedback_name(f, frame.name), err) ||
            !append_number(out, ":", feedback_site_line(frame.site), err) ||
            (discriminator && !append_number(out, ".", discriminator, err)) ||
            !append(out, bytes_of(" @ "), err))
            return false;
    }
    return append(out, feedback_name(f, function->body.name), err);
}

bool target_walk_next(struct target_walk *walk, const struct feedback_body *body, uint64_t site,
                      whet_error *err)
{
    walk->ranked.count = 0;
    for (; walk->next < body->targets.count && body->targets.data[walk->next].site == site;
         walk->next++) {
        /* The site is known, so its field serves as the key of a stable sort. */
        struct feedback_target target = body->targets.data[walk->next];
        target.site = ~target.count;
        if (!vec_push(&walk->ranked, err, target))
            return false;
    }
    return walk->ranked.count < 2 ||
           sort_by_key(walk->ranked.data, walk->ranked.count, sizeof *walk->ranked.data, err);
}
