/* SPDX-License-Identifier: MIT
 * Reading GCC's sample profiles. */
#include "feedback/gcc/format.h"
#include "support/exact_branches.h"
#include "support/sample_profiles.h"

/* Writes 11.afdo, 12.afdo and 16.afdo, which have versions 1, 2 and 3. */
static void write_each_version(void)
{
    static bool is_done;
    if (is_done)
        return;
    trace_known_counts("program", "gcc -g");
    sh("for release in 11 12 16; do "
       "whet profgen -b program program.script --to gcc --gcc $release -o $release.afdo; done");
    is_done = true;
}

/* llvm-profdata reads only the version that create_gcov writes by default. */
TEST(a_profile_is_shown_as_llvm_profdata_shows_it)
{
    write_each_version();
    sh("{ printf 'adcg*704'; tail -c +9 11.afdo; } >branch.afdo");
    check_like_llvm("show", "branch.afdo | sort");
    assert_string_equal(sh("whet profdata show branch.afdo"), sh("whet profdata show 11.afdo"));
}

TEST(each_version_is_shown_and_compared_but_not_merged)
{
    write_each_version();
    assert_string_equal(sh("whet profdata show --json --topn 3 --detailed-summary 11.afdo"),
                        sh("whet profdata show --json --topn 3 --detailed-summary - <12.afdo"));
    CHECK_CONTAINS(sh("whet profdata show 16.afdo"), "calls: usual_target:95 rare_target:5\n");
    CHECK_CONTAINS(sh("whet profdata overlap 11.afdo 12.afdo"), "similarity: 100.000%");
    check_profdata_fails("merge 12.afdo", "12.afdo: is a GCC profile, which can only be shown");
    sh("{ printf 'adcg\\4'; tail -c +6 16.afdo; } >next.afdo");
    check_profdata_fails("show next.afdo", "version 4; only 1 to 3 are read");
}

TEST(namesakes_in_two_files_stay_apart)
{
    sh("python3 -c 'import struct, sys\n"
       "def w(*words): return struct.pack(\">%%dI\" %% len(words), *words)\n"
       "def s(text): return w(len(text) + 1) + text + bytes(1)\n"
       "sys.stdout.buffer.write(w(0x67636461, 3, 0, 0xa8000000, *[0] * 12, 0xaa000000, 0, 2)"
       " + s(b\"a.c\") + s(b\"b.c\") + w(2) + s(b\"f\") + w(0) + s(b\"f\") + w(1, 0xac000000, 0, 2)"
       " + b\"\".join(w(5 + n, 0, 0, 0, n, 1, 0, 0x20001, 0, 7, 0) for n in (0, 1))"
       " + w(0xae000000, 0, 0))' >big-endian.afdo");
    char *shown = sh("whet profdata show big-endian.afdo");
    CHECK_CONTAINS(shown, "Function: a.c;f: 7, 5, 1 sampled lines\n");
    CHECK_CONTAINS(shown, "Function: b.c;f: 7, 6, 1 sampled lines\n");
    CHECK_CONTAINS(shown, "  2.1: 7\n");
}

TEST(a_file_cut_anywhere_in_its_counts_is_refused)
{
    write_each_version();
    const size_t unused =
        sizeof(uint32_t) * (3 + 128 * 3); /* The empty list of modules, and the working set. */
    const char *const files[] = {"11.afdo", "12.afdo", "16.afdo"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        whet_bytes whole = read_file(files[i]);
        for (size_t size = 0; size <= whole.size - unused; size++) {
            whet_error err;
            CLEANUP(feedback_free) struct feedback f = {0};
            bool ok = gcc_read((whet_bytes){whole.data, size}, "cut", &f, &err);
            assert_int_equal(ok, size == whole.size - unused);
            if (!ok)
                CHECK_CONTAINS(err.message, "the file is cut short");
        }
    }
}
