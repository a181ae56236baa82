/* SPDX-License-Identifier: MIT
 * A signal is held back until a witness reports the same signal from the same sender, or until the
 * sender has had time to signal others. In the first case the command has had the signal too. */
#include "os/relay.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "os/thread_status.h"

#define MILLISECOND UINT64_C(1000000)
#define GRACE (WITNESS_GRACE_MILLISECONDS * MILLISECOND)
/* On a busy machine the grace lasts while the sender waits for a processor, up to these limits. */
#define SENDER_CPU_TIME (20 * MILLISECOND)
#define LONGEST_HOLD (2000 * MILLISECOND)

enum {
    /* Between looks at held signals, at a command that is expected to stop, and at any other. */
    HOLDING_MILLISECONDS = 2,
    EXPECTING_MILLISECONDS = 10,
    IDLE_MILLISECONDS = 100,
};

struct held_signal {
    int number;
    pid_t sender;
    bool is_queued, is_from_terminal;
    bool was_seen[WITNESS_ELSEWHERE + 1];
    uint64_t value; /* Of sigqueue(). */
    uint64_t arrived, sender_cpu_time;
};

struct kept_sighting {
    struct sighting seen;
    enum witness_place place;
    uint64_t time;
};

bool relay_open(struct relay *relay, struct watch *watch, pid_t command, whet_error *err)
{
    *relay = (struct relay){.watch = watch, .command = command, .parent = getppid()};
    bool ok = true;
    for (enum witness_place place = 0; place < COUNT_OF(relay->witnesses); place++) {
        struct witness witness = relay->witnesses[place] = witness_start(place);
        ok = ok && (witness.channel < 0 || watch_add(watch, witness.channel, err));
    }
    return ok;
}

static bool is_job_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* Whether the signal tells of the caller's own writes, limits or witness. */
static bool is_own_affair(const struct relay *relay, const struct signalfd_siginfo *about)
{
    pid_t sender = (pid_t)about->ssi_pid;
    if (about->ssi_code > 0)
        return about->ssi_signo == SIGXCPU;
    return sender == getpid() || sender == relay->witnesses[WITNESS_ELSEWHERE].pid;
}

static void send_to_command(const struct relay *relay, const struct held_signal *held)
{
    /* A shell starts background jobs with SIGINT and SIGQUIT ignored. */
    if (signal_asks_to_end(held->number) && signal_is_ignored(held->number))
        kill(relay->command, SIGTERM);
    else if (held->is_queued) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        sigqueue(relay->command, held->number, (union sigval){.sival_ptr = (void *)held->value});
    else
        kill(relay->command, held->number);
}

/* Whether the witness that is placed as the command is has seen the signal. */
static bool has_reached_command(const struct relay *relay, const struct held_signal *held)
{
    bool is_in_group = getpgid(relay->command) == getpgrp();
    return held->was_seen[is_in_group ? WITNESS_IN_GROUP : WITNESS_ELSEWHERE];
}

/* A command that makes itself a group's leader, as `timeout` does, leaves the caller's group. Had
 * it been started as the leader, in the caller's place, nothing would have changed. */
static bool has_split_group(const struct relay *relay)
{
    return getpgrp() == getpid() && getpgid(relay->command) == relay->command &&
           getsid(relay->command) == getsid(0);
}

static void pass_on(const struct relay *relay, const struct held_signal *held)
{
    bool is_ending = signal_asks_to_end(held->number) && !held->is_from_terminal;
    if (has_reached_command(relay, held))
        return;
    if (held->was_seen[WITNESS_IN_GROUP]) {
        if (has_split_group(relay))
            killpg(relay->command, held->number);
        else if (is_ending)
            send_to_command(relay, held);
    } else if (held->sender == relay->command && !is_ending) {
        /* The command is telling its parent something, as an X server does when it is ready. */
        if (getppid() == relay->parent && relay->parent > 1)
            kill(relay->parent, held->number);
    } else {
        send_to_command(relay, held);
    }
}

static void take_sightings(struct relay *relay, uint64_t now)
{
    whet_error ignored; /* Without memory, a signal may arrive twice. */
    for (enum witness_place place = 0; place < COUNT_OF(relay->witnesses); place++)
        for (struct sighting seen; witness_next(&relay->witnesses[place], &seen);)
            vec_push(&relay->sightings, &ignored,
                     (struct kept_sighting){.seen = seen, .place = place, .time = now});
    /* kill() holds the kernel's list of tasks while it goes through a group, and setpgid() waits
     * for that list. After it, the caller has its own copy of each signal that was seen. */
    if (relay->sightings.count)
        setpgid(0, getpgrp());
}

static void take_signals(struct relay *relay, uint64_t now)
{
    for (struct signalfd_siginfo about; watch_next_signal(relay->watch, &about);) {
        if (is_own_affair(relay, &about))
            continue;
        int number = (int)about.ssi_signo;
        /* A hang-up may go to the session's leader alone, so only a witness can tell. */
        bool is_from_terminal =
            about.ssi_code == SI_KERNEL &&
            (number == SIGINT || number == SIGQUIT || number == SIGWINCH || is_job_stop(number));
        struct held_signal held = {.number = number,
                                   .sender = (pid_t)about.ssi_pid,
                                   .is_queued = about.ssi_code == SI_QUEUE,
                                   .is_from_terminal = is_from_terminal,
                                   .was_seen[WITNESS_IN_GROUP] = is_from_terminal,
                                   .value = about.ssi_ptr,
                                   .arrived = now,
                                   .sender_cpu_time = status_cpu_time((pid_t)about.ssi_pid)};
        if (is_job_stop(number) || number == SIGCONT)
            relay->was_asked_to_stop = number != SIGCONT;
        whet_error ignored;
        if (!vec_push(&relay->held, &ignored, held))
            pass_on(relay, &held);
    }
}

/* A sighting accounts for all the like signals that are held, since `timeout` signals its child and
 * then its group. Real-time signals never merge, so each needs a sighting of its own. */
static bool explains_some(struct relay *relay, const struct kept_sighting *kept)
{
    bool found = false;
    for (size_t i = 0; i < relay->held.count && !(found && kept->seen.number >= SIGRTMIN); i++) {
        struct held_signal *held = &relay->held.data[i];
        if (held->number == kept->seen.number && held->sender == kept->seen.sender &&
            (held->is_from_terminal || !held->was_seen[kept->place]))
            found = held->was_seen[kept->place] = true;
    }
    return found;
}

/* A sender that goes from process to process may come to a witness first. */
static void match_sightings(struct relay *relay, uint64_t now)
{
    size_t left = 0;
    for (size_t i = 0; i < relay->sightings.count; i++) {
        struct kept_sighting kept = relay->sightings.data[i];
        if (now - kept.time < LONGEST_HOLD && !explains_some(relay, &kept))
            relay->sightings.data[left++] = kept;
    }
    relay->sightings.count = left;
}

/* Whether every sighting that can explain the signal has been sent by now. */
static bool is_overdue(const struct relay *relay, const struct held_signal *held, uint64_t now)
{
    if (now - held->arrived < GRACE || now - held->arrived > LONGEST_HOLD)
        return now - held->arrived > LONGEST_HOLD;
    char state = status_of(held->sender).state;
    bool is_sending = (state == 'R' || state == 'D') &&
                      status_cpu_time(held->sender) - held->sender_cpu_time < SENDER_CPU_TIME;
    return !is_sending && !witness_is_busy(&relay->witnesses[WITNESS_IN_GROUP]) &&
           !witness_is_busy(&relay->witnesses[WITNESS_ELSEWHERE]);
}

/* The witness continues the caller if someone continues the command alone. */
static void stop_by(struct relay *relay, int number)
{
    struct sigaction earlier;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    witness_follow_stop(&relay->witnesses[WITNESS_ELSEWHERE], relay->command);
    bool is_catchable =
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &earlier) == 0;
    raise(number);
    if (is_catchable) {
        pthread_sigmask(SIG_UNBLOCK, &only, NULL);
        pthread_sigmask(SIG_BLOCK, &only, NULL);
        sigaction(number, &earlier, NULL);
    }
    witness_follow_stop(&relay->witnesses[WITNESS_ELSEWHERE], 0);
}

/* A shell learns that its job has stopped only from the caller. A SIGSTOP that is sent to the
 * command alone is not job control, and must not stop the sampling of the command's children. */
static void follow_stop(struct relay *relay)
{
    siginfo_t stop = {0};
    if (waitid(P_PID, (id_t)relay->command, &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
        stop.si_code == CLD_STOPPED && (is_job_stop(stop.si_status) || relay->was_asked_to_stop))
        stop_by(relay, stop.si_status);
}

bool relay_run(struct relay *relay)
{
    uint64_t now = clock_now();
    size_t overdue = 0, left = 0;
    while (overdue < relay->held.count && is_overdue(relay, &relay->held.data[overdue], now))
        overdue++;
    take_sightings(relay, now);
    take_signals(relay, now);
    match_sightings(relay, now);
    bool is_asked_to_end = false;
    for (size_t i = 0; i < relay->held.count; i++) {
        struct held_signal held = relay->held.data[i];
        if (i >= overdue && !has_reached_command(relay, &held)) {
            relay->held.data[left++] = held;
            continue;
        }
        pass_on(relay, &held);
        /* A command that signals its own group, to end its children, is not asking the caller. */
        bool is_commands_own = held.sender == relay->command && held.was_seen[WITNESS_IN_GROUP];
        is_asked_to_end |=
            signal_asks_to_end(held.number) && !held.is_from_terminal && !is_commands_own;
    }
    relay->held.count = left;
    if (left == 0)
        follow_stop(relay);
    return is_asked_to_end;
}

int relay_timeout(const struct relay *relay)
{
    if (relay_is_holding(relay))
        return HOLDING_MILLISECONDS;
    return relay->was_asked_to_stop ? EXPECTING_MILLISECONDS : IDLE_MILLISECONDS;
}

bool relay_is_holding(const struct relay *relay)
{
    return relay->held.count > 0;
}

void relay_close(struct relay *relay)
{
    for (size_t i = 0; relay->watch && i < COUNT_OF(relay->witnesses); i++)
        witness_end(&relay->witnesses[i]);
    vec_free(&relay->held);
    vec_free(&relay->sightings);
}
