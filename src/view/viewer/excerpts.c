/* SPDX-License-Identifier: MIT
 * Embeds the lines that have samples, with a few around each, and no more of any file. */
#include "base/escape.h"
#include "base/setting.h"
#include "view/viewer/parts.h"

enum {
    NEIGHBOURS = 3,
    LONGEST_LINE = 400, /* In characters. */
};

struct tally {
    struct listing missing, doubtful;
};

static int by_file_and_line(const void *left, const void *right)
{
    const struct frame *a = *(const struct frame *const *)left;
    const struct frame *b = *(const struct frame *const *)right;
    return bytes_compare(a->file, b->file) ?: COMPARE(a->line, b->line);
}

/* For each string that is a file, a location with a frame in it. For free(). */
static uint32_t *find_locations(const struct profile *profile, whet_error *err)
{
    uint32_t *found = heap_new(uint32_t, strings_count(&profile->strings), err);
    for (uint32_t i = 0; found && i < profile->locations.count; i++) {
        const struct profile_location *at = &profile->locations.data[i];
        for (uint32_t k = at->first_frame; k < at->first_frame + at->frame_count; k++)
            found[profile->frames.data[k].file] = i;
    }
    return found;
}

static bool add_file(struct package *p, const struct source *source, const struct frame **frames,
                     size_t count, whet_error *err)
{
    whet_bytes file = frames[0]->file;
    if (source->doubt && !package_add_line(p, file, 0, bytes_of(source->doubt), err))
        return false;
    for (uint64_t i = 0, next = 1; i < count; i++) {
        uint64_t line = frames[i]->line, last = MIN(line + NEIGHBOURS, source_line_count(source));
        for (next = MAX(next, line - MIN(line, NEIGHBOURS)); line && next <= last; next++)
            if (!package_add_line(p, file, (uint32_t)next,
                                  utf8_prefix(source_line(source, (uint32_t)next), LONGEST_LINE),
                                  err))
                return false;
    }
    return true;
}

bool excerpts_add(struct package *p, const struct viewer_options *options, whet_error *err)
{
    const struct profile *profile = options->sources->profile;
    AUTO_FREE const struct frame **frames = tree_sort_frames_by(p->tree, by_file_and_line, err);
    AUTO_FREE uint32_t *locations = frames ? find_locations(profile, err) : NULL;
    struct tally tally = {0};
    if (!locations || !tree_check_sources(p->tree, true, err))
        return false;
    for (size_t first = 0, end = 0; first < p->tree->frames.count; first = end) {
        whet_bytes file = frames[first]->file;
        while (end < p->tree->frames.count && bytes_equal(frames[end]->file, file))
            end++;
        CLEANUP(source_free) struct source source = {0};
        struct source_wanted wanted = {
            .path = file,
            .location = &profile->locations.data[locations[strings_find(&profile->strings, file)]],
            .last_line = frames[end - 1]->line};
        if (!file.size || !wanted.last_line)
            continue;
        if (!source_find(options->sources, &wanted, &source, err) ||
            !add_file(p, &source, frames + first, end - first, err))
            return false;
        if (!source.fit || source.doubt)
            listing_add(source.fit ? &tally.doubtful : &tally.missing, "%.*s",
                        BYTES(bytes_basename(file)));
    }
    if (tally.missing.count)
        warning(options->warnings, "sources not found, which %s may supply: %s",
                setting("a folder of sources"), tally.missing.text);
    if (tally.doubtful.count)
        warning(options->warnings, "sources that may not be the compiled ones: %s",
                tally.doubtful.text);
    return true;
}
