/* SPDX-License-Identifier: MIT
 * Counts executions from branch records. Between two taken branches every instruction ran once, and
 * only the last branched. */
#include <sys/stat.h>

#include "base/setting.h"
#include "base/sort.h"
#include "counts/import/load.h"
#include "profile/threads.h"
#include "view/annotate/parts.h"

/* The samples that the selection's filters let through. */
struct admission {
    uint64_t since, until;
    VEC(uint64_t) tids; /* Sorted. Empty for all. */
};

bool executions_are_recorded(const struct profile *profile)
{
    for (size_t i = 0; i < profile->recordings.count; i++)
        if (profile->recordings.data[i].has_branches)
            return true;
    return false;
}

static bool admits(const void *context, const struct stream_record *record)
{
    const struct admission *in = context;
    const uint64_t *tids = in->tids.data;
    size_t place = sort_count_up_to(tids, in->tids.count, sizeof *tids, record->tid);
    return record->time >= in->since && record->time < in->until &&
           (!in->tids.count || (place && tids[place - 1] == record->tid));
}

static uint64_t on_clock(const struct profile_recording *recording, struct load_moment moment,
                         uint64_t otherwise)
{
    uint64_t after = (uint64_t)moment.nanoseconds,
             start = moment.is_relative ? 0 : recording->start;
    return moment.is_given ? saturating_add(recording->clock_start, after - MIN(after, start))
                           : otherwise;
}

static bool list_threads(const struct annotation *a, struct admission *in, whet_error *err)
{
    const struct filter *f = a->options->filter;
    CLEANUP(threads_free) struct threads threads = {0};
    if (!(f->pids.count || f->tids.count || f->processes.count || f->threads.count ||
          f->cgroups.count || f->containers.count))
        return true;
    if (!threads_find(&threads, a->selection, THREADS_APART, err))
        return false;
    for (size_t i = 0; i < threads.list.count; i++)
        if (!vec_push(&in->tids, err, threads.list.data[i].tid))
            return false;
    return sort_by_key(in->tids.data, in->tids.count, sizeof(uint64_t), err);
}

static bool read_counts(struct annotation *a, struct admission *in, struct counts *sum,
                        whet_error *err)
{
    const struct load_options *options = a->options->load;
    const struct profile *profile = a->selection->profile;
    CLEANUP(code_close) struct code code = {0};
    CLEANUP(counts_by_event_free) struct counts_by_event by_event = {0};
    struct counts_load load = {.code = &code,
                               .search = &options->search,
                               .workers = options->workers,
                               .admits = admits,
                               .context = in};
    struct elf *binary = elf_open_image(a->binary->elf->path, a->binary->elf->image, err);
    if (!binary || !code_adopt(&code, binary, NULL, &options->search, err))
        return false;
    for (size_t i = 0; i < profile->recordings.count; i++) {
        const struct profile_recording *recording = &profile->recordings.data[i];
        const char *path = a->options->paths[i];
        struct stat about;
        if (!recording->has_branches)
            continue;
        if (!strcmp(path, "-") || stat(path, &about) != 0 || !S_ISREG(about.st_mode))
            return error_set(err, WHET_UNSUPPORTED, "they need a file, which is read twice");
        in->since = on_clock(recording, options->since, 0);
        in->until = on_clock(recording, options->until, UINT64_MAX);
        if (!counts_load(&by_event, &a->options->paths[i], 1, &load, err))
            return false;
    }
    a->branch_records = load.is_plain ? 0 : load.tally.with_branches;
    return counts_sum_events(&by_event, sum, options->warnings, err);
}

static void add_range(struct annotation *a, const struct counts_entry *range)
{
    struct annotated_instruction *all = a->instructions.data;
    _Static_assert(offsetof(struct annotated_instruction, at.address) == 0, "the key comes first");
    size_t i = sort_count_below(all, a->instructions.count, sizeof *all, range->from);
    for (; i < a->instructions.count && all[i].at.address <= range->to; i++) {
        all[i].executions += range->count;
        all[i].taken += all[i].at.address == range->to ? range->count : 0;
    }
}

static bool count_lines(struct annotation *a, whet_error *err)
{
    for (size_t i = 0; i < a->instructions.count; i++) {
        const struct annotated_instruction *in = &a->instructions.data[i];
        if (!in->executions || !in->frame_count)
            continue;
        const struct inline_frame *own = &in->frames[in->frame_count - 1];
        struct annotated_line *line = lines_line(a, own->file, own->line, err);
        if (!line)
            return false;
        line->executions = MAX(line->executions, in->executions);
    }
    return true;
}

bool executions_count(struct annotation *a, whet_error *err)
{
    const struct filter *f = a->options->filter;
    const whet_warnings *warnings = a->options->load->warnings;
    if (f->focus->items.count || f->ignore->items.count) {
        warning(warnings, "no execution counts, since %s and %s do not apply to branch records",
                setting("the focus pattern"), setting("the ignore pattern"));
        return true;
    }
    CLEANUP(counts_free) struct counts sum = {0};
    struct admission admission = {0};
    bool ok = list_threads(a, &admission, err) && read_counts(a, &admission, &sum, err);
    vec_free(&admission.tids);
    if (!ok && err->status != WHET_NO_MEMORY) {
        warning(warnings, "no execution counts: %s", err->message);
        a->branch_records = 0;
        return true;
    }
    for (size_t i = 0; ok && i < sum.ranges.entries.count; i++)
        add_range(a, &sum.ranges.entries.data[i]);
    return ok && count_lines(a, err);
}
