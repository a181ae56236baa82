/* SPDX-License-Identifier: MIT
 * Each of LLVM's formats, in both directions, against llvm-profdata and clang. */
#include "support/sample_profiles.h"

static void write_symbols(void)
{
    sh("printf '%%s\\n' zeta f0 _ZN9namespace5inner1b _ZN9namespace5inner1a _ZN9name f0 >symbols");
}

TEST(text_is_written_as_llvm_writes_it)
{
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_sample_profile("in.txt", kind, 200, kind);
        check_like_llvm("merge", "--text in.txt");
    }
}

TEST(binary_formats_pass_both_ways)
{
    static const char *const formats[] = {"--extbinary", "--use-md5 --compress-all-sections",
                                          "--binary", "--split-layout"};
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_sample_profile("in.txt", kind, 100, 10 + kind);
        for (size_t i = 0; i < (kind == PROFILE_PLAIN ? COUNT_OF(formats) : 2); i++) {
            sh("llvm-profdata-22 merge --sample %s in.txt -o theirs", formats[i]);
            char *want = check_like_llvm("merge", "--text theirs");
            if (strstr(formats[i], "split"))
                continue;
            sh("whet profdata merge %s in.txt -o ours", formats[i]);
            assert_string_equal(sh("llvm-profdata-22 merge --sample --text ours"), want);
        }
    }
}

TEST(files_without_metadata_equal_llvms_byte_for_byte)
{
    write_symbols();
    write_sample_profile("in.txt", PROFILE_PLAIN, 300, 20);
    sh("sed -i s/__uniq/other/ in.txt");
    check_like_llvm("merge",
                    "in.txt --prof-sym-list=symbols --gen-partial-profile -o out && od -c out");
    check_like_llvm("merge", "in.txt --use-md5 --profile-isfs -o out && od -c out");
    check_like_llvm("merge", "in.txt --binary -o out && od -c out");
}

TEST(sections_have_llvms_sizes_and_flags_and_summary)
{
    write_symbols();
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_sample_profile("in.txt", kind, 100, 30 + kind);
        sh("llvm-profdata-22 merge --sample in.txt --prof-sym-list=symbols -o theirs;"
           "whet profdata merge in.txt --prof-sym-list=symbols -o ours");
        assert_string_equal(check_like_llvm("show", "--show-sec-info-only ours"),
                            sh("whet profdata show --show-sec-info-only theirs"));
        assert_string_equal(
            sh("whet profdata show --detailed-summary --show-prof-sym-list ours"),
            sh("whet profdata show --detailed-summary --show-prof-sym-list theirs"));
    }
}

TEST(vtables_pass_both_ways)
{
    write_sample_profile("in.txt", PROFILE_VTABLES, 100, 40);
    char *want = check_like_llvm("show", "in.txt");
    CHECK_CONTAINS(want, "vtables: ");
    const char *flag = "--extbinary-write-vtable-type-prof";
    sh("llvm-profdata-22 merge --sample %s in.txt -o theirs; whet profdata merge %s in.txt -o ours;"
       "cmp ours theirs; whet profdata merge --text theirs -o again.txt",
       flag, flag);
    assert_string_equal(sh("llvm-profdata-22 show --sample again.txt"), want);
}

TEST(unmangled_names_keep_their_spaces_and_colons)
{
    write_file("in.txt", bytes_of("ns::outer<char *>(int):90:1\n"
                                  " 1: 7 make<a b, c::d>:3 operator new:4\n"
                                  " 2.1: ns::inner<long long>:50\n"
                                  "  0: 50\n"));
    CHECK_CONTAINS(check_like_llvm("merge", "--text in.txt"), "operator new:4 make<a b, c::d>:3");
    write_file("in.txt", bytes_of("[a::b:3 @ c::d]:5:1\n 1: 5\n"));
    CHECK_CONTAINS(sh("whet profdata merge in.txt | llvm-profdata-22 show --sample /dev/stdin"),
                   "Function: a::b:3 @ c::d: 5, 1");
}

TEST(hashes_survive_text)
{
    write_sample_profile("in.txt", PROFILE_PLAIN, 50, 50);
    sh("llvm-profdata-22 merge --sample --use-md5 in.txt -o hashed;"
       "whet profdata merge --text hashed | whet profdata merge - -o again;"
       "llvm-profdata-22 merge --sample hashed -o numbers; whet profdata merge numbers -o mended");
    char *want = sh("llvm-profdata-22 show --sample hashed");
    assert_string_equal(sh("llvm-profdata-22 show --sample again"), want);
    CHECK_CONTAINS(sh("llvm-profdata-22 show --sample --show-sec-info-only again"), "fixlenmd5");
    sh("cmp again mended");
}

TEST(text_may_be_saved_in_any_common_way)
{
    write_sample_profile("in.txt", PROFILE_PROBES | PROFILE_ATTRIBUTES, 20, 60);
    char *want = sh("whet profdata merge --text in.txt");
    static const char *const savings[] = {
        "sed 's/$/\\r/'",
        "sed '1s/^/\\xef\\xbb\\xbf/'",
        "sed G",
        "sed 's/$/ \\t/'",
        "sed '1i # made by a test'",
        "head -c -1",
        "gzip",
        "whet profdata merge - | gzip",
    };
    for (size_t i = 0; i < COUNT_OF(savings); i++)
        assert_string_equal(sh("cat in.txt | %s | whet profdata merge --text -", savings[i]), want);
}

/* The counts that clang gives to the entry of each function, or -1 where it knows none. They
 * are rounded, since clang 14 adds 1 to some. */
static char *entry_counts(const char *compiler, const char *profile)
{
    return sh("%s -O1 -g -fprofile-sample-use=%s -S -emit-llvm -o - program.c |"
              " awk '/^define/ { for (i = 1; i < NF; i++) if ($i == \"!prof\") id[++n] = $(i + 1) }"
              " /function_entry_count/ { count[$1] = $5 - ($5 + 0 > 0 ? $5 %% 10 : 0) }"
              " END { for (i = 1; i <= n; i++) print count[id[i]] }' | xargs",
              compiler, profile);
}

TEST(clang_takes_counts_and_symbols_from_our_files)
{
    write_file("program.c", bytes_of("int hot(int x)\n{\n    return x * 3;\n}\n"
                                     "int listed(int x) { return x + 1; }\n"
                                     "int added_since(int x) { return x + 2; }\n"));
    write_file("in.txt", bytes_of("hot:5000:700\n 2: 700\n"));
    write_file("contexts.txt", bytes_of("[hot]:5000:700\n 2: 700\n[other:1 @ more]:9:1\n 1: 9\n"));
    sh("printf 'hot\\nlisted\\n' >symbols");
    static const struct {
        const char *arguments, *counts;
    } cases[] = {
        {"in.txt --text", "700 -1 -1\n"},
        {"in.txt --binary", "700 -1 -1\n"},
        {"in.txt --use-md5", "700 -1 -1\n"},
        {"in.txt --prof-sym-list symbols --compress-all-sections", "700 0 -1\n"},
        {"contexts.txt", "700 -1 -1\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sh("whet profdata merge %s -o ours", cases[i].arguments);
        assert_string_equal(entry_counts("clang-14", "ours"), cases[i].counts);
        assert_string_equal(entry_counts("clang-22", "ours"), cases[i].counts);
    }
}
