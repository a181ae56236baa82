/* SPDX-License-Identifier: MIT
 * Loads counts, and writes them or the feedback that follows from them. */
#include "profgen/profgen.h"

#include <math.h>
#include <unistd.h>

#include "base/setting.h"
#include "counts/bolt/bolt.h"
#include "counts/estimate.h"
#include "feedback/gcc/gcc.h"

struct job {
    const struct profgen_options *options;
    struct profgen_result *result;
    struct output *out;
    struct gcc_profile *sum; /* If not NULL, feedback is added to this instead of written. */
    struct sites *sites;
    struct generate_options generate;
};

static bool describe_feedback(const struct feedback *f, struct profgen_result *result,
                              whet_error *err)
{
    result->functions = feedback_count_functions(f);
    result->has_contexts = f->context_sensitive;
    result->uses_probes = f->probe_based;
    if (!feedback_density(f, &result->density, err))
        return false;
    if (result->is_plain)
        result->density /= (double)ESTIMATE_PER_SAMPLE;
    return true;
}

static bool add_to_sum(const struct job *job, struct feedback *f, whet_error *err)
{
    /* Programs have functions of the same name, such as main, which is not worth a warning. */
    return feedback_merge(&job->sum->feedback, f, 1, job->options->binary, NULL, err);
}

static bool add_files_to_sum(struct gcc_profile *sum, const struct gcc_profile *profile,
                             whet_error *err)
{
    sum->release = profile->release;
    for (uint32_t i = 0, name; i < profile->file_of.count; i++)
        if (profile->file_of.data[i] &&
            !(feedback_intern(&sum->feedback, feedback_name(&profile->feedback, i), &name, err) &&
              vec_extend(&sum->file_of, (size_t)name + 1, err) &&
              strings_intern(&sum->files, strings_get(&profile->files, profile->file_of.data[i]),
                             &sum->file_of.data[name], err)))
            return false;
    return true;
}

static bool write_for_llvm(const struct job *job, struct counts *counts, whet_error *err)
{
    const struct profgen_options *o = job->options;
    CLEANUP(feedback_free) struct feedback f = {0};
    if (!feedback_generate(&f, counts, job->sites, &job->generate, err)) {
        job->result->lacks_source = err->status == WHET_NOT_FOUND;
        return false;
    }
    struct feedback_write_options write = o->write;
    write.pool = job->sites->pool;
    if (job->sum)
        return describe_feedback(&f, job->result, err) && add_to_sum(job, &f, err);
    return (!o->lists_symbols || feedback_list_symbols(&f, job->sites->code, err)) &&
           (o->format == PROFGEN_NOTHING || feedback_write(&f, &write, job->out, err)) &&
           describe_feedback(&f, job->result, err);
}

static bool write_for_gcc(const struct job *job, const struct counts *counts, whet_error *err)
{
    CLEANUP(gcc_profile_free) struct gcc_profile profile = {0};
    if (!gcc_choose_release(job->options->gcc, counts, job->sites, &profile.release, err))
        return false;
    job->result->gcc_release = profile.release;
    return gcc_build(&profile, counts, job->sites, err) &&
           sites_warn_of_gaps(job->sites, &counts->ranges, err) &&
           describe_feedback(&profile.feedback, job->result, err) &&
           (job->sum ? add_files_to_sum(job->sum, &profile, err) &&
                           add_to_sum(job, &profile.feedback, err)
                     : gcc_write(&profile, job->out, err));
}

static void warn_of_losses(const struct job *job)
{
    const struct sample_tally *t = &job->result->tally;
    if (sample_tally_has_many_impossible(t))
        warning(job->options->warnings,
                "dropped %.1f%% of the ranges between branches, which the code of %s does not "
                "allow; it may be another build, or the branch records may be faulty",
                percent_of(t->impossible_ranges, t->ranges), job->options->binary);
    double stackless = percent_of(t->with_branches - t->with_stacks, t->with_branches);
    if (job->generate.has_contexts && stackless >= 2 * (double)COUNTS_NOTABLE_PERCENT)
        warning(job->options->warnings,
                "%.0f%% of samples have no usable call stack, so their contexts lack outer callers",
                stackless);
}

static bool load_recordings(struct job *job, struct counts_by_event *by_event, whet_error *err)
{
    const struct profgen_options *o = job->options;
    struct counts_load load = {.code = job->sites->code,
                               .search = &o->search,
                               .warnings = o->warnings,
                               .contexts = o->contexts,
                               .rules = *o->rules,
                               .workers = (unsigned)o->workers,
                               .pid = (uint32_t)o->pid,
                               .origin = o->origin};
    bool ok = counts_load(by_event, o->recordings, o->recording_count, &load, err);
    job->result->tally = load.tally;
    job->result->is_plain = load.is_plain;
    job->result->lacks_samples = !ok && err->status == WHET_NOT_FOUND;
    job->generate.has_contexts = load.contexts == CONTEXTS_WANTED;
    if (!ok)
        return false;
    if (load.is_plain && job->generate.has_contexts)
        return error_set(err, WHET_UNSUPPORTED,
                         "a context-sensitive profile needs branches, and no sample in %s has any; "
                         "record with %s",
                         o->binary, setting("branch sampling"));
    if (o->on_loaded)
        o->on_loaded(job->result);
    warn_of_losses(job);
    return true;
}

static bool resolve_contexts(const struct job *job, struct counts_by_event *by_event,
                             whet_error *err)
{
    /* With probes, the frames of contexts stay addresses. */
    struct sites *sites = job->generate.uses_probes ? NULL : job->sites;
    if (sites && !sites_find(sites, err))
        return false;
    for (size_t i = 0; i < by_event->list.count; i++)
        if (!counts_resolve_contexts(&by_event->list.data[i]->counts, sites,
                                     job->options->generate.limits, job->options->rules, err))
            return false;
    return true;
}

static bool convert(struct job *job, whet_error *err)
{
    const struct profgen_options *o = job->options;
    struct code *code = job->sites->code;
    CLEANUP(counts_free) struct counts counts = {0}; /* The sum over all events. */
    CLEANUP(counts_by_event_free) struct counts_by_event by_event = {0};
    job->generate.uses_probes = code->has_probes && !o->ignores_probes;
    if ((o->format == PROFGEN_BOLT && !bolt_check_binary(code, err)) ||
        !load_recordings(job, &by_event, err) ||
        (job->generate.has_contexts && !resolve_contexts(job, &by_event, err)))
        return false;
    if (o->format == PROFGEN_NOTHING && job->result->is_plain)
        return true;
    if (o->format == PROFGEN_COUNTS) {
        for (size_t i = 0; i < by_event.list.count; i++)
            if (!counts_write(by_event.list.data[i], code, o->origin, job->generate.has_contexts,
                              o->rules, job->out, err))
                return false;
        return true;
    }
    if (!counts_sum_events(&by_event, &counts, o->warnings, err))
        return false;
    if (o->format == PROFGEN_BOLT)
        return bolt_write(&counts, code, job->out, err);
    if (job->result->is_plain && !counts_estimate(&counts, code, err))
        return false;
    if (o->format == PROFGEN_PLACES)
        return place_counts_add(o->places, &counts, job->sites, err);
    if (o->format == PROFGEN_GCC)
        return write_for_gcc(job, &counts, err);
    return write_for_llvm(job, &counts, err);
}

static bool check_package(const char *path, whet_error *err)
{
    const char *option = setting("the DWARF package");
    if (path && !bytes_ends_with(bytes_of(path), ".dwp"))
        return error_set(err, WHET_UNSUPPORTED, "%s %s: its name must end in .dwp", option, path);
    return !path || access(path, R_OK) == 0 || error_system(err, "%s %s", option, path);
}

static bool run(const struct profgen_options *o, struct output *out, struct gcc_profile *sum,
                struct profgen_result *result, whet_error *err)
{
    *result = (struct profgen_result){0};
    CLEANUP(code_close) struct code code = {0};
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open((unsigned)o->workers, err);
    CLEANUP(sites_free)
    struct sites sites = {.code = &code,
                          .search = &o->search,
                          .package = o->package,
                          .pool = pool,
                          .warnings = o->warnings,
                          .wants_columns = o->format == PROFGEN_PLACES};
    struct job job = {.options = o,
                      .result = result,
                      .out = out,
                      .sum = sum,
                      .sites = &sites,
                      .generate = o->generate};
    job.generate.rules = *o->rules;
    return pool && check_package(o->package, err) && profgen_open_binary(o, &code, err) &&
           convert(&job, err);
}

bool profgen_run(const struct profgen_options *o, struct output *out, struct profgen_result *result,
                 whet_error *err)
{
    return run(o, out, NULL, result, err);
}

static uint64_t samples_used(const struct profgen_result *result)
{
    return result->tally.with_branches + result->tally.without_branches;
}

bool profgen_run_several(const struct profgen_options *options, char *const *binaries, size_t count,
                         struct output *out, struct profgen_result *result, whet_error *err)
{
    CLEANUP(gcc_profile_free) struct gcc_profile sum = {0};
    struct profgen_options o = *options;
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        struct profgen_result own;
        whet_error why;
        o.binary = binaries[i];
        if (count == 1)
            return run(&o, out, NULL, result, err);
        bool ok = run(&o, NULL, &sum, &own, &why);
        if (!ok && (i == 0 || why.status != WHET_NOT_FOUND))
            *err = why;
        if (!ok && why.status != WHET_NOT_FOUND)
            return false;
        if (ok ? !has_any || samples_used(&own) > samples_used(result) : i == 0)
            *result = own;
        has_any |= ok;
    }
    if (!has_any || o.format == PROFGEN_PLACES)
        return has_any;
    return o.format == PROFGEN_GCC ? gcc_write(&sum, out, err)
                                   : feedback_write(&sum.feedback, &o.write, out, err);
}

void profgen_warn_of_density(const struct profgen_result *result, const whet_warnings *warnings)
{
    if (result->functions && result->density < FEEDBACK_ENOUGH_DENSITY)
        warning(warnings,
                "about %.0f times as many samples would optimize better; record for longer or with "
                "a higher %s, or give several recordings",
                ceil(FEEDBACK_ENOUGH_DENSITY / MAX(result->density, 0.05)), setting("frequency"));
}
