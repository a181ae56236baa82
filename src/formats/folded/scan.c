/* SPDX-License-Identifier: MIT
 * Most lines start like the previous line, so only the frames that differ are taken apart. */
#include "formats/folded/scan.h"

#include "base/lines.h"
#include "base/scan.h"
#include "base/vector.h"

static bool is_blank(uint8_t byte)
{
    return text_is_blank(byte) || byte == '\r';
}

static whet_bytes trim(whet_bytes text)
{
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    while (text.size && is_blank(text.data[0]))
        text = bytes_from(text, 1);
    return text;
}

/* A function's name may also start with "#" or "//", as JavaScript's private methods do. "#0"
 * starts a backtrace. */
static bool is_comment(whet_bytes line)
{
    whet_bytes rest = line;
    return (scan_text(&rest, "#") || scan_text(&rest, "//")) &&
           (rest.size == 0 || is_blank(rest.data[0]) ||
            (!text_is_digit(rest.data[0]) && !folded_final_number(line).size));
}

/* Whether a lone CR follows a count, so that several lines would pass for one. */
static bool has_cr_line_ends(whet_bytes line)
{
    const uint8_t *end = line.data + line.size;
    for (const uint8_t *cr = line.data; (cr = memchr(cr, '\r', (size_t)(end - cr))); cr++)
        if (folded_final_number((whet_bytes){line.data, (size_t)(cr - line.data)}).size)
            return true;
    return false;
}

static struct folded_line split_line(whet_bytes line, bool may_have_cr)
{
    struct folded_line out = {.is_indented = line.size && text_is_blank(line.data[0])};
    /* Concatenated files may each start with a byte order mark. */
    line = trim(bytes_from(line, bytes_starts_with(line, "\xef\xbb\xbf") ? 3 : 0));
    if (may_have_cr && line.size && has_cr_line_ends(line)) {
        out.kind = FOLDED_LINE_CR_ENDS;
    } else if (line.size == 0 || is_comment(line)) {
        out.kind = bytes_is(line, FOLDED_ONE_COLUMN) ? FOLDED_LINE_ONE_COLUMN : FOLDED_LINE_BLANK;
    } else {
        out.word = folded_final_number(line);
        out.text = trim((whet_bytes){line.data, line.size - out.word.size});
        out.is_padded = line.size > out.text.size + out.word.size + 1;
        out.kind = out.word.size ? FOLDED_LINE_STACK : FOLDED_LINE_WITHOUT_WEIGHT;
    }
    return out;
}

static bool split_frames(struct folded_block *block, struct folded_line *line, whet_bytes previous,
                         whet_error *err)
{
    whet_bytes text = line->text;
    size_t same = vector_common_prefix(text.data, previous.data, MIN(text.size, previous.size));
    size_t depth = block->ends.count;
    while (depth && block->ends.data[depth - 1] >= same)
        depth--;
    block->ends.count = line->shared = (uint32_t)depth;
    for (size_t start = depth ? block->ends.data[depth - 1] + 1 : 0, end; start <= text.size;
         start = end + 1) {
        const uint8_t *separator = memchr(text.data + start, ';', text.size - start);
        end = separator ? (size_t)(separator - text.data) : text.size;
        uint32_t name;
        if (!slices_intern(&block->names, (whet_bytes){text.data + start, end - start}, &name,
                           err) ||
            !vec_push(&block->frames, err, name) || !vec_push(&block->ends, err, (uint32_t)end))
            return false;
    }
    line->depth = (uint32_t)block->ends.count;
    return true;
}

bool folded_scan(const void *unused, whet_bytes text, void *scanned, whet_error *err)
{
    (void)unused;
    struct folded_block *block = scanned;
    block->lines.count = block->frames.count = block->ends.count = 0;
    if (!slices_clear(&block->names, err))
        return false;
    bool has_cr = memchr(text.data, '\r', text.size);
    for (whet_bytes previous = {0}; text.size;) {
        struct folded_line line = split_line(lines_next(&text), has_cr);
        if (line.kind == FOLDED_LINE_STACK) {
            if (!split_frames(block, &line, previous, err))
                return false;
            previous = line.text;
        }
        if (!vec_push(&block->lines, err, line))
            return false;
    }
    return true;
}

void folded_block_free(void *scanned)
{
    struct folded_block *block = scanned;
    vec_free(&block->lines);
    slices_free(&block->names);
    vec_free(&block->frames);
    vec_free(&block->ends);
}
