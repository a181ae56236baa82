/* SPDX-License-Identifier: MIT
 * Loads counts, and writes them or the feedback that follows from them. */
#include "cli/feedback/profgen_job.h"

#include <unistd.h>

#include "cli/console.h"
#include "counts/bolt/bolt.h"
#include "counts/estimate.h"

static bool write_feedback(struct profgen_job *job, struct counts *counts, struct sites *sites,
                           bool is_plain, struct output *out, whet_error *err)
{
    CLEANUP(feedback_free) struct feedback f = {0};
    double density;
    if (!feedback_generate(&f, counts, sites, &job->generate, err) ||
        (job->lists_symbols && !feedback_list_symbols(&f, sites->code, err)) ||
        !feedback_write(&f, &job->write, out, err) || !feedback_density(&f, &density, err))
        return false;
    profgen_summarize_density(job, &f, is_plain ? density / (double)ESTIMATE_PER_SAMPLE : density);
    return true;
}

static bool settle_contexts(struct counts_by_event *by_event, struct sites *sites,
                            const struct generate_options *options, whet_error *err)
{
    struct sites *namer = options->uses_probes ? NULL : sites;
    if (namer && !sites_find(sites, err))
        return false;
    for (size_t i = 0; i < by_event->list.count; i++)
        if (!counts_resolve_contexts(&by_event->list.data[i]->counts, sites->code, namer,
                                     options->limits, &options->rules, err))
            return false;
    return true;
}

static bool convert(struct profgen_job *job, struct sites *sites, struct output *out,
                    whet_error *err)
{
    struct code *code = sites->code;
    struct generate_options *options = &job->generate;
    CLEANUP(counts_by_event_free) struct counts_by_event by_event = {0};
    if ((job->format == PROFGEN_BOLT && !bolt_check_binary(code, err)) ||
        !counts_load_by_event(&by_event, job->inputs.items, job->inputs.count, &job->load, err))
        return false;
    bool is_plain = job->load.is_plain;
    options->uses_probes = code->has_probes && !job->ignores_probes;
    options->has_contexts = job->load.contexts == CONTEXTS_WANTED;
    if (is_plain && options->has_contexts)
        return error_set(err, WHET_UNSUPPORTED,
                         "a context-sensitive profile needs branches, and no sample in %s has any; "
                         "record with --branches",
                         job->binary);
    profgen_summarize_use(job, is_plain);
    if (options->has_contexts && !settle_contexts(&by_event, sites, options, err))
        return false;
    if (job->format == PROFGEN_COUNTS)
        return counts_write(&by_event, code, job->load.origin, options->has_contexts,
                            &options->rules, out, err);
    CLEANUP(counts_free) struct counts counts = {0};
    if (!counts_sum_events(&by_event, &counts, &console_warnings, err))
        return false;
    if (job->format == PROFGEN_BOLT)
        return bolt_write(&counts, code, out, err);
    if (is_plain && !counts_estimate(&counts, code, err))
        return false;
    return job->format == PROFGEN_GCC ? profgen_write_gcc(job, &counts, sites, is_plain, out, err)
                                      : write_feedback(job, &counts, sites, is_plain, out, err);
}

static bool check_package(const char *path, whet_error *err)
{
    if (path && !bytes_ends_with(bytes_of(path), ".dwp"))
        return error_set(err, WHET_UNSUPPORTED, "--dwp %s: its name must end in .dwp", path);
    return !path || access(path, R_OK) == 0 || error_system(err, "--dwp %s", path);
}

static bool open_and_convert(struct profgen_job *job, struct output *out, whet_error *err)
{
    struct elf_search search = console_default_search(job->debug_dir);
    CLEANUP(code_close) struct code code = {0};
    struct pool *pool = pool_open(job->workers, err);
    struct sites sites = {&code, &search, job->package, pool, .warnings = &console_warnings};
    job->load.code = &code;
    job->load.search = &search;
    job->load.warnings = &console_warnings;
    job->write.pool = pool;
    bool ok = pool && check_package(job->package, err) &&
              code_open(&code, job->binary, job->debug_file, &search, err) &&
              convert(job, &sites, out, err);
    sites_free(&sites);
    pool_close(pool);
    return ok; /* NOLINT(*.StackAddressEscape): the job ends here. */
}

int profgen_run_job(struct profgen_job *job)
{
    whet_error err;
    const char *others[] = {job->binary, job->debug_file, job->package};
    AUTO_FREE char **read = heap_new(char *, job->inputs.count + COUNT_OF(others) + 1, &err);
    if (!read)
        return console_fail(&err);
    struct words all = {read, 0};
    for (size_t i = 0; i < job->inputs.count; i++)
        read[all.count++] = job->inputs.items[i];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (others[i])
            read[all.count++] = (char *)others[i];
    struct output *out = console_open_output(job->output, all, &err);
    if (!out)
        return console_fail(&err);
    if (open_and_convert(job, out, &err))
        return console_finish(out);
    output_discard(out);
    return console_fail(&err);
}
