/* SPDX-License-Identifier: MIT
 * `whet jfr` beside the JDK's tool, on what a real JVM records. */
#include <unistd.h>

#include "support/jfr.h"

/* jq would round long integers. */
#define AS_PARSED "python3 -c 'import json, sys; print(json.dumps(json.load(sys.stdin), indent=0))'"

static void record(void)
{
    if (access("1.jfr", F_OK) == 0)
        return;
    sh("%s -d . $FIXTURES/FlightEvents.java && "
       "TZ=America/St_Johns %s -XX:StartFlightRecording=filename=1.jfr FlightEvents 1",
       jdk_command("javac"), jdk_command("java"));
}

TEST(json_is_the_jdks)
{
    record();
    check_as_jdk("print --json --stack-depth 2 1.jfr", AS_PARSED);
    assert_string_equal(sh("whet jfr print --json --events Everything 1.jfr | "
                           "jq '.recording.events | length'"),
                        "302\n");
}

TEST(text_is_the_jdks)
{
    record();
    check_as_jdk("print 1.jfr", EVENTS_SORTED);
    check_as_jdk("print --exact --stack-depth 64 --events 'whet.*' 1.jfr", "cat");
    CHECK_CONTAINS(sh("cat ours"), "Context: Request.path = \"/index\"");
    check_as_jdk("summary 1.jfr", "cat");
    check_as_jdk("metadata 1.jfr", "cat");
}

TEST(filters_choose_as_the_jdks_do)
{
    record();
    check_as_jdk("print --events 'Requ?st,jdk.*Configuration' 1.jfr", EVENTS_SORTED);
    check_as_jdk("print --categories 'Fields,GC' --events '*ing,*Configuration' 1.jfr",
                 EVENTS_SORTED);
    check_as_jdk("metadata --categories JVM 1.jfr", "cat");
    CHECK_CONTAINS(attempt("whet jfr print --events Nothing 1.jfr").err,
                   "no type of event matches");
}

TEST(cut_stacks_are_counted_on_standard_error)
{
    record();
    const char *print = "whet jfr print --events Everything %s 1.jfr >/dev/null";
    CHECK_CONTAINS(attempt(print, "--stack-depth 1").err, "302 stacks were cut to 1 frame");
    CHECK_CONTAINS(attempt(print, "--stack-depth 1 --json").err, "302 stacks were cut");
    assert_string_equal(attempt(print, "--stack-depth 64").err, "");
}

/* The second is of another JDK where the system has one, with other ids and another clock. */
TEST(two_runs_in_one_file_are_each_read_as_alone)
{
    record();
    sh("java -XX:StartFlightRecording=filename=2.jfr,settings=profile -version 2>&1 && "
       "cat 1.jfr 2.jfr 1.jfr | gzip >both.gz");
    check_as_jdk("print --json --stack-depth 1 2.jfr", AS_PARSED);
    sh("for n in 1 2 1; do whet jfr print --exact $n.jfr; done >apart; "
       "whet jfr print --exact - <both.gz | cmp - apart");
}
