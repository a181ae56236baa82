/* SPDX-License-Identifier: MIT
 * The replay: address spaces, the lifetime of loaded code, forgetting, and restating. */
#include "stream/tasks.h"
#include "support/streams.h"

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

TEST(the_exit_of_an_unknown_thread_does_not_end_its_process)
{
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    map(&tasks, 2, (struct stream_mapping){.start = PAGE, .size = PAGE, .path = bytes_of("/file")});
    send(&tasks, STREAM_EXIT, 2, 3);
    for (uint32_t pid = 10; pid < 1000; pid++)
        send(&tasks, STREAM_EXIT, pid, pid);
    CHECK(stream_space_find(process_of(&tasks, 2), PAGE) != NULL);
}

TEST(a_process_keeps_its_name_if_a_thread_of_it_may_have_been_lost)
{
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    whet_error err;
    struct stream_record name = {
        .kind = STREAM_NAME, .pid = 2, .tid = 2, .name.text = bytes_of("server")};
    CHECK_OK(stream_tasks_apply(&tasks, &name, &err));
    send(&tasks, STREAM_EXIT, 2, 2);
    struct stream_record lost = {.kind = STREAM_LOST, .lost.count = 1};
    CHECK_OK(stream_tasks_apply(&tasks, &lost, &err));
    for (uint32_t pid = 10; pid < 5000; pid++)
        send(&tasks, STREAM_EXIT, pid, pid);
    CHECK(tasks.list.count < 1000);
    struct stream_record sample = {.kind = STREAM_SAMPLE, .pid = 2, .tid = 3};
    CHECK_OK(stream_tasks_apply(&tasks, &sample, &err));
    CHECK(bytes_is(sample.scene.process_name, "server"));
}

static void apply(struct stream_tasks *tasks, struct stream_record record)
{
    whet_error err;
    CHECK_OK(stream_tasks_apply(tasks, &record, &err));
}

static struct stream_scene scene_of(struct stream_tasks *tasks, uint32_t pid, uint32_t tid)
{
    whet_error err;
    struct stream_record sample = {.kind = STREAM_SAMPLE, .pid = pid, .tid = tid};
    CHECK_OK(stream_tasks_apply(tasks, &sample, &err));
    return sample.scene;
}

static const char *code_at(const struct stream_space *space, uint64_t address)
{
    const struct stream_code *piece = loaded_code_find(&space->code, address);
    return piece ? (const char *)piece->name.data : "nothing";
}

TEST(loaded_code_ends_by_unload_or_overwrite)
{
    const struct {
        struct stream_record change;
        const char *then;
    } cases[] = {
        {code_record(STREAM_UNLOAD, 2, 0x1100, 0, ""), "nothing"},
        {code_record(STREAM_UNLOAD, 2, 0x1110, 0, ""), "f"},
        {code_record(STREAM_LOAD, 2, 0x1100, 0x1200, "g"), "g"},
        {code_record(STREAM_LOAD, 2, 0x11ff, 0x1300, "g"), "nothing"},
        {code_record(STREAM_LOAD, 2, 0x1000, 0x1101, "g"), "nothing"},
        {code_record(STREAM_LOAD, 2, 0x1000, 0x1100, "g"), "f"},
        {code_record(STREAM_LOAD, 2, 0x1200, 0x1300, "g"), "f"},
        {name_record(2, 2, "another", true), "f"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
        apply(&tasks, code_record(STREAM_LOAD, 2, 0x1100, 0x1200, "f"));
        apply(&tasks, cases[i].change);
        assert_string_equal(code_at(scene_of(&tasks, 2, 3).kernel, 0x1180), cases[i].then);
    }
}

TEST(a_held_space_keeps_its_loaded_code)
{
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    apply(&tasks, code_record(STREAM_LOAD, STREAM_NOBODY, 0x100, 0x200, "first"));
    apply(&tasks, task_record(STREAM_FORK, 2, 2));
    struct stream_space *kernel = stream_space_hold(scene_of(&tasks, 2, 2).kernel);
    apply(&tasks, code_record(STREAM_LOAD, STREAM_NOBODY, 0x100, 0x200, "second"));
    assert_string_equal(code_at(scene_of(&tasks, 2, 2).kernel, 0x100), "second");
    assert_string_equal(code_at(kernel, 0x100), "first");
    stream_space_release(kernel);
}

TEST(a_dead_process_is_remembered_for_as_long_as_it_has_late_samples)
{
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    apply(&tasks, name_record(2, 2, "slow to end", true));
    apply(&tasks, mapping_record(2, PAGE, PAGE, "/file"));
    send(&tasks, STREAM_EXIT, 2, 2);
    for (uint32_t pid = 10; pid < 10000; pid++) {
        send(&tasks, STREAM_FORK, pid, pid);
        send(&tasks, STREAM_EXIT, pid, pid);
        if (pid % 250)
            continue;
        struct stream_scene late = scene_of(&tasks, 2, 2);
        CHECK(bytes_is(late.thread_name, "slow to end") && stream_space_find(late.process, PAGE));
    }
    CHECK(tasks.list.count < 600);
}

TEST(a_binary_is_forgotten_only_on_request_and_once_no_space_maps_it)
{
    for (int forgets = 0; forgets < 2; forgets++) {
        CLEANUP(stream_tasks_free)
        struct stream_tasks tasks = {.memory = forgets ? STREAM_FORGETS_TASKS_AND_BINARIES
                                                       : STREAM_FORGETS_TASKS};
        apply(&tasks, mapping_record(1, PAGE, PAGE, "/held"));
        struct stream_space *held = stream_space_hold(scene_of(&tasks, 1, 1).process);
        for (int i = 0; i < 2000; i++)
            apply(&tasks, mapping_record(1, PAGE, PAGE, text("/plugin%d", i)));
        CHECK(forgets ? tasks.binaries.list.count < 600 : tasks.binaries.list.count == 2001);
        assert_string_equal(tasks.binaries.list.data[0]->path, "/held");
        assert_string_equal(stream_space_find(held, PAGE)->binary->path, "/held");
        stream_space_release(held);
    }
}

static bool replay(void *tasks, struct stream_record *record, whet_error *err)
{
    return stream_tasks_apply(tasks, record, err);
}

TEST(a_restated_replay_has_the_living_and_those_that_just_died)
{
    whet_error err;
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    CLEANUP(stream_tasks_free) struct stream_tasks next = {0};
    struct stream_record file = mapping_record(1, PAGE, 3UL * PAGE, "/file");
    file.mapping.fingerprint.layout = 77;
    file.mapping.build_id = build_id_from(bytes_of("an id"));
    apply(&tasks, mapping_record(STREAM_NOBODY, 0x9000, PAGE, STREAM_KERNEL_PATH "_text"));
    apply(&tasks, code_record(STREAM_LOAD, STREAM_NOBODY, 0x100, 0x200, "bpf"));
    apply(&tasks, name_record(1, 1, "parent", true));
    apply(&tasks, file);
    apply(&tasks, mapping_record(1, 2UL * PAGE, PAGE, "/middle"));
    for (uint32_t pid = 2; pid <= 4; pid++) {
        struct stream_record end = task_record(STREAM_EXIT, pid, pid);
        end.time = 100UL * pid;
        send(&tasks, STREAM_FORK, pid, pid);
        if (pid == 2)
            apply(&tasks, name_record(2, 20, "survivor", false));
        apply(&tasks, end);
    }
    CHECK_OK(stream_tasks_restate(&tasks, 350,
                                  (struct stream_sink){.take = replay, .context = &next}, &err));

    struct stream_scene survivor = scene_of(&next, 2, 20);
    CHECK(bytes_is(survivor.thread_name, "survivor") && bytes_is(survivor.process_name, "parent"));
    assert_string_equal(stream_space_find(survivor.process, 2UL * PAGE)->binary->path, "/middle");
    const struct stream_map *rest = stream_space_find(survivor.process, 3UL * PAGE);
    CHECK(rest->offset == 2UL * PAGE && rest->binary->evidence.fingerprint.layout == 77);
    CHECK(bytes_is(build_id_bytes(&rest->binary->build_id), "an id"));
    assert_string_equal(code_at(survivor.kernel, 0x100), "bpf");
    CHECK(stream_space_find(survivor.kernel, 0x9000) != NULL);
    CHECK(process_of(&next, 1)->maps.count == 3 && process_of(&next, 4)->maps.count == 3);
    CHECK(process_of(&next, 3)->maps.count == 0);
}
