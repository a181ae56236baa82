/* SPDX-License-Identifier: MIT
 * Detects each input's format and reads it, and explains why an input had no usable samples. */
#include "counts/import/load.h"

#include <inttypes.h>

#include "counts/import/import.h"
#include "perf/data/reader.h"
#include "perf/script/reader.h"

static uint64_t count_usable(const struct sample_tally *tally)
{
    return tally->with_branches + tally->without_branches;
}

/* Fills `unused` with the reason if nothing in the input was usable. */
static bool read_input(struct input *in, struct counts_load *load, branch_counters *counters,
                       struct counts_by_event *by_event, whet_error *unused, whet_error *err)
{
    whet_bytes start;
    const char *name = input_name(in);
    if (!input_peek(in, PERF_SCRIPT_START_SIZE, &start, err))
        return false;
    if (start.size == 0)
        return error_set(err, WHET_MALFORMED, "%s: it is empty", name);
    if (counts_is_text(start)) {
        bool has_contexts = counts_has_contexts(start);
        if (load->contexts == CONTEXTS_IF_PRESENT)
            load->contexts = has_contexts ? CONTEXTS_WANTED : CONTEXTS_NONE;
        if (load->pid && !load->rules.allows_unknown_pid)
            return error_set(err, WHET_UNSUPPORTED, "%s: counts do not tell processes apart", name);
        if (load->contexts == CONTEXTS_WANTED && !has_contexts)
            warning(load->warnings,
                    "%s: these counts were made without contexts, so they have no callers", name);
        return counts_read(by_event, in, load->code, load->origin,
                           load->contexts == CONTEXTS_WANTED, &load->tally, err);
    }
    bool is_data = perf_is_data(start);
    if (!is_data && !perf_is_script(start))
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: this is not perf.data, perf script text or counts%s", name,
                         bytes_starts_with(start, "\177ELF")    ? ", but an ELF file"
                         : bytes_starts_with(start, "\xff\xfe") ? ", but UTF-16 text"
                                                                : "");
    whet_error why;
    uint64_t before = count_usable(&load->tally) + load->tally.within_instructions;
    if (!counts_import(in, !is_data, load, counters, by_event, &why, err))
        return false;
    if (count_usable(&load->tally) + load->tally.within_instructions == before)
        error_format(unused, WHET_NOT_FOUND, "%s: %s", name, why.message);
    return true;
}

static bool read_inputs(char *const *paths, size_t count, struct counts_load *load,
                        struct counts_by_event *by_event, whet_error *err)
{
    CLEANUP(branch_counters_free) branch_counters counters = {0};
    for (size_t i = 0; i < count; i++) {
        whet_error unused = {0};
        CLEANUP(input_close_scoped) struct input *in = input_open(paths[i], err);
        if (!in || !read_input(in, load, &counters, by_event, &unused, err))
            return false;
        if (unused.status && count == 1)
            return error_set(err, unused.status, "%s", unused.message);
        if (unused.status)
            warning(load->warnings, "%s", unused.message);
    }
    return true;
}

/* Without build ids, only the code can show that the binary is not the recorded one. */
static bool check_fit(const struct counts_load *load, whet_error *err)
{
    const struct sample_tally *t = &load->tally;
    const char *binary = load->code->binary->path;
    if (t->impossible_ranges > t->ranges / 2)
        return error_set(err, WHET_NOT_FOUND,
                         "%" PRIu64 " of the %" PRIu64
                         " ranges between branches do not fit the code "
                         "of %s: it is another build, or the branch records are faulty",
                         t->impossible_ranges, t->ranges, binary);
    return t->within_instructions <= count_usable(t) ||
           error_set(err, WHET_NOT_FOUND,
                     "most samples are not at an instruction of %s: it is another build", binary);
}

bool counts_load(struct counts_by_event *by_event, char *const *paths, size_t count,
                 struct counts_load *load, whet_error *err)
{
    if (!read_inputs(paths, count, load, by_event, err) || !check_fit(load, err))
        return false;
    if (load->contexts == CONTEXTS_IF_PRESENT)
        load->contexts = CONTEXTS_NONE;
    bool has_ranges = false, has_samples = false;
    for (size_t i = 0; i < by_event->list.count; i++) {
        has_ranges |= by_event->list.data[i]->counts.ranges.entries.count > 0;
        has_samples |= by_event->list.data[i]->counts.samples.entries.count > 0;
    }
    if (has_ranges && load->tally.plain_in_counts)
        warning(load->warnings,
                "left out the counts of %" PRIu64 " plain samples, since other input has branches",
                load->tally.plain_in_counts);
    for (size_t i = 0; i < by_event->list.count; i++) {
        struct counts *counts = &by_event->list.data[i]->counts;
        counts_table_free(has_ranges ? &counts->samples : &counts->branches);
    }
    load->is_plain = !has_ranges;
    return has_ranges || has_samples ||
           error_set(err, WHET_NOT_FOUND, "no input shows any code of %s running%s",
                     load->code->binary->path,
                     load->tally.with_branches ? ", which takes two branches in a row" : "");
}
