/* SPDX-License-Identifier: MIT
 * Hands each input to its reader, and then names the addresses of the merged profile. */
#include "formats/load.h"

#include <malloc.h>

#include "archive/unpack.h"
#include "base/pipeline.h"
#include "formats/formats.h"
#include "profile/names/naming.h"
#include "profile/symbolize.h"

enum {
    AHEAD_SIZE = 2 << 20, /* An input of up to this size is inflated and decoded in advance. */
    OPEN_INPUTS = 4,      /* At one time. Each takes a descriptor. */
};

/* An input on its way. All but `path` may still be NULL when its turn comes. */
struct pending {
    const char *path;
    struct input *in;
    const struct format *format; /* Set with `decoded`. */
    void *decoded;
};

static void pending_free(struct pending *p)
{
    if (p->decoded)
        p->format->free_decoded(p->decoded);
    input_close(p->in);
    *p = (struct pending){.path = p->path};
}

static bool detect(struct pending *p, struct elf_search *search, const char **foreign,
                   whet_error *err)
{
    whet_bytes start;
    if (!archive_enter(p->in, search, err) || !input_peek(p->in, FORMAT_START_SIZE, &start, err))
        return false;
    if (start.size == 0)
        return error_set(err, WHET_MALFORMED, "%s: it is empty", input_name(p->in));
    p->format = format_detect(start, foreign);
    return true;
}

static bool add_input(struct profile *profile, struct pending *p,
                      const struct load_options *options, whet_error *err)
{
    if (!p->format->decode)
        return p->format->read(profile, p->in, options, err);
    return (p->decoded || (p->decoded = p->format->decode(p->in, err))) &&
           p->format->add_decoded(profile, p->decoded, options, err);
}

static bool read_input(struct profile *profile, struct pending *p,
                       const struct load_options *options, whet_error *err)
{
    struct load_options logged = *options;
    const char *foreign = NULL;
    if ((!p->in && !(p->in = input_open(p->path, err))) ||
        (!p->decoded && !detect(p, &logged.search, &foreign, err)))
        return false;
    const struct format *format = p->format;
    const struct input *in = p->in;
    if (!format_check_options(format, in, options, err))
        return false;
    if (!format)
        return error_set(err, WHET_UNSUPPORTED, "%s: this is %s, not a format that whet reads: %s",
                         input_name(in), foreign, formats_list_inputs().text);
    size_t recordings = profile->recordings.count;
    logged.warnings = warning_log_sink(&profile->warnings, options->warnings);
    return add_input(profile, p, &logged, err) &&
           (!profile->warnings.lacked_memory || error_no_memory(err)) &&
           (profile->recordings.count > recordings ||
            profile_add_recording(profile, (struct profile_recording){.format = format->name},
                                  err));
}

struct loader {
    struct profile *profile;
    const struct load_options *options;
    char *const *paths;
    size_t count, fetched;
    struct pending pending[OPEN_INPUTS];
    VEC(uint64_t) before;   /* For each event: its samples before the current input. */
    VEC(uint64_t) weighed;  /* For each event: its weight before the current input. */
    VEC(uint64_t) measured; /* For each `measure`: the current input's samples, on all PMUs. */
};

static bool sum_by_measure(struct loader *l, whet_error *err)
{
    l->measured.count = 0;
    for (size_t i = 0; i < l->profile->events.count; i++) {
        const struct profile_event *event = &l->profile->events.data[i];
        if (!vec_extend(&l->measured, (size_t)event->measure + 1, err))
            return false;
        uint64_t *sum = &l->measured.data[event->measure];
        *sum = saturating_add(*sum, event->samples - l->before.data[i]);
    }
    return true;
}

/* Two clocks in one input measure the same time twice, so only the one with more counts. */
static bool note_cpu_time(struct loader *l, whet_error *err)
{
    struct profile *profile = l->profile;
    uint64_t *most = &profile->recordings.data[profile->recordings.count - 1].sampled_cpu;
    if (!vec_extend(&l->weighed, profile->events.count, err))
        return false;
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        uint64_t added = event->weight - l->weighed.data[i];
        l->weighed.data[i] = event->weight;
        if (event->kind != PROFILE_EVENT_CPU || event->decimals || event->weight == UINT64_MAX)
            continue;
        if (event->unit.kind == UNIT_NANOSECONDS)
            *most = MAX(*most, added);
        else if (event->unit.kind == UNIT_MICROSECONDS)
            *most = MAX(*most, saturating_times(added, 1000));
    }
    return true;
}

/* Adds the current input to the profile's `inputs`, with the event that it would show alone. */
static bool note_input(struct loader *l, const char *name, whet_error *err)
{
    struct profile *profile = l->profile;
    const char *choice = l->options->event;
    const struct profile_event *best = NULL;
    uint64_t most = 0;
    if (!vec_extend(&l->before, profile->events.count, err) || !sum_by_measure(l, err))
        return false;
    for (size_t i = 0; i < profile->events.count; i++) {
        struct profile_event *event = &profile->events.data[i];
        uint64_t added = event->samples - l->before.data[i];
        l->before.data[i] = event->samples;
        event->inputs += added != 0;
        added = added && event->measure ? l->measured.data[event->measure] : added;
        bool fits = !choice || event->rank || event_answers_to(profile, event, choice);
        if (added && fits &&
            (!best || event->rank > best->rank || (event->rank == best->rank && added > most))) {
            best = event;
            most = added;
        }
    }
    if (!best && l->count > 1)
        warning(l->options->warnings, "%s has no samples%s%s", name, choice ? " of " : "",
                choice ? choice : "");
    struct profile_input input = {.event = best ? (uint32_t)(best - profile->events.data) : 0};
    return !best || (strings_intern(&profile->strings, bytes_of(name), &input.name, err) &&
                     vec_push(&profile->inputs, err, input));
}

static bool fetch_input(void *context, size_t slot, bool *is_end, whet_error *err)
{
    (void)err;
    struct loader *l = context;
    *is_end = l->fetched == l->count;
    if (!*is_end)
        l->pending[slot].path = l->paths[l->fetched++];
    return true;
}

static bool decode_if_small(struct pending *p, whet_error *err)
{
    whet_bytes start;
    const char *foreign;
    if (!(p->in = input_open(p->path, err)) || !input_inflate_whole(p->in, AHEAD_SIZE, err) ||
        !input_peek(p->in, AHEAD_SIZE + 1, &start, err))
        return false;
    if (start.size == 0 || start.size > AHEAD_SIZE || archive_recognizes(start))
        return true;
    start.size = MIN(start.size, (size_t)FORMAT_START_SIZE);
    p->format = format_detect(start, &foreign);
    return !p->format || !p->format->decode || (p->decoded = p->format->decode(p->in, err));
}

/* A failure is ignored here, and recurs when the input's turn comes. */
static bool prepare_input(void *context, size_t slot, whet_error *err)
{
    struct loader *l = context;
    struct pending *p = &l->pending[slot];
    struct stat status;
    if (l->count > 1 && strcmp(p->path, "-") != 0 && stat(p->path, &status) == 0 &&
        S_ISREG(status.st_mode) && status.st_size <= AHEAD_SIZE && !decode_if_small(p, err))
        pending_free(p);
    return true;
}

static bool consume_input(void *context, size_t slot, whet_error *err)
{
    struct loader *l = context;
    CLEANUP(pending_free) struct pending p = l->pending[slot];
    l->pending[slot] = (struct pending){0};
    return read_input(l->profile, &p, l->options, err) && note_cpu_time(l, err) &&
           note_input(l, input_name(p.in), err);
}

static bool read_inputs(struct profile *profile, char *const *paths, size_t count,
                        const struct load_options *options, whet_error *err)
{
    CLEANUP(pool_close_scoped)
    struct pool *pool = pool_open(count > 1 ? options->workers : 1, err);
    struct loader l = {.profile = profile, .options = options, .paths = paths, .count = count};
    struct pipeline steps = {.fetch = fetch_input,
                             .prepare = prepare_input,
                             .consume = consume_input,
                             .context = &l,
                             .slots = OPEN_INPUTS};
    bool ok = pool && pipeline_run(&steps, pool, err);
    for (size_t slot = 0; slot < OPEN_INPUTS; slot++)
        pending_free(&l.pending[slot]);
    vec_free(&l.before);
    vec_free(&l.weighed);
    vec_free(&l.measured);
    if (pool_workers(pool) > 1)
        malloc_trim(0); /* What a worker has freed is in its own arena, of no use to this thread. */
    return ok;
}

static bool symbolize(struct profile *profile, const struct load_options *options, whet_error *err)
{
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open(options->workers, err);
    return pool && profile_symbolize(profile, &options->search, options->inline_frames, pool,
                                     options->warnings, err);
}

bool profile_load_names(struct profile *profile, const struct load_options *options,
                        whet_error *err)
{
    return symbolize(profile, options, err) && profiles_name_functions(&profile, 1, err);
}

bool profile_load(struct profile *profile, char *const *paths, size_t count,
                  const struct load_options *options, whet_error *err)
{
    return read_inputs(profile, paths, count, options, err) &&
           profile_load_names(profile, options, err) && profile_join_parts(profile, err);
}

bool profile_load_pair(struct profile *const profiles[2], char *const paths[2],
                       const struct load_options options[2], whet_error *err)
{
    for (size_t i = 0; i < 2; i++)
        if (!read_inputs(profiles[i], &paths[i], 1, &options[i], err) ||
            !symbolize(profiles[i], &options[i], err))
            return false;
    return profiles_name_functions(profiles, 2, err) && profile_join_parts(profiles[0], err) &&
           profile_join_parts(profiles[1], err);
}
