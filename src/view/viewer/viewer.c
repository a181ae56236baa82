/* SPDX-License-Identifier: MIT
 * Puts the page together. Function names are only in the packed data, so no name can be markup. */
#include "view/viewer/viewer.h"

#include "base/escape.h"
#include "base/gzip.h"
#include "view/flame/flame.h"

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

static void write_page(const struct selection *selection, const char *title, enum tree_root root,
                       const byte_buffer *data, struct output *out)
{
    static const char *const roots[] = {
        [TREE_NO_ROOT] = "", [TREE_PROCESS_ROOT] = "process", [TREE_THREAD_ROOT] = "thread"};
    output_text(out, "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>");
    escape_xml(out, bytes_of(title));
    output_text(out, "</title>\n");
    output_bytes(out, (whet_bytes){page, sizeof page});
    output_text(out, "<style>\n");
    output_bytes(out, (whet_bytes){style, sizeof style});
    output_format(out,
                  "</style>\n<script id=\"data\" type=\"text/plain\" data-root=\"%s\" data-unit=\"",
                  roots[root]);
    escape_xml(out, selection->unit.name);
    if (selection->form.is_signed) {
        output_text(out, "\" data-whole=\"");
        weight_write(out, selection->form, selection->total.weight);
    }
    output_text(out, "\" data-summary=\"");
    flame_write_summary(selection, out);
    output_text(out, "\">");
    write_base64(out, data);
    output_text(out, "</script>\n<script>\n");
    output_bytes(out, (whet_bytes){script, sizeof script});
    output_text(out, "</script>\n</html>\n");
}

bool viewer_write(const struct selection *selection, const char *title, enum tree_root root,
                  struct output *out, whet_error *err)
{
    CLEANUP(tree_free) struct tree tree = {0};
    AUTO_FREE byte_buffer plain = {0}, packed = {0};
    if (!tree_build(&tree, selection, root ? root : TREE_THREAD_ROOT, tree_by_line, err) ||
        !viewer_pack(&tree, &plain, err) || !gzip_append(&packed, &plain, err))
        return false;
    write_page(selection, title, root, &packed, out);
    return true;
}
