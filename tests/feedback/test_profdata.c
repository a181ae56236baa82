/* SPDX-License-Identifier: MIT
 * What `profdata show` and `profdata overlap` print, against llvm-profdata. */
#include "support/sample_profiles.h"

TEST(show_prints_what_llvm_does)
{
    sh("printf 'b\\na\\n' >symbols");
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_sample_profile("in.txt", kind, 60, kind);
        sh("whet profdata merge in.txt --prof-sym-list=symbols -o in.bin");
        check_like_llvm("show", "--detailed-summary --show-prof-sym-list -topn=5 in.bin");
        /* LLVM lists hot functions of equal size in the order of a hash table. */
        check_like_llvm("show", "--all-functions --detailed-summary --hot-func-list in.txt | sort");
        check_like_llvm("show", "--json in.txt%s",
                        kind & PROFILE_CONTEXTS ? " | jq 'del(.[].context)'" : "");
    }
}

TEST(one_function_is_shown_from_any_format)
{
    write_sample_profile("in.txt", PROFILE_PROBES | PROFILE_ATTRIBUTES, 60, 1);
    char *name = sh("sed -n '1s/:.*//p' in.txt | tr -d '\\n'");
    static const char *const formats[] = {"--text", "--compress-all-sections", "--use-md5",
                                          "--split-layout"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        sh("llvm-profdata-22 merge --sample %s in.txt -o in", formats[i]);
        CHECK_CONTAINS(check_like_llvm("show", "in --function=%s", name), "CFG checksum");
        check_profdata_fails("show in --function=absent", "has no top-level function 'absent'");
    }
}

TEST(a_function_is_shown_in_each_context_or_in_one)
{
    write_file("in.txt",
               bytes_of("[main:1 @ f]:9:1\n[main:2.3 @ f]:8:1\n[f]:7:1\n[f:1 @ g]:6:1\n"));
    sh("whet profdata merge in.txt -o in.bin");
    for (const char *const *path = (const char *[]){"in.txt", "in.bin", NULL}; *path; path++) {
        const char *show = text("whet profdata show --json %s --function", *path);
        assert_string_equal(sh("%s f | jq -c 'map(.context)'", show),
                            "[\"main:1 @ f\",\"main:2.3 @ f\",\"f\"]\n");
        assert_string_equal(sh("%s 'main:2.3 @ f' | jq .[].total", show), "8\n");
        assert_string_equal(sh("%s [f] | jq .[].total", show), "7\n");
        assert_int_equal(attempt("%s 'main:2 @ f'", show).status, 1);
    }
}

TEST(json_has_every_part)
{
    sh("printf 'f:900:3\\n 1: 900\\ng:1:0\\n 1: 1\\n' >in.txt; echo s >symbols;"
       "whet profdata merge in.txt --prof-sym-list symbols --compress-all-sections -o in");
    assert_string_equal(
        sh("whet profdata show in --show-format=json --detailed-summary --hot-func-list"
           " --show-prof-sym-list | jq -c '[.functions[].name, .symbols, .summary.total,"
           " .summary.cutoffs[0], .hot_count, .hot_functions]'"),
        "[\"f\",\"g\",[\"s\"],901,{\"millionths\":10000,\"min_count\":900,\"lines\":1},900,"
        "[{\"name\":\"f\",\"total\":900,\"head\":3,\"max_count\":900,\"entry_count\":900}]]\n");
    assert_string_equal(
        sh("whet profdata show in --json --show-sec-info-only | jq -c '.[0] | [.name, .flags]'"),
        "[\"ProfileSummarySection\",[\"compressed\"]]\n");
}

TEST(names_stay_text)
{
    write_file("in.txt", bytes_of("a\x1b[2J\"\xff:5:1\n 1: 5 b\x07:1\n"));
    char *shown = sh("whet profdata show --hot-func-list in.txt;"
                     "whet profdata overlap --value-cutoff=0 in.txt in.txt");
    CHECK_CONTAINS(shown, "a\\x1b[2J\"\\xff");
    CHECK(!strpbrk(shown, "\x1b\x07\xff"));
    sh("whet profdata show --json in.txt | jq -e '.[0].name == \"a\\u001b[2J\\\"\\ufffd\"'");
}

TEST(overlap_prints_what_llvm_does)
{
    for (unsigned kind = 0; kind < PROFILE_ATTRIBUTES; kind++) {
        write_sample_profile("a.txt", kind, 70, 1);
        write_sample_profile("b.txt", kind, 70, 2);
        sh("whet profdata merge a.txt --weighted-input=2,b.txt -o sum");
        check_like_llvm("overlap", "a.txt b.txt");
        /* Functions of equal weight come in the order of a hash table there. */
        check_like_llvm("overlap", "a.txt sum --value-cutoff=0 | sort");
        check_like_llvm("overlap", "sum b.txt --similarity-cutoff=800000 --function=Zeta | sort");
    }
}

TEST(overlap_has_a_json_form)
{
    sh("printf 'f:0:0\\n 1: 30\\n 2: 10\\n' >a; printf 'f:0:0\\n 1: 10\\n 2: 10\\n' >b");
    assert_string_equal(sh("whet profdata overlap a b --json --function f |"
                           " jq -c '[.similarity, .samples.overlap, .details[].name]'"),
                        "[0.75,0.5,\"f\"]\n");
    sh("echo f:0:0 >none");
    check_profdata_fails("overlap a none", "none: has no samples");
}

TEST(misuse_is_explained_and_flags_are_documented)
{
    CHECK_CONTAINS(attempt("whet profdata shwo").err, "did you mean 'show'?");
    CHECK_CONTAINS(attempt("whet profdata show -fucntion=f x").err, "did you mean '--function'?");
    CHECK_CONTAINS(attempt("whet profdata merge -instr x").err, "is not read here");
    assert_int_equal(attempt("whet profdata merge").status, 2);
    CHECK_CONTAINS(sh("whet profdata merge -h"), "Usage: whet profdata merge");
    char *docs = sh("cat $SOURCE/docs/profdata.md");
    char *flags = sh("whet help profdata | grep -o -e '--[a-z0-9-]*'");
    CHECK_CONTAINS(flags, "--use-md5");
    for (char *flag; (flag = next_line(&flags));)
        CHECK_CONTAINS(docs, flag);
}
