/* SPDX-License-Identifier: MIT
 * The model's events, labels, recordings and times, and the cache and batches of stacks. */
#include "profile/stack_batch.h"
#include "profile/stack_cache.h"
#include "support/support.h"

static whet_error err;

static struct profile *new_profile(void)
{
    struct profile *profile = profile_open(&err);
    CHECK_OK(profile);
    return profile;
}

static uint32_t intern(struct profile *profile, const char *string)
{
    uint32_t id;
    CHECK_OK(strings_intern(&profile->strings, bytes_of(string), &id, &err));
    return id;
}

static uint32_t declare(struct profile *profile, enum profile_event_kind kind, const char *unit)
{
    uint32_t id;
    CHECK_OK(profile_declare_event(profile, bytes_of("e"), kind, weight_unit_named(bytes_of(unit)),
                                   &id, &err));
    return id;
}

static uint32_t intern_set(struct profile *profile, const struct profile_label *labels,
                           size_t count)
{
    uint32_t id;
    CHECK_OK(profile_intern_label_set(profile, labels, count, &id, &err));
    return id;
}

static char *describe_set(const struct profile *profile, uint32_t id)
{
    struct profile_label_set set = profile->label_sets.data[id];
    char *all = "";
    for (uint32_t i = 0; i < set.count; i++) {
        struct profile_label label = profile->all_labels.data[set.first + i];
        all = text("%s%.*s=%.*s%s%.*s ", all, BYTES(profile_string(profile, label.key)),
                   BYTES(profile_string(profile, label.text)),
                   label.text ? "" : text("%" PRIu64, label.number),
                   BYTES(profile_string(profile, label.unit)));
    }
    return all;
}

TEST(an_event_is_its_name_and_unit_and_loses_a_disputed_kind)
{
    struct profile *p = new_profile();
    uint32_t time = declare(p, PROFILE_EVENT_WALL, "nanoseconds");
    uint32_t joules = declare(p, PROFILE_EVENT_COUNT, "joules");
    assert_int_not_equal(declare(p, PROFILE_EVENT_COUNT, "watts"), joules);
    assert_int_equal(declare(p, PROFILE_EVENT_WALL, "nanoseconds"), time);
    assert_int_equal(p->events.data[time].kind, PROFILE_EVENT_WALL);
    assert_int_equal(p->events.data[time].unit.kind, UNIT_NANOSECONDS);
    assert_int_equal(p->events.data[joules].unit.kind, UNIT_OTHER);
    CHECK(bytes_is(p->events.data[joules].unit.name, "joules"));
    declare(p, PROFILE_EVENT_CPU, "nanoseconds");
    declare(p, PROFILE_EVENT_WALL, "nanoseconds");
    assert_int_equal(p->events.data[time].kind, PROFILE_EVENT_UNKNOWN);
    profile_close(p);
}

TEST(a_task_is_the_common_keys_of_any_set_of_labels)
{
    struct profile *p = new_profile();
    const struct profile_label labels[] = {
        {.key = intern(p, "tid"), .number = 8},
        {.key = intern(p, "thread"), .text = intern(p, "worker")},
        {.key = intern(p, "size"), .number = 64, .unit = intern(p, "bytes")},
        {.key = intern(p, "pid"), .text = intern(p, "none")},
        {.key = intern(p, "tid"), .number = 9},
    };
    uint32_t all = intern_set(p, labels, 5), task_only;
    assert_string_equal(describe_set(p, all), "thread=worker tid=9 size=64bytes pid=none ");
    struct profile_task task = profile_task_of(p, all);
    CHECK(task.tid == 9 && task.thread == labels[1].text && !task.pid && !task.process);

    task.tid = 8;
    CHECK_OK(profile_intern_task(p, task, &task_only, &err));
    assert_int_equal(intern_set(p, labels, 2), task_only);
    assert_int_not_equal(intern_set(p, labels, 3), task_only);
    assert_int_equal(intern_set(p, labels, 5), all);
    CHECK_OK(profile_intern_task(p, (struct profile_task){0}, &task_only, &err));
    assert_int_equal(task_only, 0);
    profile_close(p);
}

TEST(recordings_merge_to_the_earliest_start_and_what_they_agree_on)
{
    struct profile *p = new_profile();
    uint32_t app = intern(p, "app"), east = intern(p, "east"), west = intern(p, "west");
    const struct profile_recording recordings[] = {
        {.format = "a", .duration = 1, .host = east},
        {.format = "b", .start = 50, .duration = 2, .host = west, .command = app},
        {.format = "a", .start = 70, .duration = 4, .host = east, .command = app},
        {.format = "a"},
    };
    assert_null(profile_merge_recordings(p, NULL).format);
    for (size_t i = 0; i < COUNT_OF(recordings); i++)
        CHECK_OK(profile_add_recording(p, recordings[i], &err));
    struct profile_recording all = profile_merge_recordings(p, NULL);
    CHECK(all.start == 50 && all.duration == 7 && all.host == 0 && all.command == app);
    struct profile_recording some = profile_merge_recordings(p, "a");
    CHECK(some.start == 70 && some.duration == 5 && some.host == east);
    profile_close(p);
}

TEST(cached_stacks_are_those_that_interning_gives)
{
    struct profile *p = new_profile();
    stack_cache cache = {0};
    uint64_t seed = 5, hits = 0;
    for (int round = 0; round < 500; round++) {
        uint32_t cached = 0, plain = 0;
        for (size_t depth = 0, count = random_below(&seed, 6); depth < count; depth++) {
            uint32_t location = (uint32_t)random_below(&seed, 4);
            struct stack_key key = {.value = location / 2, .tag = location % 2};
            bool is_known = stack_cache_find(&cache, depth, key, &cached);
            hits += is_known;
            CHECK_OK(
                (is_known || stack_cache_add(&cache, p, depth, key, location, &cached, &err)) &&
                profile_intern_stack(p, plain, location, &plain, &err));
            assert_int_equal(cached, plain);
        }
    }
    CHECK(hits > 50);
    vec_free(&cache);
    profile_close(p);
}

enum {
    DEEPEST_PATH = 40,
};

/* Keeps some outer frames of the path, and goes on with few enough choices that paths recur. */
static size_t change_path(uint64_t *seed, uint32_t *path, size_t *depth)
{
    size_t shared =
        random_below(seed, 4) ? 0 : random_below(seed, MIN(*depth, (size_t)DEEPEST_PATH) + 1);
    *depth = shared + random_below(seed, DEEPEST_PATH + 1 - MIN(shared, (size_t)DEEPEST_PATH));
    for (size_t i = shared; i < *depth; i++)
        path[i] = random_below(seed, 3) ? 0 : (uint32_t)random_below(seed, 3);
    return shared;
}

TEST(a_batch_gives_stacks_the_indexes_that_they_get_one_by_one)
{
    struct profile *single = new_profile(), *batched = new_profile();
    struct stack_batch batch = {0};
    uint32_t path[DEEPEST_PATH] = {0}, wanted[STACK_BATCH_PATHS] = {0};
    uint64_t seed = 7;
    bool has_looked_ahead = false;
    for (size_t i = 0, depth = 0; i < 30000; i++) {
        size_t shared = change_path(&seed, path, &depth);
        uint32_t *stack = &wanted[batch.count];
        uint32_t *room = stack_batch_add(&batch, shared, depth, &err);
        CHECK_OK(room);
        memcpy(room + shared, path + shared, (depth - shared) * sizeof *path);
        *stack = 0;
        for (size_t k = 0; k < depth; k++)
            CHECK_OK(profile_intern_stack(single, *stack, path[k], stack, &err));
        if (!stack_batch_is_full(&batch) && random_below(&seed, 100))
            continue;
        has_looked_ahead |= batch.looks_ahead;
        CHECK_OK(stack_batch_intern(&batch, batched, &err));
        assert_int_equal(batched->stacks.count, single->stacks.count);
        for (size_t k = 0; k < batch.count; k++)
            assert_int_equal(stack_batch_get(&batch, k), wanted[k]);
        stack_batch_clear(&batch);
    }
    CHECK(has_looked_ahead);
    assert_memory_equal(batched->stacks.data, single->stacks.data,
                        batched->stacks.count * sizeof *batched->stacks.data);
    stack_batch_free(&batch);
    profile_close(single);
    profile_close(batched);
}
