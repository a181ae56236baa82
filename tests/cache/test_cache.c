/* SPDX-License-Identifier: MIT
 * whet cache, on a cache that perf fills in the test's own home. */
#include "support/support.h"

#define PATHS                                                                                      \
    " --json | python3 -c 'import json, os, sys; "                                                 \
    "print(*(os.path.basename(e[\"path\"]) for e in json.load(sys.stdin)[\"entries\"]))'"

/* Three entries of 1, 2 and 3 MiB, saved 30, 20 and 10 days ago. */
static void fill(void)
{
    sh("rm -rf .debug bin; mkdir bin; n=0; for name in old middle new; do n=$((n + 1)); "
       "gcc -DOUTER=$name -O1 -g -static -nostdlib -Wl,--build-id,-e,start $FIXTURES/archived.c "
       "-o bin/$name; truncate -s ${n}M bin/$name; perf buildid-cache -a bin/$name; "
       "cp bin/$name copy; mv copy bin/$name; "
       "touch -d \"$((40 - 10 * n)) days ago\" .debug/$PWD/bin/$name/*; done");
}

TEST(the_list_agrees_with_perf_and_changes_nothing)
{
    assert_string_equal(sh("rm -rf .debug; whet cache; test ! -e .debug"), "");
    fill();
    char *before = sh("find .debug -printf '%%p %%T@\\n'");
    assert_string_equal(sh("whet cache list --json | python3 -c 'import json, sys\n"
                           "for e in json.load(sys.stdin)[\"entries\"]: "
                           "print(e[\"build_id\"], e[\"path\"])' | sort"),
                        sh("perf buildid-cache -l | sort"));
    assert_string_equal(sh("whet cache" PATHS), "old middle new\n");
    CHECK_CONTAINS(sh("whet cache 2>&1"), "holds 6.0 MiB in 3 entries");
    /* Removing a hard link to the original would free nothing. */
    CHECK_CONTAINS(sh("ln .debug/$PWD/bin/new/*/elf original; whet cache 2>&1; rm original"),
                   "holds 3.0 MiB");
    assert_int_equal(attempt("whet cache prune").status, 2);
    assert_int_equal(attempt("whet cache prune --max-size 500").status, 2);
    assert_int_equal(attempt("whet cache prune --all bin/old").status, 2);
    assert_int_equal(attempt("whet cache prune --all --keep absent").status, 1);
    assert_string_equal(sh("whet cache prune --all --dry-run" PATHS), "old middle new\n");
    assert_string_equal(sh("find .debug -printf '%%p %%T@\\n'"), before);
}

TEST(pruning_goes_by_age_or_size_and_spares_what_recordings_need)
{
    fill();
    assert_string_equal(sh("whet cache prune -n --older-than 15" PATHS), "old middle\n");
    assert_string_equal(sh("whet cache prune -n --max-size 5M" PATHS), "old\n");
    sh("whet record -q -e cpu-clock:u -- bin/old; touch -d '30 days ago' .debug/$PWD/bin/old/*");
    assert_string_equal(sh("whet cache prune -n --all --keep perf.data" PATHS), "middle new\n");
    /* Recording a binary again makes its entry new. */
    sh("whet record -q -e cpu-clock:u -- bin/old; whet cache prune --older-than 5");
    assert_string_equal(sh("perf buildid-cache -l | sed 's,.*/,,'"), "old\n");
    CHECK_CONTAINS(sh("rm bin/old; whet report"), " old\n");
    assert_string_equal(sh("whet cache prune --all >/dev/null; find .debug"),
                        ".debug\n.debug/.build-id\n");
}

TEST(pruning_removes_nothing_but_entries)
{
    fill();
    sh("id=0123456789abcdef0123; mkdir -p outside/a/$id .debug/{notes/cafe,.build-id/01}; "
       "touch outside/a/$id/elf .debug/{app.debug,perf.data,notes/cafe/debug}; "
       "touch $(echo .debug/$PWD/bin/old/*)/elf-notes; ln -s ../outside .debug/link; "
       "ln -s ../../link/a/$id .debug/.build-id/01/${id:2}; "
       "ln -s $PWD/bin/new $(echo .debug/$PWD/bin/new/*)/debug; whet cache prune --all");
    assert_string_equal(
        sh("find .debug outside bin ! -type d -printf '%%f\\n' | LC_ALL=C sort | xargs"),
        "23456789abcdef0123 app.debug debug elf elf-notes link middle new old "
        "perf.data\n");
}
