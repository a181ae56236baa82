/* SPDX-License-Identifier: MIT
 * Counts and profiles that whet wrote before counts kept periods. The archive also has their
 * program, a build of two_loops.c, and the profile that whet then made of each counts file. */
#include "support/sample_profiles.h"

#define UNPACK "tar -xzf $FIXTURES/feedback-without-periods.tar.gz;"

TEST(counts_give_the_profile_that_they_gave)
{
    sh(UNPACK "make() { whet profgen -b loops --to llvm-text \"$@\"; };"
              "make flat.counts | cmp - flat.txt; make plain.counts | cmp - plain.txt;"
              "make -c --no-preinline contexts.counts | cmp - contexts.txt");
}

/* They have 620 and 310. The new samples add 310, shared out by their periods. */
TEST(counts_add_up_with_those_that_have_periods)
{
    char *profile = sh(UNPACK "printf 'cycles first 1000 5\\ncycles second 9000 5\\n' | "
                              "python3 $FIXTURES/write_branch_samples.py loops new.data;"
                              "whet profgen -b loops flat.counts new.data --to counts | whet "
                              "profgen -b loops - --to llvm-text");
    CHECK_CONTAINS(profile, ": 651\n");
    CHECK_CONTAINS(profile, ": 589\n");
}

TEST(profiles_read_as_llvm_reads_them)
{
    static const char *const names[] = {"flat.txt",        "contexts.txt", "binary.prof",
                                        "extensible.prof", "packed.prof",  "contexts.prof"};
    sh(UNPACK);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK_CONTAINS(check_like_llvm("merge", "--text %s", names[i]), ": 620\n");
    CHECK_CONTAINS(check_like_llvm("show", "--show-prof-sym-list extensible.prof"), "\nmain\n");
}
