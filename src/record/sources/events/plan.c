/* SPDX-License-Identifier: MIT
 * Builds attributes, and tries them on the calling thread to learn what the kernel allows. */
#include "record/sources/events/plan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/setting.h"
#include "perf/data/event_names.h"
#include "record/sources/events/attributes.h"
#include "record/sources/events/event_spec.h"
#include "record/sources/trace/cpu.h"

enum {
    /* Roughly what a busy core retires, for hardware that cannot sample at a frequency. */
    TAKEN_BRANCHES_A_SECOND = 500000000,
    /* A ring keeps this much room for each sample, and must hold a whole cluster of hits. */
    COPY_FOR_EVERY_HIT = 16 << 10,
};

#define MAX_RATE_SETTING "perf_event_max_sample_rate"

/* The kernel pauses an event as soon as it has reached one timer tick's part of the limit. A tick
 * may hold as few as two samples, so only half of the limit is safe. */
uint64_t record_safe_frequency(uint64_t wanted)
{
    long limit = system_setting(MAX_RATE_SETTING, INT32_MAX);
    return MIN(wanted, (uint64_t)MAX(limit / 2, 1));
}

/* Only the `first` event reports mappings and threads, so that each is reported once. */
static void apply_options(const struct record_options *options, bool first,
                          struct perf_event_attr *attr)
{
    attr->sample_type = RECORD_SAMPLE_HEAD;
    /* With a period in the sample, a software event ignores a fixed one and samples every time. */
    if (options->period == 0)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    bool takes_every_hit =
        attr->type == PERF_TYPE_TRACEPOINT && !options->frequency && options->period <= 1;
    if (options->period) {
        attr->sample_period = options->period;
    } else if (takes_every_hit) {
        attr->sample_period = 1; /* Hits come in clusters, which a frequency would miscount. */
    } else {
        attr->freq = 1;
        attr->sample_freq = options->frequency ? options->frequency
                                               : record_safe_frequency(RECORD_DEFAULT_FREQUENCY);
    }
    if (options->branches) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    }
    if (options->call_graph != RECORD_CALL_GRAPH_NONE) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->sample_regs_user = cpu_sampled_registers();
    }
    if (attr->sample_regs_user) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = takes_every_hit && options->is_copy_default
                                      ? MIN(options->stack_copy, (uint32_t)COPY_FOR_EVERY_HIT)
                                      : options->stack_copy;
    }
    attr->read_format = PERF_READ_LOST;
    attr->disabled = attr->sample_id_all = attr->use_clockid = attr->watermark = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->inherit = options->pid_count != 0;
    attr->enable_on_exec = options->from_exec;
    attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = first;
    attr->ksymbol = first;
    if (options->pid_count == 0) {
        attr->sample_type |= PERF_SAMPLE_CGROUP;
        attr->cgroup = first;
    }
}

/* Tries each processor of the `kind` (of all kinds, for NULL), since a kernel may not show that
 * processors differ. */
static bool try_event(const struct perf_event_attr *attr, const struct core_kind *kind,
                      const id_list *cpus)
{
    for (size_t i = 0; i < cpus->count; i++) {
        if (!core_kind_has_cpu(kind, cpus->data[i]))
            continue;
        int fd = record_open_event(attr, 0, cpus->data[i], 0);
        if (fd < 0)
            return false;
        close(fd);
    }
    return true;
}

static bool is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static void leave_out_cgroups(struct perf_event_attr *attr)
{
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
    attr->cgroup = 0;
}

/* Drops the features that the kernel refuses, one at a time; the comments name the first version
 * that has each. On failure, errno tells why. */
static bool negotiate(struct event_spec *spec, const struct core_kind *kind, const id_list *cpus)
{
    struct perf_event_attr *attr = &spec->attr;
    for (;;) {
        /* Newer kernels want privilege for kernel frames even when no sample can have any. */
        attr->exclude_callchain_kernel = attr->exclude_kernel;
        if (try_event(attr, kind, cpus))
            return true;
        if (errno == EACCES && !spec->has_levels)
            event_spec_exclude_kernel(spec);
        else if (errno == ENOENT && is_generic(attr) && attr->config >> 32) /* On Arm, Linux 6.6 */
            attr->config = (uint32_t)attr->config;
        else if (errno == EINVAL && attr->read_format) /* Linux 6.0 */
            attr->read_format = 0;
        else if (errno == EINVAL && attr->build_id) /* Linux 5.12 */
            attr->build_id = 0;
        else if (errno == EINVAL && attr->sample_type & PERF_SAMPLE_CGROUP) /* Linux 5.7 */
            leave_out_cgroups(attr);
        else
            return false;
    }
}

/* A prime, so that samples do not keep step with a loop. */
static uint64_t period_for(uint64_t frequency)
{
    uint64_t period = MAX(TAKEN_BRANCHES_A_SECOND / frequency, UINT64_C(1000));
    for (uint64_t divisor = 2; divisor * divisor <= period; divisor++) {
        if (period % divisor == 0) {
            period++;
            divisor = 1;
        }
    }
    return period;
}

/* As negotiate(), but falls back to a fixed period, since Zen 3's branch sampling (BRS) refuses a
 * frequency (the kernel's amd_brs_hw_config()). */
static bool negotiate_rate(struct event_spec *spec, const struct core_kind *kind,
                           const id_list *cpus)
{
    struct event_spec fixed = *spec;
    if (negotiate(spec, kind, cpus))
        return true;
    if (errno != EINVAL || !fixed.attr.freq || !fixed.attr.branch_sample_type ||
        fixed.attr.type != PERF_TYPE_RAW || fixed.attr.config != AMD_TAKEN_BRANCHES)
        return false;
    fixed.attr.sample_period = period_for(fixed.attr.sample_freq);
    fixed.attr.freq = 0;
    fixed.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    *spec = fixed;
    return negotiate(spec, kind, cpus);
}

/* Renames "cycles:u" to "cpu_atom/cycles/u", as perf does. */
static void name_with_pmu(struct event_spec *spec, const char *pmu)
{
    const struct event_spec plain = *spec;
    int size = (int)strcspn(plain.name, ":");
    snprintf(spec->name, sizeof spec->name, "%.60s/%.*s/%.60s", pmu, MIN(size, 120), plain.name,
             plain.name + size + (plain.name[size] == ':'));
}

/* `specs` has a version of the event for each kind of core. All versions are added, or none. */
static bool add_event(struct record_plan *plan, const struct record_options *options,
                      struct event_spec *specs, whet_error *err)
{
    bool is_of_core = is_generic(&specs->attr) || specs->attr.type == PERF_TYPE_RAW;
    size_t count = is_of_core ? plan->kinds.count : 1;
    const struct core_kind *kinds[MAX_CORE_KINDS] = {0};
    for (size_t i = 0; i < count; i++) {
        struct event_spec *spec = &specs[i];
        const struct core_kind *kind = kinds[i] = count > 1 ? &plan->kinds.items[i] : NULL;
        apply_options(options, plan->events.list.count == 0, &spec->attr);
        if (kind && is_generic(&spec->attr))
            spec->attr.config |= (uint64_t)kind->type << 32;
        else if (kind)
            spec->attr.type = kind->type;
        const struct event_spec asked = *spec;
        bool needs_kernel = spec->has_levels && !spec->attr.exclude_kernel;
        plan->refusal = negotiate_rate(spec, kind, &plan->cpus) ? 0 : errno;
        if (plan->refusal)
            *spec = asked;
        if (kind)
            name_with_pmu(spec, kind->pmu);
        if ((errno = plan->refusal))
            return record_open_failed(
                spec->name, "any process",
                needs_kernel ? RECORD_PARANOIA_FOR_KERNEL : RECORD_PARANOIA_FOR_USER, err);
    }
    for (size_t i = 0; i < count; i++)
        if (!perf_events_add(&plan->events, &specs[i].attr, err) ||
            !perf_events_rename(&plan->events, (uint32_t)plan->events.list.count - 1,
                                bytes_of(specs[i].name), err) ||
            !vec_push(&plan->kind_of, err, kinds[i]))
            return false;
    return true;
}

static bool add_named_event(struct record_plan *plan, const struct record_options *options,
                            const char *name, whet_error *err)
{
    struct event_spec specs[MAX_CORE_KINDS];
    if (!event_spec_parse(name, &specs[0], err))
        return false;
    for (size_t i = 1; i < plan->kinds.count; i++)
        specs[i] = specs[0];
    return add_event(plan, options, specs, err);
}

/* Whether the last refusal says that the machine has no such event. */
static bool lacks_event(const struct record_plan *plan)
{
    return plan->refusal == ENOENT || plan->refusal == EOPNOTSUPP || plan->refusal == ENODEV ||
           plan->refusal == EINVAL;
}

static struct event_spec raw_user_event(const char *name, uint64_t config)
{
    struct event_spec spec = {
        .attr = {.type = PERF_TYPE_RAW, .size = sizeof spec.attr, .config = config}};
    snprintf(spec.name, sizeof spec.name, "%s", name);
    event_spec_exclude_kernel(&spec);
    return spec;
}

/* A sample holds a fixed number of taken branches, so only sampling by the count of taken branches
 * gives each branch an equal chance. The generic events are the next best. */
static bool add_branch_event(struct record_plan *plan, const struct record_options *options,
                             whet_error *err)
{
    struct event_spec specs[MAX_CORE_KINDS];
    size_t known = 0;
    for (; known < plan->kinds.count && plan->kinds.items[known].taken_branches_name; known++)
        specs[known] = raw_user_event(plan->kinds.items[known].taken_branches_name,
                                      plan->kinds.items[known].taken_branches);
    if (known && known == plan->kinds.count) {
        if (add_event(plan, options, specs, err))
            return true;
        if (!lacks_event(plan))
            return false;
    }
    if (add_named_event(plan, options, "branches:u", err) ||
        (lacks_event(plan) && add_named_event(plan, options, "cycles:u", err)))
        return true;
    /* Zen 3 refuses the generic events with EINVAL, and goes unrecognized where /sys is hidden. */
    if (arch_of_host() != &arch_x86_64 || plan->refusal != EINVAL || plan->kinds.count > 1 || known)
        return false;
    specs[0] = raw_user_event(AMD_TAKEN_BRANCHES_NAME, AMD_TAKEN_BRANCHES);
    return add_event(plan, options, specs, err);
}

static bool add_events(struct record_plan *plan, const struct record_options *options,
                       whet_error *err)
{
    if (!system_online_cpus(&plan->cpus, err) || !core_kinds_read(&plan->kinds, &plan->cpus, err))
        return false;
    if (options->event_count == 0 && options->branches)
        return add_branch_event(plan, options, err);
    if (options->event_count == 0)
        return add_named_event(plan, options, "cycles", err) ||
               (plan->refusal && add_named_event(plan, options, "cpu-clock", err));
    for (size_t i = 0; i < options->event_count; i++)
        if (!add_named_event(plan, options, options->events[i], err))
            return false;
    return true;
}

enum branch_hardware record_probe_branch_hardware(const struct record_options *options,
                                                  whet_error *why)
{
    struct record_options trial = *options;
    trial.frequency = record_safe_frequency(record_frequency(options));
    CLEANUP(record_plan_free) struct record_plan plan = {0};
    if (add_events(&plan, &trial, why))
        return BRANCH_HARDWARE_READY;
    if (plan.refusal == EINVAL && plan.kinds.items[0].records_branches) {
        error_format(why, WHET_UNSUPPORTED, "%s; the processor records branches, but not %s%s",
                     why->message,
                     options->event_count ? "with that event, so leave out " : "in that way",
                     options->event_count ? setting("the list of events") : "");
        return BRANCH_HARDWARE_WITHHELD;
    }
    if (lacks_event(&plan))
        return BRANCH_HARDWARE_ABSENT;
    bool is_withheld = plan.refusal == EACCES || plan.refusal == EPERM || plan.refusal == ENOSYS ||
                       plan.refusal == EBUSY;
    return is_withheld ? BRANCH_HARDWARE_WITHHELD : BRANCH_HARDWARE_UNKNOWN;
}

static void warn_of_event(const struct perf_event *event, const struct record_options *options,
                          const whet_warnings *warnings)
{
    bool in_kernel = event->attr.type == PERF_TYPE_SOFTWARE &&
                     (event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                      event->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS);
    if (in_kernel && event->attr.exclude_kernel)
        warning(warnings,
                "%s will have no samples: it happens in the kernel, which needs root or "
                "kernel.perf_event_paranoid at most 1",
                event->name);
    if (options->frequency && !event->attr.freq)
        warning(warnings,
                "this processor cannot sample branches at a frequency, so %s %" PRIu64
                " became %s %" PRIu64,
                setting("frequency"), options->frequency, setting("period"),
                (uint64_t)event->attr.sample_period);
}

bool record_plan_make(struct record_plan *plan, const struct record_options *options,
                      const whet_warnings *warnings, whet_error *err)
{
    long limit = system_setting(MAX_RATE_SETTING, INT32_MAX);
    if (options->frequency > (uint64_t)limit)
        return error_set(err, WHET_OVER_LIMIT,
                         "%" PRIu64 " samples a second is over kernel." MAX_RATE_SETTING
                         ", which is %ld; lower %s, or raise that with sysctl",
                         options->frequency, limit, setting("frequency"));
    if (!add_events(plan, options, err))
        return false;
    uint64_t safe = record_safe_frequency(RECORD_DEFAULT_FREQUENCY);
    if (!options->period && !options->frequency && safe < RECORD_DEFAULT_FREQUENCY)
        warning(warnings,
                "taking %" PRIu64
                " samples a second instead of %d, because kernel." MAX_RATE_SETTING " is %ld",
                safe, RECORD_DEFAULT_FREQUENCY, limit);
    for (size_t i = 0; i < plan->events.list.count; i++)
        warn_of_event(&plan->events.list.data[i], options, warnings);
    return true;
}

bool record_plan_measures_time(const struct record_plan *plan)
{
    const struct perf_event *events = plan->events.list.data;
    size_t versions = plan->kind_of.data[0] ? plan->kinds.count : 1;
    const struct perf_event_attr *attr = &events[0].attr;
    bool is_cycles =
        attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
    return plan->events.list.count == versions && !attr->branch_sample_type &&
           (is_cycles || perf_event_is_clock(attr));
}

void record_plan_free(struct record_plan *plan)
{
    perf_events_free(&plan->events);
    vec_free(&plan->cpus);
    arena_free(&plan->kinds.arena);
    vec_free(&plan->kind_of);
}
