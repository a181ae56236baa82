/* SPDX-License-Identifier: MIT
 * Stitched stacks of clang compiling C++, against whole stacks that elfutils read through ptrace.
 */
#include <stdio.h>

#include "support/recording.h"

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

/* clang's stacks reach 165 KB, and the kernel's copy also stops at the first page that the program
 * has not touched, so almost none is whole without stitching. Between runs of this length the
 * complete share moves from 98.9 to 99.6%, so the floor is below the figure that the benchmark
 * measures on a longer one. */
TEST(stacks_of_clang_are_complete_and_right)
{
    sh("gcc -O2 -D_GNU_SOURCE -o witness $FIXTURES/stack_witness.c -ldw -lelf");
    char *witnessed = sh(
        "whet record -e context-switches -c 1 --ring-size 65536 -- ./witness clang++-22 -std=c++20 "
        "-O2 -DDEPTH=4 -c $SOURCE/bench/workloads/templates.cpp");
    struct score score = score_recording("perf.data", witnessed);
    double complete = 100.0 * (double)score.complete / (double)score.compared;
    double wrong = 100.0 * (double)score.wrong / (double)score.compared;
    printf("%zu of %zu stacks compared: %.2f%% complete, %.2f%% wrong\n", score.compared,
           score.stops, complete, wrong);
    CHECK(score.compared > 500 && score.compared * 100 >= score.stops * 95);
    CHECK(wrong <= 0.5);
    if (complete < 97.5)
        FAIL_SHARE("only %.2f%% of stacks are complete", complete);
}
