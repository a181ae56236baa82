/* SPDX-License-Identifier: MIT
 * Recordings of many JDKs and of async-profiler, against what JDK 25 printed for them. */
#include <stdlib.h>

#include "support/jfr.h"

#define ROWS_BY_NAME                                                                               \
    "awk '$2 + 0 && NF == 3 { n[$1] += $2; s[$1] += $3 } "                                         \
    "END { for (k in n) print k, n[k], s[k] }' | sort"

static char *path_of(const char *name)
{
    return corpus_path(text("jfr/%s", name));
}

static char *sound_files(void)
{
    char *names = sh("awk '$4 == \"ok\" { print $1 }' '%s'", path_of("cases.tsv"));
    CHECK(*names);
    return names;
}

/* The JDK reads later chunks with the first one's ids, metadata or clock. In these files that
 * changes its answer, so each chunk is put to it alone. */
static bool mixes_writers(const char *name)
{
    return strstr(name, "FastSlow") || strstr(name, "event-with-type-zero");
}

#define CHANGES_METADATA "jmc-flush_incremental_metadata.jfr"

TEST(summaries_are_the_oracles)
{
    for (char *rest = sound_files(), *name; (name = next_line(&rest));) {
        char *path = path_of(name);
        if (!mixes_writers(name)) {
            sh("whet jfr summary '%s' 2>&1 | diff - '%s.expected' >&2", path, path);
            continue;
        }
        assert_int_equal(split_chunks(path), 3);
        assert_string_equal(sh("whet jfr summary '%s' | " ROWS_BY_NAME, path),
                            sh("for n in 0 1 2; do %s summary chunk$n.jfr; done | " ROWS_BY_NAME,
                               jdk_command("jfr")));
    }
}

#define PRINT_SAMPLES "print --events jdk.ExecutionSample --stack-depth 4096"

TEST(samples_are_the_oracles)
{
    char *rest =
        sh("cd '%s' && ls *.samples.expected.xz | sed s/.samples.expected.xz//", path_of(""));
    for (char *name; (name = next_line(&rest));) {
        char *path = path_of(name);
        if (strcmp(name, CHANGES_METADATA) != 0)
            sh("xz -dc '%s.samples.expected.xz' | " EVENTS_SORTED
               " >theirs && whet jfr " PRINT_SAMPLES " '%s' | " EVENTS_SORTED " | cmp - theirs >&2",
               path, path);
    }
    assert_int_equal(split_chunks(path_of(CHANGES_METADATA)), 2);
    sh("for n in 0 1; do %s " PRINT_SAMPLES " chunk$n.jfr; done >theirs; whet jfr " PRINT_SAMPLES
       " whole.jfr | cmp - theirs >&2",
       jdk_command("jfr"));
}

TEST(every_event_and_type_is_printed_as_by_the_jdk)
{
    static const char *const names[] = {"jmc-9u0.jfr", "jmc-openjdk8u292.jfr",
                                        "grafana-nativemem.jfr.gz"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        split_chunks(path_of(names[i]));
        check_as_jdk("metadata whole.jfr", "cat");
        check_as_jdk("print whole.jfr", EVENTS_SORTED);
        check_as_jdk("print --json --stack-depth 1 whole.jfr", "sed 's,\\\\/,/,g'");
    }
}

TEST(a_profile_has_every_sample_with_any_number_of_threads)
{
    char *rest = sh("awk '$6 + 0 { print $1; print $6 }' '%s'", path_of("cases.tsv"));
    for (char *name; (name = next_line(&rest));) {
        const char *count = next_line(&rest), *path = path_of(name);
        if (mixes_writers(name))
            count = sh("whet jfr summary '%s' | awk '$1 == \"jdk.ExecutionSample\" { print $2 }'",
                       path);
        const char *fold = "whet convert --to folded --event ExecutionSample --root thread";
        char *total = sh("%s -j 1 '%s' >one && %s -j 3 '%s' | cmp - one && "
                         "awk '{ sum += $NF } END { print sum }' one",
                         fold, path, fold, path);
        assert_int_equal(strtol(total, NULL, 10), strtol(count, NULL, 10));
    }
}

TEST(wall_clock_samples_are_told_from_cpu_samples)
{
    char *path = path_of("jfrs-profiler-wall.jfr");
    const char *samples = "whet report --json --event %s '%s' | jq .samples";
    assert_string_equal(sh(samples, "wall", path), "8836\n");
    assert_string_equal(sh(samples, "cpu", path),
                        sh("xz -dc '%s.samples.expected.xz' | grep -c STATE_RUNNABLE", path));
    CHECK_CONTAINS(attempt("whet report '%s'", path).err, "this is wall-clock time");
    split_chunks(path_of("grafana-wall.jfr.gz"));
    assert_string_equal(sh("whet report --json --event wall whole.jfr | jq .total"),
                        sh("%s print --events WallClockSample whole.jfr | "
                           "awk '$1 == \"samples\" { sum += $3 } END { print sum }'",
                           jdk_command("jfr")));
}

TEST(native_and_kernel_frames_have_their_modules)
{
    char *rows = sh("whet report --json '%s' | jq -r '.rows[] | .module + \" \" + .function'",
                    path_of("jfrs-profiler-wall.jfr"));
    CHECK_CONTAINS(rows, "libc.so.6 __sched_yield\n");
    CHECK_CONTAINS(rows, "[java] java.lang.Thread.yield\n");
}

TEST(format_0_9_is_refused_by_name)
{
    struct outcome run = attempt("whet jfr summary '%s'", path_of("jmc-8u60.jfr"));
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "format 0.9 is not supported");
    CHECK_CONTAINS(attempt("whet report '%s'", path_of("jmc-8u60.jfr")).err, "format 0.9");
}

static long total_of(const char *arguments)
{
    return strtol(sh("cd %s && whet report --json %s | jq .total", corpus_path("jfr"), arguments),
                  NULL, 10);
}

TEST(each_file_gives_its_own_answer_to_a_choice)
{
    const char *newer = "speedscope-heavy.jfr", *older = "jmc-autobox_allocation.jfr";
    assert_int_equal(total_of(text("-e alloc %s %s", newer, older)),
                     total_of(text("-e alloc %s", newer)) + total_of(text("-e alloc %s", older)));
    CHECK_CONTAINS(
        attempt("cd %s && whet report grafana-wall.jfr.gz %s", corpus_path("jfr"), newer).err,
        "--samples merges");
    sh("whet convert --to pprof -o wall.pb %s", corpus_path("jfr/grafana-wall.jfr.gz"));
    assert_int_equal(total_of("$HOME/wall.pb"), total_of("grafana-wall.jfr.gz"));
}
