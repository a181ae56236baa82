/* SPDX-License-Identifier: MIT
 * whet stands in for its command: signals arrive once, job control works, and pipes close. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/descendants.h"
#include "support/pgo_project.h"
#include "support/stacks.h"

/* What fixtures/listener.c makes of these signals. */
#define MARK SIGRTMIN
#define DO_EXIT (SIGRTMIN + 1)
#define DO_STOP (SIGRTMIN + 2)
#define DO_TELL_PARENT (SIGRTMIN + 3)
#define DO_CLOSE (SIGRTMIN + 4)

enum {
    PATIENCE_MILLISECONDS = 30000,
};

/* whet leads a process group, as a shell's job does. */
struct job {
    pid_t whet, command;
    int heard;                /* What the listener writes. */
    int input, output, other; /* Our ends of its descriptors 0, 1 and 8. */
};

static const char *const modes[] = {"", "--ptrace"};

/* -1 once nobody can write any more. */
static int hear(const struct job *job)
{
    int word = -1;
    CHECK(poll(&(struct pollfd){.fd = job->heard, .events = POLLIN}, 1, PATIENCE_MILLISECONDS) > 0);
    CHECK(read(job->heard, &word, sizeof word) >= 0);
    return word;
}

static struct job start(const char *line)
{
    sh("test -e listener || gcc -O1 $FIXTURES/listener.c -o listener");
    static const int places[] = {STDIN_FILENO, STDOUT_FILENO, 8, 9};
    int ours[COUNT_OF(places)], theirs[COUNT_OF(places)];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        int ends[2];
        CHECK(pipe2(ends, O_CLOEXEC) == 0);
        ours[i] = ends[i == 0];
        theirs[i] = fcntl(ends[i != 0], F_DUPFD_CLOEXEC, 10);
        close(ends[i != 0]);
        posix_spawn_file_actions_adddup2(&actions, theirs[i], places[i]);
    }
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    struct job job = {.input = ours[0], .output = ours[1], .other = ours[2], .heard = ours[3]};
    char *argv[] = {"bash", "-c", text("%s 2>log", line), NULL};
    CHECK(posix_spawnp(&job.whet, argv[0], &actions, &attributes, argv, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < COUNT_OF(theirs); i++)
        close(theirs[i]);
    CHECK((job.command = hear(&job)) > 0);
    return job;
}

static struct job start_recording(const char *mode, const char *argument)
{
    return start(text("exec whet record -N %s -- ./listener %s", mode, argument));
}

/* Fails unless the command gets the signal once, and nothing else. whet passes signals on in order,
 * so a second copy would come before the mark. */
static void check_heard_once(const struct job *job, int number)
{
    assert_int_equal(hear(job), number);
    kill(job->whet, MARK);
    assert_int_equal(hear(job), MARK);
}

static int await_change(const struct job *job, int flags)
{
    int status;
    for (int waited = 0; waited < PATIENCE_MILLISECONDS; waited++, usleep(1000))
        if (waitpid(job->whet, &status, flags | WNOHANG) == job->whet)
            return status;
    FAIL("whet did not change its state");
}

static int await_end(const struct job *job)
{
    int status = await_change(job, 0);
    close(job->heard);
    close(job->input);
    close(job->output);
    close(job->other);
    return status;
}

static void finish(const struct job *job)
{
    kill(job->command, DO_EXIT);
    assert_int_equal(await_end(job), W_EXITCODE(7, 0));
    CHECK_CONTAINS(sh("cat log"), "wrote perf.data");
}

/* whet's own pid, and then its descendants'. */
static id_list family_of(const struct job *job)
{
    whet_error err;
    id_list pids = {0}, kept = {0};
    CHECK_OK(vec_push(&pids, &err, job->whet) && descendants_append(&pids, &err));
    kept.data = memcpy(lasting(pids.count, sizeof(int)), pids.data, pids.count * sizeof(int));
    kept.count = pids.count;
    vec_free(&pids);
    return kept;
}

TEST(a_signal_to_the_group_or_to_whet_alone_arrives_once)
{
    const int numbers[] = {SIGUSR1, SIGALRM, SIGPIPE, SIGWINCH, SIGRTMIN + 9,
                           SIGTERM, SIGINT,  SIGHUP,  SIGQUIT};
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        struct job job = start_recording(modes[m], "");
        assert_int_equal(getpgid(job.command), job.whet);
        assert_int_equal(getsid(job.command), getsid(0));
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            killpg(job.whet, numbers[i]);
            check_heard_once(&job, numbers[i]);
            kill(job.whet, numbers[i]);
            check_heard_once(&job, numbers[i]);
        }
        sigqueue(job.whet, SIGUSR2, (union sigval){.sival_int = 1234});
        assert_int_equal(hear(&job), SIGUSR2);
        check_heard_once(&job, 1234);
        finish(&job);
    }
}

/* `timeout` signals its child and then its group, and systemd each process of a cgroup in turn. */
TEST(a_signal_to_whet_and_then_to_the_others_arrives_once)
{
    const char *const arguments[] = {"", "in-own-group"};
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        struct job job = start_recording("", arguments[i]);
        id_list family = family_of(&job);
        for (size_t j = 0; j < family.count; j++)
            kill(family.data[j], SIGTERM);
        check_heard_once(&job, SIGTERM);
        for (size_t j = family.count; j-- > 0;)
            kill(family.data[j], SIGHUP);
        check_heard_once(&job, SIGHUP);
        if (!*arguments[i])
            kill(job.whet, SIGINT);
        killpg(job.whet, SIGINT);
        check_heard_once(&job, SIGINT);
        finish(&job);
    }
}

/* A shell ends its loop only if its child has died of the SIGINT. */
TEST(whet_dies_of_a_ctrl_c_that_kills_its_command)
{
    struct job job = start("exec whet record -N -- python3 -c 'import os, signal, struct; "
                           "signal.signal(2, signal.SIG_DFL); "
                           "os.write(9, struct.pack(\"i\", os.getpid())); signal.pause()'");
    killpg(job.whet, SIGINT);
    assert_int_equal(await_end(&job), W_EXITCODE(0, SIGINT));
    CHECK_CONTAINS(sh("cat log"), "wrote perf.data");
}

/* Otherwise `pkill whet` or `kill $(pidof whet)` would look like a signal to the whole group. */
TEST(no_helper_passes_for_whet)
{
    struct job job = start_recording("", "");
    id_list family = family_of(&job);
    kill(job.whet, MARK);
    assert_int_equal(hear(&job), MARK);
    CHECK(family.count > 2);
    for (size_t i = 1; i < family.count; i++)
        sh("cd /proc/%d; %s", family.data[i],
           until(text("! grep -aq whet comm cmdline && ! test exe -ef /proc/%d/exe", job.whet)));
    finish(&job);
}

TEST(the_job_stops_when_its_command_does_and_only_then)
{
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        struct job job = start_recording(modes[m], "");
        killpg(job.whet, SIGTSTP); /* The command takes it, and runs on. */
        check_heard_once(&job, SIGTSTP);
        const pid_t continued[] = {-job.whet, job.whet, job.command};
        for (size_t i = 0; i < COUNT_OF(continued); i++) {
            kill(job.command, DO_STOP);
            assert_int_equal(await_change(&job, WUNTRACED), W_STOPCODE(SIGTSTP));
            kill(continued[i], SIGCONT);
            CHECK(WIFCONTINUED(await_change(&job, WCONTINUED)));
            check_heard_once(&job, SIGCONT);
        }
        finish(&job);
    }
}

TEST(a_signal_to_the_commands_parent_reaches_whets_parent)
{
    sigset_t wanted, earlier;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR2);
    struct job job = start_recording("", "");
    sigprocmask(SIG_BLOCK, &wanted, &earlier);
    kill(job.command, DO_TELL_PARENT);
    int got = sigtimedwait(&wanted, NULL, &(struct timespec){.tv_sec = 20});
    sigprocmask(SIG_SETMASK, &earlier, NULL);
    assert_int_equal(got, SIGUSR2);
    check_heard_once(&job, DO_TELL_PARENT);
    finish(&job);
}

TEST(a_pipe_closes_when_the_command_closes_it)
{
    for (size_t m = 0; m < COUNT_OF(modes); m++) {
        struct job job = start_recording(modes[m], "");
        kill(job.command, DO_CLOSE);
        const int ends[] = {job.input, job.output, job.other};
        for (size_t i = 0; i < COUNT_OF(ends); i++)
            assert_int_equal(poll(&(struct pollfd){.fd = ends[i]}, 1, 20000), 1);
        finish(&job);
    }
}

/* These commands end what they started with SIGTERM, and a second later with SIGKILL. */
TEST(bench_and_pgo_send_no_second_sigterm)
{
    pgo_project_start();
    const char *const lines[] = {
        "exec whet bench ./listener",
        IN_PROJECT PGO_ENV "exec whet pgo --build 'exec ../listener' --run true",
    };
    for (size_t i = 0; i < 2 * COUNT_OF(lines); i++) {
        struct job job = start(lines[i / 2]);
        kill(i % 2 ? job.whet : -job.whet, SIGTERM);
        int count = 0;
        for (int word; (word = hear(&job)) >= 0;)
            count += word == SIGTERM;
        /* On a stalled machine, SIGKILL may come before the listener has run. */
        if (count == 0)
            FAIL_SHARE("the command got no SIGTERM");
        assert_int_equal(count, 1);
        assert_int_equal(await_end(&job), W_EXITCODE(0, SIGTERM));
    }
}
