/* SPDX-License-Identifier: MIT
 * Real perf.data files from perf 3.2 to 6.16 and simpleperf, against what perf printed for them. */
#include <stdio.h>

#include "support/recording.h"

struct corpus_case {
    char *path;
    bool pipe, has_oracle;
    size_t samples;
    const char *fields;
};

static void for_each_case(void (*check)(const struct corpus_case *))
{
    char *rest = (char *)read_file(corpus_path("perf-data/cases.tsv")).data;
    size_t count = 0;
    for (char *line; (line = next_line(&rest));) {
        if (line[0] == '#')
            continue;
        struct corpus_case c = {.path = corpus_path(text("perf-data/%s", strsep(&line, "\t")))};
        c.pipe = strcmp(strsep(&line, "\t"), "pipe") == 0;
        c.has_oracle = strcmp(strsep(&line, "\t"), "none") != 0;
        c.samples = strtoull(strsep(&line, "\t"), NULL, 10);
        c.fields = line;
        check(&c);
        count++;
    }
    CHECK(count >= 39);
}

static void check_same_lines(const char *path, char *got, char *want)
{
    for (size_t number = 1;; number++) {
        const char *ours = next_line(&got), *theirs = next_line(&want);
        if (!ours && !theirs)
            return;
        if (!ours || !theirs || strcmp(ours, theirs) != 0)
            FAIL("%s: line %zu:\n got %.400s\nwant %.400s", path, number, ours ? ours : "nothing",
                 theirs ? theirs : "nothing");
    }
}

typedef void sample_printer(FILE *out, const struct corpus_case *c,
                            const struct recording *recording, const struct stream_record *record);

static char *print_samples(const struct corpus_case *c, sample_printer *print)
{
    struct recording recording = read_recording(c->path);
    FILE *out = fopen("printed", "w");
    CHECK(out != NULL);
    for (size_t i = 0; i < recording.count; i++)
        if (recording.records[i].kind == STREAM_SAMPLE)
            print(out, c, &recording, &recording.records[i]);
    fclose(out);
    return (char *)read_file("printed").data;
}

/* As `perf script` does, with single spaces, and with only the addresses of each branch. */
static void print_fields(FILE *out, const struct corpus_case *c, const struct recording *recording,
                         const struct stream_record *record)
{
    const struct stream_sample *sample = &record->sample;
    fprintf(out, "%d/%d", (int)record->pid, (int)record->tid);
    if (strstr(c->fields, "cpu"))
        fprintf(out, " [%03d]", (int)record->cpu);
    fprintf(out, " %" PRIu64 ".%09" PRIu64 ": %" PRIu64 " %s: %" PRIx64, record->time / 1000000000,
            record->time % 1000000000, sample->period, recording->event_names[record->event],
            sample->ip);
    for (size_t i = 0; i < sample->branch_count; i++)
        fprintf(out, " 0x%" PRIx64 "/0x%" PRIx64, sample->branches[i].from, sample->branches[i].to);
    fputc('\n', out);
}

static void check_samples(const struct corpus_case *c)
{
    if (strcmp(c->fields, "-") != 0)
        check_same_lines(c->path, print_samples(c, print_fields),
                         sh("xzcat '%s.samples.expected.xz' | sed -E 's,(0x[0-9a-f]+/0x[0-9a-f]+)/"
                            "[^ ]*,\\1,g; s/ +/ /g; s/^ //; s/ $//'",
                            c->path));
}

TEST(samples_are_those_of_perf_script_in_its_order)
{
    for_each_case(check_samples);
}

static void print_chain(FILE *out, const struct corpus_case *c, const struct recording *recording,
                        const struct stream_record *record)
{
    (void)c;
    if ((recording->attrs[record->event].sample_type & PERF_SAMPLE_READ) && record->event != 0)
        return; /* perf's dump has a sample once, however many counters it read. */
    CHECK(recording->attrs[record->event].sample_type & PERF_SAMPLE_CALLCHAIN);
    fprintf(out, "%" PRIu64 "\n", record->time);
    for (size_t i = 0; i < record->sample.depth; i++) {
        struct stream_frame frame = record->sample.frames[i];
        if (frame.exact)
            fprintf(out, "%s\n", frame.kind == STREAM_FRAME_KERNEL ? "kernel" : "user");
        fprintf(out, "%016" PRIx64 "\n", frame.address);
    }
    if (record->sample.is_truncated)
        fputs("truncated\n", out);
}

/* Takes a time and then a chain's words. It names the markers that frames follow, and tells of a
 * last word of zero or of as many frames as the kernel allows. */
#define READ_CHAINS                                                                                \
    "awk 'function end() { if (zero || frames == 127) print \"truncated\"; zero = frames = 0 } "   \
    "/^at / { end(); print $2; marker = \"\"; next } { zero = /^0+$/ } "                           \
    "/^f+80$/ { marker = \"kernel\"; next } /^f+e00$/ { marker = \"user\"; next } "                \
    "!zero { if (marker) print marker; marker = \"\"; frames++; print } END { end() }'"

static size_t files_with_chains;

static void check_chains(const struct corpus_case *c)
{
    if (attempt("test -e '%s.callchains.expected.xz'", c->path).status != 0)
        return;
    files_with_chains++;
    check_same_lines(c->path, print_samples(c, print_chain),
                     sh("xzcat '%s.callchains.expected.xz' | sed -nE 's/.*\\b([0-9]+) 0x[0-9a-f]+ "
                        "\\[0x.*RECORD_SAMPLE.*/at \\1/p; s/^\\.{5} +[0-9]+: //p' | " READ_CHAINS,
                        c->path));
}

TEST(call_chains_are_those_of_perfs_dump)
{
    for_each_case(check_chains);
    CHECK(files_with_chains >= 7);
}

static void check_report(const struct corpus_case *c)
{
    const char *command =
        text(c->pipe ? "cat '%s' | whet report --json -" : "whet report --json '%s'", c->path);
    char *got = sh("%s | jq '.events[].samples | select(. > 0)'", command);
    if (!c->has_oracle) {
        assert_int_equal(strtoull(got, NULL, 10), c->samples);
        return;
    }
    check_same_lines(c->path, got,
                     sh("awk '/ stats:/ { name = $1 } / SAMPLE events:/ && name != \"Aggregated\" "
                        "{ print $3 }' '%s.expected'",
                        c->path));
}

TEST(report_counts_each_event_as_perf_does)
{
    for_each_case(check_report);
}

TEST(only_private_record_types_cause_a_warning)
{
    take_warnings();
    read_recording(corpus_path("perf-data/fibo.compressed2.pipe.data"));
    read_recording(corpus_path("perf-data/quipper-intel_pt-4.14.data"));
    assert_string_equal(take_warnings(), "");
    read_recording(corpus_path("perf-data/simpleperf-perf_with_callchain_record.data"));
    CHECK_CONTAINS(take_warnings(), "skipped 40 unknown records");
}
