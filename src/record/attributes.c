/* SPDX-License-Identifier: MIT
 * Builds attributes, and tries them on our own thread to learn what the kernel allows. */
#include "record/attributes.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "record/event_spec.h"
#include "record/system.h"
#include "record/trace/cpu.h"

int record_open_event(const struct perf_event_attr *attr, int thread, int cpu, unsigned long flags)
{
    struct perf_event_attr copy = *attr; /* The kernel may write its own size there. */
    return (int)syscall(SYS_perf_event_open, &copy, thread, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

bool record_open_failed(const char *event, const char *subject, long paranoia_needed,
                        whet_error *err)
{
    int cause = errno;
    long paranoia = system_setting("perf_event_paranoid", paranoia_needed);
    errno = cause;
    error_system(err, "cannot sample %s in %s", event, subject);
    const char *other_way = paranoia_needed == RECORD_PARANOIA_FOR_USER
                                ? "; or record a command with --ptrace, which needs no perf event"
                                : "";
    if ((cause == EACCES || cause == EPERM) && paranoia > paranoia_needed && geteuid() != 0)
        return error_set(err, WHET_SYSTEM,
                         "%s; run as root, or lower kernel.perf_event_paranoid from %ld with "
                         "`sysctl kernel.perf_event_paranoid=%ld`%s",
                         err->message, paranoia, paranoia_needed, other_way);
    if (cause == EACCES || cause == EPERM || cause == ENOSYS)
        return error_set(
            err, WHET_SYSTEM,
            "%s; it is not this user's to sample, or a seccomp filter or security module "
            "forbids perf_event_open; allow that call, with kernel.perf_event_paranoid "
            "at most %ld%s",
            err->message, paranoia_needed, other_way);
    const char *hint = NULL;
    if (cause == EMFILE)
        hint = "each thread needs a descriptor for each processor, so raise `ulimit -Hn`";
    else if (cause == ENOENT || cause == EOPNOTSUPP || cause == ENODEV)
        hint = "this machine does not offer that event (most virtual machines have only software "
               "events, such as cpu-clock)";
    return hint && error_set(err, WHET_SYSTEM, "%s; %s", err->message, hint);
}

static void apply_options(const struct record_options *options, bool first,
                          struct perf_event_attr *attr)
{
    attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    /* With a period in the sample, a software event ignores a fixed one and samples every time. */
    attr->freq = options->period == 0;
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    attr->sample_period = attr->freq ? record_frequency(options) : options->period;
    if (options->branches) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    }
    if (options->call_graph != RECORD_CALL_GRAPH_NONE) {
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->sample_regs_user = CPU_SAMPLED_REGISTERS;
    }
    if (attr->sample_regs_user) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = options->stack_copy;
    }
    attr->read_format = PERF_READ_LOST;
    attr->disabled = attr->sample_id_all = attr->use_clockid = attr->watermark = 1;
    attr->clockid = CLOCK_MONOTONIC;
    attr->inherit = options->pid_count != 0;
    attr->enable_on_exec = options->from_exec;
    attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = first;
}

/* On every processor, since those of a hybrid machine do not all have the same counters. */
static bool try_event(const struct perf_event_attr *attr, const id_list *cpus)
{
    for (size_t i = 0; i < cpus->count; i++) {
        int fd = record_open_event(attr, 0, cpus->data[i], 0);
        if (fd < 0)
            return false;
        close(fd);
    }
    return true;
}

/* Gives up what the kernel refuses, one thing at a time. On failure, errno tells why. */
static bool negotiate(struct event_spec *spec, const id_list *cpus)
{
    for (;;) {
        /* Newer kernels want privilege for kernel frames even when no sample can have any. */
        spec->attr.exclude_callchain_kernel = spec->attr.exclude_kernel;
        if (try_event(&spec->attr, cpus))
            return true;
        if (errno == EACCES && !spec->has_levels)
            event_spec_exclude_kernel(spec);
        else if (errno == EINVAL && spec->attr.read_format) /* Linux 6.0 */
            spec->attr.read_format = 0;
        else if (errno == EINVAL && spec->attr.build_id) /* Linux 5.12 */
            spec->attr.build_id = 0;
        else
            return false;
    }
}

static bool add_event(const struct record_options *options, const char *name, const id_list *cpus,
                      struct perf_events *out, whet_error *err)
{
    struct event_spec spec;
    if (!event_spec_parse(name, &spec, err))
        return false;
    apply_options(options, out->list.count == 0, &spec.attr);
    bool needs_kernel = spec.has_levels && !spec.attr.exclude_kernel;
    if (!negotiate(&spec, cpus))
        return record_open_failed(
            name, "any process",
            needs_kernel ? RECORD_PARANOIA_FOR_KERNEL : RECORD_PARANOIA_FOR_USER, err);
    return perf_events_add(out, &spec.attr, err) &&
           perf_events_rename(out, (uint32_t)out->list.count - 1, bytes_of(spec.name), err);
}

/* Branches are best sampled by their own count, which is what compilers want. */
static bool add_default_event(const struct record_options *options, const id_list *cpus,
                              struct perf_events *out, whet_error *err)
{
    return add_event(options, options->branches ? "branches:u" : "cycles", cpus, out, err) ||
           add_event(options, options->branches ? "cycles:u" : "cpu-clock", cpus, out, err);
}

bool record_has_branch_hardware(const struct record_options *options)
{
    struct perf_events events = {0};
    whet_error ignored;
    bool has = record_choose_events(options, &events, NULL, &ignored);
    perf_events_free(&events);
    return has;
}

bool record_choose_events(const struct record_options *options, struct perf_events *out,
                          const whet_warnings *warnings, whet_error *err)
{
    long fastest = system_setting("perf_event_max_sample_rate", INT32_MAX);
    if (options->frequency > (uint64_t)fastest)
        return error_set(err, WHET_OVER_LIMIT,
                         "%" PRIu64 " samples a second is over kernel.perf_event_max_sample_rate, "
                         "which is %ld",
                         options->frequency, fastest);
    id_list cpus = {0};
    bool ok = system_online_cpus(&cpus, err);
    if (ok && options->event_count == 0)
        ok = add_default_event(options, &cpus, out, err);
    for (size_t i = 0; ok && i < options->event_count; i++)
        ok = add_event(options, options->events[i], &cpus, out, err);
    vec_free(&cpus);
    for (size_t i = 0; ok && i < out->list.count; i++) {
        const struct perf_event *event = &out->list.data[i];
        bool in_kernel = event->attr.type == PERF_TYPE_SOFTWARE &&
                         (event->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                          event->attr.config == PERF_COUNT_SW_CPU_MIGRATIONS);
        if (in_kernel && event->attr.exclude_kernel)
            warning(warnings,
                    "%s will have no samples: it happens in the kernel, which needs root or "
                    "kernel.perf_event_paranoid at most 1",
                    event->name);
    }
    return ok;
}
