/* SPDX-License-Identifier: MIT
 * Describes frames. A mark is a suffix of a name in folded stacks that gives the frame's kind.
 * The marks are FlameGraph's, and async-profiler's for interpreted code. */
#include "profile/frame.h"

#include "base/scan.h"
#include "profile/waits.h"

#define INLINE_MARK "_[i]"
#define KERNEL_MARK "_[k]"
#define JIT_MARK "_[j]"
#define INTERPRETED_MARK "_[0]"

static bool remove_suffix(whet_bytes *name, const char *suffix)
{
    return name->size > strlen(suffix) && text_cut_suffix(name, suffix);
}

static void read_marks(struct frame *frame)
{
    whet_bytes whole = frame->name;
    if (remove_suffix(&frame->name, KERNEL_MARK)) {
        frame->kind = FRAME_KERNEL;
        frame->module = bytes_of("[kernel.kallsyms]");
    } else if (remove_suffix(&frame->name, JIT_MARK)) {
        frame->kind = FRAME_JIT;
    } else if (remove_suffix(&frame->name, INTERPRETED_MARK)) {
        frame->kind = FRAME_INTERPRETED;
    }
    frame->inlined = remove_suffix(&frame->name, INLINE_MARK);
    frame->mark = bytes_from(whole, frame->name.size);
    if (bytes_is(frame->name, PROFILE_TRUNCATED))
        frame->kind = FRAME_TRUNCATED;
    else if (bytes_is(frame->name, PROFILE_BLOCKED))
        frame->kind = FRAME_BLOCKED;
    else if (bytes_is(frame->name, PROFILE_RUNNABLE))
        frame->kind = FRAME_RUNNABLE;
}

whet_bytes frame_without_marks(whet_bytes name)
{
    struct frame frame = {.name = name};
    if (bytes_ends_with(name, "]"))
        read_marks(&frame);
    return frame.name;
}

static whet_bytes name_without_mark(const struct profile *profile, const struct frame *frame,
                                    uint32_t id)
{
    whet_bytes name = profile_string(profile, id);
    return id ? (whet_bytes){name.data, name.size - frame->mark.size} : frame->name;
}

static enum language language_of(const struct frame *frame)
{
    enum language language = language_of_module(frame->module);
    if (frame->kind == FRAME_KERNEL)
        return LANGUAGE_KERNEL;
    if (language == LANGUAGE_NATIVE &&
        (frame->kind == FRAME_JIT || frame->kind == FRAME_INTERPRETED))
        return LANGUAGE_GENERATED;
    return bytes_ends_with(frame->file, ".go") ? LANGUAGE_GO : language;
}

struct frame frame_at(const struct profile *profile, const struct profile_location *location,
                      uint32_t depth)
{
    const struct profile_frame *source = &profile->frames.data[location->first_frame + depth];
    const struct profile_mapping *mapping = &profile->mappings.data[location->mapping];
    const struct profile_function *function = &profile->functions.data[source->function];
    struct frame frame = {
        .name = profile_string(profile, function->name),
        .module = profile_string(profile, mapping->path),
        .file = profile_string(profile, source->file),
        .line = source->line,
    };
    if (mapping->kind == PROFILE_UNMAPPED)
        read_marks(&frame);
    else if (mapping->kind == PROFILE_KERNEL)
        frame.kind = FRAME_KERNEL;
    else if (mapping->kind == PROFILE_JIT)
        frame.kind = FRAME_JIT;
    else if (mapping->kind == PROFILE_INTERPRETED)
        frame.kind = FRAME_INTERPRETED;
    frame.language = language_of(&frame);
    frame.short_name = name_without_mark(profile, &frame, function->short_name);
    frame.unique_name = name_without_mark(profile, &frame, function->unique_name);
    frame.inlined |= depth + 1 < location->frame_count;
    return frame;
}

bool frame_matches(const struct frame *frame, const struct patterns *patterns)
{
    return patterns_match(patterns, frame->name) ||
           (frame->short_name.size != frame->name.size &&
            patterns_match(patterns, frame->short_name)) ||
           (frame->unique_name.size != frame->name.size &&
            patterns_match(patterns, frame->unique_name));
}

whet_bytes frame_mark(const struct frame *frame)
{
    if (frame->inlined)
        return bytes_of(INLINE_MARK);
    if (frame->kind == FRAME_KERNEL)
        return bytes_of(KERNEL_MARK);
    if (frame->kind == FRAME_INTERPRETED)
        return bytes_of(INTERPRETED_MARK);
    return bytes_of(frame->kind == FRAME_JIT ? JIT_MARK : "");
}

int frame_compare_functions(const struct frame *a, const struct frame *b)
{
    int order = bytes_compare(a->name, b->name);
    return order ? order : bytes_compare(a->module, b->module);
}

int frame_compare(const struct frame *a, const struct frame *b)
{
    int order = frame_compare_functions(a, b);
    order = order ? order : bytes_compare(a->file, b->file);
    return order ? order : COMPARE(a->line, b->line);
}
