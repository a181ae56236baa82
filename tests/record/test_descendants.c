/* SPDX-License-Identifier: MIT
 * Attaching to a process records the descendants that it already has. These tests need root. */
#include "support/stacks.h"

#define AS_USER "setpriv --reuid 65534 --regid 65534 --clear-groups "

static void prepare(void)
{
    sh("test -e open || { mkdir -m 777 open; cp $(command -v whet) open; "
       "gcc -O2 -g $FIXTURES/prefork.c -o open/prefork; }");
}

/* The recording must end with the server, while its private child lives on. */
static char *record_server(const char *user, const char *flags)
{
    prepare();
    sh("cd open; rm -f ready go perf.data; %s ./prefork & server=$!; %s; trap 'kill $(<ready)' "
       "EXIT; "
       "HOME=$PWD %s ./whet record -N %s -p $server 2>log & %s; touch go; wait $!; "
       "kill -0 $(<ready)",
       user, until("test -s ready"), user, flags, until("test -e perf.data"));
    char *stacks = folded("open/perf.data");
    CHECK_SHARE(stacks, "^_start;.*;main;in_child", 20, 80);
    CHECK_SHARE(stacks, "^_start;.*;main;in_grandchild", 20, 80);
    return sh("cat open/log");
}

TEST(children_and_grandchildren_are_recorded_by_every_source)
{
    const char *const modes[] = {"", "--ptrace -F 999", "--branches=run-ahead -F 300"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        CHECK_LACKS(record_server("", modes[i]), "left out");
        char *log = record_server(AS_USER, modes[i]);
        CHECK_CONTAINS(log, text("process %s", sh("cat open/ready")));
        CHECK_CONTAINS(log, "left out");
    }
}

TEST(whet_does_not_record_itself)
{
    prepare();
    const char *const modes[] = {"", "--ptrace -F 999"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        sh("cd open; rm -f ready go perf.data; ./prefork & server=$!; %s; "
           "trap 'kill $(<ready)' EXIT; whet record -N %s -p $$ -- tail -s 0.1 -f /dev/null "
           "--pid $server & %s; touch go; wait",
           until("test -s ready"), modes[i], until("test -e perf.data"));
        char *stacks = folded("open/perf.data --root process");
        CHECK(samples_matching(stacks, "^prefork") > 0);
        assert_int_equal(samples_matching(stacks, "^(whet|sample-tracer|signal-witness|tail)"), 0);
    }
}

/* Each of 100 children makes one page fault in touch_page(). */
TEST(children_that_start_during_the_attaching_count_once)
{
    sh("gcc -O2 -g $FIXTURES/keeps_forking.c -o keeps_forking");
    for (int round = 0; round < 3; round++) {
        sh("rm -f ready go done perf.data; ./keeps_forking & parent=$!; trap 'kill $parent' EXIT; "
           "%s; "
           "whet record -N -e page-faults:u -c 1 --call-graph none -p $parent 2>log & %s; touch "
           "go; "
           "%s; kill $!; wait $!",
           until("test -e ready"), until("test -e perf.data"), until("test -e done"));
        /* A fork that is preempted for the whole of the attaching shows nowhere until it is done.
         */
        bool may_lack_some = strstr(sh("cat log"), "may be left out");
        assert_in_range(samples_matching(folded(""), "touch_page"), may_lack_some ? 1 : 99, 100);
    }
}
