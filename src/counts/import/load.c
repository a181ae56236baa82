/* SPDX-License-Identifier: MIT
 * Detects each input's format and reads it. A recording's samples are translated to the binary's
 * own addresses, and counted. */
#include "counts/import/load.h"

#include <inttypes.h>

#include "archive/unpack.h"
#include "base/listing.h"
#include "counts/events.h"
#include "counts/import/branches.h"
#include "counts/import/translator.h"
#include "perf/data/reader.h"
#include "perf/script/reader.h"

/* A counter for each event, by the event's number in a recording. The counters are reused for the
 * next recording, so each branch is checked against the code once. Zeroed, there are none. */
typedef VEC(struct branch_counter) branch_counters;

struct importer {
    const char *name;
    struct counts_load *load;
    branch_counters *counters;
    struct counts_by_event *by_event;
    struct perf_metadata metadata;
    struct translator translator;
    /* Samples without branches. `context` holds the event, as unlike events must not be added. */
    struct counts_table samples;
    VEC(struct taken_branch) branches;
    VEC(uint64_t) stack;
    uint64_t seen;
};

static const struct stream_event *event_of(const struct importer *im,
                                           const struct stream_record *record)
{
    return &im->metadata.events.header.events.data[record->event];
}

static bool has_stack(const struct stream_sample *sample)
{
    return sample->depth || sample->is_truncated;
}

static bool collect_branches(struct importer *im, const struct stream_sample *sample,
                             whet_error *err)
{
    size_t count = 0;
    if (!vec_reserve(&im->branches, sample->branch_count, err))
        return false;
    const struct stream_branch *end = sample->branches + sample->branch_count;
    for (const struct stream_branch *branch = sample->branches; branch < end; branch++) {
        if (unlikely(branch->speculation == STREAM_BRANCH_WRONG_PATH) &&
            !im->load->rules.counts_wrong_paths)
            continue;
        struct taken_branch taken = {.from = translate_address(&im->translator, branch->from),
                                     .to = translate_address(&im->translator, branch->to),
                                     .mispredicted = branch->mispredicted};
        im->branches.data[count] = taken;
        count += taken.from != COUNTS_OUTSIDE || taken.to != COUNTS_OUTSIDE;
    }
    im->branches.count = count;
    return true;
}

static bool collect_stack(struct importer *im, const struct stream_record *record, whet_error *err)
{
    const struct stream_frame *frames = record->sample.frames;
    for (size_t i = 0; i < record->sample.depth; i++)
        if (frames[i].kind != STREAM_FRAME_KERNEL &&
            !vec_push(&im->stack, err, translate_address(&im->translator, frames[i].address)))
            return false;
    return true;
}

static bool add_branches(struct importer *im, const struct stream_record *record, uint64_t copies,
                         bool *is_inside, whet_error *err)
{
    struct counts_load *load = im->load;
    if (load->contexts == CONTEXTS_IF_PRESENT)
        load->contexts = has_stack(&record->sample) ? CONTEXTS_WANTED : CONTEXTS_NONE;
    size_t event = load->rules.merges_events ? 0 : record->event;
    if (!vec_extend(im->counters, event + 1, err))
        return false;
    struct branch_counter *counter = &im->counters->data[event];
    counter->code = load->code;
    counter->wants_contexts = load->contexts == CONTEXTS_WANTED;
    counter->rules = &load->rules;
    im->branches.count = im->stack.count = 0;
    bool needs_stack = counter->wants_contexts || load->rules.drops_frameless_samples;
    if (!collect_branches(im, &record->sample, err) ||
        (needs_stack && !collect_stack(im, record, err)))
        return false;
    struct branch_sample sample = {
        .branches = im->branches.data,
        .count = im->branches.count,
        .stack = im->stack.data,
        .depth = im->stack.count,
        .copies = copies,
        .period = load->rules.ignores_periods
                      ? 1
                      : stream_branch_weight(event_of(im, record), record->sample.period)};
    return branch_counter_add(counter, &sample, is_inside, err);
}

/* Without mappings, an address is usable only if the program is not relocated and the sample has no
 * call chain: perf prints a chain's addresses as offsets in whichever file holds them. */
static bool is_translatable(const struct importer *im, const struct stream_record *record)
{
    return im->translator.has_mappings ||
           (im->translator.binary->type == ET_EXEC && !has_stack(&record->sample));
}

static bool add_sample(struct importer *im, const struct stream_record *record, whet_error *err)
{
    struct sample_tally *tally = &im->load->tally;
    uint64_t weight = saturating_add(record->sample.repeats, 1);
    bool is_inside = false;
    if (event_of(im, record)->role) /* Waiting runs no code. */
        return true;
    if (im->load->admits && !im->load->admits(im->load->context, record))
        return true;
    if (im->load->pid && record->pid == STREAM_NOBODY && !im->load->rules.allows_unknown_pid)
        return error_set(err, WHET_NOT_FOUND,
                         "%s: its samples do not tell their process; give perf script -F +pid",
                         im->name);
    if (im->load->pid && record->pid != im->load->pid && record->pid != STREAM_NOBODY)
        return true;
    im->seen++;
    tally->samples = saturating_add(tally->samples, weight);
    if (!translator_enter(&im->translator, record->scene.process, err))
        return false;
    uint64_t address = translate_address(&im->translator, record->sample.ip);
    if (record->sample.branch_count && event_of(im, record)->branch_filter == STREAM_BRANCHES_ALL) {
        if (!add_branches(im, record, weight, &is_inside, err))
            return false;
    } else if (address != COUNTS_OUTSIDE && is_translatable(im, record)) {
        return counts_add(&im->samples,
                          (struct counts_entry){.from = address,
                                                .to = address,
                                                .count = weight,
                                                .mispredicted = 0,
                                                .context = record->event},
                          err);
    }
    uint64_t *unused = im->translator.has_other_build ? &tally->in_other_build : &tally->elsewhere;
    *unused = saturating_add(*unused, is_inside ? 0 : weight);
    return true;
}

static bool take(void *context, struct stream_record *record, whet_error *err)
{
    struct importer *im = context;
    im->translator.has_mappings |= record->kind == STREAM_MAPPING;
    return record->kind != STREAM_SAMPLE || add_sample(im, record, err);
}

static bool replay_and_take(void *context, struct stream_record *record, whet_error *err)
{
    struct importer *im = context;
    return stream_tasks_apply(&im->translator.tasks, record, err) && take(im, record, err);
}

/* The counts that an event's branches are added to, or NULL on failure. Events that are spread
 * evenly and whose samples all weigh 1 share the nameless counts. */
static struct counts *destination_of(struct importer *im, size_t event, whet_error *err)
{
    struct stream_periods periods = im->counters->data[event].periods;
    struct perf_measure quantity = event_quantity(&im->metadata.events.list.data[event]);
    bool keeps_event =
        !im->load->rules.merges_events &&
        (periods.sum != periods.samples || event_evenness(quantity.text) == EVENT_UNEVEN);
    const char *name = !keeps_event ? "" : quantity.text[0] ? quantity.text : "unknown";
    struct event_counts *of_event = counts_of_event(im->by_event, bytes_of(name), err);
    if (!of_event)
        return NULL;
    if (keeps_event)
        stream_periods_add(&of_event->periods, periods);
    return &of_event->counts;
}

/* Each event of a recording saw all that ran, so only the events of one quantity are kept. */
static bool keep_branches(struct importer *im, whet_error *err)
{
    size_t count = im->metadata.events.list.count, counted = MIN(count, im->counters->count);
    AUTO_FREE uint64_t *samples = heap_new(uint64_t, count, err);
    AUTO_FREE bool *chosen = samples ? heap_new(bool, count, err) : NULL;
    if (!chosen)
        return false;
    bool has_any = false;
    for (size_t i = 0; i < counted; i++)
        has_any |= (samples[i] = im->counters->data[i].periods.samples) > 0;
    if (!events_choose(&im->metadata.events, samples, true, chosen, err))
        return false;
    for (size_t i = 0; i < counted; i++) {
        /* If no event has a usable sample, the impossible ranges are still tallied: they are the
         * evidence that another build was recorded. */
        struct counts *counts = NULL;
        if (((chosen[i] || !has_any) && !(counts = destination_of(im, i, err))) ||
            !branch_counter_empty(&im->counters->data[i], counts, &im->load->tally, err))
            return false;
    }
    return true;
}

static bool keep_plain_samples(struct importer *im, whet_error *err)
{
    size_t count = im->metadata.events.list.count;
    AUTO_FREE uint64_t *samples = heap_new(uint64_t, count, err);
    AUTO_FREE bool *chosen = samples ? heap_new(bool, count, err) : NULL;
    struct event_counts *of_event =
        chosen ? counts_of_event(im->by_event, bytes_of(""), err) : NULL;
    if (!of_event)
        return false;
    for (size_t i = 0; i < im->samples.entries.count; i++) {
        const struct counts_entry *entry = &im->samples.entries.data[i];
        samples[entry->context] = saturating_add(samples[entry->context], entry->count);
    }
    if (!events_choose(&im->metadata.events, samples, false, chosen, err))
        return false;
    struct sample_tally *tally = &im->load->tally;
    for (size_t i = 0; i < im->samples.entries.count; i++) {
        struct counts_entry entry = im->samples.entries.data[i];
        struct code_function *function;
        const struct classified *instruction;
        if (!code_function_at(im->load->code, entry.from, &function, err) ||
            !code_instruction_at(im->load->code, entry.from, &instruction, err))
            return false;
        bool is_kept = instruction && chosen[entry.context];
        uint64_t *sum = is_kept       ? &tally->without_branches
                        : instruction ? &tally->of_other_events
                        : function    ? &tally->within_instructions
                                      : &tally->elsewhere;
        *sum = saturating_add(*sum, entry.count);
        entry.context = COUNTS_ROOT;
        if (is_kept && !counts_add(&of_event->counts.samples, entry, err))
            return false;
    }
    return true;
}

static void explain_unused(const struct importer *im, whet_error *why)
{
    const struct translator *t = &im->translator;
    const char *path = t->binary->path;
    struct listing mapped = {0};
    for (size_t i = 0; i < t->tasks.binaries.list.count; i++) {
        whet_bytes file = bytes_of(t->tasks.binaries.list.data[i]->path);
        if (!bytes_starts_with(file, STREAM_KERNEL_PATH))
            listing_add(&mapped, "%.*s", BYTES(bytes_basename(file)));
    }
    if (im->seen == 0)
        error_format(why, WHET_NOT_FOUND, "it has no samples%s",
                     im->load->pid ? " of that process" : "");
    else if (!t->has_mappings)
        error_format(why, WHET_NOT_FOUND,
                     "it has no mappings that place its samples in %s; give perf script "
                     "--show-mmap-events, or name the perf.data file",
                     path);
    else if (im->load->tally.in_prologue)
        error_format(why, WHET_NOT_FOUND, "its samples all end in a prologue or an epilogue");
    else if (t->was_mapped)
        error_format(why, WHET_NOT_FOUND, "no sample fell in a function of %s", path);
    else if (t->has_twin)
        error_format(why, WHET_NOT_FOUND,
                     "it recorded another build of %s, with the same id but other code or another "
                     "layout; name that binary, or record this one",
                     path);
    else if (t->other_build.size)
        error_format(why, WHET_NOT_FOUND,
                     "it recorded another build of %s, with id %s; name that binary, or record "
                     "this one",
                     path, build_id_format(build_id_bytes(&t->other_build)).digits);
    else
        error_format(why, WHET_NOT_FOUND, "no sampled process had %s loaded, only %s", path,
                     mapped.text);
}

/* Only contexts need the stack copies of `perf record --call-graph dwarf` unwound. */
static bool read_samples(struct importer *im, struct input *in, bool is_text, whet_error *err)
{
    const struct counts_load *load = im->load;
    struct stream_tasks *tasks = &im->translator.tasks;
    struct stream_sink sink = {.take = take, .context = im};
    if (is_text)
        return perf_script_read(in, &im->metadata, tasks, sink, load->workers, load->warnings, err);
    if (load->contexts == CONTEXTS_NONE) {
        sink.take = replay_and_take;
        sink.needs_only_leaves = !load->rules.drops_frameless_samples;
        return perf_read(in, &im->metadata, sink, load->warnings, err);
    }
    struct unwinding_options unwinding = {
        .tasks = tasks, .search = im->translator.search, .stitch = true, .sink = sink};
    return perf_read_unwound(in, &im->metadata, unwinding, NULL, load->warnings, err);
}

static uint64_t count_usable(const struct sample_tally *tally)
{
    return tally->with_branches + tally->without_branches;
}

static void importer_free(struct importer *im)
{
    perf_metadata_free(&im->metadata);
    translator_free(&im->translator);
    counts_table_free(&im->samples);
    vec_free(&im->branches);
    vec_free(&im->stack);
}

static void branch_counters_free(branch_counters *counters)
{
    for (size_t i = 0; i < counters->count; i++)
        branch_counter_free(&counters->data[i]);
    vec_free(counters);
}

/* Fills `unused` with the reason if nothing in the input was usable. */
static bool read_input(struct input *in, struct counts_load *load, branch_counters *counters,
                       struct counts_by_event *by_event, whet_error *unused, whet_error *err)
{
    whet_bytes start;
    const char *name = input_name(in);
    struct elf_search search = load->search ? *load->search : (struct elf_search){0};
    if (!archive_enter(in, &search, err) || !input_peek(in, PERF_SCRIPT_START_SIZE, &start, err))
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
    CLEANUP(importer_free)
    struct importer im = {.name = name,
                          .load = load,
                          .counters = counters,
                          .by_event = by_event,
                          .translator = {.binary = load->code->binary, .search = &search}};
    uint64_t before = count_usable(&load->tally) + load->tally.within_instructions;
    if (!read_samples(&im, in, !is_data, err) || !translator_check(&im.translator, name, err) ||
        !keep_branches(&im, err) || !keep_plain_samples(&im, err))
        return false;
    if (count_usable(&load->tally) + load->tally.within_instructions == before)
        explain_unused(&im, unused);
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
            return error_set(err, unused.status, "%s: %s", input_name(in), unused.message);
        if (unused.status)
            warning(load->warnings, "%s: %s", input_name(in), unused.message);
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
