/* SPDX-License-Identifier: MIT
 * Showing the instrumentation profiles of GCC and LLVM. */
#include "feedback/instrumented/instrumented.h"
#include "support/gcov_files.h"
#include "support/sample_profiles.h"

/* A Python expression over `f`, for each function of the JSON, sorted. */
static char *each_function(const char *arguments, const char *expression)
{
    return sh("whet profdata show --json %s | python3 -c 'import json, sys; "
              "print(*sorted(%s for f in json.load(sys.stdin)))'",
              arguments, expression);
}

#define ENTRIES "\"{name}:{entry_count}\".format(**f)"

TEST(gccs_functions_get_names_and_entry_counts_from_their_notes)
{
    count_calls("", "-O2");
    assert_string_equal(each_function("calls.gcda", ENTRIES),
                        "leave:2 main:2 never:0 rare:20 usual:180\n");
    char *shown = sh("whet profdata show calls.gcda --function main");
    CHECK_CONTAINS(shown, "Function: main in calls.gcda\n");
    CHECK_CONTAINS(shown, "  Indirect call 0: usual:180 rare:20\n");
    CHECK_LACKS(shown, "Function: usual");
    check_profdata_fails("show calls.gcda --function ain", "has no function 'ain'");
    check_profdata_fails("show calls.gcno", "calls.gcno: is GCC's notes");
    check_profdata_fails("merge calls.gcda", "gcov-tool merges");
    check_profdata_fails("overlap calls.gcda calls.gcda", "can only be shown");
}

TEST(notes_match_by_checksum_and_not_by_stamp)
{
    count_calls("", "-O2 --param=profile-func-internal-id=1");
    const char *again = "gcc -O2 --param=profile-func-internal-id=1 -fprofile-generate "
                        "-ftest-coverage -c calls.c";
    sh("cp calls.gcda kept; %s; cp kept calls.gcda", again);
    CHECK_CONTAINS(sh("whet profdata show calls.gcda"), "Indirect call 0: usual:180 [unknown ");
    sh("sed -i 's/return x . 7;/return x > 9 ? rand() : 1;/' calls.c; %s;"
       "cp kept calls.gcda",
       again);
    struct outcome stale = attempt("whet profdata show calls.gcda");
    CHECK_CONTAINS(stale.err, "calls.gcda: the .gcno beside it is of other code");
    CHECK_CONTAINS(stale.out, "Function: rare in");
    CHECK_CONTAINS(stale.out, "Function: [unknown ");
    CHECK_LACKS(stale.out, "Function: usual");
    sh("truncate -s -3 calls.gcno");
    check_profdata_fails("show calls.gcda", "calls.gcno: offset ");
}

TEST(a_folder_stands_for_the_counts_below_it)
{
    count_calls("", "-O2");
    sh("mkdir -p all/sub empty; cp calls.gcda calls.gcno all/sub; cp calls.gcda 'all/#a#b.gcda';"
       "echo text >all/locate.sh; ln -s sub/calls.gcda all/link.gcda; ln -s gone all/gone.gcda");
    assert_string_equal(each_function("all", ENTRIES),
                        "None:None None:None None:None None:None None:None "
                        "leave:2 main:2 never:0 rare:20 usual:180\n");
    char *ident = sh("gcov-dump calls.gcno | sed -nE 's/.*ident=([0-9]+).*`main.*/\\1/p' | xargs "
                     "printf %%s");
    CHECK_CONTAINS(sh("whet profdata show all --function %s", ident),
                   text("Function: [unknown %s] in all/#a#b.gcda\n", ident));
    CHECK_CONTAINS(sh("gzip <calls.gcda | whet profdata show -"), "] in standard input\n");
    sh("whet profdata show all -o all/shown; whet profdata show all -o all/shown");
    check_profdata_fails("show all -o all/sub/calls.gcda", "is also an input");
    check_profdata_fails("show empty", "empty: is a folder with no .gcda files");
}

static void count_with_llvm(const char *flags)
{
    sh("cp $FIXTURES/counted_calls.c calls.c; clang-22 -O2 %s calls.c -o calls;"
       "LLVM_PROFILE_FILE=raw ./calls; llvm-profdata-22 merge raw -o indexed",
       flags);
}

/* Each function's name, hash and counters. */
static void check_like_text(const char *profile)
{
    assert_string_equal(
        each_function(profile, "\" \".join(map(str, [f[\"name\"], int(f[\"hash\"], 16), "
                               "len(f[\"counters\"])] + f[\"counters\"]))"),
        sh("llvm-profdata-22 merge --text %s | awk 'BEGIN { RS = \"\" } "
           "{ sub(/# Num Value Kinds.*/, \"\"); gsub(/(^|\\n)[#:][^\\n]*/, \"\"); $1 = $1; print }'"
           " | LC_ALL=C sort | xargs",
           profile));
}

TEST(llvms_counters_and_summary_are_those_of_llvm_profdata)
{
    count_with_llvm("-fprofile-generate");
    for (int release = 14; release <= 22; release += 8) {
        sh("llvm-profdata-22 merge --text raw -o text; llvm-profdata-%d merge text -o indexed",
           release);
        check_like_text("indexed");
        const char *summary = "--detailed-summary indexed | grep -E '^Total|account for'";
        assert_string_equal(sh("whet profdata show %s", summary),
                            sh("llvm-profdata-22 show %s", summary));
        char *shown = sh("whet profdata show --instr indexed --topn 1");
        CHECK_CONTAINS(shown, "Indirect call 0: usual:90 calls.c;rare:10\n");
        CHECK_LACKS(shown, "Entry count:");
        CHECK(bytes_ends_with(bytes_of(shown), " usual\n"));
        CHECK_CONTAINS(sh("whet profdata show indexed --function rare --counts"), "Counts: [10]\n");
    }
}

TEST(llvms_entry_counts_are_shown_where_they_come_first)
{
    const char *expected = "calls.c;rare:10 leave:1 main:1 never:0 usual:90\n";
    count_with_llvm("-fprofile-generate -mllvm -pgo-instrument-entry");
    assert_string_equal(each_function("indexed", ENTRIES), expected);
    count_with_llvm("-fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc");
    assert_string_equal(each_function("indexed --function usual", ENTRIES), "usual:90\n");
}

TEST(a_second_pass_is_marked_and_not_summed)
{
    count_with_llvm("-fprofile-generate");
    sh("mv indexed first");
    count_with_llvm("-fprofile-use=first -fcs-profile-generate");
    sh("llvm-profdata-22 merge first raw -o both");
    check_like_text("both");
    CHECK_CONTAINS(sh("whet profdata show both"), "Function: usual (second pass)\n");
    const char *parts = "--detailed-summary --hot-func-list | sed -n '/^Total functions/,$p'";
    assert_string_equal(sh("whet profdata show both %s", parts),
                        sh("whet profdata show first %s", parts));
}

TEST(an_indexed_profile_cut_anywhere_is_refused)
{
    count_with_llvm("-fprofile-generate -Wl,--build-id");
    sh("llvm-profdata-22 merge --write-prev-version raw -o previous;"
       "llvm-profdata-22 merge --text raw | llvm-profdata-14 merge - -o oldest");
    const char *const files[] = {"indexed", "previous", "oldest"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        whet_bytes whole = read_file(files[i]);
        for (size_t size = 0; size <= whole.size; size++) {
            whet_error err;
            CLEANUP(instrumented_free) struct instrumented_profile profile = {0};
            bool ok = instrumented_parse((whet_bytes){whole.data, size}, "cut", &profile, &err);
            if (ok != (size == whole.size))
                FAIL("%s, %zu of %zu bytes: %s", files[i], size, whole.size,
                     ok ? "taken" : err.message);
        }
    }
    sh("sed s/usual/Usual/ indexed >renamed");
    check_profdata_fails("show renamed", "a name does not match its hash");
}
