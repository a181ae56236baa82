/* SPDX-License-Identifier: MIT
 * The labels of cgroups and containers, against perf's report of the same file. These need root. */
#include <unistd.h>

#include "support/stacks.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* `visit CGROUP` takes a few hundred page faults in that cgroup, which it makes if need be. */
static const char *const visits = "visit() {\n"
                                  "    mkdir -p \"$top/$1\"\n"
                                  "    sh -c 'echo $$ >\"$0/cgroup.procs\"; exec dd status=none "
                                  "if=/dev/zero of=/dev/null bs=1M count=1' \"$top/$1\"\n"
                                  "}\n"
                                  "visit old; visit older; visit docker-" ID ".scope/inner\n"
                                  "visit libpod-conmon-" ID ".scope; visit $'<b>\"\\e[31m'\n"
                                  "echo $$ >$top/cgroup.procs; visit brief; rmdir $top/brief\n";

static char *top_name(void)
{
    return text("/whet-labels-%d", getpid());
}

/* `commands` have a cgroup at $top, with two children. */
static void with_cgroups(const char *commands)
{
    write_file("visits.sh", bytes_of(visits));
    sh("export top=$(awk '$3 == \"cgroup2\" && !at || $4 ~ /perf_event/ { at = $2 } "
       "END { printf \"%%s\", at; exit !at }' /proc/self/mounts)%s; mkdir -p $top/{old,older}; "
       "trap 'find $top -depth -type d -delete' EXIT; %s",
       top_name(), commands);
}

static char *counts_by_whet(const char *arguments)
{
    return sh("whet report --json --by cgroup %s | "
              "jq -r '.rows[] | \"\\(.total_samples) \\(.labels.cgroup)\"' | sort -k2",
              arguments);
}

static void check_against_perf(const char *path)
{
    assert_string_equal(counts_by_whet(path),
                        sh("perf report -i %s --stdio -q -n -g none --no-children --sort cgroup | "
                           "awk 'NF { print $2, $3 }' | sort -k2",
                           path));
}

static void record(void)
{
    if (attempt("test -e perf.data").status != 0)
        with_cgroups("whet record -q -N -e page-faults:u -c 4 --stack-size 512 --cgroup $top -- "
                     "bash visits.sh");
}

TEST(old_new_and_removed_cgroups_have_their_paths)
{
    record();
    check_against_perf("perf.data");
    const char *counts = counts_by_whet("");
    static const char *const names[] = {"old", "older", "brief", ("docker-" ID ".scope/inner")};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK_CONTAINS(counts, text(" %s/%s\n", top_name(), names[i]));
    CHECK_LACKS(counts, "null");
}

TEST(threads_that_only_wait_have_their_cgroups)
{
    with_cgroups("nap() { sh -c 'echo $$ >$0/cgroup.procs; exec sleep 60' $top/$1 & }; "
                 "nap old; nap older; until [ $(cat $top/old*/cgroup.procs | wc -l) = 2 ]; do :; "
                 "done; whet record -q -N --wall --cgroup $top --duration 0.5 -o waits.data; "
                 "kill $(jobs -p); wait");
    assert_string_equal(sh("cut -d ' ' -f 2 <<'END'\n%sEND", counts_by_whet("--idle waits.data")),
                        text("%s/old\n%s/older\n", top_name(), top_name()));
}

TEST(filters_choose_a_subtree_or_a_container)
{
    record();
    const char *all = counts_by_whet(""), *in_docker = sh("grep docker- <<'END'\n%sEND", all);
    assert_string_equal(counts_by_whet(text("--cgroup %s/", top_name())), all);
    assert_string_equal(counts_by_whet("--cgroup /"), all);
    assert_string_equal(counts_by_whet(text("--cgroup %s/old", top_name() + 1)),
                        sh("grep '/old$' <<'END'\n%sEND", all));
    assert_string_equal(counts_by_whet("--container 0123"), in_docker);
    assert_string_equal(counts_by_whet("--container " ID), in_docker);
    assert_string_equal(
        sh("whet report --json --by container | jq -c '[.rows[].labels.container] | sort'"),
        "[null,\"0123456789ab\"]\n");
    CHECK_CONTAINS(attempt("whet report --container 123").err, "one is from 0123456789ab");
    CHECK_CONTAINS(attempt("echo 'a;b 1' | whet report --cgroup x -").err, "recording with -a");
}

TEST(exports_keep_the_cgroup_and_its_name_stays_text)
{
    record();
    sh("whet convert --to pprof -o labelled.pprof");
    assert_string_equal(counts_by_whet("labelled.pprof"), counts_by_whet(""));
    CHECK(samples_matching(folded("--root cgroup"), text("^%s/older;", top_name())));
    assert_string_equal(sh("whet convert --to speedscope --root cgroup | jq '.profiles | length'"),
                        sh("whet report --json --by cgroup | jq '.rows | length'"));
    CHECK_LACKS(sh("whet report --by cgroup"), "\033");
    CHECK_LACKS(sh("whet flame --root cgroup -o flame.svg; cat flame.svg"), "<b>");
}

TEST(later_files_of_a_rotation_have_the_paths_again)
{
    write_file("twice.sh", bytes_of(text("echo $$ >$top/old/cgroup.procs; ls; %s; ls",
                                         until("ls r.data.2* 2>/dev/null"))));
    with_cgroups("whet record -q -N -e page-faults:u -c 20 --stack-size 512 --rotate 0.2 -o r.data "
                 "--cgroup $top -- bash twice.sh");
    const char *later = folded("--root cgroup $(ls r.data.2* | tail -n +2)");
    CHECK(samples_matching(later, "") > 0);
    assert_int_equal(samples_matching(later, text("^%s/old;", top_name())),
                     samples_matching(later, ""));
}

TEST(perfs_own_recordings_have_them)
{
    with_cgroups(
        "perf record -q -N -B --no-bpf-event -o theirs.data --all-cgroups -e page-faults:u "
        "-c 4 -- bash visits.sh");
    check_against_perf("theirs.data");
    CHECK_CONTAINS(counts_by_whet("theirs.data"), "/older\n");
}
