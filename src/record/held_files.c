/* SPDX-License-Identifier: MIT
 * Bounds the descriptors and mappings that the replay's binaries take. */
#include "record/held_files.h"

#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/sort.h"
#include "record/snapshot.h"

enum {
    MOST_DESCRIPTORS = 8192,
    SPARE_DESCRIPTORS = 64,
    MOST_OPENED = 4096, /* Each takes a few of the 65,530 mappings that a process may have. */
    SWEEP_PAUSE = 500,  /* Between sweeps, as a multiple of the CPU time that one takes. */
    /* A child that is forked before a sweep, but that the replay learns of only afterwards, may
     * have a file that its parent lacks by then. So a file goes only if the next sweep agrees. */
    SWEEPS_TO_AGREE = 2,
};

bool held_files_note_use(struct stream_binary *binary)
{
    binary->hold.is_used = true;
    return !binary->was_opened && binary->hold.fd < 0;
}

struct sized_binary {
    uint64_t size;
    struct stream_binary *binary;
};

/* Closes the files that have been mapped over, and then the smaller half of the rest. */
static bool make_room(struct held_files *held, whet_error *err)
{
    const struct stream_binaries *all = &held->tasks->binaries;
    for (size_t i = 0; i < all->list.count; i++)
        all->list.data[i]->hold.is_in_a_space = false;
    for (struct stream_space *s = LIST_FIRST(&held->tasks->spaces.all); s; s = LIST_NEXT(s, link))
        for (size_t i = 0; i < s->maps.count; i++)
            s->maps.data[i].binary->hold.is_in_a_space = true;
    AUTO_FREE VEC(struct sized_binary) rest = {0};
    for (size_t i = 0; i < all->list.count; i++) {
        struct stream_binary *binary = all->list.data[i];
        struct stat status;
        if (!binary->hold.is_in_a_space)
            file_close(&binary->hold.fd);
        if (binary->hold.fd >= 0 && fstat(binary->hold.fd, &status) == 0 &&
            !vec_push(&rest, err,
                      (struct sized_binary){.size = (uint64_t)status.st_size, .binary = binary}))
            return false;
    }
    if (!sort_by_key(rest.data, rest.count, sizeof *rest.data, err))
        return false;
    held->descriptors = MIN(rest.count, held->descriptors / 2);
    for (size_t i = 0; i < rest.count - held->descriptors; i++)
        record_binaries_save_held(held->binaries, rest.data[i].binary);
    return true;
}

/* The kernel gives out the lowest free descriptor, so a high one means that few are left. */
bool held_files_add(struct held_files *held, struct stream_binary *binary, int fd, whet_error *err)
{
    struct rlimit limit;
    if (held->most_descriptors == 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        held->most_descriptors = MIN(limit.rlim_cur, (rlim_t)INT_MAX);
    size_t most = held->most_descriptors, spare = MIN(most / 4, (size_t)SPARE_DESCRIPTORS);
    binary->hold.fd = fd;
    held->descriptors++;
    return (held->descriptors <= MIN(most / 2, (size_t)MOST_DESCRIPTORS) &&
            (size_t)fd < most - spare) ||
           make_room(held, err);
}

struct elf *held_files_open(struct held_files *held, uint32_t pid, const struct stream_map *map)
{
    held->opened++;
    map->binary->hold.is_used = true;
    return record_binaries_open(held->binaries, pid, map);
}

void held_files_close_opened(struct held_files *held)
{
    held->opened = 0;
    for (size_t i = 0; i < held->tasks->binaries.list.count; i++)
        stream_binary_close(held->tasks->binaries.list.data[i]);
}

void held_files_limit_opened(struct held_files *held)
{
    if (held->opened >= MOST_OPENED)
        held_files_close_opened(held);
}

bool held_files_limit_pages(struct held_files *held, uint64_t most, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    if (!file_read_if_present("/proc/self/statm", &text, err))
        return false;
    whet_bytes rest = {.data = text.data, .size = text.count};
    whet_bytes size, resident, of_files;
    uint64_t pages;
    if (!scan_word(&rest, &size) || !scan_word(&rest, &resident) || !scan_word(&rest, &of_files) ||
        !text_is_decimal(of_files, &pages) || pages <= most / (uint64_t)getpagesize())
        return true;
    const struct stream_binaries *all = &held->tasks->binaries;
    for (size_t i = 0; i < all->list.count; i++)
        if (all->list.data[i]->elf)
            elf_release(all->list.data[i]->elf, 0, UINTPTR_MAX);
    return true;
}

/* A saved copy may stay open, since it is in nobody's way. */
static bool is_unconfirmed(const struct stream_binary *binary)
{
    return (binary->hold.fd >= 0 || binary->hold.maps_original) && !binary->hold.is_used;
}

static bool has_unconfirmed(const struct stream_space *space)
{
    for (size_t i = 0; i < space->maps.count; i++)
        if (is_unconfirmed(space->maps.data[i].binary))
            return true;
    return false;
}

/* A file's path may have changed, and /proc may give another inode than fstat(), so a file at the
 * same address and offset is taken for the same. A process that shows no mappings keeps its files
 * until the replay has had its exit. */
static bool confirm_files(const struct stream_task *process, byte_buffer *text, whet_error *err)
{
    bool has_main_exited;
    if (!snapshot_read_maps(process->pid, text, &has_main_exited, err))
        return false;
    const struct stream_space *space = process->space;
    for (size_t i = 0; text->count == 0 && i < space->maps.count; i++)
        space->maps.data[i].binary->hold.is_used = true;
    char *rest = (char *)text->data;
    for (struct maps_line line; maps_next(&rest, &line);) {
        const struct stream_map *map = line.inode ? stream_space_find(space, line.start) : NULL;
        if (map && map->offset - map->start == line.offset - line.start)
            map->binary->hold.is_used = true;
    }
    return true;
}

static uint64_t thread_cpu_time(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return nanoseconds_of(time);
}

bool held_files_sweep(struct held_files *held, uint64_t time, whet_error *err)
{
    if (time < held->next_sweep)
        return true;
    uint64_t before = thread_cpu_time();
    AUTO_FREE byte_buffer text = {0};
    for (size_t i = 0; i < held->tasks->list.count; i++) {
        const struct stream_task *task = held->tasks->list.data[i];
        if (task->space && !stream_process_has_ended(task) && has_unconfirmed(task->space) &&
            !confirm_files(task, &text, err))
            return false;
    }
    held->descriptors = held->opened = 0;
    for (size_t i = 0; i < held->tasks->binaries.list.count; i++) {
        struct stream_binary *binary = held->tasks->binaries.list.data[i];
        struct stream_hold *hold = &binary->hold;
        hold->unused_sweeps = is_unconfirmed(binary) ? hold->unused_sweeps + 1 : 0;
        if (hold->unused_sweeps == SWEEPS_TO_AGREE) {
            file_close(&hold->fd);
            stream_binary_close(binary);
        }
        hold->is_used = false;
        held->descriptors += hold->fd >= 0;
        held->opened += binary->elf != NULL;
    }
    held->next_sweep =
        clock_now() + (thread_cpu_time() - before) * SWEEP_PAUSE * MAX(held->slowdown, 1U);
    return true;
}
