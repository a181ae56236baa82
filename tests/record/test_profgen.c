/* SPDX-License-Identifier: MIT
 * Feedback from real recordings of a C++ program, beside llvm-profgen's from the same samples. */
#include <stdlib.h>

#include "support/profgen.h"

static void record(const char *name, const char *flags)
{
    sh("test -e %s || { clang++-22 -O2 %s $FIXTURES/feedback_subject.cpp -o %s && "
       "whet record --branches=run-ahead -F 150 -o %s.data -- ./%s 300 && "
       "whet convert %s.data --to perf-script -o %s.txt; }",
       name, flags, name, name, name, name, name);
}

static void check_mode(const char *name, const char *flags)
{
    record(name, flags);
    const char *script = text("%s.txt", name);
    check_as_llvm_profgen(name, script, "--ignore-stack-samples");
    check_as_llvm_profgen(name, script, "--skip-symbolization");
    check_as_llvm_profgen(name, script, RAW_CONTEXTS);
    for (int contexts = 0; contexts < 2; contexts++) {
        const char *arguments = text("-b %s %s", name, contexts ? "-c" : "");
        assert_string_equal(profgen_text("%s %s.data -j 1", arguments, name),
                            profgen_text("%s %s", arguments, script));
    }
}

TEST(by_line)
{
    check_mode("lines", BY_LINE);
}

TEST(with_flow_sensitive_discriminators)
{
    check_mode("flow", BY_FLOW);
}

TEST(by_pseudo_probe)
{
    check_mode("probes", "-g -fpseudo-probe-for-profiling");
}

TEST(two_copies_at_different_addresses_both_count)
{
    write_file(
        "either.c",
        bytes_of("#include <time.h>\n"
                 "void first(long), second(long);\n"
                 "int main(int argc, char **argv) {\n"
                 "    while (clock() < CLOCKS_PER_SEC / 5) (argc > 1 ? second : first)(1000000);\n"
                 "}\n"));
    sh("gcc -O2 -g -fPIE -Dmain=unused -c $FIXTURES/two_loops.c -o loops.o;"
       "gcc -O2 -g -fPIE -pie either.c loops.o -o either;"
       "whet record --branches=run-ahead -F 200 -o two.data -- sh -c './either & ./either 2; "
       "wait'");
    const char *profile = text("\n%s", profgen_text("-b either two.data"));
    CHECK_CONTAINS(profile, "\nfirst:");
    CHECK_CONTAINS(profile, "\nsecond:");
}

TEST(a_shared_library_gets_its_feedback)
{
    sh("clang++-22 -O2 " BY_LINE " -shared -fPIC $FIXTURES/feedback_subject.cpp -o libsubject.so "
       "&& clang++-22 ./libsubject.so -o thin && "
       "whet record --branches=run-ahead -F 100 -o thin.data -- ./thin 200");
    CHECK_CONTAINS(profgen_text("-c --no-preinline -b libsubject.so thin.data"), "[main:");
}

TEST(plain_samples_from_perf_give_a_profile_like_that_from_branches)
{
    record("lines", BY_LINE);
    sh("perf record -q -e cpu-clock,page-faults -F 10000 -o plain.data ./lines 500 && "
       "whet profgen -b lines plain.data --to llvm-text -o estimated && "
       "whet profgen -b lines lines.data --to llvm-text -o counted");
    double similarity = profile_similarity("estimated", "counted");
    if (similarity < 45)
        FAIL_SHARE("only %g%% alike", similarity);
}

TEST(rustc_takes_a_profile_of_its_own_code)
{
    const char *build = "RUSTC_BOOTSTRAP=1 rustc -O -Cdebuginfo=1 -Zdebug-info-for-profiling "
                        "$FIXTURES/shares.rs";
    sh("%s -o rust && whet record --branches=run-ahead -F 200 -o rust.data -- ./rust && "
       "whet profgen -b rust rust.data -o rust.prof && "
       "%s -Zprofile-sample-use=rust.prof --emit llvm-ir -o rust.ll",
       build, build);
    sh("grep -qE 'branch_weights.*i32 [0-9]{5}' rust.ll");
    CHECK_CONTAINS(sh("cat rust.ll"), "\"SampleProfile\"");
}
