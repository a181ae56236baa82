/* SPDX-License-Identifier: MIT
 * `whet convert --to perf-script` on recordings that are made up, so that every byte is known. */
#include <fcntl.h>
#include <unistd.h>

#include "perf/data/writer.h"
#include "support/support.h"

#define CONVERT "whet convert --to perf-script"

struct maker {
    struct perf_events events;
    struct perf_writer *writer;
    int fd;
    uint64_t time;
};

static void start(struct maker *m, uint64_t sample_type)
{
    static char *const command_line[] = {"test", NULL};
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE, .sample_type = sample_type};
    whet_error err;
    *m = (struct maker){.fd = open("perf.data", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
    CHECK_OK(perf_events_add(&m->events, &attr, &err));
    CHECK_OK(perf_events_rename(&m->events, 0, bytes_of("ticks"), &err));
    CHECK_OK(m->writer = perf_writer_open(m->fd, "perf.data", &m->events, command_line, &err));
}

static void add(struct maker *m, enum stream_kind kind, uint32_t pid, struct stream_record record)
{
    whet_error err;
    record.kind = kind;
    record.mode = STREAM_MODE_USER;
    record.pid = record.tid = pid;
    record.time = m->time += 1000;
    CHECK_OK(perf_writer_add(m->writer, &record, &err));
}

static void add_map(struct maker *m, uint32_t pid, uint64_t address, const char *path)
{
    struct stream_mapping map = {
        .start = address, .size = 0x1000, .path = bytes_of(path), .executable = true};
    add(m, STREAM_MAPPING, pid, (struct stream_record){.mapping = map});
}

/* Its chain is unfinished, and its branch was mispredicted and took 9 cycles. */
static void add_sample(struct maker *m, uint32_t pid, uint64_t ip, size_t branches)
{
    struct stream_frame frames[] = {{.address = ip, .exact = true}, {.address = ip + 0x20}};
    const struct stream_branch branch = {.from = ip + 8, .to = ip, .mispredicted = 1, .cycles = 9};
    struct stream_sample sample = {.ip = ip,
                                   .period = 7,
                                   .frames = frames,
                                   .depth = COUNT_OF(frames),
                                   .is_truncated = true,
                                   .branches = &branch,
                                   .branch_count = branches};
    add(m, STREAM_SAMPLE, pid, (struct stream_record){.sample = sample});
}

static void finish(struct maker *m)
{
    whet_error err;
    CHECK_OK(perf_writer_flush(m->writer, &err));
    perf_writer_close(m->writer);
    perf_events_free(&m->events);
    close(m->fd);
}

static void make_recording(uint64_t more_fields)
{
    struct maker m;
    start(&m, PERF_SAMPLE_CALLCHAIN | more_fields);
    add(&m, STREAM_NAME, 1, (struct stream_record){.name.text = bytes_of("#a\nb")});
    add_map(&m, 1, 0x1000, "/no/a\nb");
    add_map(&m, 2, 0x2000, "/no/c");
    add_sample(&m, 1, 0x1010, 1);
    add_sample(&m, 3, 0x3010, 0);
    add_sample(&m, 1, 0x1020, 1);
    add_sample(&m, 2, 0x2010, 1);
    add_sample(&m, 1, 0x1030, 1);
    add_map(&m, 1, 0x1000, "/no/d");
    add_sample(&m, 1, 0x1040, 1);
    finish(&m);
}

static char *mapping(int pid, const char *path)
{
    return text("PERF_RECORD_MMAP2 %d/%d: [0x%d000(0x1000) @ 0 00:00 0 0]: r-xp %s\n", pid, pid,
                pid, path);
}

static char *sample(unsigned ip)
{
    return text("\n\t%16x\n\t%16x\n 0x%x/0x%x/M/-/-/9/ \n", ip, ip + 0x20, ip + 8, ip);
}

TEST(mappings_are_repeated_when_the_process_or_its_code_changes)
{
    make_recording(PERF_SAMPLE_BRANCH_STACK);
    const char *first = mapping(1, "/no/a\\x0ab"), *second = mapping(2, "/no/c");
    assert_string_equal(sh(CONVERT), text("%s%s%s%s%s%s%s%s%s", first, sample(0x1010),
                                          sample(0x1020), second, sample(0x2010), first,
                                          sample(0x1030), mapping(1, "/no/d"), sample(0x1040)));
    assert_string_equal(sh(CONVERT " --pid 2"), text("%s%s", second, sample(0x2010)));
    assert_string_equal(sh(CONVERT " --thread $'#a\\nb'"), sh(CONVERT " --tid 1 -e ticks"));
}

TEST(without_branches_samples_have_headings_and_names)
{
    make_recording(0);
    assert_string_equal(sh(CONVERT " --pid 2"),
                        ":2     2/2     [000]     0.000007:          7 ticks: \n"
                        "\t              10 [c] (/no/c)\n"
                        "\t              2f [c] (/no/c)\n"
                        "\t               0 [truncated] ([unknown])\n\n");
    char *named = sh("cat perf.data | " CONVERT " - --pid 1 --samples");
    CHECK_CONTAINS(named, "\n\\x23a\\x0ab     1/1     [000]     0.000006:          1 ticks: \n");
    CHECK_CONTAINS(named, " (/no/a\\x0ab)\n");
}

static void check_refused(const char *arguments, int status, const char *cause)
{
    struct outcome outcome = attempt(CONVERT " %s", arguments);
    CHECK_CONTAINS(outcome.err, cause);
    assert_int_equal(outcome.status, status);
    assert_string_equal(outcome.out, "");
}

TEST(an_empty_result_names_its_cause)
{
    make_recording(PERF_SAMPLE_BRANCH_STACK);
    check_refused("--pid 3 -o out", 1, "none of the chosen samples has a branch");
    sh("test ! -e out");
    check_refused("--pid 4", 1, "no sample is from that process");
    check_refused("-e cycles", 1, "no event 'cycles'");
    check_refused("--focus absent", 1, "--focus 'absent'");
    check_refused("<(echo 'main 1')", 1, "not perf.data");
    check_refused("/dev/null", 1, "it is empty");
}

TEST(flags_that_cannot_apply_are_usage_errors)
{
    make_recording(PERF_SAMPLE_BRANCH_STACK);
    check_refused("--root thread", 2, "--root");
    check_refused("--annotate", 2, "--annotate");
    check_refused("perf.data perf.data", 2, "one recording");
    check_refused("--samples", 2, "--samples");
    check_refused("--no-inline", 2, "--no-inline");
    check_refused("--debug-dir .", 2, "--debug-dir");
    check_refused("-j 2", 2, "--jobs");
}
