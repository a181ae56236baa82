/* SPDX-License-Identifier: MIT
 * A process is followed from one fork or exec to the next. Its last samples leave the unwinding
 * filter after its end, so it is kept a while longer, behind any later process of its id. */
#include "record/runtimes/followed.h"

#include <stdio.h>

#include "os/system.h"
#include "record/runtimes/litter.h"
#include "runtimes/generated/process.h"
#include "runtimes/python/plan.h"

enum {
    LEAST_NOTABLE_PERCENT = 5,
    MOST_FAULT_BYTES = 1024,
    PID_BUCKETS = 1 << 15, /* A slot for every id would come to take 32 MiB. */
};

#define KEPT_NANOSECONDS UINT64_C(2500000000)

struct followed_process {
    struct followed_process *earlier; /* In the same bucket. */
    struct jit_process *jit;
    struct runtime_set runtimes;
    bool has_generated_code, has_plan;
    bool is_replaced; /* By another program or process, so no later sample is its own. */
    struct litter litter;
};

static struct followed_process *find(const struct followed *f, uint32_t pid, uint64_t time)
{
    struct followed_process *p = f->by_pid ? f->by_pid[pid % PID_BUCKETS] : NULL;
    while (p && (p->jit->pid != pid || p->jit->start > time))
        p = p->earlier;
    return p && (p->jit->end >= time || !p->is_replaced) ? p : NULL;
}

static struct followed_process *find_running(const struct followed *f, uint32_t pid)
{
    struct followed_process *p = find(f, pid, UINT64_MAX);
    return p && p->jit->end == UINT64_MAX ? p : NULL;
}

static struct followed_process *add(struct followed *f, uint32_t pid, uint64_t start,
                                    struct jit_process *parent, whet_error *err)
{
    if ((!f->by_pid && !(f->by_pid = heap_new(struct followed_process *, PID_BUCKETS, err))) ||
        !vec_reserve(&f->processes, 1, err))
        return NULL;
    struct followed_process *p = heap_new(struct followed_process, 1, err);
    if (!p || !(p->jit = jit_process_open(pid, start, parent, err))) {
        free(p);
        return NULL;
    }
    p->litter = LITTER_NONE;
    p->earlier = f->by_pid[pid % PID_BUCKETS];
    return f->by_pid[pid % PID_BUCKETS] = f->processes.data[f->processes.count++] = p;
}

static void give_plan(struct followed *f, struct followed_process *p, const struct runtime *runtime)
{
    struct python_plan plan = {0};
    if (runtime)
        runtime->type->plan(runtime, &plan);
    plan.serial = ++f->plans;
    p->has_plan = runtime != NULL;
    if (f->source && f->source->type->follow)
        f->source->type->follow(f->source, p->jit->pid, &plan);
}

static bool add_runtime(struct followed *f, struct followed_process *p,
                        const struct stream_map *map, whet_error *err)
{
    struct runtime *added;
    const struct unwind_code code = {.start = map->start, .end = map->end, .offset = map->offset};
    f->host.functions = &f->functions;
    if (!runtime_set_add(&p->runtimes, map->binary->runtime, &f->host, p->jit->pid, code, &added,
                         err))
        return false;
    if (added && added->type->plan && !*added->refusal && f->options->runtimes)
        give_plan(f, p, added);
    return !added || added->type != f->options->prepared ||
           litter_expect(&p->litter, added->type, p->jit->pid, f->options->folder, err);
}

bool followed_examine(struct stream_binary *binary, int fd, whet_error *err)
{
    char path[32];
    if (binary->was_examined)
        return true;
    binary->was_examined = true;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return runtime_examine_file(path, &binary->runtime, err);
}

static bool see_mapping(struct followed *f, const struct stream_record *record, whet_error *err)
{
    const struct stream_task *process = f->tasks->current->process;
    const struct stream_map *map = stream_space_find(process->space, record->mapping.start);
    bool is_dump = jit_is_dump_path(record->mapping.path);
    if (!map || !record->mapping.executable || record->pid >= SYSTEM_PID_LIMIT ||
        !(is_dump || map->binary->generated || map->binary->runtime))
        return true;
    struct followed_process *p =
        find_running(f, record->pid) ?: add(f, record->pid, process->program_start, NULL, err);
    if (!p)
        return false;
    p->has_generated_code |= map->binary->generated;
    if (is_dump)
        return jit_process_add_dump(p->jit, record->mapping.path, err);
    return !map->binary->runtime || add_runtime(f, p, map, err);
}

static bool end(struct followed *f, uint32_t pid, uint64_t time, bool is_replaced, whet_error *err)
{
    struct followed_process *p = find(f, pid, UINT64_MAX);
    if (p)
        p->is_replaced = is_replaced;
    if (!p || p->jit->end != UINT64_MAX)
        return true;
    p->jit->end = time;
    if (p->has_plan)
        give_plan(f, p, NULL);
    if ((p->has_generated_code || p->litter.type) && !jit_process_poll(p->jit, UINT64_MAX - 1, err))
        return false;
    litter_remove(&p->litter, p->jit, true);
    return true;
}

static bool see_fork(struct followed *f, const struct stream_record *record, whet_error *err)
{
    const struct followed_process *parent = find_running(f, record->parent.pid);
    if (!end(f, record->pid, record->time, true, err))
        return false;
    if (!parent || record->pid >= SYSTEM_PID_LIMIT)
        return true;
    bool has_code = parent->has_generated_code;
    struct followed_process *child =
        add(f, record->pid, record->time, has_code ? parent->jit : NULL, err);
    if (!child || (has_code && !jit_process_poll(parent->jit, record->time, err)))
        return false;
    child->has_generated_code = has_code;
    const struct stream_space *space = f->tasks->current->process->space;
    for (size_t i = 0; i < space->maps.count; i++) {
        const struct stream_map *map = &space->maps.data[i];
        if (map->binary->runtime && !add_runtime(f, child, map, err))
            return false;
    }
    return true;
}

bool followed_see(struct followed *f, const struct stream_record *record, whet_error *err)
{
    if (record->kind == STREAM_MAPPING && record->mode != STREAM_MODE_KERNEL)
        return see_mapping(f, record, err);
    if (record->kind == STREAM_FORK && record->pid != record->parent.pid &&
        !record->parent.is_made_up)
        return see_fork(f, record, err);
    if (record->kind == STREAM_NAME && record->name.is_exec)
        return end(f, record->pid, record->time, true, err);
    return record->kind != STREAM_EXIT || !stream_process_has_ended(f->tasks->current) ||
           end(f, record->pid, record->time, false, err);
}

/* A failure to read will recur in followed_take(). */
const struct unwind_runtime *followed_enter(struct followed *f, const struct stream_record *sample)
{
    struct followed_process *p = f->entered = find(f, sample->pid, sample->time);
    if (!p)
        return NULL;
    const struct jit_process *jit = p->jit;
    if (p->has_generated_code)
        jit_process_poll(p->jit, sample->time, &(whet_error){0});
    while (jit && jit->dump.fd < 0)
        jit = jit->parent;
    p->runtimes.jitdump = jit ? &jit->dump : NULL;
    return runtime_set_enter(&p->runtimes, sample->time);
}

static bool count_lack(struct followed *f, const char *lack, whet_error *err)
{
    uint32_t id;
    if (!strings_intern(&f->lacks, bytes_of(lack), &id, err) ||
        !vec_extend(&f->lack_counts, (size_t)id + 1, err))
        return false;
    f->lack_counts.data[id]++;
    return true;
}

bool followed_name_frames(struct followed *f, const struct stream_record *sample,
                          const struct walked_stack *stack, source_frame_list *out, whet_error *err)
{
    struct followed_process *p = f->entered;
    size_t before = out->count;
    bool counts = stack->innermost && sample->event == 0;
    f->samples += counts;
    if (!p)
        return true;
    if (!runtime_set_name_frames(&p->runtimes, stack, out, err))
        return false;
    out->count = f->options->runtimes ? out->count : before;
    for (size_t i = 0; counts && f->options->runtimes && i < p->runtimes.count; i++)
        if (p->runtimes.items[i]->lack && !count_lack(f, p->runtimes.items[i]->lack, err))
            return false;
    return true;
}

static bool define(struct followed *f, const struct stream_record *sample, uint32_t number,
                   whet_error *err)
{
    if (!vec_extend(&f->is_defined, (size_t)number + 1, err))
        return false;
    if (f->is_defined.data[number])
        return true;
    f->is_defined.data[number] = true;
    struct stream_record record = *sample;
    record.kind = STREAM_FUNCTION;
    record.mode = STREAM_MODE_KERNEL;
    record.function = f->functions.list.data[number - 1];
    return stream_send(f->sink, &record, err);
}

static bool note_if_generated(struct followed_process *p, const struct stream_record *record,
                              struct stream_frame frame, whet_error *err)
{
    const struct stream_space *space = record->scene.process;
    uint64_t address = frame.address - !frame.exact;
    const struct stream_map *map = space ? stream_space_find(space, address) : NULL;
    return frame.kind != STREAM_FRAME_NATIVE || (map && !map->binary->generated) ||
           jit_process_note_sample(p->jit, address, record->time, err);
}

static bool take_sample(struct followed *f, struct followed_process *p,
                        const struct stream_record *record, whet_error *err)
{
    const struct stream_sample *s = &record->sample;
    const struct stream_frame lone = stream_sampled_frame(record);
    const struct stream_frame *frames = s->depth ? s->frames : &lone;
    bool has_code = p && p->has_generated_code, is_host = false;
    for (size_t i = MAX(s->depth, (size_t)1); i-- > 0;
         is_host = frames[i].kind == STREAM_FRAME_SOURCE)
        if (frames[i].kind == STREAM_FRAME_SOURCE
                ? !define(f, record, stream_source_function(frames[i].address), err)
                : has_code && !is_host && !note_if_generated(p, record, frames[i], err))
            return false;
    if (has_code && !jit_process_poll(p->jit, record->time, err))
        return false;
    if (has_code)
        litter_remove(&p->litter, p->jit, false);
    return true;
}

bool followed_take(void *followed, struct stream_record *record, whet_error *err)
{
    struct followed *f = followed;
    return (record->kind != STREAM_SAMPLE || !f->by_pid ||
            take_sample(f, find(f, record->pid, record->time), record, err)) &&
           stream_send(f->sink, record, err);
}

static bool name_samples(struct followed *f, struct followed_process *p, whet_error *err)
{
    return !p->has_generated_code ||
           (jit_process_poll(p->jit, UINT64_MAX - 1, err) &&
            jit_process_name_samples(p->jit, runtime_set_namer(&p->runtimes), &f->names, err));
}

static void release(struct followed *f, struct followed_process *p)
{
    struct followed_process **link = &f->by_pid[p->jit->pid % PID_BUCKETS];
    while (*link != p)
        link = &(*link)->earlier;
    *link = p->earlier;
    if (f->faults.text.count < MOST_FAULT_BYTES)
        jit_process_warn(p->jit, warning_log_sink(&f->faults, NULL));
    litter_remove(&p->litter, p->jit, true);
    runtime_set_clear(&p->runtimes);
    jit_process_close(p->jit);
    free(p);
}

bool followed_tidy(struct followed *f, uint64_t time, whet_error *err)
{
    size_t kept = 0;
    bool ok = true;
    for (size_t i = 0; i < f->processes.count; i++) {
        struct followed_process *p = f->processes.data[i];
        if (saturating_add(p->jit->end, KEPT_NANOSECONDS) <= time &&
            (ok = ok && name_samples(f, p, err)))
            release(f, p);
        else
            f->processes.data[kept++] = p;
    }
    f->processes.count = kept;
    return ok;
}

bool followed_end_file(struct followed *f, bool is_last, whet_error *err)
{
    if (is_last)
        return followed_tidy(f, UINT64_MAX, err);
    for (size_t i = 0; i < f->processes.count; i++)
        if (!name_samples(f, f->processes.data[i], err))
            return false;
    return true;
}

void followed_start_file(struct followed *f)
{
    code_names_free(&f->names);
    f->is_defined.count = f->lack_counts.count = f->faults.text.count = 0;
    f->samples = 0;
}

void followed_warn(const struct followed *f, const whet_warnings *warnings)
{
    for (whet_bytes rest = warning_log_text(&f->faults), message;
         warning_log_next(&rest, &message);)
        warning(warnings, "%.*s", BYTES(message));
    for (uint32_t id = 1; id < f->lack_counts.count; id++) {
        double percent = 100 * (double)f->lack_counts.data[id] / (double)f->samples;
        if (percent >= (double)LEAST_NOTABLE_PERCENT)
            warning(warnings, "%.0f%% of samples are %.*s", percent,
                    BYTES(strings_get(&f->lacks, id)));
    }
}

void followed_free(struct followed *f)
{
    while (f->processes.count)
        release(f, f->processes.data[--f->processes.count]);
    vec_free(&f->processes);
    free((void *)f->by_pid);
    code_names_free(&f->names);
    stream_functions_free(&f->functions);
    vec_free(&f->is_defined);
    strings_free(&f->lacks);
    vec_free(&f->lack_counts);
    warning_log_free(&f->faults);
}
