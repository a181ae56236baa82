/* SPDX-License-Identifier: MIT
 * whet bench on revisions of a repository with a subfolder, a submodule and uncommitted work. */
#include "support/support.h"

#define IN_PROJECT "export TMPDIR=$PWD/tmp; cd 'a project/sub'; "
#define FINGERPRINT "find 'a project' -printf '%%p %%s %%T@\\n' | sort"

static void make_project(void)
{
    sh("test -e tmp && exit; mkdir -p tmp library 'a project/sub'\n"
       "git config --global user.name Test; git config --global user.email test@example.invalid\n"
       "cd library; git init -q; echo 10 >n; git add n; git commit -qm ten\n"
       "cd '../a project'; git init -q; git commit -q --allow-empty -m empty\n"
       "git -c protocol.file.allow=always submodule -q add ../library\n"
       "echo 1 >sub/n; echo ignored >.gitignore; touch sub/gone; git add .; git commit -qm one\n"
       "echo 20 >library/n; git -C library commit -qam twenty\n"
       "echo 2 >sub/n; git commit -qam two\n"
       "echo 3 >sub/n; echo 30 >library/n; rm sub/gone; ln -s n sub/new; touch sub/ignored");
}

TEST(each_revision_is_built_and_run_in_its_own_folder)
{
    make_project();
    const char *before = sh(FINGERPRINT);
    sh(IN_PROJECT "GIT_INDEX_FILE=$PWD/../.git/index whet bench -r 2 --revision HEAD~ --revision "
                  "HEAD --revision . --build 'echo $(cat n ../library/n; ls) >>built' "
                  "--stdout \"$HOME/out{revision}\" 'cat built'");
    assert_string_equal(sh("cat outHEAD~ outHEAD out."), "1 10 gone n\n2 20 gone n\n3 30 n new\n");
    assert_string_equal(sh(FINGERPRINT), before);
    assert_string_equal(sh("ls tmp"), "");
}

TEST(different_builds_do_not_share_a_folder)
{
    make_project();
    sh(IN_PROJECT
       "whet bench -r 1 --revision . -L v a,b --build 'echo {v} >built' 'grep {v} built'");
}

TEST(an_untracked_product_is_built_again_even_with_tmpdir_in_the_work_tree)
{
    make_project();
    sh("git init -q made; cd made; printf 'app: Makefile\\n\\techo $(V) >app\\n' >Makefile\n"
       "git add .; git commit -qm make; make V=old\n"
       "TMPDIR=$PWD whet bench -r 1 --revision . -L v a,b --build 'make V={v}' 'grep -x {v} app'");
}

TEST(a_program_of_the_work_tree_gets_a_warning)
{
    make_project();
    CHECK_CONTAINS(attempt("git init -q own; cd own; git commit -q --allow-empty -m empty\n"
                           "cp /bin/true .; whet bench -r 1 --revision @ \"$PWD/true\"")
                       .err,
                   "every revision runs your work tree's");
}

TEST(a_shallow_clone_will_do)
{
    make_project();
    struct outcome outcome = attempt(
        "git clone -q --depth 1 \"file://$PWD/a project\" shallow; cd shallow\n"
        "git checkout -q --detach; git commit -q --allow-empty -m more; id=$(git rev-parse @)\n"
        "git checkout -q @~; whet bench -r 1 --revision $id 'grep 2 sub/n'");
    CHECK_CONTAINS(outcome.err, "library is not checked out");
    assert_int_equal(outcome.status, 0);
}

TEST(failures_are_explained_and_leave_no_folder)
{
    static const char *const cases[][2] = {
        {"--revision @ --revision nonsense", "has no such commit"},
        {"--revision @~2", "revision '@~2' has no folder sub/"},
        {"--revision @ --build 'echo why >&2; false'", "failed with status 1\nwhet:   why"},
    };
    make_project();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_CONTAINS(attempt(IN_PROJECT "whet bench %s true", cases[i][0]).err, cases[i][1]);
    assert_string_equal(sh("ls tmp"), "");
}

TEST(the_folders_go_even_after_sigkill)
{
    make_project();
    sh("(" IN_PROJECT "exec whet bench --revision @ --build 'touch ~/building; sleep 100' true) &\n"
       "until test -e building; do sleep 0.01; done; kill -9 $!\n"
       "timeout 60 sh -c 'until rmdir tmp; do sleep 0.05; done'; mkdir tmp");
}
