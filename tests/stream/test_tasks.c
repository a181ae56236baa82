/* SPDX-License-Identifier: MIT
 * Address spaces against a plain array of pages. */
#include "stream/tasks.h"
#include "support/support.h"

enum {
    PAGES = 64,
    PAGE = 4096,
};

static const struct perf_task *process_of(struct perf_tasks *tasks, uint32_t pid)
{
    whet_error err;
    struct perf_thread at;
    CHECK_OK(perf_tasks_find(tasks, &(struct perf_record){.pid = pid, .tid = pid}, &at, &err));
    return &tasks->list.data[at.process];
}

static void map(struct perf_tasks *tasks, uint32_t pid, struct perf_mmap mapping)
{
    whet_error err;
    mapping.executable = true;
    struct perf_record record = {
        .type = PERF_RECORD_MMAP2, .pid = pid, .tid = pid, .mmap = mapping};
    CHECK_OK(perf_tasks_apply(tasks, &record, &err));
}

TEST(a_mapping_replaces_exactly_what_it_covers)
{
    uint64_t seed = 4;
    for (int round = 0; round < 100; round++) {
        CLEANUP(perf_tasks_free) struct perf_tasks tasks = {0};
        const char *paths[PAGES] = {0};
        uint64_t offsets[PAGES] = {0};
        for (int step = 0; step < 30; step++) {
            uint64_t first = random_below(&seed, PAGES), offset = random_below(&seed, 9) * PAGE;
            uint64_t count = random_below(&seed, MIN(PAGES - first, 12U) + 1);
            const char *path = text("/file%d", step);
            map(&tasks, 1,
                (struct perf_mmap){.start = first * PAGE,
                                   .size = count * PAGE,
                                   .offset = offset,
                                   .path = bytes_of(path),
                                   .executable = true});
            for (uint64_t i = 0; i < count; i++) {
                paths[first + i] = path;
                offsets[first + i] = offset + i * PAGE;
            }
            for (uint64_t page = 0; page < PAGES; page++) {
                const struct perf_map *found = perf_task_map(process_of(&tasks, 1), page * PAGE);
                CHECK((found != NULL) == (paths[page] != NULL));
                CHECK(!found ||
                      (strcmp(tasks.binaries.data[found->binary].path, paths[page]) == 0 &&
                       page * PAGE - found->start + found->offset == offsets[page]));
            }
        }
    }
}

static void send(struct perf_tasks *tasks, uint32_t type, uint32_t pid, uint32_t tid)
{
    whet_error err;
    struct perf_record record = {.type = type, .pid = pid, .tid = tid, .time = 1, .parent = {1, 1}};
    CHECK_OK(perf_tasks_apply(tasks, &record, &err));
}

TEST(mappings_outlive_the_main_thread_and_briefly_the_process)
{
    CLEANUP(perf_tasks_free) struct perf_tasks tasks = {0};
    map(&tasks, 1, (struct perf_mmap){.start = PAGE, .size = PAGE, .path = bytes_of("/file")});
    send(&tasks, PERF_RECORD_FORK, 2, 2);
    send(&tasks, PERF_RECORD_FORK, 2, 3);
    send(&tasks, PERF_RECORD_EXIT, 2, 2);
    for (uint32_t pid = 10; pid < 1000; pid++) {
        send(&tasks, PERF_RECORD_FORK, pid, pid);
        send(&tasks, PERF_RECORD_EXIT, pid, pid);
    }
    CHECK(process_of(&tasks, 10)->maps.capacity == 0);
    CHECK(perf_task_map(process_of(&tasks, 999), PAGE) != NULL);
    CHECK(perf_task_map(process_of(&tasks, 2), PAGE) != NULL);
}
