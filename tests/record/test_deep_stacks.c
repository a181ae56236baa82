/* SPDX-License-Identifier: MIT
 * Stitched stacks of running programs: of clang, against whole stacks that elfutils read through
 * ptrace, and of a program whose callers are known. */
#include <stdio.h>

#include "support/recording.h"
#include "support/stacks.h"
#include "support/traced.h"

struct score {
    size_t stops, compared, complete, wrong;
};

/* `truth` is the witness's addresses, innermost first. */
static void score_sample(const struct stream_record *record, char *truth, struct score *score)
{
    bool same = true, first = true;
    for (size_t i = 0; i < record->sample.depth; i++) {
        struct stream_frame frame = record->sample.frames[i];
        if (frame.kind != STREAM_FRAME_NATIVE)
            continue;
        same &= strtoull(truth, &truth, 16) == frame.address;
        if (first && !same)
            return; /* The stop's own sample was lost. */
        first = false;
    }
    score->compared++;
    score->complete += !record->sample.is_truncated;
    score->wrong += !same || (!record->sample.is_truncated && *truth);
}

static struct score score_recording(const char *path, char *witnessed)
{
    struct recording recording = read_recording(path);
    struct score score = {0};
    size_t next = 0;
    for (char *line; (line = next_line(&witnessed));) {
        uint64_t pid = strtoull(line, &line, 16), time = strtoull(line, &line, 16);
        score.stops++;
        const struct stream_record *last = NULL;
        for (; next < recording.count && recording.records[next].time <= time; next++)
            if (recording.records[next].kind == STREAM_SAMPLE && recording.records[next].tid == pid)
                last = &recording.records[next];
        if (last && !strstr(line, "unfinished"))
            score_sample(last, line, &score);
    }
    return score;
}

/* clang's stacks reach 165 KB, and it can go 64 KiB deeper and come back between two samples, so a
 * few of its callers are never seen. Naming the copy's size keeps BPF from copying more. */
TEST(stacks_of_clang_are_complete_and_right)
{
    sh("gcc -O2 -D_GNU_SOURCE -o witness $FIXTURES/stack_witness.c -ldw -lelf");
    char *witnessed =
        sh("whet record -e context-switches -c 1 --ring-size 65536 --stack-size 65000 -- ./witness "
           "clang++-22 -std=c++20 -O2 -DDEPTH=4 -c $SOURCE/bench/workloads/templates.cpp");
    struct score score = score_recording("perf.data", witnessed);
    double complete = 100.0 * (double)score.complete / (double)score.compared;
    double wrong = 100.0 * (double)score.wrong / (double)score.compared;
    printf("%zu of %zu stacks compared: %.2f%% complete, %.2f%% wrong\n", score.compared,
           score.stops, complete, wrong);
    CHECK(score.compared > 500 && score.compared * 100 >= score.stops * 95);
    CHECK(wrong <= 0.3);
    if (complete < 92)
        FAIL_SHARE("only %.2f%% of stacks are complete", complete);
}

static void need_fixture(void)
{
    sh("test -e user || { mkdir -m 777 user && cp $(command -v whet) user && "
       "gcc -O2 -g -fno-ipa-icf -fno-ipa-cp -fno-ipa-sra -fno-ipa-vrp -fno-optimize-sibling-calls "
       "-o user/deep_callers $FIXTURES/deep_callers.c; }");
}

/* An ordinary user has only the kernel's copy. */
static char *record_as_user(const char *mode)
{
    need_fixture();
    sh(IN_USER_FOLDER "./whet record -q -- ./deep_callers %s", mode);
    return folded("--no-inline user/perf.data");
}

/* Fails unless some stacks end in `leaf`, and most of those have `callers`. Samples from before
 * the first read may not, and on a busy machine that read comes late. */
static void check_callers(const char *stacks, const char *callers, const char *leaf)
{
    uint64_t all = samples_matching(stacks, leaf);
    uint64_t right = samples_matching(stacks, text("%s%s", callers, leaf));
    if (all < 20 || right * 2 < all)
        FAIL_SHARE("%" PRIu64 " of %" PRIu64 " stacks have %s:\n%s", right, all, callers, stacks);
}

#define CROSSED ";first;.*second_leaf|;second;.*first_leaf"

TEST(two_callers_never_get_each_other_s_samples)
{
    static const char *const modes[] = {"turns", "rare"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        char *stacks = record_as_user(modes[i]);
        assert_int_equal(samples_matching(stacks, CROSSED), 0);
        check_callers(stacks, ";(descend;){101}", "first_leaf");
    }
    for (int size = 8192; size < 65536; size += 57336) {
        sh("perf record -q -e cpu-clock:u -F 999 --call-graph dwarf,%d user/deep_callers turns",
           size);
        char *stacks = folded("--no-inline perf.data");
        CHECK(samples_matching(stacks, "descend;first_leaf") > 0);
        assert_int_equal(samples_matching(stacks, CROSSED), 0);
    }
}

TEST(deep_phases_between_shallow_ones_are_whole)
{
    check_callers(record_as_user("phases"), "^_start;.*;main;phases;(descend;){101}", "first_leaf");
}

TEST(a_handler_on_its_own_stack_gets_the_callers_that_it_interrupted)
{
    char *stacks = record_as_user("signals");
    assert_int_equal(samples_matching(stacks, "stay_quiet;.*first_leaf"), 0);
    check_callers(stacks, "^_start;.*;main;signals;raise_signal;.*", "first_leaf");
}

/* The program fails if its untouched page has been mapped. */
TEST(reading_a_stack_leaves_its_untouched_pages_alone)
{
    check_callers(record_as_user("untouched"), "^_start;.*;main;untouched;", "first_leaf");
}
