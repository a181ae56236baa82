/* SPDX-License-Identifier: MIT
 * Adds the samples up by the subject's lines and addresses. */
#include "view/annotate/parts.h"

struct walk {
    struct annotation *a;
    const struct profile *profile;
    uint32_t *sites; /* For each location that has the subject, its site plus one. */
    /* For each stack, the innermost one from it outwards whose caller has the subject; or 0. */
    uint32_t *callees;
    struct table callee_index;
    size_t sample;
};

bool lines_file(struct annotation *a, whet_bytes path, const struct profile_location *location,
                uint32_t *file, whet_error *err)
{
    for (*file = 0; *file < a->files.count; ++*file)
        if (bytes_equal(a->files.data[*file].wanted.path, path))
            return true;
    return vec_push(&a->files, err,
                    (struct annotated_file){.wanted = {.path = path, .location = location}});
}

struct annotated_line *lines_line(struct annotation *a, uint32_t file, uint32_t line,
                                  whet_error *err)
{
    uint32_t id, hash = hash_pair(file, line);
    for (struct table_probe p = table_find(&a->line_index, hash); table_next(&p, &id);)
        if (a->lines.data[id].file == file && a->lines.data[id].line == line)
            return &a->lines.data[id];
    struct annotated_line added = {.file = file, .line = line};
    return table_append(&a->line_index, hash, &a->lines, &id, err, added) ? &a->lines.data[id]
                                                                          : NULL;
}

static void add(const struct walk *w, struct share *share, bool is_self)
{
    struct amount amount = amount_of(&w->a->selection->samples.data[w->sample]);
    if (is_self)
        amount_add(&share->self, amount);
    if (share->latest != w->sample + 1)
        amount_add(&share->total, amount);
    share->latest = w->sample + 1;
}

static bool add_callee(struct walk *w, const struct annotated_line *line, struct frame frame,
                       whet_error *err)
{
    struct annotation *a = w->a;
    uint32_t id, hash = hash_pair((uint64_t)line->file << 32 | line->line, hash_bytes(frame.name));
    bool is_known = false;
    for (struct table_probe p = table_find(&w->callee_index, hash);
         !is_known && table_next(&p, &id);) {
        const struct line_callee *known = &a->callees.data[id];
        is_known = known->file == line->file && known->line == line->line &&
                   known->frame.inlined == frame.inlined &&
                   frame_compare_functions(&known->frame, &frame) == 0;
    }
    struct line_callee added = {.file = line->file, .line = line->line, .frame = frame};
    if (!is_known && !table_append(&w->callee_index, hash, &a->callees, &id, err, added))
        return false;
    add(w, &a->callees.data[id].share, false);
    return true;
}

static const struct profile_function *
function_at(const struct profile *profile, const struct profile_location *location, uint32_t depth)
{
    return &profile->functions.data[profile->frames.data[location->first_frame + depth].function];
}

static bool is_subject(const struct walk *w, const struct profile_location *at, uint32_t depth)
{
    struct frame frame = frame_at(w->profile, at, depth);
    return frame_compare_functions(&frame, w->a->subject) == 0;
}

static bool add_frame(struct walk *w, const struct profile_location *at, uint32_t depth,
                      const struct profile_location *callee, whet_error *err)
{
    struct annotation *a = w->a;
    struct frame frame = frame_at(w->profile, at, depth);
    uint32_t file;
    struct annotated_line *line =
        lines_file(a, frame.file, at, &file, err) ? lines_line(a, file, frame.line, err) : NULL;
    if (!line)
        return false;
    add(w, &line->share, !callee && !depth);
    add(w, &a->share, !callee && !depth);
    struct source_wanted *wanted = &a->files.data[file].wanted;
    wanted->function = frame.short_name;
    wanted->start_line = function_at(w->profile, at, depth)->start_line;
    if (depth)
        return add_callee(w, line, frame_at(w->profile, at, depth - 1), err);
    return !callee ||
           add_callee(w, line, frame_at(w->profile, callee, callee->frame_count - 1), err);
}

/* `callee` is the stack that `stack` calls, or 0 if the sample ends in `stack`. */
static bool visit(struct walk *w, uint32_t stack, uint32_t callee, whet_error *err)
{
    const struct profile_stack *stacks = w->profile->stacks.data;
    const struct profile_location *locations = w->profile->locations.data;
    const struct profile_location *at = &locations[stacks[stack].location];
    add(w, &w->a->sites.data[w->sites[stacks[stack].location] - 1].share, !callee);
    for (uint32_t depth = 0; depth < at->frame_count; depth++)
        if (is_subject(w, at, depth) &&
            !add_frame(w, at, depth, callee ? &locations[stacks[callee].location] : NULL, err))
            return false;
    return true;
}

static bool find_sites(struct walk *w, whet_error *err)
{
    const struct profile *profile = w->profile;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *at = &profile->locations.data[i];
        for (uint32_t depth = 0; depth < at->frame_count && !w->sites[i]; depth++) {
            if (!is_subject(w, at, depth))
                continue;
            struct site site = {.address = at->address,
                                .location = at,
                                .system_name = function_at(profile, at, depth)->system_name};
            if (!vec_push(&w->a->sites, err, site))
                return false;
            w->sites[i] = (uint32_t)w->a->sites.count;
        }
    }
    const struct profile_stack *stacks = profile->stacks.data;
    for (uint32_t i = 1; i < profile->stacks.count; i++) {
        uint32_t caller = stacks[i].caller;
        w->callees[i] = caller && w->sites[stacks[caller].location] ? i : w->callees[caller];
    }
    return true;
}

static bool add_sample(struct walk *w, uint32_t stack, whet_error *err)
{
    const struct profile_stack *stacks = w->profile->stacks.data;
    if (stack && w->sites[stacks[stack].location] && !visit(w, stack, 0, err))
        return false;
    for (uint32_t callee = w->callees[stack]; callee; callee = w->callees[stacks[callee].caller])
        if (!visit(w, stacks[callee].caller, callee, err))
            return false;
    return true;
}

bool lines_add_up(struct annotation *a, whet_error *err)
{
    const struct selection *s = a->selection;
    AUTO_FREE uint32_t *sites = heap_new(uint32_t, s->profile->locations.count, err);
    AUTO_FREE uint32_t *callees = heap_new(uint32_t, s->profile->stacks.count, err);
    struct walk w = {.a = a, .profile = s->profile, .sites = sites, .callees = callees};
    bool ok = sites && callees && find_sites(&w, err);
    for (; ok && w.sample < s->samples.count; w.sample++)
        ok = add_sample(&w, s->samples.data[w.sample].stack, err);
    table_free(&w.callee_index);
    return ok;
}
