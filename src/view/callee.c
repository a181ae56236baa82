/* SPDX-License-Identifier: MIT
 * Finds the function that a typed name means, trying the strictest reading first. */
#include "view/callee.h"

#include <strings.h>

#include "base/setting.h"
#include "profile/names/name_text.h"

/* How well the typed text matches a function named "ns::flush(int) [log.c]". */
enum likeness {
    UNLIKE,
    CONTAINS,          /* "flu", which is enough for a suggestion only. */
    UNQUALIFIED_SHORT, /* "flush" */
    UNQUALIFIED,       /* "flush(int) [log.c]" */
    SHORT,             /* "ns::flush" */
    EXACT,
};

static enum likeness compare_name(whet_bytes name, whet_bytes typed)
{
    if (bytes_equal(name, typed))
        return EXACT;
    if (typed.size == 0 || typed.size > name.size)
        return UNLIKE;
    whet_bytes scope = {name.data, name.size - typed.size};
    if (bytes_ends_with(scope, "::") && bytes_equal(bytes_from(name, scope.size), typed))
        return UNQUALIFIED;
    for (size_t i = 0; i <= scope.size; i++)
        if (strncasecmp((const char *)name.data + i, (const char *)typed.data, typed.size) == 0)
            return CONTAINS;
    return UNLIKE;
}

static enum likeness compare_names(const struct frame *frame, whet_bytes typed)
{
    /* Text inputs have no separate short name, so it is cut from the whole name. A PLT stub keeps
     * its "@plt", because the stub is not the function that it leads to. */
    struct name_text text = name_text_split(frame->name);
    bool has_short_name = frame->short_name.size < frame->name.size || text.is_plt;
    whet_bytes short_name = has_short_name ? frame->short_name : text.short_name;
    enum likeness whole = compare_name(frame->name, typed);
    enum likeness cut =
        short_name.size < frame->name.size ? compare_name(short_name, typed) : UNLIKE;
    if (cut >= UNQUALIFIED)
        cut = cut == EXACT ? SHORT : UNQUALIFIED_SHORT;
    return MAX(whole, cut);
}

/* A name may hold "@" too, as memcpy@plt does, so each "@" is tried as the start of a module. */
static enum likeness compare_frame(const struct frame *frame, const char *typed)
{
    enum likeness best = compare_names(frame, bytes_of(typed));
    if (frame->unique_name.size > frame->name.size && bytes_is(frame->unique_name, typed))
        return EXACT;
    for (const char *at = typed; (at = strchr(at, '@')); at++) {
        if (!bytes_is(frame->module, at + 1) && !bytes_is(bytes_basename(frame->module), at + 1))
            continue;
        enum likeness likeness =
            compare_names(frame, (whet_bytes){(const uint8_t *)typed, (size_t)(at - typed)});
        best = MAX(best, likeness);
    }
    return best;
}

/* Lists each function once, spelled so that it can be typed back. */
static void list_functions(const struct frame **frames, size_t count, struct listing *out)
{
    qsort((void *)frames, count, sizeof *frames, compare_frame_pointers);
    bool modules = false, paths = false;
    for (size_t i = 1; i < count; i++) {
        const struct frame *a = frames[i - 1], *b = frames[i];
        if (bytes_equal(a->name, b->name) && !bytes_equal(a->module, b->module)) {
            modules = true;
            paths |= bytes_equal(bytes_basename(a->module), bytes_basename(b->module));
        }
    }
    for (size_t i = 0; i < count; i++) {
        whet_bytes module = paths ? frames[i]->module : bytes_basename(frames[i]->module);
        if (i == 0 || frame_compare_functions(frames[i - 1], frames[i]) != 0)
            listing_add(out, "'%.*s%s%.*s'", BYTES(frames[i]->name), modules ? "@" : "",
                        BYTES(modules ? module : (whet_bytes){0}));
    }
}

const struct frame *callee_find(const struct tree *tree, const char *name, whet_error *err)
{
    AUTO_FREE const struct frame **found = heap_new(const struct frame *, tree->frames.count, err);
    if (!found)
        return NULL;
    size_t count = 0;
    enum likeness best = CONTAINS;
    for (size_t i = 0; i < tree->frames.count; i++) {
        enum likeness likeness = compare_frame(&tree->frames.data[i], name);
        if (likeness > best) {
            best = likeness;
            count = 0;
        }
        if (likeness == best)
            found[count++] = &tree->frames.data[i];
    }
    struct listing candidates = {0};
    list_functions(found, count, &candidates);
    if (best > CONTAINS && candidates.count == 1)
        return found[0];
    if (best > CONTAINS)
        error_set(err, WHET_NOT_FOUND, "'%.200s' names %zu functions; choose one: %s", name,
                  candidates.count, candidates.text);
    else if (count)
        error_set(err, WHET_NOT_FOUND,
                  "no sampled function is named '%.200s'; names that contain it: %s", name,
                  candidates.text);
    else
        error_set(err, WHET_NOT_FOUND, "no sampled function is named '%.200s'; %s lists them all",
                  name, setting("a report without a limit"));
    return NULL;
}
