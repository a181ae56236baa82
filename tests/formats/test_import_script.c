/* SPDX-License-Identifier: MIT
 * perf script text as a profile: what stock perf prints against the recording that it came from,
 * and lines that are written out here. */
#include "formats/formats.h"
#include "perf/script/reader.h"
#include "support/stacks.h"

#define CONVERT "whet convert --to folded "
#define PERF_SCRIPT "DEBUGINFOD_URLS= perf script "
#define PROGRAM "a b (c)/my app 12"
#define HEADER "app 7 1.000000: 5 cycles:\n"

/* perf and whet choose differently among the aliases of libc and the kernel, so this leaves of
 * folded stacks the root and the program's own functions. */
static const char own_frames[] =
    "awk '{ weight = $NF; sub(/ [0-9]+$/, \"\"); n = split($0, f, \";\"); s = f[1];"
    " for (i = 2; i <= n; i++) if (f[i] ~ /^(main|help|work)$/) s = s \";\" f[i];"
    " sum[s] += weight } END { for (s in sum) printf \"%s %.0f\\n\", s, sum[s] }' | sort";

static void record(void)
{
    sh("test -e flat.data || { mkdir 'a b (c)' && gcc -O1 -g -fno-omit-frame-pointer -D_GNU_SOURCE "
       "-pthread $FIXTURES/two_named_threads.c -o '" PROGRAM "' && "
       "whet record -q -o unwound.data -- './" PROGRAM "' && "
       "perf record -q -e cpu-clock,page-faults -F 997 -g -o chains.data './" PROGRAM "' && "
       "perf record -q -e cpu-clock -F 199 --call-graph dwarf -o copies.data './" PROGRAM "' && "
       "perf record -q -e cpu-clock -F 997 -o flat.data './" PROGRAM "'; }");
}

static void check_same(const char *name, const char *fields, const char *flags)
{
    char *want = sh(CONVERT "--no-inline %s %s.data | %s", flags, name, own_frames);
    CHECK_CONTAINS(want, ";work ");
    sh(PERF_SCRIPT "--no-inline -i %s.data %s >script.txt", name, fields);
    struct outcome got = attempt(CONVERT "%s script.txt | %s", flags, own_frames);
    assert_string_equal(got.out, want);
    CHECK_LACKS(got.err, "dropped");
}

TEST(text_gives_the_stacks_and_weights_of_its_recording)
{
    record();
    static const char *const names[] = {"unwound", "chains", "flat"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        check_same(names[i], "", "--root thread -e cpu-clock");
        check_same(names[i], "--header --show-mmap-events --show-task-events",
                   "--root process -e cpu-clock");
        check_same(names[i], "-F +pid,+misc --ns",
                   "--root thread -e cpu-clock --process 'my app 12' --thread helper");
        check_same(names[i], "-F comm,tid,event,ip,sym", "--root thread -e cpu-clock --samples");
    }
    check_same("flat", "-F comm,period,ip,sym,dso", "--root thread");
    check_same("unwound", "-F comm,ip,sym", "--root thread --samples");
}

TEST(events_and_their_units_stay_apart)
{
    record();
    const char *events = "jq -c '[.events[] | select(.samples > 0)] | sort'";
    assert_string_equal(sh(PERF_SCRIPT "-i chains.data | whet report --json - | %s", events),
                        sh("whet report --json chains.data | %s", events));
}

TEST(modules_inlined_calls_and_lines_are_those_of_the_recording)
{
    record();
    const char *rows = "jq -c '[.rows[] | select(.function == \"spin\" and .self > 0) | "
                       "[.module, .file, .line, .inlined, .self, .self_samples]] | sort'";
    char *want = sh("whet report --json --lines copies.data | %s", rows);
    CHECK_CONTAINS(want, PROGRAM);
    assert_string_equal(sh(PERF_SCRIPT "-i copies.data -F +srcline --full-source-path | "
                                       "head -c -2 | whet report --json --lines - | %s",
                           rows),
                        want);
}

TEST(whets_own_text_reads_back)
{
    record();
    assert_string_equal(
        sh("whet convert --to perf-script unwound.data | " CONVERT "--annotate --root thread -"),
        sh(CONVERT "--annotate --root thread unwound.data"));
}

static struct outcome convert(const char *flags, const char *input)
{
    write_file("in", bytes_of(input));
    return attempt(CONVERT "%s in", flags);
}

static void check_reads_as(const char *flags, const char *input, const char *expected)
{
    struct outcome outcome = convert(flags, input);
    assert_string_equal(outcome.out, expected);
    CHECK_LACKS(outcome.err, "dropped");
}

TEST(thread_names_hold_anything)
{
    static const char *const names[] = {"my app 12", "12",    "a 1.5: b", "x [003]", "#1",
                                        "dd",        "cc1 U", "a: b",     "|",       "0x1/2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *want = text("%s;f 3\n", names[i]);
        check_reads_as("--root thread --tid 42",
                       text("%s    42 [001] 9.000001: 3 cycles:\n\t1 f (/m)\n", names[i]), want);
        check_reads_as("--root thread --pid 41",
                       text("%16s 41/42 9.000001: 3 cycles: %16x f (/m)\n", names[i], 1), want);
    }
}

TEST(a_process_has_its_first_threads_name)
{
    check_reads_as("--root process",
                   "worker 7/8 1.0: cycles:\n\t1 f (/m)\n\nserver 7/7 2.0: cycles:\n\t1 g (/m)\n",
                   "server;f 1\nserver;g 1\n");
}

TEST(symbols_lose_only_offsets_versions_and_argument_lists)
{
    static const char *const cases[][2] = {
        {"f+0x1a (/a b (c)/m)", "f"},
        {"f+0x1a (/a (b/m)", "f"},
        {"f+0x1a (/m (deleted))", "f"},
        {"f+0x1a (/m) ilen: 1 insn: c3", "f"},
        {"a.B.c(int) ([JIT app cache])", "a.B.c(int)_[j]"},
        {"JS:*f /a.js:1 (/tmp/perf-7.map)", "JS:*f /a.js:1_[j]"},
        {"La/B;::c->La/D;::e (/tmp/perf-7.map)", "a/B:::c_[j];a/D:::e_[i]"},
        {"f (/a.js) (/tmp/perf-7.map)", "f (/a.js)_[j]"},
        {"memcpy@@GLIBC_2.14 (/m)", "memcpy"},
        {"memcpy@plt (/m)", "memcpy@plt"},
        {"_ZN1a1bEi (/m)", "a::b"},
        {"std::function<void (int)>::operator() (/m)", "std::function<void (int)>::operator()"},
        {"a::operator()(int (*)()) const (/m)", "a::operator()"},
        {"(anonymous namespace)::f(int) [clone .cold] (/m)", "(anonymous namespace)::f"},
        {"main.(*T).f (/m)", "main.(*T).f"},
        {"f(int)", "f"},
        {"read ([kernel.kallsyms])", "read_[k]"},
        {"read (/lib/modules/ext4.ko.xz)", "read_[k]"},
        {"[unknown] (/lib/libz.so.1)", "[libz.so.1]"},
        {"[unknown] ([unknown])", "[unknown]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_reads_as("--annotate", text(HEADER "\t10 %s\n", cases[i][0]),
                       text("%s 5\n", cases[i][1]));
}

TEST(only_a_frame_at_its_callers_address_is_inlined)
{
    const char *input = HEADER "\t10 a (inlined)\n\t10 b (/m)\n\t20 c (inlined)\n\t30 d (/m)\n";
    check_reads_as("--annotate", input, "d;c;b;a_[i] 5\n");
    check_reads_as("--no-inline", input, "d;c;b 5\n");
}

TEST(unfinished_chains_are_marked)
{
    check_reads_as("", HEADER "\t10 f (/m)\n\t0 [unknown] ([unknown])\n", "[truncated];f 5\n");
    check_reads_as("", HEADER "\t10 f (/m)\n\tffffffffffffffff [unknown] ([unknown])\n",
                   "[truncated];f 5\n");
    const char *chain = "{ printf '" HEADER "'; seq -f '\t%g f (/m)'";
    CHECK_CONTAINS(sh("%s 127; } | " CONVERT "-", chain), "[truncated];f");
    CHECK_LACKS(sh("%s 126; } | " CONVERT "-", chain), "[truncated]");
    CHECK_CONTAINS(
        attempt("{ printf '" HEADER "'; yes '\t1 f' | head -1100000; } | " CONVERT "-").err,
        "line 1: a call chain of more than 1048576 frames");
}

TEST(a_sample_is_at_its_ip_among_other_addresses)
{
    check_reads_as("", text("a 7 1.000000: 2 branches: %16x f (/m) => %16x g (/m)\n", 1, 2),
                   "f 2\n");
    check_reads_as("", text("a 7 1.000000: 2 faults: %16x d (/m) %16x f (/m)\n", 1, 2), "f 2\n");
}

TEST(a_sample_without_frames_still_counts)
{
    check_reads_as("", "# ===\nmy app 12 [000] 5.25: 2 raw_syscalls:sys_exit: NR 0 = 5\n",
                   "[unknown] 2\n");
}

static const char two_samples[] =
    "# ========\n# event : name = cycles, , size = 128\n#\n"
    "PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0x1000 <abcd>]: r-xp /m\n"
    "PERF_RECORD_COMM exec: app:7/7\nPERF_RECORD_FORK(7:8):(7:7)\n" HEADER
    "\t            1010 a+0x1\n  a.c:3 (inlined)\n\t            1010 b+0x1 (/m)\n  a.c:9\n"
    "\t            1020 main+0x2 (/m)\n  m[1020]\n 0x5030(/m)/0x5008(/m)/P/-/-/0/  "
    "0x1/0x2/M/-/-/1\n"
    "app 7/8 [001] 2.000000: 6 cycles:\n\t            1030 c+0x3 (/m)\n"
    "\t            1020 main+0x2 (/m)\n\n";

TEST(files_are_read_as_users_save_them)
{
    static const char *const changes[] = {
        "cat",         "sed 's/$/\\r/'", "sed '1s/^/\\xef\\xbb\\xbf/'",
        "gzip",        "expand",         "head -c -2",
        "sed '/^$/d'", "sed 's/$/ /'",   "sed '/^app/G'",
        "sed G",
    };
    write_file("clean", bytes_of(two_samples));
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        assert_string_equal(sh("%s <clean | " CONVERT "--annotate - 2>&1", changes[i]),
                            "main;b;a_[i] 5\nmain;c 6\n");
}

TEST(lines_that_end_in_cr_are_refused)
{
    struct outcome outcome = convert("", "app 7 1.000000: 5 cycles:\r\t1 f (/m)\r");
    CHECK_CONTAINS(outcome.err, "in: line 1: lines end in CR alone");
    assert_int_equal(outcome.status, 1);
}

TEST(damage_costs_only_its_sample_and_is_told)
{
    struct outcome outcome =
        convert("", HEADER "\t1 f (/m)\n\nWarning:\n\n\t2 g (/m)\n\n" HEADER "\t3 h (/m)\n\t4 ma");
    assert_string_equal(outcome.out, "f 5\n");
    CHECK_CONTAINS(outcome.err, "lines 4, 6");
    CHECK_CONTAINS(outcome.err, "cut short; dropped line 8 and the rest");
    write_file("clean", bytes_of(two_samples));
    outcome = attempt("head -c -2 clean | gzip | head -c -8 | " CONVERT "-");
    assert_string_equal(outcome.out, "main;b;a 5\n");
    CHECK_CONTAINS(outcome.err, "gzip data is cut short");
}

extern const struct format perf_script_format;

static bool count_sample(void *context, struct stream_record *record, whet_error *err)
{
    (void)err;
    if (record->kind == STREAM_SAMPLE)
        *(uint64_t *)context += record->sample.repeats + 1;
    return true;
}

/* The profile and the sample stream must agree on any input. */
static bool read_both_ways(whet_bytes input)
{
    whet_error err;
    write_file("in", input);
    perf_is_script(input);
    struct profile *profile = profile_open(&err);
    struct input *first = input_open("in", &err), *second = input_open("in", &err);
    CHECK(profile && first && second);
    struct perf_metadata metadata = {0};
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    uint64_t streamed = 0, imported = 0;
    bool ok = perf_script_read(first, &metadata, &tasks,
                               (struct stream_sink){.take = count_sample, .context = &streamed}, 0,
                               NULL, &err);
    CHECK(perf_script_format.read(profile, second, &(struct load_options){.inline_frames = true},
                                  &err) == ok);
    for (size_t i = 0; i < profile->samples.count; i++)
        imported += profile->samples.data[i].count;
    assert_int_equal(imported, streamed);
    if (!ok)
        CHECK_CONTAINS(err.message, "in: there are no samples");
    perf_metadata_free(&metadata);
    input_close(first);
    input_close(second);
    profile_close(profile);
    return ok;
}

TEST(cut_and_mutated_text_is_read_or_refused)
{
    whet_bytes whole = bytes_of(two_samples);
    size_t read = 0;
    for (size_t size = 0; size <= whole.size; size++)
        read += read_both_ways((whet_bytes){whole.data, size});
    CHECK(read > whole.size / 3);
    static const char bytes[] = "\n\n\t   ()[]/:.0x1f#-@<+\0\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char changed[sizeof two_samples];
        size_t size = whole.size;
        memcpy(changed, two_samples, sizeof changed);
        for (uint64_t edits = 1 + random_below(&seed, 6); edits-- > 0;) {
            size_t at = random_below(&seed, size), gap = random_below(&seed, 60);
            gap = gap < 30 ? MIN(gap, size - at - 1) : 0;
            memmove(changed + at, changed + at + gap, size - at - gap);
            size -= gap;
            changed[at] = bytes[random_below(&seed, sizeof bytes - 1)];
        }
        read_both_ways((whet_bytes){(const uint8_t *)changed, size});
    }
}
