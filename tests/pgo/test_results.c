/* SPDX-License-Identifier: MIT
 * The output folder, which whet may share with the user's files. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pgo/files/results.h"
#include "support/pgo_project.h"

#define RUN HASTY_PGO " --build 'make CC=gcc' --run ./app"

static char *contents(const char *folder)
{
    return sh("cd %s; find . -mindepth 1 ! -name .whet-results -printf '%%P\\n' "
              "-type f -exec md5sum {} + | sort",
              folder);
}

TEST(results_go_among_the_users_files_and_replace_only_their_own)
{
    pgo_project_start();
    const char *own = "app.c Makefile profile.c other.pgo other.baseline app.bolt";
    sh(IN_PROJECT "for name in profile.c other.pgo other.baseline app.bolt; do "
                  "echo mine >$name; done; ln -s . here");
    char *before = pgo_project_state(own);
    sh(IN_PROJECT RUN " -o . --mode instrument; test -d profile.gcda");
    sh(IN_PROJECT "echo mine >profile.gcda/notes");
    sh(IN_PROJECT RUN " -o here --count lines; test -s profile.afdo; test -L here");
    assert_string_equal(sh(IN_PROJECT "ls profile.gcda"), "notes\n");
    assert_string_equal(pgo_project_state(own), before);
}

TEST(a_file_of_the_users_in_the_way_is_refused_before_training)
{
    static const char *const makings[] = {
        "echo -O2 >flags",
        "echo mine >app.pgo",
        "ln -s ../app.c app.baseline",
        "mkdir profile.gcda; echo mine >profile.gcda/notes",
        "echo \"-fprofile-use=$PWD/profile.gcda\" >flags",
    };
    for (size_t i = 0; i < COUNT_OF(makings); i++) {
        pgo_project_start();
        sh(IN_PROJECT "mkdir whet-pgo; cd whet-pgo; %s", makings[i]);
        char *before = pgo_project_state("whet-pgo app.c");
        struct outcome run = attempt(IN_PROJECT RUN " --mode instrument");
        assert_int_equal(run.status, 1);
        CHECK_CONTAINS(run.err, "is not from an earlier run");
        CHECK_LACKS(run.err, "for training");
        assert_string_equal(pgo_project_state("whet-pgo app.c"), before);
    }
}

TEST(a_result_that_was_edited_is_the_users)
{
    whet_error err;
    sh("rm -rf one two out; mkdir one two; echo 1 | tee one/flags one/old two/flags");
    CHECK_OK(results_publish("out", "one", &err));
    sh("echo edited >out/old");
    CHECK_OK(results_publish("out", "two", &err));
    assert_string_equal(sh("cat out/old"), "edited\n");
    sh("echo edited >out/flags");
    CHECK(!results_publish("out", "two", &err));
    CHECK_CONTAINS(err.message, "out/flags is not from an earlier run, or was changed since");
}

TEST(roots_results_in_a_users_folder_are_the_users)
{
    whet_error err;
    sh("rm -rf one out; mkdir -p one/counts out; echo 1 | tee one/flags one/counts/app; chown "
       "4321:4322 out");
    CHECK_OK(results_publish("out", "one", &err));
    assert_string_equal(sh("find out -printf '%%U:%%G\\n' | uniq -c | xargs"), "5 4321:4322\n");
}

/* As the release before manifests wrote them, with two files of the user's. */
static void write_results_without_manifest(void)
{
    sh("rm -rf out; mkdir -p out/profile.gcda; cd out; "
       "for kind in baseline pgo bolt; do cp /bin/true app.$kind; done; "
       "echo 1 | tee profile.fdata 'profile.gcda/#src#app.gcda' notes profile.c; "
       "echo '-fprofile-use=/src/whet-pgo/profile.gcda -fprofile-correction -Wno-missing-profile "
       "-frecord-gcc-switches -fno-reorder-blocks-and-partition -Wl,--emit-relocs' >flags");
}

static bool changes_a_name(uint64_t call)
{
#ifdef SYS_rename
    if (call == SYS_rename || call == SYS_unlink || call == SYS_rmdir)
        return true;
#endif
    return call == SYS_renameat || call == SYS_renameat2 || call == SYS_unlinkat;
}

/* Returns whether it was killed, rather than finished. */
static bool publish_until_system_call(int count)
{
    whet_error err;
    int status;
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        raise(SIGSTOP);
        _exit(!results_publish("out", "new", &err));
    }
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        struct __ptrace_syscall_info call = {0};
        ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACESYSGOOD);
        ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call);
        if (call.op == PTRACE_SYSCALL_INFO_ENTRY && changes_a_name(call.entry.nr) && !count--)
            kill(child, SIGKILL);
        else
            ptrace(PTRACE_SYSCALL, child, NULL, NULL);
    }
    CHECK(WIFSIGNALED(status) || status == 0);
    return status != 0;
}

TEST(publishing_that_is_killed_at_any_step_leaves_all_the_old_or_all_the_new)
{
    whet_error err;
    sh("rm -rf new want; mkdir new; echo 2 | tee new/{flags,app.baseline,app.pgo,profile.afdo}; "
       "cp -r new want; echo 1 | tee want/{notes,profile.c}");
    write_results_without_manifest();
    const char *old = contents("out"), *new = contents("want");
    int old_count = 0, new_count = 0;
    for (bool was_killed = true; was_killed;) {
        write_results_without_manifest();
        was_killed = publish_until_system_call(old_count + new_count);
        CHECK_OK(results_settle("out", &err));
        const char *now = contents("out");
        if (strcmp(now, old) == 0 && !new_count) {
            old_count++;
        } else {
            assert_string_equal(now, new);
            new_count++;
        }
        CHECK_OK(results_check("out", "flags", &err));
    }
    CHECK(old_count > 3 && new_count > 3);
}
