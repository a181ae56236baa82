/* SPDX-License-Identifier: MIT
 * Starting and stopping fixtures/tiny_server.c, and measuring it under a load. */
#include <unistd.h>

#include "bench/server.h"
#include "support/support.h"

#define SERVE "./tiny serve 1"
#define READY "./tiny ping"
#define IS_GONE "! test -e /proc/$(cat pid)"

static void begin(void)
{
    sh("rm -f pid ends; test -e tiny || gcc $FIXTURES/tiny_server.c -o tiny");
}

/* Returns the error's message, or "". */
static const char *cycle(struct server_commands commands, const char *load)
{
    begin();
    CLEANUP(server_close) struct server server = {0};
    whet_error err;
    if (!server_start(&server, &commands, &(struct server_options){0}, &err))
        return text("%s", err.message);
    sh("%s", load);
    return server_stop(&server, &err) ? "" : text("%s", err.message);
}

TEST(stopping_waits_for_every_process)
{
    static const char *const ways[] = {SERVE, SERVE "; true", SERVE " &", "./tiny daemon 1",
                                       "setsid " SERVE " & wait"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_string_equal(cycle((struct server_commands){ways[i], .ready = READY}, READY), "");
        assert_string_equal(sh("cat ends; " IS_GONE), "signal\n");
    }
    struct server_commands asked = {SERVE, .ready = READY, .stop = "./tiny quit"};
    assert_string_equal(cycle(asked, READY), "");
    assert_string_equal(sh("cat ends; " IS_GONE), "quit\n");
}

TEST(failures_are_explained_and_leave_nothing_running)
{
    CHECK_CONTAINS(cycle((struct server_commands){"exit 4", .ready = READY}, ":"),
                   "the server 'exit 4' exited with status 4 before it was ready");
    CHECK_CONTAINS(cycle((struct server_commands){"true", .ready = READY}, ":"), "left no process");
    CHECK_CONTAINS(cycle((struct server_commands){SERVE, .ready = "./absent"}, ":"),
                   "cannot run the ready command './absent': ");
    CHECK_CONTAINS(cycle((struct server_commands){SERVE, "true", .stop = "touch pid"}, ":"),
                   "succeeds before the server has started");
    sh("! test -e pid");
    CHECK_CONTAINS(cycle((struct server_commands){SERVE, "false", .ready_seconds = 0.1}, ":"),
                   "was not ready within 0.1 s");
    CHECK_CONTAINS(cycle((struct server_commands){"exec " SERVE, .ready = READY},
                         "kill -9 $(cat pid); while test -e /proc/$(cat pid); do sleep 0.01; done"),
                   "was killed by signal 9 (Killed) during the load");
    CHECK_CONTAINS(cycle((struct server_commands){SERVE, READY, "true", .stop_seconds = 0.1}, ":"),
                   "did not stop within 0.1 s");
    sh(IS_GONE);
    const char *crashing = "ulimit -c 0; trap 'kill -SEGV $$' TERM; " SERVE " & wait";
    CHECK_CONTAINS(cycle((struct server_commands){crashing, .ready = READY}, ":"), "at its end");
}

static int serve_in_place(const void *context)
{
    execl("./tiny", "tiny", "serve", (const char *)context, (char *)NULL);
    return 1;
}

TEST(a_function_may_stand_in_for_the_command)
{
    begin();
    struct server server;
    whet_error err;
    CHECK_OK(server_start(&server, &(struct server_commands){"false", .ready = READY},
                          &(struct server_options){.run = serve_in_place, .context = "1"}, &err));
    CHECK_OK(server_check(&server, &err));
    CHECK_OK(server_stop(&server, &err));
    assert_string_equal(sh("cat ends"), "signal\n");
}

TEST(the_figures_are_the_server_s_during_the_load)
{
    begin();
    struct server_commands server = {"./tiny daemon 40", .ready = READY};
    struct bench_command commands[] = {
        {"work", .argv = (char *[]){"./tiny", "work", NULL}, .server = &server},
        {"ping", .argv = (char *[]){"./tiny", "ping", NULL}, .server = &server},
    };
    struct bench_options options = {
        .min_rounds = 1, .max_rounds = 1, .events = (const char *[]){"page-faults:u", NULL}};
    struct bench_results results;
    whet_error err;
    CHECK_OK(bench_run(commands, COUNT_OF(commands), &options, &results, &err));
    CHECK(bench_value(&results, 0, 0, BENCH_CPU) >= 0.05);
    CHECK(bench_value(&results, 0, 1, BENCH_CPU) < 0.05);
    assert_in_range(bench_value(&results, 0, 1, BENCH_MEMORY), 39 << 20, 50 << 20);
    assert_in_range(bench_value(&results, 0, 0, BENCH_FIRST_EVENT), 1000, 1050);
    assert_string_equal(sh("cat ends"), "signal\nsignal\n");
    bench_results_free(&results);
}

TEST(several_servers_are_compared_under_one_load)
{
    begin();
    CHECK_CONTAINS(sh("whet bench -w 0 -r 1 --metric peak-memory --serve '" SERVE "' "
                      "--serve './tiny serve 40' --ready '" READY "' --load '" READY "'"),
                   "Command 2: ./tiny serve 40\n");
    struct outcome outcome = attempt(
        "whet bench -i --serve 'echo last words; exec " SERVE "' --ready '" READY "' --shell "
        "'./tiny crash; while test -e /proc/$(cat pid); do sleep 0.01; done'");
    CHECK_CONTAINS(outcome.err, "whet:   last words");
    assert_int_equal(outcome.status, 1);
}

TEST(a_server_does_not_outlive_whet)
{
    static const char *const signals[] = {"INT", "TERM", "KILL"};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        begin();
        sh("rm -f loading; setsid env --default-signal whet bench --serve './tiny daemon 1' "
           "--ready '" READY "' --shell 'touch loading; sleep 100' &\n"
           "until test -e loading; do sleep 0.01; done; kill -%s -- -$!\n"
           "timeout 60 sh -c 'until " IS_GONE "; do sleep 0.01; done'",
           signals[i]);
    }
}
