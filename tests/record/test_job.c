/* SPDX-License-Identifier: MIT
 * Recording as a call of the library: what the command is given, what the caller gets back, and
 * that the caller's process is left as it was. */
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/job.h"
#include "support/stacks.h"

static struct record_job shell_job(const char *line)
{
    char **argv = lasting(4, sizeof *argv);
    argv[0] = "/bin/sh";
    argv[1] = "-c";
    argv[2] = text("%s", line);
    return (struct record_job){.options = {.output = "job.data", .stitch = true},
                               .argv = argv,
                               .warnings = &test_warnings};
}

TEST(the_command_gets_its_environment_folder_and_descriptors)
{
    whet_error err;
    struct record_result result;
    sh("mkdir -p inside; echo input > in");
    struct record_job job = shell_job("read line; echo $line $WORD ${PWD##*/}; echo $HOME. >&2; "
                                      "exit 7");
    int in = open("in", O_RDONLY | O_CLOEXEC);
    int log = open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    job.argv = (char *[]){"any-name", job.argv[1], job.argv[2], NULL};
    job.launch = (struct launch_options){.program = "/bin/sh",
                                         .environment = (char *[]){"WORD=given", NULL},
                                         .folder = "inside",
                                         .standard_fds = (int[]){in, log, log}};
    CHECK_OK(record_run(&job, &result, &err));
    CHECK(close(in) == 0 && close(log) == 0);
    assert_string_equal(sh("cat log"), "input given inside\n.\n");
    assert_int_equal(result.start, RECORD_COMMAND_STARTED);
    assert_int_equal(result.wait_status, W_EXITCODE(7, 0));
    sh("test -e job.data");
}

TEST(a_command_that_cannot_start_is_told_apart)
{
    whet_error err;
    struct record_result result;
    struct record_job job = shell_job("true");
    job.argv = (char *[]){"./missing", NULL};
    CHECK(!record_run(&job, &result, &err));
    assert_int_equal(result.start, RECORD_COMMAND_NOT_FOUND);
    job.argv = (char *[]){"/", NULL};
    CHECK(!record_run(&job, &result, &err));
    assert_int_equal(result.start, RECORD_COMMAND_NOT_RUNNABLE);
    job.options.output = "no/such";
    CHECK(!record_run(&job, &result, &err));
    assert_int_equal(result.start, RECORD_COMMAND_NOT_TRIED);
}

TEST(totals_and_concerns_come_back_as_values)
{
    whet_error err;
    struct record_result result;
    build_workload("workload", "gcc -O2");
    struct record_job job = shell_job("./workload shares 100");
    job.options.events = (const char *[]){"cpu-clock", "page-faults"};
    job.options.event_count = 2;
    CHECK_OK(record_run(&job, &result, &err));
    assert_int_equal(result.totals.samples,
                     samples_matching(folded("job.data"), "") +
                         samples_matching(folded("job.data -e page-faults"), ""));
    assert_string_equal(result.event, "cpu-clock");
    CHECK(result.has_other_events && !result.concerns.no_samples);

    job = shell_job("true");
    job.options.period = UINT64_C(1) << 50;
    CHECK_OK(record_run(&job, &result, &err));
    CHECK(result.concerns.no_samples);
}

static void do_nothing(int number)
{
    (void)number;
}

/* The shell's own pipes come and go, so descriptors are probed here. */
static char *state_of_process(void)
{
    char *state = sh("grep -hE '^Threads|^SigPnd|^ShdPnd|open files' /proc/$PPID/{status,limits}");
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < 32; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        state = text("%s %d:%d:%#" PRIxPTR, state, number, sigismember(&mask, number),
                     (uintptr_t)action.sa_handler);
    }
    for (int fd = 0; fd < 100; fd++)
        state = text("%s %d", state, fcntl(fd, F_GETFD));
    return state;
}

TEST(the_calling_process_is_left_as_it_was)
{
    whet_error err;
    struct record_result result;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 200;
    setrlimit(RLIMIT_NOFILE, &limit);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
    char *before = state_of_process();
    for (int round = 0; round < 4; round++) {
        struct record_job job = shell_job("kill $PPID; exec sleep 20");
        job.options.ptrace = round % 2;
        CHECK_OK(record_run(&job, &result, &err));
        assert_int_equal(result.signal, SIGTERM);
        assert_int_equal(result.wait_status, W_EXITCODE(0, SIGTERM));
        job.options.output = "no/such";
        CHECK(!record_run(&job, &result, &err));
        CHECK(waitpid(-1, NULL, WNOHANG) < 0);
        assert_string_equal(state_of_process(), before);
    }
    signal(SIGCHLD, SIG_DFL);
}
