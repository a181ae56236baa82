/* SPDX-License-Identifier: MIT
 * Counts estimated from plain samples, which are made up here from a model of the time. */
#include <stdlib.h>

#include "support/profgen.h"

static const char source[] = "volatile unsigned long sink, n = 2000, odd = 1234567;\n"
                             "__attribute__((noinline)) void callee(void) { sink = 1; }\n"
                             "__attribute__((noinline)) void work(void) {\n"
                             "  for (unsigned long i = 0; i < n; i++) {\n"
                             "    if (i & 1)\n"
                             "      sink = ~i / odd / odd + 1;\n"
                             "    else\n"
                             "      sink += odd, sink += 3, callee();\n"
                             "    sink = i;\n"
                             "  }\n"
                             "}\n"
                             "void _start(void) {\n"
                             "  work();\n"
                             "  __asm__ volatile(\"mov x0, 0; mov x8, 93; svc 0\");\n"
                             "}\n";

/* One sample in each 97 units of time, of which a division takes 24 and anything else 1. */
static void make_samples(void)
{
    write_file("halves.c", bytes_of(source));
    trace_freestanding("halves", "aarch64", BY_LINE " halves.c");
    sh("llvm-objdump-22 -d halves | awk '/udiv/ { print $1 }' | tr -d : >divisions && "
       "awk -F/ 'FILENAME == \"divisions\" { slow[$1]; next } { sub(/^0+/, \"\", $2); "
       "for (time += $2 in slow ? 24 : 1; time >= 97; time -= 97) print \" \" $2 }' "
       "divisions trace.log >plain");
}

static double count_of(const char *offset)
{
    return strtod(sh("awk '/^[^ ]/ { inside = /^work:/ } inside && $1 == \"%s:\" { print $2 }' "
                     "profile",
                     offset),
                  NULL);
}

TEST(slow_instructions_do_not_make_a_block_hot)
{
    make_samples();
    CHECK(strtod(sh("grep -cFf divisions plain"), NULL) > 0.6 * strtod(sh("wc -l <plain"), NULL));
    struct outcome run = attempt("whet profgen -b halves plain --to llvm-text -o profile");
    CHECK_CONTAINS(run.err, "estimated from time");
    double divides = count_of("3"), adds = count_of("5"), both = count_of("6");
    if (!(divides > adds / 1.5 && divides < adds * 1.5 && both > 0.8 * (divides + adds) &&
          both < 1.25 * (divides + adds)))
        FAIL("%s", sh("cat profile"));
    CHECK_CONTAINS(sh("cat profile"), text(" callee:%.0f\n", adds));
}

TEST(plain_samples_merge_exactly_as_counts)
{
    make_samples();
    sh("split -n l/2 plain && whet profgen -b halves xaa --to counts -o first");
    assert_string_equal(profgen_text("-b halves first xab"), profgen_text("-b halves plain"));
}
