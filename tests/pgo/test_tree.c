/* SPDX-License-Identifier: MIT
 * What whet pgo leaves in the user's tree, however it ends. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "support/pgo_project.h"

#define USERS_FILES "app.c part.c sub/Makefile Makefile CMakeLists.txt vendor"
#define TRAIN " --mode instrument --run ./app"
#define ONLY_IN_TRAINING "! grep -q fprofile-generate app || "

struct build_system {
    const char *command;
    const char *binary;
};

static const struct build_system make = {.command = "make -j2", .binary = "app"};
static const struct build_system ninja = {.command = "ninja -C out", .binary = "out/app"};

/* The program is linked with a vendored object, and has a vendored tool as a prerequisite. Another
 * make compiles an object by a roundabout name, for an archive. All is up to date. */
static void start_built_project(const struct build_system *system)
{
    pgo_project_start();
    sh(IN_PROJECT
       "sed -i s/5000000/50000/ app.c; mkdir vendor sub; "
       "echo 'int codec;' | gcc -xc -c - -o vendor/codec.o; ar rc vendor/libc0.a vendor/codec.o; "
       "gcc -shared vendor/codec.o -o vendor/libcodec.so; gcc app.c -o vendor/tool; "
       "touch -d 2020-06-15 vendor/*; chown -R 4321:4321 vendor; chmod 4755 vendor/tool; "
       "echo 'int part(void) { return 1; }' >part.c; "
       "printf '../libpart.a: ../part.o\\n\\tar rcD $@ $^\\n' >sub/Makefile; "
       "printf 'export CC = gcc\\nexport CFLAGS = -O2\\napp.tar: app\\n\\ttar cf $@ app\\n"
       "app: app.o libpart.a vendor/codec.o vendor/tool\\n"
       "\\t$(CC) -u part app.o libpart.a vendor/codec.o -o $@\\n"
       "libpart.a: always\\n\\t$(MAKE) -C sub\\nalways:\\n' >Makefile; "
       "printf 'cmake_minimum_required(VERSION 3.20)\\nproject(p C)\\nadd_library(part part.c)\\n"
       "add_executable(app app.c vendor/codec.o)\\ntarget_link_libraries(app part -upart)\\n' "
       ">CMakeLists.txt");
    if (system == &ninja)
        sh(IN_PROJECT "CC=clang-22 cmake -GNinja -B out -DCMAKE_BUILD_TYPE=Release");
    sh(IN_PROJECT "%s; cp %s ../plain", system->command, system->binary);
}

static void check_next_build_is_plain(const struct build_system *system)
{
    sh(IN_PROJECT "%s; cmp %s ../plain", system->command, system->binary);
    /* An ar that is killed leaves its temporary file. */
    assert_string_equal(sh(IN_PROJECT "grep -rlF .GCC.command.line . --exclude-dir whet-pgo "
                                      "--exclude 'st[[:alnum:]]*' || test $? = 1"),
                        "");
    assert_string_equal(sh(IN_PROJECT "find . -name '*.whet-tmp' -o -name '*.new'"), "");
}

/* Starts whet as a shell's job would be. `*output` ends when all that it started have ended. */
static pid_t start_whet(const char *arguments, int *output)
{
    int ends[2];
    const char *line = text(IN_PROJECT PGO_ENV "exec " PGO_COMMAND " %s", arguments);
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
        setpgid(0, 0);
        for (int number = SIGHUP; number <= SIGTERM; number++)
            signal(number, SIG_DFL);
        dup2(ends[1], STDOUT_FILENO);
        dup2(ends[1], STDERR_FILENO);
        execlp("bash", "bash", "-c", line, NULL);
        _exit(127);
    }
    setpgid(pid, pid);
    close(ends[1]);
    *output = ends[0];
    return pid;
}

static int finish_whet(pid_t pid, int output)
{
    int status;
    for (char ignored[4096]; read(output, ignored, sizeof ignored) > 0;)
        continue;
    close(output);
    CHECK(waitpid(pid, &status, 0) == pid);
    return status;
}

static void await_file(const char *path)
{
    sh("timeout 60 sh -c 'until [ -s %s ]; do sleep 0.02; done'", path);
}

TEST(an_up_to_date_tree_is_all_rebuilt_and_the_users_files_are_never_touched)
{
    const struct build_system *systems[] = {&make, &ninja};
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        const struct build_system *system = systems[i];
        start_built_project(system);
        char *before = pgo_project_state(USERS_FILES);
        sh(IN_PROJECT HASTY_PGO " --mode instrument --run ./%s --build "
                                "'%s && find . -name \"part*.o\" -exec cp {} $HOME \\;'",
           system->binary, system->command);
        sh("grep -q fprofile-.*use part*.o; rm part*.o");
        assert_string_equal(pgo_project_state(USERS_FILES), before);
        check_next_build_is_plain(system);
    }
}

TEST(a_gain_stays_until_the_next_build_and_a_loss_not_at_all)
{
    start_built_project(&make);
    sh(IN_PROJECT "ln app app.kept; chown 4321:4322 app; chmod 4750 app; ln -s app link");
    const char *arguments = " --build make --mode instrument --run ./link";
    CHECK_CONTAINS(sh(IN_PROJECT HASTY_PGO "%s" SLOW_BASELINE, arguments), "\nGain: app.pgo is ");
    sh(IN_PROJECT "cmp app whet-pgo/app.pgo; cmp app.kept ../plain; test -L link");
    assert_string_equal(sh(IN_PROJECT "stat -c '%%u:%%g %%a' app"), "4321:4322 4750\n");
    assert_string_equal(sh(IN_PROJECT "find whet-pgo -perm /6000"), "");
    CHECK_CONTAINS(sh(IN_PROJECT HASTY_PGO "%s" SLOW_FEEDBACK, arguments), "% slower.\n");
    sh(IN_PROJECT "cmp app ../plain");
    assert_string_equal(sh(IN_PROJECT "stat -c '%%u:%%g %%a' app"), "4321:4322 4750\n");
    check_next_build_is_plain(&make);
    sh(IN_PROJECT HASTY_PGO "%s" SLOW_BASELINE, arguments);
    check_next_build_is_plain(&make);
}

TEST(a_noisy_measurement_is_called_that_and_keeps_the_baseline)
{
    start_built_project(&make);
    /* The program with feedback is much the slower and much the faster by turns. */
    CHECK_CONTAINS(sh(IN_PROJECT HASTY_PGO
                      " --build make" TRAIN " --measure 'if grep -qF .GCC.command.line app; then "
                      "rm ../turn || { touch ../turn; sleep 0.4; }; else sleep 0.1; fi'"),
                   "\nNo gain: the measurement was too noisy to decide");
    sh(IN_PROJECT "cmp app ../plain");
}

TEST(the_better_of_feedback_and_bolt_stays)
{
    pgo_project_start();
    CHECK_CONTAINS(sh(IN_PROJECT HASTY_PGO
                      " --bolt --build 'make CC=clang-22'" TRAIN " --measure '"
                      "if grep -q bolt_info app; then sleep 0.1; "
                      "elif ! grep -qF .GCC.command.line app; then sleep 0.3; fi'"),
                   "\nGain: app.pgo is ");
    sh(IN_PROJECT "cmp app whet-pgo/app.pgo");
}

TEST(a_shared_library_shares_the_verdict_and_another_program_is_the_baselines)
{
    pgo_project_start();
    sh(IN_PROJECT "echo 'int main(void) { return 0; }' >other.c; "
                  "printf 'CFLAGS = -O2\\nall: app other libx.so\\nlibx.so: other.c\\n"
                  "\\t$(CC) -shared -fPIC $^ -o $@\\n' >Makefile; make CC=gcc; mkdir ../plain.d; "
                  "cp app other libx.so ../plain.d; ln -f other other.link");
    const char *line = IN_PROJECT HASTY_PGO " --build 'make CC=gcc; ln -f other other.link'" TRAIN;
    sh("%s --measure 'cmp other ../plain.d/other || exit; "
       "grep -qF .GCC.command.line libx.so || sleep 0.2'",
       line);
    sh(IN_PROJECT "cmp app whet-pgo/app.pgo; grep -q fprofile-use libx.so; "
                  "cmp other ../plain.d/other; test other -ef other.link");
    sh("%s" SLOW_FEEDBACK, line);
    sh(IN_PROJECT "for file in app other libx.so; do cmp $file ../plain.d/$file; done");
}

TEST(a_build_folder_outside_the_current_one_is_cared_for)
{
    pgo_project_start();
    sh("rm -rf outside; mkdir outside; cp $FIXTURES/biased.c outside/app.c; "
       "printf 'CC = gcc\\napp: app.o\\n' >outside/Makefile; make -C outside; "
       "cp outside/app plain");
    sh(IN_PROJECT HASTY_PGO " --mode instrument --build 'make -C ../outside' -b ../outside/app "
                            "--run ../outside/app --measure true");
    sh("make -C outside; cmp outside/app plain");
}

TEST(a_target_may_have_double_colon_rules)
{
    pgo_project_start();
    sh(IN_PROJECT
       "printf 'app:: app.o\\n\\tgcc $^ -o $@\\n' >Makefile; make CC=gcc; cp app ../plain");
    sh(IN_PROJECT HASTY_PGO " --build 'make CC=gcc' --measure true" TRAIN);
    sh(IN_PROJECT "grep -q fprofile-use whet-pgo/app.pgo; make CC=gcc; cmp app ../plain");
}

TEST(a_double_colon_target_is_told_from_a_file_whose_name_ends_alike)
{
    pgo_project_start();
    sh(IN_PROJECT "printf 'out/app:: app.o\\n\\tgcc $^ -o $@\\n' >Makefile; mkdir out;"
                  "make CC=gcc; cp out/app pp; stat -c %%z pp >../before");
    sh(IN_PROJECT HASTY_PGO
       " --build 'make CC=gcc' --measure true --mode instrument --run out/app");
    sh(IN_PROJECT "grep -q fprofile-use whet-pgo/app.pgo; stat -c %%z pp | cmp - ../before");
}

TEST(a_make_without_extra_prerequisites_rebuilds_all_too)
{
    start_built_project(&make);
    const char *times = IN_PROJECT "stat -c %y vendor/*";
    char *before = sh("%s", times);
    sh(IN_PROJECT HASTY_PGO " --measure true --build 'make .FEATURES=; "
                            "! grep -q fprofile-use app || cp part.o $HOME/old-make.o'" TRAIN);
    sh("grep -q fprofile-use old-make.o");
    assert_string_equal(sh("%s", times), before);
    check_next_build_is_plain(&make);
}

TEST(the_program_may_be_run_through_make)
{
    start_built_project(&make);
    sh(IN_PROJECT "printf 'bench: app\\n\\t./app\\n' >>Makefile");
    sh(IN_PROJECT HASTY_PGO " --mode instrument --build make -b app --run 'make bench'");
    sh(IN_PROJECT "grep -q fprofile-use whet-pgo/app.pgo");
    check_next_build_is_plain(&make);
}

TEST(what_the_user_saves_meanwhile_is_kept_and_built)
{
    pgo_project_start();
    sh("echo 'int saved;' | gcc -xc -c - -o saved.o");
    struct outcome run =
        attempt(IN_PROJECT HASTY_PGO
                " --mode instrument --measure true --build 'make CC=gcc; " ONLY_IN_TRAINING
                "cp ../saved.o .' "
                "--run './app; sed -i \"s/return 0/puts(\\\"edited\\\")/\" app.c; "
                "truncate -s 8M big; false'");
    assert_int_equal(run.status, 1);
    sh(IN_PROJECT "cmp saved.o ../saved.o; test saved.o -nt Makefile; test -s big");
    CHECK_CONTAINS(sh(IN_PROJECT "make CC=gcc; ./app || true"), "edited");
}

TEST(an_archive_that_the_baseline_build_left_unfinished_is_made_again)
{
    start_built_project(&make);
    for (int was_there = 1; was_there >= 0; was_there--) {
        struct outcome run = attempt(
            IN_PROJECT "%s" HASTY_PGO TRAIN
                       " --build 'make libpart.a; echo \"!<arch>\" >libpart.a; kill -KILL $$'",
            was_there ? "" : "rm libpart.a; ");
        assert_int_equal(run.status, 1);
        check_next_build_is_plain(&make);
    }
}

/* The step leaves one process in a session of its own, which ignores SIGTERM if it is stubborn. */
static void check_signal(int number, bool to_group, bool is_measuring, bool is_stubborn)
{
    const char *hang = text("{ (%s setsid sh -c \"echo \\$\\$ >../pid; exec sleep 300\" &); "
                            "sleep 300; }",
                            is_stubborn ? "trap \"\" TERM;" : "");
    sh("rm -f pid runs");
    int output;
    pid_t whet =
        start_whet(is_measuring ? text("--build make" TRAIN " --measure 'echo >>../runs; "
                                       "[ $(wc -l <../runs) -lt 6 ] || %s'",
                                       hang)
                                : text("--build 'make; " ONLY_IN_TRAINING "%s'" TRAIN, hang),
                   &output);
    await_file("pid");
    kill(to_group ? -whet : whet, number);
    int status = finish_whet(whet, output);
    CHECK(WIFSIGNALED(status) && !WCOREDUMP(status));
    assert_int_equal(WTERMSIG(status), number);
    sh("test ! -e /proc/$(cat pid); rmdir tmp; mkdir tmp");
    sh(IN_PROJECT "cmp app ../plain; test ! -e whet-pgo");
    check_next_build_is_plain(&make);
}

TEST(a_signal_ends_every_process_and_then_whet)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGKILL};
    start_built_project(&make);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        check_signal(numbers[i], i % 2, false, numbers[i] == SIGTERM);
        check_signal(numbers[i], !(i % 2), true, false);
    }
}

TEST(a_signal_during_a_recording_ends_the_recorded_command)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGKILL};
    start_built_project(&make);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        sh("rm -f pid");
        int output;
        pid_t whet = start_whet(
            "--mode sample --build make --measure true --run './app; echo $$ >../pid; sleep 300'",
            &output);
        await_file("pid");
        kill(numbers[i] == SIGINT ? -whet : whet, numbers[i]);
        int status = finish_whet(whet, output);
        CHECK(WIFSIGNALED(status) && WTERMSIG(status) == numbers[i]);
        sh("test ! -e /proc/$(cat pid); rmdir tmp; mkdir tmp");
        sh(IN_PROJECT "cmp app ../plain");
    }
}

static void check_kills(const struct build_system *system, int count, uint64_t seed)
{
    start_built_project(system);
    char *before = pgo_project_state(USERS_FILES);
    const char *arguments =
        text("--mode instrument --build '%s' --run ./%s", system->command, system->binary);
    int output;
    uint64_t start = clock_now();
    pid_t whet = start_whet(arguments, &output);
    assert_int_equal(finish_whet(whet, output), 0);
    uint64_t microseconds = (clock_now() - start) / 1000;
    for (int i = 0; i < count; i++) {
        whet = start_whet(arguments, &output);
        usleep((useconds_t)random_below(&seed, microseconds));
        kill(random_below(&seed, 2) ? -whet : whet, SIGKILL);
        finish_whet(whet, output);
        assert_string_equal(pgo_project_state(USERS_FILES), before);
        /* A run that had finished may have seen a gain. */
        sh(IN_PROJECT "cmp %s ../plain || cmp %s whet-pgo/app.pgo; test -s whet-pgo/flags",
           system->binary, system->binary);
        check_next_build_is_plain(system);
    }
}

TEST(sigkill_at_seeded_moments_leaves_a_sound_tree)
{
    check_kills(&make, 8, 1);
    check_kills(&ninja, 4, 2);
}

/* As when a container is stopped. The command is the worker's child, and the keeper's grandchild.
 */
TEST(the_next_build_is_plain_though_nothing_was_left_to_tidy_up)
{
    const struct build_system *systems[] = {&make, &ninja};
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        start_built_project(systems[i]);
        sh("rm -f pid");
        int output;
        pid_t whet = start_whet(text("--mode instrument --measure true --build '%s' -b %s --run "
                                     "'cut -d \" \" -f 4 /proc/$PPID/stat >../pid; sleep 300'",
                                     systems[i]->command, systems[i]->binary),
                                &output);
        await_file("pid");
        sh("kill -STOP $(cat pid); kill -KILL -- -%d $(cat pid)", whet);
        finish_whet(whet, output);
        sh(IN_PROJECT "grep -q fprofile-generate %s", systems[i]->binary);
        check_next_build_is_plain(systems[i]);
    }
}

TEST(a_second_run_in_the_folder_is_refused)
{
    start_built_project(&make);
    sh("rm -f pid go");
    int output;
    pid_t whet = start_whet(
        "--build 'echo $$ >../pid; until [ -e ../go ]; do sleep 0.05; done; make'" TRAIN, &output);
    await_file("pid");
    struct outcome second = attempt(IN_PROJECT HASTY_PGO " --build 'touch ../built'" TRAIN);
    sh("touch go");
    assert_int_equal(finish_whet(whet, output), 0);
    assert_int_equal(second.status, 1);
    CHECK_CONTAINS(second.err, "another whet pgo is at work");
    sh("test ! -e built");
}
