/* SPDX-License-Identifier: MIT
 * Tells formats apart and hands each input to its reader. */
#include "formats/load.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/setting.h"
#include "formats/folded/folded.h"
#include "formats/foreign_text.h"
#include "formats/jfr/read.h"
#include "formats/perf_data.h"
#include "formats/perf_script/read.h"
#include "formats/pprof/file.h"
#include "formats/pprof/pprof.h"
#include "formats/tracers/tracers.h"
#include "jfr/reader.h"
#include "perf/script/reader.h"
#include "profile/names/naming.h"
#include "profile/symbolize.h"

enum {
    AHEAD_SIZE = 1 << 20,
    START_SIZE = PERF_SCRIPT_START_SIZE,
    BYTES_TO_JUDGE = 4096,
};

static bool is_utf16(whet_bytes start)
{
    const uint8_t *b = start.data;
    return bytes_starts_with(start, "\xff\xfe") || bytes_starts_with(start, "\xfe\xff") ||
           (start.size >= 4 && ((isprint(b[0]) && !b[1] && isprint(b[2]) && !b[3]) ||
                                (!b[0] && isprint(b[1]) && !b[2] && isprint(b[3]))));
}

/* A large pprof file can have its first NUL far in, but is full of other control bytes. */
static bool is_binary(whet_bytes start)
{
    size_t controls = 0;
    for (size_t i = 0; start.size == START_SIZE && i < BYTES_TO_JUDGE; i++)
        controls += start.data[i] < ' ' && !isspace(start.data[i]);
    return controls > BYTES_TO_JUDGE / 8 || bytes_until_nul(start).size < start.size;
}

/* What the input is, if it is known to be none of the texts that whet reads. */
static const char *foreign_format(whet_bytes start)
{
    if (bytes_starts_with(start, "PK\3\4"))
        return "a zip archive (unzip it first)";
    if (bytes_starts_with(start, "\177ELF"))
        return setting("an ELF file");
    if (is_utf16(start))
        return "UTF-16 text (convert it with 'iconv -f UTF-16 -t UTF-8')";
    if (is_binary(start))
        return "binary data";
    if (bytes_starts_with(start, "<?xml") || bytes_starts_with(start, "<!DOCTYPE"))
        return "SVG, HTML or XML";
    if (bytes_starts_with(start, "{\"") || bytes_starts_with(start, "{\n") ||
        bytes_starts_with(start, "{\r"))
        return "JSON";
    return foreign_text_kind(start);
}

bool profile_check_not_jfr(const struct input *in, const struct load_options *options,
                           whet_error *err)
{
    return (!options->since.is_given && !options->until.is_given && !options->classes) ||
           error_set(err, WHET_UNSUPPORTED, "%s: %s, %s and %s apply only to Flight Recorder files",
                     input_name(in), setting("a start time"), setting("an end time"),
                     setting("classes as leaves"));
}

static bool read_input(struct profile *profile, struct input *in,
                       const struct load_options *options, whet_error *err)
{
    whet_bytes start;
    if (!input_peek(in, START_SIZE, &start, err))
        return false;
    if (start.size == 0)
        return error_set(err, WHET_MALFORMED, "%s: it is empty", input_name(in));
    if (jfr_is_recording(start))
        return profile_import_jfr(profile, in, options, err);
    if (!profile_check_not_jfr(in, options, err))
        return false;
    if (profile_is_perf_data(start))
        return profile_import_perf(profile, in, &options->search, options->stitch, NULL,
                                   options->warnings, err);
    if (is_binary(start) && pprof_is_profile(start))
        return pprof_read(profile, in, options, err);
    const char *format = foreign_format(start);
    if (format)
        return error_set(
            err, WHET_UNSUPPORTED,
            "%s: this is %s, not a format that whet reads: perf.data, perf script "
            "text, JFR, pprof, folded stacks, or the stacks of bpftrace, bcc or DTrace",
            input_name(in), format);
    if (bpftrace_is_output(start))
        return bpftrace_read(profile, in, options, err);
    if (stack_blocks_are_output(start))
        return stack_blocks_read(profile, in, start, options, err);
    if (perf_is_script(start))
        return profile_import_script(profile, in, options->inline_frames, options->warnings, err);
    return folded_read(profile, in, options, err);
}

struct loader {
    struct profile *profile;
    const struct load_options *options;
    char *const *paths;
    size_t count, at;
    struct input *in, *next;
    VEC(uint64_t) before;   /* Each event's samples without the input in hand. */
    VEC(uint64_t) measured; /* By an event's `measure`: that input's samples, on all PMUs. */
};

static bool sum_like_events(struct loader *l, whet_error *err)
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

/* Notes the event that it would show alone. */
static bool note_input(struct loader *l, whet_error *err)
{
    struct profile *profile = l->profile;
    const char *choice = l->options->event, *name = input_name(l->in);
    const struct profile_event *best = NULL;
    uint64_t most = 0;
    if (!vec_extend(&l->before, profile->events.count, err) || !sum_like_events(l, err))
        return false;
    for (size_t i = 0; i < profile->events.count; i++) {
        struct profile_event *event = &profile->events.data[i];
        uint64_t added = event->samples - l->before.data[i];
        l->before.data[i] = event->samples;
        event->inputs += added != 0;
        added = added && event->measure ? l->measured.data[event->measure] : added;
        bool fits = !choice || event->rank || event_answers_to(profile, event, choice);
        if (added && fits &&
            (!best || event->rank > best->rank || (event->rank == best->rank && added > most)))
            best = event, most = added;
    }
    if (!best && l->count > 1)
        warning(l->options->warnings, "%s has no samples%s%s", name, choice ? " of " : "",
                choice ? choice : "");
    struct profile_input input = {.event = best ? (uint32_t)(best - profile->events.data) : 0};
    return !best || (strings_intern(&profile->strings, bytes_of(name), &input.name, err) &&
                     vec_push(&profile->inputs, err, input));
}

/* The next file's start is unpacked meanwhile. If that fails, it will fail again in its turn. */
static bool read_or_prepare(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    struct loader *l = context;
    if (index == 0)
        return read_input(l->profile, l->in, l->options, err) && note_input(l, err);
    const char *path = l->paths[l->at + 1];
    struct stat status;
    whet_bytes start;
    if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        (l->next = input_open(path, err)) && !input_peek(l->next, AHEAD_SIZE, &start, err)) {
        input_close(l->next);
        l->next = NULL;
    }
    return true;
}

static bool read_inputs(struct profile *profile, char *const *paths, size_t count,
                        const struct load_options *options, whet_error *err)
{
    struct loader l = {profile, options, paths, .count = count};
    struct pool *pool = pool_open(options->workers, err);
    bool ok = pool;
    for (; ok && l.at < count; l.at++) {
        l.in = l.next ? l.next : input_open(paths[l.at], err);
        l.next = NULL;
        ok = l.in && pool_run(pool, l.at + 1 < count ? 2 : 1, read_or_prepare, &l, err);
        input_close(l.in);
    }
    input_close(l.next);
    pool_close(pool);
    vec_free(&l.before);
    vec_free(&l.measured);
    return ok;
}

static bool symbolize(struct profile *profile, const struct load_options *options, whet_error *err)
{
    struct pool *pool = pool_open(options->workers, err);
    bool ok = pool && profile_symbolize(profile, &options->search, options->inline_frames, pool,
                                        options->warnings, err);
    pool_close(pool);
    return ok;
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
                       const struct load_options *options, whet_error *err)
{
    for (size_t i = 0; i < 2; i++)
        if (!read_inputs(profiles[i], &paths[i], 1, options, err) ||
            !symbolize(profiles[i], options, err))
            return false;
    return profiles_name_functions(profiles, 2, err) && profile_join_parts(profiles[0], err) &&
           profile_join_parts(profiles[1], err);
}
