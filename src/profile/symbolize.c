/* SPDX-License-Identifier: MIT
 * Symbolizes a profile's mappings in parallel. Each job copies its results into its own strings and
 * closes its binary. The profile then takes the results in a fixed order. */
#include "profile/symbolize.h"

#include "base/setting.h"
#include "base/sort.h"
#include "profile/names/identify.h"
#include "symbolize/perf_map.h"

#define MIN_UNNAMED_PERCENT 1.0

enum {
    MAX_DAMAGE_WARNINGS = 3,  /* For each mapping. */
    MAX_UNNAMED_WARNINGS = 5, /* Further mappings share a line. */
};

/* A location that needs frames. */
struct site {
    uint64_t address;
    uint32_t location;
};

/* The work on one mapping. */
struct job {
    const struct profile_mapping *mapping;
    VEC(struct site) sites;
    struct identified found; /* Has an address for each site, in the same order. */
    struct arena arena;
    const char *damage[MAX_DAMAGE_WARNINGS];
    size_t damage_count;
    const char *remedy; /* Why some code has no name, and how to get one. */
    uint64_t unnamed_samples;
};

struct run {
    struct profile *profile;
    const struct elf_search *search;
    bool inline_frames;
    struct pool *pool;
    struct job *jobs;
    size_t job_count;
};

static void keep_damage(void *context, const char *message)
{
    struct job *job = context;
    whet_error ignored;
    if (job->damage_count < MAX_DAMAGE_WARNINGS)
        job->damage[job->damage_count] = arena_string(&job->arena, bytes_of(message), &ignored);
    job->damage_count++;
}

static bool look_up(const struct profile *profile, const struct profile_mapping *mapping,
                    struct module_lookup *lookup, whet_error *err)
{
    whet_bytes build_id = build_id_bytes(&mapping->build_id);
    const struct recorded_kernel kernel = {
        .build_id = mapping->module_start ? build_id_bytes(&mapping->kernel_id) : build_id,
        .anchor_name = profile_string(profile, mapping->anchor_name),
        .anchor = mapping->anchor,
        .is_image_only = mapping->is_image_only};
    const struct recorded_module module = {.path = profile_string(profile, mapping->path),
                                           .build_id = build_id,
                                           .start = mapping->module_start};
    switch (mapping->kind) {
    case PROFILE_FILE:
        return module_lookup_file(lookup, (const char *)profile_string(profile, mapping->path).data,
                                  build_id, err);
    case PROFILE_KERNEL:
        return module.start ? module_lookup_kernel_module(lookup, &kernel, &module, err)
                            : module_lookup_kernel(lookup, &kernel, err);
    case PROFILE_JIT:
        return mapping->has_saved_names || module_lookup_jit(lookup, mapping->pid, err);
    default:
        return true;
    }
}

/* The rest of a warning that starts "31% of samples are". */
static const char *explain_unnamed(struct job *job, whet_bytes path,
                                   const struct module_lookup *lookup, whet_error *err)
{
    struct arena *arena = &job->arena;
    const char *cause = lookup->absent.status ? lookup->absent.message : NULL;
    switch (job->mapping->kind) {
    case PROFILE_FILE:
        if (cause)
            return arena_format(arena, err, "in %.*s and have no names: %s; pass %s or %s",
                                BYTES(bytes_basename(path)), cause,
                                setting("a root folder for recorded paths"),
                                setting("a folder of debug files"));
        if (lookup->is_stripped)
            return arena_format(
                arena, err, "in %.*s, which has no symbols; install its debug package or pass %s",
                BYTES(bytes_basename(path)), setting("a folder of debug files"));
        return arena_format(arena, err, "in parts of %.*s that no symbol covers",
                            BYTES(bytes_basename(path)));
    case PROFILE_KERNEL:
        if (job->sites.count == 1 && job->sites.data[0].address == 0)
            return "in the kernel as it started programs or ended threads, where ptrace finds no "
                   "stack";
        return arena_format(arena, err, "in the kernel and have no names: %s",
                            cause ? cause
                                  : "no symbol covers their addresses, as in a seccomp filter");
    case PROFILE_JIT:
        if (job->mapping->has_saved_names)
            return arena_format(
                arena, err,
                "in generated code of process %u that its map does not list, or whose address was "
                "just being reused; a jitdump, as from Node's --perf-prof, has exact times",
                job->mapping->pid);
        return arena_format(arena, err, "in generated code of process %u: %s; " JIT_REMEDY,
                            job->mapping->pid, cause ? cause : "its map does not list them");
    default:
        if (job->sites.count == 1 && job->sites.data[0].address == 0)
            return "without a stack, since ptrace does not stop a thread whose child is ending";
        return "at addresses where the recording shows no mapping";
    }
}

static void keep_binary(struct profile_binary *out, struct module_lookup *lookup)
{
    struct elf *elf = lookup->symbolizer ? symbolizer_detach(lookup->symbolizer) : NULL;
    *out = (struct profile_binary){.symbolizer = lookup->symbolizer,
                                   .elf = lookup->absent.status ? NULL : elf,
                                   .absent = lookup->absent};
    lookup->symbolizer = NULL;
}

static bool run_job(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    const struct run *run = context;
    struct job *job = &run->jobs[index];
    size_t count = job->sites.count;
    AUTO_FREE uint64_t *addresses = heap_new(uint64_t, count, err);
    if (!addresses || !sort_by_key(job->sites.data, count, sizeof(struct site), err))
        return false;
    for (size_t i = 0; i < count; i++)
        addresses[i] = job->sites.data[i].address;
    const whet_warnings damage = {keep_damage, job};
    struct elf_search search = *run->search;
    search.symfs = job->mapping->is_own_path ? NULL : search.symfs;
    search.archive = job->mapping->archive;
    CLEANUP(module_lookup_free)
    struct module_lookup lookup = {.search = &search,
                                   .pool = run->pool,
                                   .warnings = &damage,
                                   .addresses = addresses,
                                   .count = count,
                                   .evidence = job->mapping->evidence};
    whet_bytes path = profile_string(run->profile, job->mapping->path);
    const char *unnamed = profile_name_unnamed(job->mapping->kind, path, &job->arena, err);
    if (!unnamed || !look_up(run->profile, job->mapping, &lookup, err) ||
        !(job->remedy = explain_unnamed(job, path, &lookup, err)))
        return false;
    if (!identify_functions(&job->found, &lookup, unnamed, run->inline_frames, err))
        return false;
    if (run->profile->keeps_binaries && job->mapping->kind == PROFILE_FILE)
        keep_binary(&run->profile->binaries.data[job->mapping - run->profile->mappings.data],
                    &lookup);
    return true;
}

/* The longest jobs should start first: the kernel's, which may wait for /proc/kallsyms, and then
 * those with the most addresses. */
static int by_cost(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    int order = COMPARE(b->mapping->kind == PROFILE_KERNEL, a->mapping->kind == PROFILE_KERNEL);
    order = order ? order : COMPARE(b->sites.count, a->sites.count);
    return order ? order : COMPARE(a->mapping, b->mapping);
}

static bool plan_jobs(struct run *run, whet_error *err)
{
    const struct profile *profile = run->profile;
    if (!(run->jobs = heap_new(struct job, profile->mappings.count, err)))
        return false;
    run->job_count = profile->mappings.count; /* For run_free(), if the next loop fails. */
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.data[i];
        struct site site = {.address = location->address, .location = (uint32_t)i};
        if (location->frame_count == 0 && !vec_push(&run->jobs[location->mapping].sites, err, site))
            return false;
    }
    run->job_count = 0;
    for (size_t i = 0; i < profile->mappings.count; i++) {
        run->jobs[i].mapping = &profile->mappings.data[i];
        if (run->jobs[i].sites.count)
            run->jobs[run->job_count++] = run->jobs[i];
    }
    qsort(run->jobs, run->job_count, sizeof *run->jobs, by_cost);
    return true;
}

static bool take_functions(struct profile *profile, const struct job *job, const uint32_t *strings,
                           uint32_t *ids, whet_error *err)
{
    struct profile_unsampled other = {.mapping = (uint32_t)(job->mapping - profile->mappings.data)};
    for (size_t i = 0; i < job->found.functions.count; i++) {
        if (!profile_adopt_function(profile, job->found.functions.data[i], strings, &ids[i], err))
            return false;
        other.function = ids[i];
        if (i >= job->found.sampled_count && !vec_push(&profile->unsampled, err, other))
            return false;
    }
    return true;
}

static bool take_frames(struct profile *profile, const struct job *job, whet_error *err)
{
    const struct identified *found = &job->found;
    AUTO_FREE uint32_t *strings = heap_new(uint32_t, strings_count(&found->strings), err);
    AUTO_FREE uint32_t *functions = heap_new(uint32_t, found->functions.count, err);
    if (!strings || !functions)
        return false;
    for (uint32_t id = 0; id < strings_count(&found->strings); id++)
        if (!strings_intern(&profile->strings, strings_get(&found->strings, id), &strings[id], err))
            return false;
    if (!take_functions(profile, job, strings, functions, err))
        return false;
    struct profile_frame *frames = found->frames.data;
    for (size_t i = 0; i < found->frames.count; i++) {
        frames[i].function = functions[frames[i].function];
        frames[i].file = strings[frames[i].file];
    }
    for (size_t i = 0; i < job->sites.count; i++) {
        uint32_t count = found->addresses.data[i].frame_count;
        if (!profile_set_frames(profile, job->sites.data[i].location, frames, count, err))
            return false;
        frames += count;
    }
    return true;
}

static void report_damage(const struct run *run, const struct job *job,
                          const whet_warnings *warnings)
{
    for (size_t i = 0; i < MAX_DAMAGE_WARNINGS && job->damage[i]; i++)
        warning(warnings, "%s", job->damage[i]);
    if (job->damage_count > MAX_DAMAGE_WARNINGS)
        warning(warnings, "%.*s: %zu more faults",
                BYTES(profile_string(run->profile, job->mapping->path)),
                job->damage_count - MAX_DAMAGE_WARNINGS);
}

/* Counts for each job the samples whose innermost location it could not name. */
static bool count_unnamed(const struct run *run, uint64_t *total, whet_error *err)
{
    const struct profile *profile = run->profile;
    AUTO_FREE uint64_t *samples_at = heap_new(uint64_t, profile->locations.count, err);
    if (!samples_at)
        return false;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct profile_sample *sample = &profile->samples.data[i];
        uint32_t leaf = profile->stacks.data[sample->stack].location;
        *total = saturating_add(*total, sample->count);
        if (sample->stack)
            samples_at[leaf] = saturating_add(samples_at[leaf], sample->count);
    }
    for (struct job *job = run->jobs; job < run->jobs + run->job_count; job++)
        for (size_t i = 0; i < job->sites.count; i++)
            if (job->found.addresses.data[i].is_unnamed)
                job->unnamed_samples =
                    saturating_add(job->unnamed_samples, samples_at[job->sites.data[i].location]);
    return true;
}

static int by_unnamed_samples(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    int order = COMPARE(b->unnamed_samples, a->unnamed_samples);
    return order ? order : strcmp(a->remedy, b->remedy);
}

static bool report_unnamed(struct run *run, const whet_warnings *warnings, whet_error *err)
{
    uint64_t total = 0;
    if (!count_unnamed(run, &total, err))
        return false;
    qsort(run->jobs, run->job_count, sizeof *run->jobs, by_unnamed_samples);
    size_t others = 0;
    double rest = 0;
    for (size_t i = 0; i < run->job_count && run->jobs[i].unnamed_samples; i++) {
        double percent = 100 * (double)run->jobs[i].unnamed_samples / (double)total;
        if (i < MAX_UNNAMED_WARNINGS && percent >= MIN_UNNAMED_PERCENT) {
            warning(warnings, "%.0f%% of samples are %s", percent, run->jobs[i].remedy);
        } else {
            rest += percent;
            others++;
        }
    }
    if (rest >= MIN_UNNAMED_PERCENT)
        warning(warnings, "%.0f%% of samples have no symbol in %zu smaller module%s", rest, others,
                others == 1 ? "" : "s");
    return true;
}

static void run_free(struct run *run)
{
    for (size_t i = 0; i < run->job_count; i++) {
        struct job *job = &run->jobs[i];
        vec_free(&job->sites);
        identified_free(&job->found);
        arena_free(&job->arena);
    }
    free(run->jobs);
}

bool profile_symbolize(struct profile *profile, const struct elf_search *search, bool inline_frames,
                       struct pool *pool, const whet_warnings *warnings, whet_error *err)
{
    CLEANUP(run_free)
    struct run run = {
        .profile = profile, .search = search, .inline_frames = inline_frames, .pool = pool};
    if ((profile->keeps_binaries &&
         !vec_extend(&profile->binaries, profile->mappings.count, err)) ||
        !plan_jobs(&run, err) || !pool_run(pool, run.job_count, run_job, &run, err))
        return false;
    for (size_t i = 0; i < run.job_count; i++) {
        if (!take_frames(profile, &run.jobs[i], err))
            return false;
        report_damage(&run, &run.jobs[i], warnings);
    }
    return report_unnamed(&run, warnings, err);
}
