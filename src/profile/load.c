/* SPDX-License-Identifier: MIT
 * Tells formats apart and hands each input to its reader. */
#include "profile/load.h"

#include <ctype.h>

#include "jfr/reader.h"
#include "perf/script.h"
#include "profile/folded.h"
#include "profile/import_jfr.h"
#include "profile/import_perf.h"
#include "profile/import_script.h"
#include "profile/pprof.h"
#include "profile/pprof_file.h"
#include "profile/symbolize.h"

enum {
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

/* What the input is, if it is known to be neither perf script text nor folded stacks. */
static const char *foreign_format(whet_bytes start)
{
    if (bytes_starts_with(start, "PK\3\4"))
        return "a zip archive (unzip it first)";
    if (bytes_starts_with(start, "\177ELF"))
        return "an ELF file (to profile a program, run 'whet record -- PROGRAM')";
    if (is_utf16(start))
        return "UTF-16 text (convert it with 'iconv -f UTF-16 -t UTF-8')";
    if (is_binary(start))
        return "binary data";
    if (bytes_starts_with(start, "<?xml") || bytes_starts_with(start, "<!DOCTYPE"))
        return "SVG, HTML or XML";
    if (bytes_starts_with(start, "{\"") || bytes_starts_with(start, "{\n") ||
        bytes_starts_with(start, "{\r"))
        return "JSON";
    return NULL;
}

bool profile_check_not_jfr(const struct input *in, const struct load_options *options,
                           whet_error *err)
{
    return (!options->since.is_given && !options->until.is_given && !options->classes) ||
           error_set(err, WHET_UNSUPPORTED,
                     "%s: --since, --until and --classes apply only to Flight Recorder files",
                     input_name(in));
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
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: this is %s, not a format that whet reads: perf.data, perf script "
                         "text, JFR, pprof or folded stacks",
                         input_name(in), format);
    if (perf_is_script(start))
        return profile_import_script(profile, in, options->inline_frames, options->warnings, err);
    return folded_read(profile, in, options->warnings, err);
}

/* Notes the event that an input would show alone. `before` has each event's samples without it. */
static bool note_input(struct profile *profile, const struct input *in, const char *choice,
                       uint64_t *before, whet_error *err)
{
    const struct profile_event *best = NULL;
    uint64_t most = 0;
    for (size_t i = 0; i < profile->events.count; i++) {
        struct profile_event *event = &profile->events.data[i];
        uint64_t added = event->samples - before[i];
        before[i] = event->samples;
        event->inputs += added != 0;
        bool fits = !choice || event->rank || event_answers_to(profile, event, choice);
        if (added && fits &&
            (!best || event->rank > best->rank || (event->rank == best->rank && added > most)))
            best = event, most = added;
    }
    struct profile_input input = {.event = best ? (uint32_t)(best - profile->events.data) : 0};
    return !best ||
           (strings_intern(&profile->strings, bytes_of(input_name(in)), &input.name, err) &&
            vec_push(&profile->inputs, err, input));
}

bool profile_load(struct profile *profile, char *const *paths, size_t count,
                  const struct load_options *options, whet_error *err)
{
    VEC(uint64_t) before = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        size_t known = profile->inputs.count;
        struct input *in = input_open(paths[i], err);
        ok = in && read_input(profile, in, options, err) &&
             vec_extend(&before, profile->events.count, err) &&
             note_input(profile, in, options->event, before.data, err);
        if (ok && count > 1 && profile->inputs.count == known)
            warning(options->warnings, "%s has no samples%s%s", input_name(in),
                    options->event ? " of " : "", options->event ? options->event : "");
        input_close(in);
    }
    vec_free(&before);
    return ok && profile_load_names(profile, options, err);
}

bool profile_load_names(struct profile *profile, const struct load_options *options,
                        whet_error *err)
{
    struct pool *pool = pool_open(options->workers, err);
    bool ok = pool && profile_symbolize(profile, &options->search, options->inline_frames, pool,
                                        options->warnings, err);
    pool_close(pool);
    return ok;
}
