/* SPDX-License-Identifier: MIT
 * Files with the same bytes have the same peak memory, however they were written. */
#include <stdlib.h>

#include "support/support.h"

#define SOURCE_FILE "$FIXTURES/scattered_reads.c"
#define IN_LARGE_WRITES "dd status=none bs=256K"
#define PAGE_BY_PAGE "dd status=none bs=4K"

/* Without levelling, the second is about half of the first where files get large folios. */
static void check_same_memory(const char *arguments)
{
    double ratio = strtod(sh("whet bench --json --min-rounds 5 --max-rounds 5 %s | "
                             "jq '.commands[1].metrics[\"peak-memory\"].change.ratio'",
                             arguments),
                          NULL);
    if (!(ratio > 0.9 && ratio < 1.1))
        FAIL("the ratio of peak memories is %g for %s", ratio, arguments);
}

static void copy_in_two_ways(const char *file)
{
    sh("rm -rf a b; mkdir a b; " IN_LARGE_WRITES " <%s >a/%s; " PAGE_BY_PAGE
       " <%s >b/%s; chmod +x a/* b/*",
       file, file, file, file);
}

TEST(programs_are_levelled_wherever_they_are_named)
{
    sh("gcc -O2 -DLIBRARY -DPROGRAM " SOURCE_FILE " -o app");
    static const char *const ways[] = {
        "a/app b/app",
        "-w 0 a/app b/app",
        "-w 0 --shell 'true && a/app' 'true && b/app'",
        "-p '" IN_LARGE_WRITES " if=app of=a/app' -p '" PAGE_BY_PAGE
        " if=app of=a/app' a/app a/app",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        copy_in_two_ways("app");
        check_same_memory(ways[i]);
    }
}

TEST(libraries_are_levelled_too)
{
    sh("gcc -O2 -DLIBRARY -shared -fPIC " SOURCE_FILE " -o libtable.so;"
       "gcc -O2 -DPROGRAM " SOURCE_FILE " -L. -ltable -o app");
    copy_in_two_ways("libtable.so");
    check_same_memory(
        "--shell 'LD_LIBRARY_PATH=a ./app slow; :' 'LD_LIBRARY_PATH=b ./app slow; :'");
}

TEST(a_program_that_does_not_change_is_reloaded_only_once)
{
    sh("gcc -O2 -DLIBRARY -DPROGRAM " SOURCE_FILE " -o app");
    copy_in_two_ways("app");
    const char *reloads =
        sh("ASAN_OPTIONS=detect_leaks=0 strace -f -y -e trace=fdatasync -o calls "
           "whet bench --min-rounds 4 --max-rounds 4 a/app b/app >table; grep -c /a/app calls");
    assert_int_equal(strtol(reloads, NULL, 10), 1);
}
