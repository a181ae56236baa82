/* SPDX-License-Identifier: MIT
 * Functions of one name in several programs of one recording. */
#include "support/stacks.h"

#define SPIN "{ for (volatile long i = 0; i < 50000000; i = i + 1) {} }\n"

static void record_programs(void)
{
    write_file("common.c", bytes_of("void shared(void) " SPIN));
    write_file("a.c", bytes_of("void shared(void);\nvoid own(void) " SPIN
                               "int main(void) { own(); shared(); }\n"));
    sh("cp a.c b.c; for name in a b; do gcc -g $name.c common.c -o $name; done;"
       "whet record -F 4000 -- sh -c './a; ./b'");
}

TEST(only_functions_from_different_sources_get_their_modules)
{
    record_programs();
    char *stacks = folded("perf.data --root process");
    CHECK(samples_matching(stacks, "^a;_start;.*;main;own@a$") > 0);
    CHECK(samples_matching(stacks, "^b;_start;.*;main;own@b$") > 0);
    CHECK(samples_matching(stacks, "^a;_start;.*;main;shared$") > 0);
    CHECK(samples_matching(stacks, "^b;_start;.*;main;shared$") > 0);
    assert_string_equal(
        sh("whet diff --json perf.data perf.data | "
           "jq -r '.rows[].function | select(test(\"^(main|own|shared)\"))' | sort"),
        "main@a\nmain@b\nown@a\nown@b\nshared\n");
}
