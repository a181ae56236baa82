/* SPDX-License-Identifier: MIT
 * Loads the programs of bpf/, and keeps their settings up to date. */
#include "record/sources/events/copier.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "record/sources/libbpf.h"

enum {
    REVIEW_NANOSECONDS = 250000000,
    FUTILE_REVIEWS = 20,
};

/* The compiled programs, or nothing on a processor that has none. */
static const uint8_t compiled[] __attribute__((aligned(8))) = {
#include "copier.inc"
};

static bool store(const struct copier *copier, const char *map, int key, const void *value,
                  size_t size)
{
    return libbpf.bpf_map__update_elem(libbpf.bpf_object__find_map_by_name(copier->object, map),
                                       &key, sizeof key, value, size, BPF_ANY) == 0;
}

static bool store_settings(const struct copier *copier)
{
    return store(copier, "settings", 0, &copier->settings, sizeof copier->settings);
}

static struct bpf_program *program(const struct copier *copier, const char *name)
{
    return libbpf.bpf_object__find_program_by_name(copier->object, name);
}

static bool follow_tasks(struct copier *copier)
{
    return (copier->on_fork = libbpf.bpf_program__attach(program(copier, "on_fork"))) &&
           (copier->on_exec = libbpf.bpf_program__attach(program(copier, "on_exec")));
}

void copier_load(struct copier *copier, bool keeps_only_members, bool copies_stacks)
{
    *copier = (struct copier){.object = libbpf_load((whet_bytes){compiled, sizeof compiled}),
                              .settings = {.keeps_only_members = keeps_only_members,
                                           .copies_stacks = copies_stacks,
                                           .blind_copy = DEEPEST_COPY}};
    if (!copier->object || !store_settings(copier) || !follow_tasks(copier))
        copier_close(copier);
}

void copier_add_members(const struct copier *copier, const pid_t *pids, size_t count,
                        bool from_exec)
{
    uint32_t membership = from_exec ? MEMBER_FROM_EXEC : MEMBER_NOW;
    for (size_t i = 0; i < count; i++) {
        AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pids[i], 0);
        if (process >= 0)
            store(copier, "members", process, &membership, sizeof membership);
    }
}

void copier_follow(const struct copier *copier, pid_t pid, const struct python_plan *plan)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    if (process >= 0)
        store(copier, "plans", process, plan, sizeof *plan);
}

bool copier_run_on(const struct copier *copier, int sampled_event)
{
    return ioctl(sampled_event, PERF_EVENT_IOC_SET_BPF,
                 libbpf.bpf_program__fd(program(copier, "on_sample"))) == 0;
}

bool copier_write_to(const struct copier *copier, int cpu, int output_event)
{
    return store(copier, "outputs", cpu, &output_event, sizeof output_event);
}

/* A long copy of a shallow stack slows the program for nothing, so the length follows the need. A
 * stack that even the longest copy leaves cut is not worth copying that far. */
void copier_adapt(struct copier *copier, const struct source_advice *advice, uint64_t now)
{
    if (!copier->settings.copies_stacks)
        return;
    copier->deepest = MAX(copier->deepest, advice->deepest_stack);
    copier->was_cut |= advice->stack_was_cut;
    size_t length = copier->settings.blind_copy;
    if (now >= copier->review_time && (copier->deepest || copier->was_cut)) {
        if (copier->was_cut && copier->was_at_limit)
            copier->futile_until = now + (uint64_t)FUTILE_REVIEWS * REVIEW_NANOSECONDS;
        /* Halving, rather than dropping at once, spares a program that is deep now and then. */
        if (copier->review_time)
            length = MAX(MAX(2 * copier->deepest, length / 2), (size_t)SHALLOWEST_COPY);
        copier->review_time = now + REVIEW_NANOSECONDS;
        copier->was_at_limit = length >= DEEPEST_COPY;
        copier->deepest = 0;
        copier->was_cut = false;
    }
    if (advice->stack_was_cut && now >= copier->futile_until)
        length = DEEPEST_COPY;
    length = MIN(length, (size_t)DEEPEST_COPY);
    if (length != copier->settings.blind_copy) {
        copier->settings.blind_copy = (unsigned)length;
        store_settings(copier);
    }
}

void copier_close(struct copier *copier)
{
    if (copier->object) {
        libbpf.bpf_link__destroy(copier->on_fork);
        libbpf.bpf_link__destroy(copier->on_exec);
        libbpf.bpf_object__close(copier->object);
    }
    *copier = (struct copier){0};
}
