/* SPDX-License-Identifier: MIT
 * Each thread has its own filter, replay and caches of rules. They share only the ELF files, whose
 * pages would otherwise count twice as memory. Stack copies never cross between the threads. */
#include "stream/ahead.h"

#include <pthread.h>

#include "stream/copy.h"
#include "stream/handoff.h"

struct shared_binary {
    bool was_sought;
    struct elf *elf;
};

struct ahead {
    const struct unwinding_options *options;
    stream_producer *produce;
    void *context;
    struct unwinding *first, *second;
    struct stream_tasks first_tasks;
    struct handoff *handoff;
    bool knows_header;
    bool is_direct; /* From now on, the first thread runs the second filter itself. */

    pthread_mutex_t lock;
    VEC(struct shared_binary) binaries; /* By their numbers, which the two replays agree on. */
    bool lacked_memory;
};

/* What the record and the walk point to follows in the same block. */
struct item {
    struct stream_record record;
    struct stack_walk walk;
};

static struct elf *open_shared(void *context, uint32_t pid, const struct stream_map *map)
{
    (void)pid;
    struct ahead *a = context;
    const struct stream_binary *binary = map->binary;
    struct elf_found found = {0};
    whet_error err;
    pthread_mutex_lock(&a->lock);
    bool ok = vec_extend(&a->binaries, binary->number + 1, &err);
    struct shared_binary *shared = ok ? &a->binaries.data[binary->number] : NULL;
    if (shared && !shared->was_sought) {
        ok = elf_find_mapped_binary(a->options->search, binary->path,
                                    build_id_bytes(&binary->build_id), &binary->evidence, &found,
                                    &err);
        *shared = (struct shared_binary){.was_sought = true, .elf = found.elf};
    }
    a->lacked_memory |= !ok;
    struct elf *elf = shared ? elf_share(shared->elf) : NULL;
    pthread_mutex_unlock(&a->lock);
    return elf;
}

/* Without stack copies there is too little to share out. With `perf record --off-cpu`, the sink
 * changes what its replay forgets, so the first thread's replay would differ. */
static bool suits_two_threads(const struct stream_header *header)
{
    bool copies_stacks = false;
    for (size_t i = 0; i < header->events.count; i++) {
        if (header->events.data[i].is_off_cpu)
            return false;
        copies_stacks |= header->events.data[i].copies_stacks;
    }
    return copies_stacks;
}

static void keep_borrowed(struct record_room *room, struct item *item)
{
    struct stack_walk *walk = &item->walk;
    walk->frames = record_room_keep(room, walk->frames, walk->count * sizeof *walk->frames);
    walk->places = record_room_keep(room, walk->places, walk->copied * sizeof *walk->places);
    record_room_keep_borrowed(room, &item->record);
}

static bool take(void *context, struct stream_record *record, whet_error *err)
{
    struct ahead *a = context;
    if (!a->knows_header) /* So nothing has been sent since the last flush. */
        a->is_direct |= !suits_two_threads(a->options->header);
    a->knows_header = true;
    if (a->is_direct)
        return unwinding_take(a->second, record, err);
    struct item copy = {.record = *record};
    if (!unwinding_walk_ahead(a->first, record, &copy.walk, err))
        return false;
    if (copy.walk.count)
        copy.record.sample.stack_copy = (whet_bytes){0};
    struct record_room needed = {.used = sizeof copy};
    keep_borrowed(&needed, &copy);
    struct item *item = handoff_add(a->handoff, needed.used, err);
    if (!item)
        return false;
    *item = copy;
    keep_borrowed(&(struct record_room){.base = (uint8_t *)item, .used = sizeof copy}, item);
    return true;
}

static bool flush(void *context, whet_error *err)
{
    struct ahead *a = context;
    bool has_sent = a->knows_header && !a->is_direct;
    a->knows_header = false;
    return !has_sent || handoff_flush(a->handoff, err);
}

static bool send_all(void *context, struct handoff *handoff, whet_error *err)
{
    struct ahead *a = context;
    a->handoff = handoff;
    struct stream_sink sink = {.take = take,
                               .flush = flush,
                               .context = a,
                               .wants_source_frames = a->options->sink.wants_source_frames};
    return a->produce(a->context, sink, err);
}

static bool receive(void *context, void *block, whet_error *err)
{
    const struct ahead *a = context;
    struct item *item = block;
    return unwinding_take_walked(a->second, &item->record, &item->walk, err);
}

static bool run_on_two(struct ahead *a, struct pool *pool, whet_error *err)
{
    struct unwinding_options second = *a->options;
    second.open_binary = open_shared;
    second.context = a;
    struct unwinding_options first = second;
    first.tasks = &a->first_tasks;
    a->first_tasks.memory = second.tasks->memory;
    const struct handoff_stages stages = {.send = send_all, .receive = receive, .context = a};
    return (a->first = unwinding_open(&first, err)) && (a->second = unwinding_open(&second, err)) &&
           handoff_run(&stages, pool, err) && unwinding_finish(a->first, err) &&
           unwinding_finish(a->second, err) && (!a->lacked_memory || error_no_memory(err));
}

static bool run_on_one(struct ahead *a, whet_error *err)
{
    struct stream_sink sink = {.take = unwinding_take,
                               .context = a->second = unwinding_open(a->options, err),
                               .wants_source_frames = a->options->sink.wants_source_frames};
    return a->second && a->produce(a->context, sink, err) && unwinding_finish(a->second, err);
}

bool unwinding_run(const struct unwinding_options *options, stream_producer *produce, void *context,
                   struct pool *pool, whet_error *err)
{
    struct ahead a = {.options = options, .produce = produce, .context = context};
    pthread_mutex_init(&a.lock, NULL);
    bool ok = pool_workers(pool) > 1 ? run_on_two(&a, pool, err) : run_on_one(&a, err);
    unwinding_close(a.second);
    unwinding_close(a.first);
    stream_tasks_free(&a.first_tasks);
    for (size_t i = 0; i < a.binaries.count; i++)
        elf_close(a.binaries.data[i].elf);
    vec_free(&a.binaries);
    pthread_mutex_destroy(&a.lock);
    return ok;
}
