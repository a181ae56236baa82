/* SPDX-License-Identifier: MIT
 * A thread's account, against a simulated scheduler whose counts lag as the kernel's do. */
#include <math.h>

#include "record/sources/waits/account.h"
#include "support/support.h"

enum phase {
    RUNS,
    SHORT_WAIT,
    LONG_WAIT,
    QUEUED,
    PHASES,
};

struct simulation {
    uint64_t seed, now, next_look;
    struct run_counts counts;
    struct wait_account account;
    enum phase latest_wait;
    double known[PHASES], found[PHASES];
};

static void collect(struct simulation *s)
{
    struct wait_charges due = s->account.due;
    s->account.due = (struct wait_charges){0};
    s->found[RUNS] += (double)due.ran;
    s->found[s->latest_wait] += (double)due.blocked;
    s->found[QUEUED] += (double)(due.woken + due.preempted);
}

/* The kernel counts a stretch of running or of queueing only as it ends. */
static void pass(struct simulation *s, enum phase phase, uint64_t mean)
{
    uint64_t length = mean / 2 + random_below(&s->seed, mean);
    bool is_blocked = phase == SHORT_WAIT || phase == LONG_WAIT;
    for (s->now += length; s->next_look < s->now;) {
        account_add(&s->account, (struct reading_of_thread){.time = s->next_look,
                                                            .counts = s->counts,
                                                            .is_blocked = is_blocked});
        collect(s);
        s->latest_wait = is_blocked ? phase : s->latest_wait;
        s->next_look +=
            1 + (uint64_t)(-1e6 * log((double)(1 + random_below(&s->seed, 1 << 30)) / (1 << 30)));
    }
    s->known[phase] += (double)length;
    s->counts.cpu_time += phase == RUNS ? length : 0;
    s->counts.waited += phase == QUEUED ? length : 0;
    s->counts.arrivals += phase == QUEUED;
}

TEST(states_are_exact_and_waits_get_their_shares)
{
    for (uint64_t seed = 1; seed <= 30; seed++) {
        struct simulation s = {.seed = seed, .now = 1, .next_look = 1, .latest_wait = LONG_WAIT};
        s.account = account_open((struct reading_of_thread){.time = 1});
        uint64_t brief = 20000U << seed % 7, work = 30000U << seed % 5;
        while (s.now < 30000000000) {
            for (enum phase wait = SHORT_WAIT; wait <= LONG_WAIT; wait++) {
                pass(&s, wait, wait == SHORT_WAIT ? brief : 4 * brief);
                pass(&s, QUEUED, work / 4);
                pass(&s, RUNS, wait == SHORT_WAIT ? 3 * work : work);
            }
        }
        pass(&s, LONG_WAIT, 50000000);
        account_close(&s.account, s.now, false);
        collect(&s);
        double blocked = s.found[SHORT_WAIT] + s.found[LONG_WAIT];
        CHECK(s.found[RUNS] == s.known[RUNS] && s.found[QUEUED] == s.known[QUEUED]);
        CHECK(fabs(blocked - s.known[SHORT_WAIT] - s.known[LONG_WAIT]) < 0.001 * (double)s.now);
        if (fabs(s.found[SHORT_WAIT] - s.known[SHORT_WAIT]) > 0.01 * (double)s.now)
            FAIL("seed %" PRIu64 ": %.0f, not %.0f", seed, s.found[SHORT_WAIT],
                 s.known[SHORT_WAIT]);
    }
}

TEST(a_thread_that_never_gets_a_processor_is_runnable)
{
    struct wait_account account = account_open((struct reading_of_thread){.time = 1000});
    account_add(&account, (struct reading_of_thread){.time = 500001000});
    account_close(&account, 1000001000, false);
    CHECK(account.due.preempted == 1000000000 && account.due.blocked == 0);
}
