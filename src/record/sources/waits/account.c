/* SPDX-License-Identifier: MIT
 * Keeps a balance of the time that no state has been charged with. */
#include "record/sources/waits/account.h"

#include "base/compiler.h"

enum {
    LONGEST_LAG = 10000000, /* Of the count of CPU time: a tick of the slowest kernels. */
};

struct wait_account account_open(struct reading_of_thread first)
{
    return (struct wait_account){.last = first, .still_until = first.time, .moved = first.time};
}

static uint64_t growth(uint64_t before, uint64_t after)
{
    return after - MIN(before, after);
}

static void charge_blocked(struct wait_account *a, uint64_t most, uint64_t now)
{
    uint64_t amount = MIN(MIN((uint64_t)MAX(a->balance, 0), a->room), most);
    if (!a->due.blocked)
        a->due.since = a->last.is_blocked ? a->last.time : now - amount;
    a->due.blocked += amount;
    a->balance -= (int64_t)amount;
    a->room -= amount;
}

/* The wait was seen to last until `still_until`, and ended at some time between then and now. */
static uint64_t likely_rest_of_wait(const struct wait_account *a, uint64_t now)
{
    return a->still_until - a->last.time + growth(a->still_until, now) / 2;
}

void account_add(struct wait_account *a, struct reading_of_thread now)
{
    const struct reading_of_thread *last = &a->last;
    uint64_t passed = growth(last->time, now.time), paused = now.paused - last->paused;
    uint64_t ran = growth(last->counts.cpu_time, now.counts.cpu_time);
    bool has_arrived = now.counts.arrivals != last->counts.arrivals;
    a->balance += (int64_t)passed - (int64_t)(ran + paused);
    /* A wait for a processor is counted as it ends, and may have begun before the recording. */
    uint64_t waited = MIN(growth(last->counts.waited, now.counts.waited),
                          (uint64_t)MAX(a->balance + LONGEST_LAG, 0));
    a->balance -= (int64_t)waited;
    a->due.ran += ran;
    a->due.preempted += paused;
    bool follows_wait = last->is_blocked || a->awaits_arrival || has_arrived;
    *(follows_wait && !now.was_preempted ? &a->due.woken : &a->due.preempted) += waited;
    if (last->is_blocked || now.is_blocked || has_arrived)
        a->room += passed;
    if (now.is_blocked) {
        charge_blocked(a, UINT64_MAX, now.time);
        /* What is left over was stolen by interrupts or by a hypervisor, while the thread ran. */
        a->balance = MAX(MIN(a->balance, 0), -LONGEST_LAG);
        a->room = 0;
    } else if (last->is_blocked) {
        charge_blocked(a, likely_rest_of_wait(a, now.time), now.time);
    } else if (has_arrived) {
        /* It has had waits that no look saw. What the lag of the counts cannot explain is charged
         * at once, so that it lies near the time when it passed. */
        uint64_t unexplained = growth(passed + LONGEST_LAG / 2, (uint64_t)MAX(a->balance, 0));
        charge_blocked(a, unexplained, last->time);
    }
    a->awaits_arrival = !now.is_blocked && !has_arrived && (last->is_blocked || a->awaits_arrival);
    if (ran || has_arrived || last->is_blocked)
        a->moved = now.time;
    a->last = now;
    a->still_until = now.time;
}

struct wait_charges account_withhold(struct wait_account *a, uint64_t most)
{
    uint64_t amount = MIN(a->due.blocked, most);
    a->due.blocked -= amount;
    return (struct wait_charges){.since = a->last.time - amount, .blocked = amount};
}

void account_close(struct wait_account *a, uint64_t now, bool is_gone)
{
    if (a->last.is_blocked) {
        a->room = is_gone ? likely_rest_of_wait(a, now) : growth(a->last.time, now);
        a->balance += (int64_t)a->room;
        charge_blocked(a, UINT64_MAX, now);
    } else if (!is_gone && growth(a->moved, now) > LONGEST_LAG) {
        *(a->awaits_arrival ? &a->due.woken : &a->due.preempted) += now - a->moved;
    }
}
