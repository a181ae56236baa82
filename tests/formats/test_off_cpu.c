/* SPDX-License-Identifier: MIT
 * Both layouts of `perf record --off-cpu`, and which waits are idle. */
#include "support/support.h"

/* Returns the address at which the program `app`, mapped at 0x10000, has a function. */
static char *address_of(const char *function)
{
    sh("test -e app || { echo 'void work(void) {} void nap(void) {} void my_cond_wait(void) {} "
       "void mutex_lock(void) {} void next_job(void) {} void PGWaitLatch(void) {} void "
       "acquire_slot(void) {} int main(void) {}' | gcc -xc - -o app; }");
    return sh("printf 0x%%x $((0x10001 + 0x$(nm app | awk '$3 == \"%s\" { print $1 }')))",
              function);
}

static void write_recording(const char *layout, const char *samples)
{
    sh("python3 $FIXTURES/write_perf_data.py perf.data <<END\nevent cpu-clock 1 0\n"
       "event offcpu-time 1 10 %s\nprogram $PWD/app 0x10000 0x4000\n%sEND",
       layout, samples);
}

TEST(waits_that_come_after_many_exits_keep_their_names)
{
    const char *main = address_of("main");
    for (int is_raw = 0; is_raw < 2; is_raw++) {
        write_recording(is_raw ? "raw" : "",
                        text("sample 0 0 300 %s %s\nexits 3000\noff_cpu 1 late 7 7 700 %s %s\n",
                             address_of("work"), main, address_of("nap"), main));
        assert_string_equal(sh("whet convert --to folded"),
                            "main;nap;[blocked] 700\nmain;work 300\n");
        assert_string_equal(sh("whet convert --to folded -e cpu"), "main;work 300\n");
        CHECK_CONTAINS(attempt("whet report --since 0").err, "does not say when its waits were");
    }
}

TEST(a_wait_with_a_time_is_cut_to_a_range_whichever_id_comes_first)
{
    const char *nap = address_of("nap");
    for (int is_swapped = 0; is_swapped < 2; is_swapped++) {
        write_recording("raw", text("sample 0 0 1 %s\nwait 8999\noff_cpu 1 now %s 5000000 %s\n",
                                    address_of("work"), is_swapped ? "8 7" : "7 8", nap));
        assert_string_equal(sh("whet convert --to folded --tid 8 --until 0.006"),
                            "nap;[blocked] 2000000\n");
    }
}

TEST(a_wait_is_named_after_a_function_that_says_what_it_is_for)
{
    write_recording(
        "", text("off_cpu 1 late 7 7 9 %s %s\n", address_of("PGWaitLatch"), address_of("nap")));
    CHECK_CONTAINS(sh("whet report -q --by wait"), "  nap\n");
}

TEST(one_long_wait_is_no_noise)
{
    const char *work = address_of("work");
    write_recording("", text("sample 0 0 1000000 %s\noff_cpu 1 late 7 7 9 %s\n", work, work));
    sh("mv perf.data before.data");
    write_recording("", text("sample 0 0 1000000 %s\noff_cpu 1 late 7 7 199000000 %s\n", work,
                             address_of("nap")));
    assert_string_equal(sh("whet diff --json --absolute before.data perf.data | "
                           "jq '.rows[] | select(.function == \"nap\").total.noise'"),
                        "false\n");
}

/* The function if the report shows it, when these threads wait in it beside a busy one. */
static char *shown_waits(const char *function, const char *caller, int threads, int waits_each,
                         int busy)
{
    const char *at = text("%s %s", address_of(function), address_of(caller)),
               *work = address_of("work");
    char *samples = text("sample 0 0 %d %s\n", busy, work);
    for (int i = 0; i < threads * waits_each; i++)
        samples = text("%soff_cpu 1 late 7 %d %d %s\n", samples, 7 + !!busy + i % threads,
                       1000000000 / waits_each, at);
    write_recording("", samples);
    return sh("whet report --json | jq -j '.rows[].function | select(. == \"%s\")'", function);
}

TEST(pools_and_dormant_threads_are_idle_but_no_lock_or_sleep_is)
{
    const char *wait = "my_cond_wait";
    assert_string_equal(shown_waits(wait, "next_job", 4, 20, 1000), "");
    assert_string_equal(shown_waits(wait, "next_job", 3, 20, 1000), wait);
    assert_string_equal(shown_waits(wait, "main", 8, 20, 1000), wait);
    assert_string_equal(shown_waits(wait, "main", 1, 1, 1000), "");
    assert_string_equal(shown_waits(wait, "main", 2, 1, 0), wait);
    assert_string_equal(shown_waits(wait, "acquire_slot", 8, 1, 1000), wait);
    assert_string_equal(shown_waits(wait, "mutex_lock", 8, 1, 1000), wait);
    assert_string_equal(shown_waits("mutex_lock", "next_job", 8, 1, 1000), "mutex_lock");
    assert_string_equal(shown_waits("nap", "next_job", 8, 1, 1000), "nap");
}
