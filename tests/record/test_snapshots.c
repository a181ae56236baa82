/* SPDX-License-Identifier: MIT
 * What the pipeline makes of gaps, and of snapshots that are newer than their samples. It gets
 * made-up records of this very process, which maps two libraries by turns at one address. */
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "perf/data/encode.h"
#include "record/pipeline.h"
#include "record/sources/notes.h"
#include "support/stacks.h"

enum {
    PLUGIN_SIZE = 16 << 10,
    NO_SUCH_PID = 1 << 23,
};

static struct {
    struct perf_events events;
    struct record_options options;
    struct pipeline *pipeline;
    struct encoder round;
    struct record_result result;
    pid_t pid;
    int fd;
    uint8_t *plugin;
    uint64_t in_plugin; /* The address of either library's function. */
    uint64_t samples;
} rig;

static __attribute__((noinline)) void in_program(void)
{
    __asm__ volatile("nop");
}

static void load(const char *name)
{
    int fd = open(text("%s.so", name), O_RDONLY | O_CLOEXEC);
    rig.plugin = mmap(rig.plugin, PLUGIN_SIZE, PROT_READ | PROT_EXEC,
                      MAP_PRIVATE | (rig.plugin ? MAP_FIXED : 0), fd, 0);
    close(fd);
    CHECK(rig.plugin != MAP_FAILED);
}

static void begin(const char *plugin)
{
    whet_error err;
    sh("for name in old new; do test -e $name.so || gcc -O2 -shared -fPIC -DWORK=${name}_work "
       "\"$FIXTURES/plugin.c\" -o $name.so; done");
    load(plugin);
    rig.in_plugin = (uintptr_t)rig.plugin + strtoull(sh("nm old.so | grep old_work"), NULL, 16);
    const struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_PAGE_FAULTS,
                                         .sample_type = PERF_ENCODED_ALWAYS,
                                         .exclude_kernel = 1,
                                         .sample_id_all = 1};
    rig.events = (struct perf_events){0};
    rig.samples = 0;
    rig.pid = getpid();
    static char *const no_words[] = {NULL};
    rig.options = (struct record_options){
        .output = "perf.data", .command_line = no_words, .pids = &rig.pid, .pid_count = 1};
    rig.fd = open("perf.data", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    CHECK_OK(perf_events_add(&rig.events, &attr, &err));
    CHECK_OK(rig.pipeline = pipeline_open(&rig.options, &rig.events, NULL, rig.fd, &err));
}

static void add_of(uint32_t pid, uint32_t tid, struct stream_record record)
{
    record.mode = STREAM_MODE_USER;
    record.pid = pid;
    record.tid = tid;
    record.time = clock_now();
    CHECK(perf_record_encode(&rig.round, PERF_ENCODED_ALWAYS, &record));
}

static void add(struct stream_record record)
{
    add_of((uint32_t)rig.pid, (uint32_t)rig.pid, record);
}

/* Each sample weighs twice as much as the one before, so a sum of weights tells which they are. */
static struct stream_record sample_at(uint64_t address)
{
    return (struct stream_record){
        .kind = STREAM_SAMPLE, .sample = {.ip = address, .period = UINT64_C(1) << rig.samples++}};
}

static struct stream_record mapping_of(const char *name)
{
    return (struct stream_record){.kind = STREAM_MAPPING,
                                  .mapping = {.start = (uintptr_t)rig.plugin,
                                              .size = PLUGIN_SIZE,
                                              .path = bytes_of(sh("printf %%s $PWD/%s.so", name)),
                                              .executable = true}};
}

static struct stream_record name_of(const char *name, bool is_exec)
{
    return (struct stream_record){.kind = STREAM_NAME,
                                  .name = {.text = bytes_of(name), .is_exec = is_exec}};
}

static void add_gap(uint64_t since)
{
    struct note gap = note_of(NOTE_GAP);
    gap.since = since;
    gap.until = clock_now();
    put(&rig.round, &gap, sizeof gap);
}

/* As the recorder does, with an empty round after the full one. */
static void drain(void)
{
    whet_error err;
    uint64_t time = clock_now();
    for (int i = 0; i < 2; i++) {
        CHECK_OK(pipeline_add_round(
            rig.pipeline, (whet_bytes){rig.round.bytes.data, rig.round.bytes.count}, time, &err));
        rig.round.bytes.count = 0;
    }
}

static void attach(const char *plugin)
{
    begin(plugin);
    drain();
    drain();
}

static void end(void)
{
    whet_error err;
    drain();
    rig.result = (struct record_result){0};
    CHECK_OK(pipeline_finish(rig.pipeline, &(uint64_t){0}, &rig.result, &test_warnings, &err));
    pipeline_close(rig.pipeline);
    perf_events_free(&rig.events);
    vec_free(&rig.round.bytes);
    close(rig.fd);
}

/* `wanted` has the samples' functions in order. whet and perf must both find them. */
static void check_functions(const char *wanted)
{
    assert_string_equal(
        sh("perf script -F ip,sym | awk '{ sub(/^__/, \"\", $2); printf \"%%s \", $2 }'"),
        text("%s ", wanted));
    assert_string_equal(
        sh("whet convert --to folded | awk '{ sub(/^__/, \"\"); for (i = 0; $2; i++) { "
           "if ($2 %% 2) name[i] = $1; $2 = int($2 / 2) } } "
           "END { for (i = 0; i in name; i++) printf \"%%s \", name[i] }'"),
        text("%s ", wanted));
}

static void check_threads(const char *wanted)
{
    assert_string_equal(sh("perf script -F comm | awk '{ printf \"%%s \", $1 }'"),
                        text("%s ", wanted));
    assert_string_equal(
        sh("whet convert --to perf-script | awk '/page-faults/ { printf \"%%s \", $1 }'"),
        text("%s ", wanted));
}

TEST(a_library_that_is_swapped_in_a_gap_gives_no_wrong_name)
{
    attach("old");
    add(sample_at(rig.in_plugin));
    uint64_t since = clock_now();
    load("new");
    add(sample_at(rig.in_plugin));
    add(sample_at((uintptr_t)in_program));
    add(sample_at((uintptr_t)gnu_get_libc_version));
    add_gap(since);
    add(sample_at(rig.in_plugin));
    end();
    check_functions("old_work [unknown] in_program gnu_get_libc_version new_work");
    assert_int_equal(rig.result.totals.gaps, 1);
    CHECK_CONTAINS(attempt("whet flame -o flame.svg").err, "execs may have been lost 1 time,");
}

TEST(a_library_that_is_there_on_both_sides_of_a_gap_is_unknown_within_it)
{
    attach("old");
    uint64_t since = clock_now();
    add(sample_at(rig.in_plugin));
    add(mapping_of("old"));
    add(sample_at(rig.in_plugin));
    add_gap(since);
    add(sample_at(rig.in_plugin));
    end();
    check_functions("[unknown] [unknown] old_work");
}

TEST(a_snapshot_does_not_reach_back_across_a_mapping_or_a_later_gap)
{
    attach("old");
    add_gap(clock_now());
    add(sample_at(rig.in_plugin));
    load("new");
    add(mapping_of("new"));
    add(sample_at(rig.in_plugin));
    drain();
    drain();
    add_gap(clock_now());
    add(sample_at(rig.in_plugin));
    add(sample_at((uintptr_t)in_program));
    uint64_t since = clock_now();
    load("old");
    add_gap(since);
    add(sample_at(rig.in_plugin));
    end();
    check_functions("[unknown] new_work [unknown] in_program old_work");
}

/* The mapping's record reaches the pipeline only after the snapshot has been taken. */
TEST(attaching_names_no_sample_from_a_later_mapping)
{
    begin("new");
    add(sample_at(rig.in_plugin));
    add(sample_at((uintptr_t)in_program));
    struct encoder first = rig.round;
    rig.round = (struct encoder){0};
    add(mapping_of("new"));
    add(sample_at(rig.in_plugin));
    struct encoder second = rig.round;
    rig.round = first;
    drain();
    vec_free(&rig.round.bytes);
    rig.round = second;
    end();
    check_functions("[unknown] in_program new_work");
}

TEST(attaching_names_no_sample_from_a_later_program)
{
    begin("new");
    add(sample_at(rig.in_plugin));
    add(name_of("later", true));
    add(mapping_of("new"));
    add(sample_at(rig.in_plugin));
    end();
    check_functions("[unknown] new_work");
}

TEST(an_exec_that_is_lost_leaves_neither_the_name_nor_the_code)
{
    attach("new");
    add(name_of("earlier", true));
    add(mapping_of("old"));
    add(sample_at(rig.in_plugin));
    uint64_t since = clock_now();
    add(sample_at(rig.in_plugin));
    add_gap(since);
    add(sample_at(rig.in_plugin));
    end();
    check_functions("old_work [unknown] new_work");
    check_threads(text("earlier [unknown] %s", sh("printf %%s $(cat /proc/%d/comm)", rig.pid)));
}

/* /proc has another name for the process, so reading it would show. */
TEST(samples_after_an_exit_keep_the_threads_name)
{
    attach("old");
    add(name_of("leaving", true));
    add(mapping_of("new"));
    add((struct stream_record){.kind = STREAM_EXIT});
    add(sample_at(rig.in_plugin));
    add_of((uint32_t)rig.pid, STREAM_NOBODY, sample_at(rig.in_plugin));
    add_of(STREAM_NOBODY, STREAM_NOBODY, sample_at(1));
    /* Either of two threads that exit at once on a processor may be the one that goes on. */
    uint64_t time = clock_now();
    for (uint32_t pid = NO_SUCH_PID; pid < NO_SUCH_PID + 2; pid++) {
        struct stream_record both[] = {name_of(text("p%u", pid), true), {.kind = STREAM_EXIT}};
        for (size_t i = 0; i < COUNT_OF(both); i++) {
            both[i].pid = both[i].tid = pid;
            both[i].time = time;
            CHECK(perf_record_encode(&rig.round, PERF_ENCODED_ALWAYS, &both[i]));
        }
    }
    add_of(STREAM_NOBODY, STREAM_NOBODY, sample_at(1));
    end();
    check_functions("new_work new_work [unknown] [unknown]");
    check_threads("leaving leaving leaving [unknown]");
}
