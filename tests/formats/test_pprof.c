/* SPDX-License-Identifier: MIT
 * What whet writes as pprof, read back by Go's tools. */
#include "support/stacks.h"

#define PPROF "go tool pprof -symbolize=none"

/* The samples of a pprof file as sorted folded stacks. */
static char *folded_by_pprof(const char *path)
{
    return sh(PPROF " -sample_index=0 -traces %s | sed 's/ (inline)$//' | awk '"
                    "/^-+\\+/ { if (stack) sum[stack] += count; stack = \"\"; started = 1; next } "
                    "!started || $1 ~ /:$/ { next } "
                    "!stack { count = $1; stack = substr($0, 14); next } "
                    "{ stack = substr($0, 14) \";\" stack } "
                    "END { for (stack in sum) print stack, sum[stack] }' | LC_ALL=C sort",
              path);
}

TEST(a_recording_keeps_its_stacks_lines_labels_and_build_id)
{
    build_workload("workload", "gcc -O2");
    sh("whet record -e cpu-clock:u -- ./workload shares 200 && whet convert --to pprof -o cpu.pb");
    /* A sample in the loader gives its _start a module, which pprof keeps apart from the name. */
    assert_string_equal(folded_by_pprof("cpu.pb"),
                        sh("whet convert --to folded --samples | sed -E 's/@(ld-linux|libc)[^; "
                           "]*//g' | LC_ALL=C sort"));
    char *raw = sh(PPROF " -raw cpu.pb");
    CHECK_CONTAINS(raw, "samples/count cpu/nanoseconds");
    CHECK_CONTAINS(raw, "process:[workload] thread:[workload]");
    char *id = sh("readelf -n workload | awk '/Build ID/ { printf \"%%s\", $3 }'");
    CHECK_CONTAINS(sh(PPROF " -raw cpu.pb | grep -A 1 ^Mappings"), text("/workload %s ", id));
    char *call = sh("awk '/void inlined_part/ { start = NR } /CALL FROM INLINED PART/ "
                    "{ printf \"workload.c:%%d:5 s=%%d\", NR, start }' $FIXTURES/workload.c");
    CHECK_CONTAINS(sh(PPROF " -raw cpu.pb | sed -E 's/(:[0-9]+) s=/\\1:5 s=/;"
                            "s/(:[0-9]+:5):5/\\1/'"),
                   call);
    sh("cmp cpu.pb <(whet convert -j 1 --to pprof)");
    CHECK_LACKS(sh("whet convert --samples --to pprof -o few.pb && " PPROF " -raw few.pb"), "cpu/");
}

TEST(random_folded_stacks_come_back_the_same)
{
    uint64_t seed = 2;
    char *stacks = "";
    for (int line = 0; line < 300; line++) {
        stacks = text("%sroot", stacks);
        for (uint64_t depth = random_below(&seed, 12); depth > 0; depth--)
            stacks = text("%s;f é %" PRIu64, stacks, random_below(&seed, 200));
        stacks = text("%s %" PRIu64 "\n", stacks, 1 + random_below(&seed, 100000));
    }
    write_file("random.folded", bytes_of(stacks));
    sh("whet convert random.folded --to pprof -o random.pb");
    assert_string_equal(folded_by_pprof("random.pb"),
                        sh("whet convert random.folded --to folded | sed '/^#/d'"));
}

TEST(weights_that_pprof_cannot_hold_are_refused)
{
    struct outcome run = attempt("echo 'f 9223372036854775808' | whet convert - --to pprof");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "63 bits");
}
