/* SPDX-License-Identifier: MIT
 * Puts the page together. Function names are only in the packed data, so no name can be markup. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/gzip.h"
#include "view/flame/flame.h"
#include "view/viewer/parts.h"

static const uint8_t page[] = {
#include "viewer.html.inc"
};

static const uint8_t style[] = {
#include "viewer.css.inc"
};

static const uint8_t script[] = {
#include "viewer.js.inc"
};

/* RFC 4648. */
static void write_base64(struct output *out, const byte_buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < bytes->count; i += 3) {
        size_t size = MIN(bytes->count - i, (size_t)3);
        uint32_t bits = 0;
        uint8_t text[4];
        for (size_t j = 0; j < size; j++)
            bits |= (uint32_t)bytes->data[i + j] << (16 - 8 * j);
        for (size_t j = 0; j < 4; j++)
            text[j] = j <= size ? (uint8_t)digits[bits >> (18 - 6 * j) & 63] : '=';
        output_bytes(out, (whet_bytes){text, sizeof text});
    }
}

struct data {
    byte_buffer packed;
    size_t size; /* Unpacked. */
};

static void data_free(struct data *data)
{
    vec_free(&data->packed);
}

static bool pack(struct package *p, struct data *data, whet_error *err)
{
    AUTO_FREE byte_buffer plain = {0};
    bool ok = package_finish(p, &plain, err) && gzip_append(&data->packed, &plain, GZIP_FAST, err);
    data->size = plain.count;
    return ok;
}

/* The script comes first, so that it can tell if the file is cut short. The data's tag stays open.
 */
static void start_page(const struct package *p, const struct selection *s, const char *title,
                       struct output *out)
{
    output_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>");
    escape_xml(out, bytes_of(title));
    output_text(out, "</title>\n");
    output_bytes(out, (whet_bytes){page, sizeof page});
    output_text(out, "<style>\n");
    output_bytes(out, (whet_bytes){style, sizeof style});
    output_text(out, "</style>\n<script>\n");
    output_spill(out, (whet_bytes){script, sizeof script});
    output_format(out,
                  "</script>\n<script id=\"data\" type=\"text/plain\" data-tick=\"%" PRIu64
                  "\" data-duration=\"%" PRIu64 "\" data-lengths=\"%d\" data-states=\"%d\" "
                  "data-decimals=\"%d\" data-unit=\"",
                  p->tick, p->duration, p->has_lengths, p->has_states, s->form.decimals);
    escape_xml(out, s->unit.name);
    output_text(out, "\" data-event=\"");
    escape_xml(out, bytes_of(selection_describe_event(s).text));
}

static void end_page(const struct data *data, struct output *out)
{
    output_format(out, "\" data-size=\"%zu\">", data->size);
    write_base64(out, &data->packed);
    output_text(out, "</script>\n</html>\n");
}

bool viewer_write(const struct selection *s, const struct viewer_options *options,
                  struct output *out, whet_error *err)
{
    CLEANUP(tree_free) struct tree tree = {0};
    CLEANUP(package_free) struct package p = {0};
    CLEANUP(data_free) struct data data = {0};
    AUTO_FREE uint32_t *leaves = heap_new(uint32_t, s->samples.count, err);
    if (!leaves || !tree_build_with_leaves(&tree, s, options->root, tree_by_line, leaves, err) ||
        !package_open(&p, &tree, err) || !entries_of_selection(&p, s, leaves, err) ||
        (options->sources && !excerpts_add(&p, options, err)) || !pack(&p, &data, err))
        return false;
    start_page(&p, s, options->title, out);
    if (s->form.is_signed) {
        output_text(out, "\" data-whole=\"");
        weight_write(out, s->form, s->total.weight);
    }
    output_text(out, "\" data-summary=\"");
    flame_write_summary(s, out);
    end_page(&data, out);
    return true;
}

bool viewer_write_difference(const struct diff *diff, const struct viewer_options *options,
                             struct output *out, whet_error *err)
{
    CLEANUP(package_free) struct package p = {0};
    CLEANUP(data_free) struct data data = {0};
    if (!package_open(&p, &diff->trees[AFTER], err) || !entries_of_difference(&p, diff, err) ||
        !pack(&p, &data, err))
        return false;
    start_page(&p, &diff->sides[AFTER], options->title, out);
    output_format(out, "\" data-compares=\"%s", diff->absolute ? "weights" : "shares");
    for (size_t side = 0; side < SIDES; side++) {
        output_text(out, side == BEFORE ? "\" data-before=\"" : "\" data-after=\"");
        weight_write(out, diff->sides[side].form, diff->sides[side].total.weight);
    }
    output_text(out, "\" data-summary=\"");
    diff_write_summary(diff, out);
    end_page(&data, out);
    return true;
}
