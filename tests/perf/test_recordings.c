/* SPDX-License-Identifier: MIT
 * Recordings that perf makes here, against `perf script` and against known stacks. */
#include "formats/perf_data.h"
#include "support/recording.h"
#include "support/stacks.h"

#define PERF_RECORD "perf record -q -e cpu-clock:u -F 999 "

static void need_workload(void)
{
    if (attempt("test -e workload").status != 0)
        build_workload("workload", "gcc -O2");
}

static uint64_t samples_by_perf(const char *path)
{
    return strtoull(sh("perf script -G -F tid -i %s | wc -l", path), NULL, 10);
}

/* Each distinct chain of file offsets, with its count. perf prints a caller's as one less than its
 * return address, which is also what a profile keeps. */
static char *address_stacks_by_perf(const char *path)
{
    return sh(
        "perf script --no-inline -F ip --max-stack 1000 -i %s | awk -v RS= '{ $1 = $1; print }'"
        " | sort | uniq -c | awk '{ $1 = $1; print }'",
        path);
}

static char *address_stacks_by_whet(const char *path)
{
    whet_error err;
    struct profile *profile = profile_open(&err);
    struct input *in = input_open(path, &err);
    CHECK_OK(profile && in &&
             profile_import_perf(profile, in, &(struct load_options){0}, NULL, &err));
    byte_buffer lines = {0};
    for (size_t i = 0; i < profile->samples.count; i++) {
        const char *line = "";
        for (uint32_t at = profile->samples.data[i].stack; at; at = profile->stacks.data[at].caller)
            line = text("%s%s%" PRIx64, line, *line ? " " : "",
                        profile->locations.data[profile->stacks.data[at].location].address);
        for (uint64_t k = 0; k < profile->samples.data[i].count; k++)
            CHECK_OK(buffer_append(&lines, text("%s\n", line), strlen(line) + 1, &err));
    }
    write_file("stacks", (whet_bytes){lines.data, lines.count});
    vec_free(&lines);
    input_close(in);
    profile_close(profile);
    return sh("sort stacks | uniq -c | awk '{ $1 = $1; print }'");
}

TEST(python_unwinds_to_the_addresses_that_perf_finds)
{
    sh(PERF_RECORD "--call-graph dwarf,65528 -D 300 -o python.data python3.11d "
                   "$SOURCE/bench/workloads/interpreter.py 1.2");
    char *theirs = address_stacks_by_perf("python.data");
    write_file("theirs", bytes_of(theirs));
    write_file("ours", bytes_of(address_stacks_by_whet("python.data")));
    /* perf's unwinder gives up or goes astray in a few epilogues and stubs. Each stack that it
     * follows to one of our roots must be one of ours. */
    char *unexplained = sh(
        "awk 'NR == FNR { $1 = \"\"; ours[$0]; roots[$NF]; next }"
        " { n = $1; $1 = \"\"; all += n; if ($0 in ours) same += n; else if ($NF in roots) print }"
        " END { if (all < 100 || same < 0.95 * all) print same, \"of\", all }' "
        "ours theirs");
    assert_string_equal(unexplained, "");
    CHECK_SHARE(folded("python.data"), "^_start;", 99.5, 100);
}

TEST(files_pipes_and_compression_give_the_same_samples_as_perf)
{
    need_workload();
    const char *ways[] = {"-o a.data ./workload shares 200", "-z -o a.data ./workload shares 200",
                          "-o - ./workload shares 200 > a.data",
                          "-z -o - ./workload shares 200 > a.data"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        sh(PERF_RECORD "--call-graph dwarf %s", ways[i]);
        char *stacks = folded("a.data");
        assert_int_equal(samples_matching(stacks, "^"), samples_by_perf("a.data"));
        CHECK_SHARE(stacks, "^_start;.*;main;shares;three_quarters;inlined_part;spin", 65, 85);
        assert_string_equal(sh("cat a.data | whet convert --to folded --samples -"), stacks);
        assert_string_equal(sh("gzip -1 < a.data | whet convert --to folded --samples -"), stacks);
    }
}

TEST(a_pipe_from_this_machine_has_kernel_names)
{
    CHECK_SHARE(
        sh("perf record -q -e cpu-clock -g -o - dd if=/dev/zero of=/dev/null bs=1M count=5000 "
           "status=none | whet convert --to folded --samples -"),
        ";read_zero", 70, 100);
}

TEST(several_events_are_kept_apart)
{
    need_workload();
    sh("perf record -q -g -e cpu-clock:u,page-faults:u -c 100000 -e minor-faults/period=1/u "
       "./workload shares 100");
    assert_string_equal(
        sh("whet report --json | jq -r '.events[] | select(.samples > 0) | "
           "\"\\(.samples) \\(.name):\"' | sort"),
        sh("perf script -G -F event | sort | uniq -c | awk '{ print $1, $2 }' | sort"));
}

TEST(children_have_the_mappings_of_their_own_programs)
{
    need_workload();
    build_workload("other", "clang-22 -O2 -fuse-ld=lld -Dthree_quarters=other_work");
    sh(PERF_RECORD "--call-graph dwarf ./workload family 200");
    char *stacks = folded("--root process");
    CHECK_SHARE(stacks, "^workload;_start;.*;family;in_forked_child;spin", 40, 60);
    CHECK_SHARE(stacks, "^other;_start;.*;shares;other_work;", 28, 47);
}

TEST(attaching_repeats_mappings_without_harm)
{
    need_workload();
    /* perf dies of the signal with which it ends its command, if the process ends first. */
    sh("rm -f ready go; ./workload service 200 & %s; { %s; touch go; } & " PERF_RECORD
       "-o attached.data --call-graph dwarf -p $(pgrep -P $$ workload) -- bash -c 'touch started; "
       "sleep 1.5' || (($? == 143)); wait",
       until("test -e ready"), until("test -e started"));
    CHECK_SHARE(folded("attached.data --root thread"), "^early;.*;await_go;worker;spin", 20, 100);
}

/* A stack that is longer than the copy must not get a false root. */
TEST(a_short_copy_is_truncated_unless_other_samples_finish_it)
{
    need_workload();
    sh(PERF_RECORD "--call-graph dwarf -D 50 ./workload deep 400");
    CHECK_SHARE(folded("--no-stitch"), "^\\[truncated\\];(descend;)+spin", 97, 100);
    CHECK_CONTAINS(sh("whet report"), "truncated");

    sh(PERF_RECORD "--call-graph dwarf ./workload stairs 800");
    CHECK_SHARE(folded("--no-stitch"), "^\\[truncated\\];", 85, 100);
    char *stitched = folded("");
    CHECK_SHARE(stitched, "^_start;.*;main;stairs;(stairs_down;)+spin", 97, 100);
    CHECK(samples_matching(stitched, ";stairs;(stairs_down;){100}spin") > 0);
    CHECK(samples_matching(stitched, "(stairs_down;){101}") == 0);
}

/* Until perf exits, its header says that the data has size 0. */
TEST(a_killed_perf_leaves_a_readable_file)
{
    need_workload();
    sh("./workload shares 20000 & work=$!; " PERF_RECORD
       "--call-graph dwarf -o killed.data -p $work &"
       " %s; kill -KILL $! $work; wait",
       until("(( $(stat -c %s killed.data 2>/dev/null || echo 0) > 1000000 ))"));
    struct outcome read = attempt("whet convert --to folded --samples killed.data");
    CHECK_CONTAINS(read.err, "did not finish");
    CHECK_SHARE(read.out, ";three_quarters;inlined_part;spin", 95, 100);
}

static long peak_kib(const char *command)
{
    /* The sanitizer's quarantine would keep what we free. */
    return strtol(sh("ASAN_OPTIONS=quarantine_size_mb=0 /usr/bin/time -f %%M %s 2>&1 >/dev/null | "
                     "tail -n 1",
                     command),
                  NULL, 10);
}

/* Pages of a mapped input would count as ours. */
TEST(memory_does_not_grow_with_the_recording)
{
    need_workload();
    sh("perf record -q -e cpu-clock:u -F 4000 --call-graph dwarf,32768 -o long.data "
       "./workload shares 1000; head -c $(( $(stat -c %%s long.data) / 10 )) long.data > "
       "short.data");
    CHECK(strtol(sh("stat -c %%s long.data"), NULL, 10) > 50 << 20);
    CHECK(peak_kib("whet report long.data") < peak_kib("whet report short.data") + 10000);
}

static bool import(const char *path, whet_error *err)
{
    struct profile *profile = profile_open(err);
    struct input *in = input_open(path, err);
    CHECK(profile && in);
    bool ok = profile_import_perf(
        profile, in, &(struct load_options){.stitch = true, .warnings = &test_warnings}, NULL, err);
    input_close(in);
    profile_close(profile);
    return ok;
}

TEST(cut_and_damaged_files_end_in_a_warning_or_an_error)
{
    need_workload();
    sh(PERF_RECORD
       "-e page-faults:u --call-graph dwarf,256 -o 0.data ./workload threads 20; " PERF_RECORD
       "--call-graph dwarf,256 -o - ./workload threads 20 > 1.data; "
       "whet record -q -o 2.data -- ./workload threads 20");
    uint64_t seed = 5;
    whet_error err;
    for (int round = 0; round < 900; round++) {
        whet_bytes whole = read_file(text("%d.data", round % 3));
        take_warnings();
        if (round % 9 < 3) {
            /* A pipe may end after any record, and a file's last features are not needed. */
            size_t size = random_below(&seed, whole.size * 2 / 3) | 1;
            write_file("damaged", (whet_bytes){whole.data, size});
            CHECK_CONTAINS(import("damaged", &err) ? take_warnings() : err.message, "damaged: ");
            continue;
        }
        for (int i = 0; i < 6; i++) {
            uint64_t at = random_below(&seed, i % 2 ? whole.size : 500);
            ((uint8_t *)whole.data)[at] = (uint8_t)random_next(&seed);
        }
        write_file("damaged", whole);
        if (!import("damaged", &err))
            CHECK_CONTAINS(err.message, "damaged: ");
    }
}
