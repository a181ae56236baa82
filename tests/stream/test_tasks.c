/* SPDX-License-Identifier: MIT
 * Address spaces against a plain array of pages. */
#include "stream/tasks.h"
#include "support/support.h"

enum {
    PAGES = 64,
    PAGE = 4096,
};

static const struct stream_space *process_of(struct stream_tasks *tasks, uint32_t pid)
{
    whet_error err;
    const struct stream_task *process = stream_tasks_find(tasks, pid, pid, &err);
    CHECK_OK(process);
    return process->space;
}

static void map(struct stream_tasks *tasks, uint32_t pid, struct stream_mapping mapping)
{
    whet_error err;
    mapping.executable = true;
    struct stream_record record = {
        .kind = STREAM_MAPPING, .pid = pid, .tid = pid, .mapping = mapping};
    CHECK_OK(stream_tasks_apply(tasks, &record, &err));
}

TEST(a_mapping_replaces_exactly_what_it_covers)
{
    uint64_t seed = 4;
    for (int round = 0; round < 100; round++) {
        CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
        const char *paths[PAGES] = {0};
        uint64_t offsets[PAGES] = {0};
        for (int step = 0; step < 30; step++) {
            uint64_t first = random_below(&seed, PAGES), offset = random_below(&seed, 9) * PAGE;
            uint64_t count = random_below(&seed, MIN(PAGES - first, 12U) + 1);
            const char *path = text("/file%d", step);
            map(&tasks, 1,
                (struct stream_mapping){.start = first * PAGE,
                                        .size = count * PAGE,
                                        .offset = offset,
                                        .path = bytes_of(path),
                                        .executable = true});
            for (uint64_t i = 0; i < count; i++) {
                paths[first + i] = path;
                offsets[first + i] = offset + i * PAGE;
            }
            for (uint64_t page = 0; page < PAGES; page++) {
                const struct stream_map *found =
                    stream_space_find(process_of(&tasks, 1), page * PAGE);
                CHECK((found != NULL) == (paths[page] != NULL));
                CHECK(!found || (strcmp(found->binary->path, paths[page]) == 0 &&
                                 page * PAGE - found->start + found->offset == offsets[page]));
            }
        }
    }
}

static void send(struct stream_tasks *tasks, enum stream_kind kind, uint32_t pid, uint32_t tid)
{
    whet_error err;
    struct stream_record record = {
        .kind = kind, .pid = pid, .tid = tid, .time = 1, .parent = {.pid = 1, .tid = 1}};
    CHECK_OK(stream_tasks_apply(tasks, &record, &err));
}

TEST(mappings_outlive_the_main_thread_and_briefly_the_process)
{
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    map(&tasks, 1, (struct stream_mapping){.start = PAGE, .size = PAGE, .path = bytes_of("/file")});
    send(&tasks, STREAM_FORK, 2, 2);
    send(&tasks, STREAM_FORK, 2, 3);
    send(&tasks, STREAM_EXIT, 2, 2);
    for (uint32_t pid = 10; pid < 1000; pid++) {
        send(&tasks, STREAM_FORK, pid, pid);
        send(&tasks, STREAM_EXIT, pid, pid);
    }
    CHECK(process_of(&tasks, 10)->maps.capacity == 0);
    CHECK(stream_space_find(process_of(&tasks, 999), PAGE) != NULL);
    CHECK(stream_space_find(process_of(&tasks, 2), PAGE) != NULL);
}
