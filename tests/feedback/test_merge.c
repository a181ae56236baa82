/* SPDX-License-Identifier: MIT
 * Sums and changes of shape, against llvm-profdata. */
#include "support/sample_profiles.h"

static void write_three(unsigned kind)
{
    write_sample_profile("a.txt", kind, 80, 100 + kind);
    write_sample_profile("b.txt", kind, 60, 200 + kind);
    write_sample_profile("c.txt", kind, 90, 300 + kind);
}

TEST(weighted_sums_equal_llvms)
{
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_three(kind);
        sh("whet profdata merge b.txt -o b.bin");
        check_like_llvm("merge",
                        "--text a.txt --weighted-input=3,b.bin -weighted-input 1000,c.txt");
    }
    check_like_llvm("merge", "--text --weighted-input=7,a.txt");
}

TEST(inputs_come_from_lists_and_folders)
{
    write_three(PROFILE_PLAIN);
    sh("mkdir -p 'all of/them'; cp b.txt c.txt 'all of/them';"
       "printf '# hosts\\na.txt\\n\\n  5,all of \\n' >list");
    char *want = check_like_llvm("merge", "-text -f list");
    assert_string_equal(sh("sed 's/$/\\r/' list | whet profdata merge --text --input-files=-"),
                        want);
    assert_string_equal(sh("whet profdata merge -f list --dump-input-file-list"),
                        "1,a.txt\n5,all of/them/b.txt\n5,all of/them/c.txt\n");
    sh("echo 0,a.txt >>list");
    check_profdata_fails("merge -f list", "list: line 5: expected WEIGHT,FILE");
    check_profdata_fails("merge absent", "absent: No such file");
}

TEST(layouts_equal_llvms)
{
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_sample_profile("in.txt", kind, 300, kind);
        check_like_llvm("merge", "--text in.txt --convert-sample-profile-layout=flat");
        if (!(kind & PROFILE_CONTEXTS))
            continue;
        const char *nest = "in.txt --convert-sample-profile-layout=nest";
        check_like_llvm("merge", "--text %s", nest);
        check_like_llvm("merge",
                        "%s --generate-merged-base-profiles -o out &&"
                        " llvm-profdata-22 show --sample --detailed-summary out",
                        nest);
        check_like_llvm("merge", "--text %s --generate-merged-base-profiles", nest);
    }
}

TEST(cold_contexts_go_as_in_llvm)
{
    static const char *const ways[] = {
        "--sample-trim-cold-context",
        "--sample-merge-cold-context",
        "--sample-merge-cold-context --sample-trim-cold-context --profile-summary-cold-count=9000",
        ("--sample-merge-cold-context --sample-frame-depth-for-cold-context=2"
         " --sample-trim-cold-context=true --profile-summary-cutoff-cold=990000"),
    };
    write_sample_profile("in.txt", PROFILE_CONTEXTS | PROFILE_PROBES | PROFILE_ATTRIBUTES, 400, 1);
    size_t whole = strlen(sh("whet profdata merge --text in.txt"));
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        CHECK(strlen(check_like_llvm("merge", "--text in.txt %s", ways[i])) < whole);
}

TEST(functions_are_filtered_by_pattern)
{
    write_three(PROFILE_PLAIN);
    CHECK_LACKS(check_like_llvm("merge", "--text a.txt --function='^f|Zeta' --no-function=0$"),
                "\nstep");
    sh("printf 'one:1:1\\ntwo:2:2\\n' | whet profdata merge - --use-md5 -o hashed");
    CHECK_CONTAINS(check_like_llvm("merge", "--text hashed --function=two"), ":2:2\n");
    check_profdata_fails("merge a.txt --function='('", "is not a regular expression");
}

TEST(counts_saturate)
{
    write_file("big.txt", bytes_of("f:18446744073709551610:9223372036854775808\n"
                                   " 1: 18446744073709551615 g:9223372036854775807\n"
                                   " 2: h:10000000000000000000\n  1: 10000000000000000000\n"));
    const char *want = "f:18446744073709551615:18446744073709551615\n"
                       " 1: 18446744073709551615 g:18446744073709551614\n"
                       " 2: h:18446744073709551615\n  1: 18446744073709551615\n";
    assert_string_equal(check_like_llvm("merge", "--text big.txt big.txt"), want);
    assert_string_equal(sh("cat big.txt big.txt | whet profdata merge --text -"), want);
    struct outcome outcome = attempt("whet profdata merge --weighted-input=2,big.txt -o sum");
    CHECK_CONTAINS(outcome.err, "big.txt: counts stop at 2^64 - 1 in 1 of its functions: f");
    assert_string_equal(sh("llvm-profdata-22 merge --sample --text sum"), want);
    CHECK_CONTAINS(sh("whet profdata show --detailed-summary sum"),
                   "Total count: 18446744073709551615\n");
}

TEST(code_that_changed_is_left_out_with_a_warning)
{
    sh("printf 'f:5:1\\n 1: 5\\n !CFGChecksum: 7\\n' >old; sed s/7/8/ old >new");
    CHECK_CONTAINS(check_like_llvm("merge", "--text old new old"), "f:10:2\n");
    CHECK_CONTAINS(attempt("whet profdata merge old new -o sum").err,
                   "new: code whose probe checksum");
}

TEST(different_kinds_do_not_mix)
{
    write_sample_profile("plain", PROFILE_PLAIN, 5, 1);
    write_sample_profile("probes", PROFILE_PROBES, 5, 1);
    write_sample_profile("contexts", PROFILE_CONTEXTS, 5, 1);
    check_profdata_fails("merge plain probes",
                         "probes: cannot merge a profile that is probe-based");
    check_profdata_fails("overlap contexts plain",
                         "that is not context-sensitive with one that is");
    check_profdata_fails("merge --binary contexts", "cannot hold calling contexts");
}

TEST(names_and_hashes_sum_to_hashes)
{
    write_three(PROFILE_PLAIN);
    char *want = sh("llvm-profdata-22 merge --sample --use-md5 a.txt b.txt -o out &&"
                    " llvm-profdata-22 show --sample out");
    sh("llvm-profdata-22 merge --sample --use-md5 a.txt -o a.bin");
    assert_string_equal(
        sh("whet profdata merge a.bin b.txt | llvm-profdata-22 show --sample /dev/stdin"), want);
    assert_string_equal(
        sh("whet profdata merge b.txt a.bin | llvm-profdata-22 show --sample /dev/stdin"), want);
    CHECK_CONTAINS(sh("whet profdata overlap a.txt a.bin"), "similarity: 100.000%");
}

TEST(symbol_lists_are_united_cut_off_or_dropped)
{
    sh("echo f:1:1 >f; seq 1 2 999 >odd; seq 1 3 999 >thirds; printf ' x \\r\\n\\nx\\n' >more;"
       "for l in odd thirds; do whet profdata merge f --prof-sym-list=$l -o $l.bin; done");
    const char *list = "llvm-profdata-22 show --sample --show-prof-sym-list /dev/stdin | sed 1,4d";
    assert_string_equal(
        sh("whet profdata merge odd.bin thirds.bin --prof-sym-list=more | %s", list),
        sh("echo x | LC_ALL=C sort -u - odd thirds"));
    assert_string_equal(
        check_like_llvm("merge", "odd.bin --profile-symbol-list-cutoff=2 -o out && cat out | %s",
                        list),
        "1\n101\n");
    check_like_llvm("merge", "odd.bin --drop-profile-symbol-list -o out && od -c out");
    CHECK_CONTAINS(attempt("whet profdata merge --text odd.bin").err, "the symbol list is lost");
    sh("tr '\\n' '\\r' <odd >old");
    check_profdata_fails("merge f --prof-sym-list=old", "old: line 1: a bare CR");
}

TEST(a_bad_input_stops_the_merge_unless_told_otherwise)
{
    sh("echo f:1:1 >good; printf 'f:1:1\\n oops\\n' >bad; echo precious >sum");
    check_profdata_fails("merge good bad -o sum", "bad: line 2: expected OFFSET");
    check_profdata_fails("merge --failure-mode=all bad bad -o sum", "none of the profiles");
    assert_string_equal(sh("cat sum; ls -A | grep -c tmp || true"), "precious\n0\n");
    struct outcome outcome = attempt("whet profdata merge --text --failure-mode=all bad good bad");
    assert_string_equal(outcome.out, "f:1:1\n");
    CHECK_CONTAINS(outcome.err, "the file is left out");
}

TEST(a_running_sum_may_replace_its_input)
{
    write_three(PROFILE_PLAIN);
    sh("whet profdata merge a.txt -o=sum -j1; whet profdata merge sum b.txt -output sum -j=2;"
       "llvm-profdata-22 merge --sample a.txt b.txt -o out; cmp out sum");
}
