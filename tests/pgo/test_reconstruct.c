/* SPDX-License-Identifier: MIT
 * Counts that are reconstructed from samples, beside those that instrumentation gives. */
#include <stdlib.h>

#include "support/reconstruction.h"

/* Compares with the counts of a real run, by llvm-profdata. */
static void check_overlap(const char *build, const char *run)
{
    sh(IN_PROJECT HASTY_PGO " --mode instrument --build '%s' --run %s --measure true -o counted",
       build, run);
    double overlap =
        strtod(sh(IN_PROJECT "llvm-profdata-22 overlap {counted,whet-pgo}/profile.profdata | "
                             "sed -n 's/.*Edge profile overlap: //p'"),
               NULL);
    if (overlap < 90)
        FAIL_SHARE("the counts overlap by %.1f%%", overlap);
}

TEST(clangs_counts_are_those_of_a_real_run)
{
    reconstruct_known_branches("clang++-22");
    CHECK_CONTAINS(sh(IN_PROJECT "llvm-profdata-22 show --all-functions --ic-targets "
                                 "whet-pgo/profile.profdata | grep 100.00%%"),
                   "_ZNK6Square4areaEj");
    CHECK_CONTAINS(sh(IN_PROJECT "eval \"clang++-22 -O2 -Rpass=pgo-icall-prom app.cpp -o app "
                                 "$(cat whet-pgo/flags) -Werror=backend-plugin\" 2>&1"),
                   "Promote indirect call to _ZNK6Square4areaEj");
    check_overlap("clang++-22 -O2 app.cpp -o app", "./app");
}

TEST(rustcs_counts_are_those_of_a_real_run)
{
    const char *build = "rustc -O app.rs";
    pgo_project_start();
    sh(IN_PROJECT "sed s/5_000_000/50_000_000/ $FIXTURES/biased.rs >app.rs; " PGO
                  " --mode sample --build '%s' --run ./app --measure true",
       build);
    check_overlap(build, "./app");
}

TEST(gccs_counts_have_the_known_shares)
{
    check_reconstructed_for_gcc("");
}

/* The recorded binary is an ordinary one, and lines have been added above its functions since. */
TEST(recordings_of_an_older_source_give_counts_too)
{
    const char *build = "clang++-22 -O2 app.cpp -o app";
    pgo_project_start();
    sh(IN_PROJECT "cp $FIXTURES/known_branches.cpp app.cpp; %s -g -fdebug-info-for-profiling; "
                  "whet record -q -N -b --overhead 50 -o ../a.data -- sh -c './app; ./app; ./app'; "
                  "sed -i '1s/^/\\n\\n\\n/' app.cpp; " PGO
                  " --build '%s' -b app --profile ../a.data",
       build, build);
    check_overlap(build, "./app");
}

TEST(without_the_compilers_runtime_its_sample_profile_is_used)
{
    pgo_project_start();
    struct outcome run =
        attempt(IN_PROJECT HASTY_PGO
                " --mode sample --run ./app --measure true --build 'clang-22 -O2 app.c "
                "-o app; ! grep -q fprofile-generate app || { echo error: no runtime; false; }'");
    assert_int_equal(run.status, 0);
    CHECK_CONTAINS(run.err, "going on without samples as counts: the training build failed with "
                            "status 1 (error: no runtime)");
    sh(IN_PROJECT "test -s whet-pgo/profile.prof");
}
