/* SPDX-License-Identifier: MIT
 * Running processes, cgroups, containers and ordinary users. These tests need root. */
#include <unistd.h>

#include "support/stacks.h"

/* It has a folder, a copy of whet and a home of its own, and may lock only what any user may.
 * That allowance is shared by all of a user's processes, so no other test has this user id. */
#define AS_USER                                                                                    \
    "cd user && ulimit -l 0 && HOME=$PWD setpriv --reuid 65531 --regid 65531 --clear-groups "

static void prepare(void)
{
    CHECK(geteuid() == 0);
    if (attempt("test -e workload").status == 0)
        return;
    build_workload("workload", "gcc -O2");
    sh("mkdir -m 777 user && cp workload $(command -v whet) user");
}

static void check_service(const char *path)
{
    char *stacks = folded(text("%s --root thread", path));
    CHECK_SHARE(stacks, "^early;[^;]*clone.*;await_go;worker;spin", 25, 40);
    CHECK_SHARE(stacks, "^late;[^;]*clone.*;worker;spin", 25, 40);
    CHECK_SHARE(stacks, ";_start;.*;service;in_forked_child;spin", 25, 40);
}

TEST(attaching_covers_threads_and_children_old_and_new)
{
    prepare();
    sh("rm -f ready go; ./workload service 300 & %s; whet record -o p.data -p $!,$! & %s; touch "
       "go; "
       "wait $!",
       until("test -e ready"), until("test -e p.data"));
    check_service("p.data");
}

TEST(attaching_ends_at_a_signal_or_in_time_and_leaves_the_process_be)
{
    prepare();
    sh("./workload shares 60000 & work=$!; trap 'kill $work' EXIT; "
       "whet record -o timed.data --duration 0.3 -p $work; "
       "whet record -o ended.data -p $work & %s; sleep 0.3; kill -INT $!; wait $! && kill -0 $work",
       until("test -e ended.data"));
    CHECK_SHARE(folded("timed.data"), "^_start;.*;three_quarters;", 95, 100);
    CHECK_SHARE(folded("ended.data"), "^_start;.*;three_quarters;", 95, 100);
}

/* The linker has put another program at the path, so the running one is found through the process.
 */
TEST(a_running_binary_that_was_replaced_keeps_its_names)
{
    prepare();
    build_workload("user/replaced", "gcc -O2 -Dworker=worker -Dshares=first_build");
    sh(AS_USER
       "bash -c 'rm -f ready go; ./replaced service 300 & %s; rm replaced; cp /bin/ls replaced;"
       " ./whet record -o r.data -p $! & %s; touch go; wait $!'",
       until("test -e ready"), until("test -e r.data"));
    sh("cp -r user/.debug .");
    check_service("user/r.data");
}

TEST(a_binary_in_a_container_is_found_through_its_process)
{
    prepare();
    build_workload("inside", "gcc -O2 -Dthree_quarters=contained");
    sh("cp workload shadowed; whet record -q -- unshare -m sh -c 'mount --bind inside shadowed && "
       "./shadowed shares 400' && rm inside");
    CHECK_SHARE(folded("--process shadowed"), ";shares;contained;inlined_part;spin", 70, 80);
}

TEST(a_cgroup_has_its_own_processes_and_no_others)
{
    prepare();
    const char *name = text("whet-test-%d", getpid());
    const char *mount = sh("awk '$3 == \"cgroup2\" && !at || $4 ~ /perf_event/ { at = $2 } "
                           "END { printf \"%%s\", at; exit !at }' /proc/self/mounts");
    sh("group=%s/%s; mkdir $group; rm -f ready go; cp workload outsider; ./outsider shares "
       "60000 & outside=$!; "
       "trap 'kill $outside; wait; rmdir $group' EXIT; "
       "./workload service 300 & work=$!; %s; "
       "whet record -o c.data -a --cgroup %s & %s; "
       "echo $work > $group/cgroup.procs; touch go; wait $work; kill -INT $!; wait $!",
       mount, name, until("test -e ready"), name, until("test -e c.data"));
    check_service("c.data");
    CHECK(samples_matching(folded("c.data --root process"), "^outsider") == 0);
}

/* Every sample is larger than 4 KiB, and one in eight wraps around the ring. */
TEST(an_ordinary_user_records_user_space_through_a_small_ring)
{
    prepare();
    assert_string_equal(sh("cat /proc/sys/kernel/perf_event_paranoid"), "2\n");
    sh(AS_USER "./whet record -- ./workload stairs 2000");
    CHECK_SHARE(folded("user/perf.data"), "^_start;.*;stairs;(stairs_down;)+spin", 99, 100);
    assert_string_equal(sh("whet report --json user/perf.data | jq '.event | endswith(\":u\")'"),
                        "true\n");
}

/* A fixed period rules out the fine clock. */
TEST(time_in_short_processes_is_not_lost_in_silence)
{
    prepare();
    const char *command = AS_USER "./whet record -e cpu-clock -c 10000000 -- ./workload %s 400";
    CHECK_CONTAINS(attempt(command, "brief").err, "samples cover");
    CHECK_LACKS(attempt(command, "shares").err, "samples cover");
}

/* The event opens, and only mapping its ring is refused. */
TEST(rings_shrink_to_the_locked_memory_allowance)
{
    prepare();
    struct outcome run =
        attempt(AS_USER "./whet record --ring-size 65536 -- ./workload shares 100");
    assert_int_equal(run.status, 0);
    CHECK_CONTAINS(run.err, "instead of 65536 KiB, to fit `ulimit -l`");
    run = attempt(AS_USER "./whet record -- ./whet record -o inner.data -- touch ran");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "raise `ulimit -l` or kernel.perf_event_mlock_kb");
    sh("! test -e user/ran");
}

TEST(a_refusal_names_its_remedy)
{
    prepare();
    CHECK_CONTAINS(attempt(AS_USER "./whet record -e cpu-clock:k true").err,
                   "sysctl kernel.perf_event_paranoid=1");
    CHECK_CONTAINS(attempt("owner=$$; (" AS_USER "./whet record -p $owner); true").err,
                   "not this user's to sample");
}
