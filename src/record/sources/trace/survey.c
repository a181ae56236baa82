/* SPDX-License-Identifier: MIT
 * A thread is on a processor if it has arrived on one once more than it has departed. It was on the
 * tracer's if it was last charged for time just as the tracer was. Times are in nanoseconds. */
#include "record/sources/trace/survey.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/sources/trace/children.h"

enum {
    /* From the departure of one thread to the charging of the next. A longer gap held some third
     * thread, such as one that the first had woken in a system call. */
    DIRECT_SWITCH = 2000,
    LONGEST_SPIN = 100000,
    NOTABLE_WAIT = 50000,
    NOTABLE_STOP = 50000000,
    SURVEYS_TO_PAY_ARREARS = 16,
    MOST_PERIODS_IN_ARREARS = 48, /* More would charge a long stall to whatever follows it. */
    /* Each survey looks at only about this many of the threads that have long been asleep. */
    DORMANT_IN_A_SURVEY = 32,
    DORMANT_AFTER = 1000000000,
    VISITED_AFTER_RUNNING = 50000000, /* For how long a thread's processor is worth a visit. */
    SAMPLES_IN_A_SHARE = 32,
};

#define NOTABLE_SHARE_IN_CALLS 0.018
#define NOTABLE_SHARE_OF_NEW 0.05
#define NEARLY_ALL 0.8
#define MOSTLY_LATE 0.5 /* A tracer that is late this often has to take what it gets. */

/* One survey's own state. */
struct moment {
    uint64_t time, earlier_time;
    uint64_t period; /* The time that the survey stands for. */
    int cpu;
    uint64_t last_charged; /* The tracer's. */
    bool is_prompt;
    cpu_set_t sampled; /* A stopped thread may be followed by another, which was not running. */
    uint64_t serving;  /* The CPU time spent on stops, rather than on finding threads. */
};

enum place {
    NOWHERE,
    DISPLACED,
    ELSEWHERE
};

void survey_open(struct survey *survey)
{
    *survey = (struct survey){
        .births.latest_id = -1, .self = activity_of(gettid()), .time = clock_now(), .visited = -1};
    activity_read_counts(&survey->self, &survey->own_counts);
    sched_getaffinity(0, sizeof survey->allowed, &survey->allowed);
}

static bool has_cpu(const cpu_set_t *set, int cpu)
{
    return CPU_ISSET((size_t)cpu, set);
}

/* Without CONFIG_SCHED_INFO, every runnable thread has to be taken for a running one. */
static bool has_counts(const struct survey *survey)
{
    return survey->own_counts.arrivals != 0;
}

static int choose_cpu(const cpu_set_t *set, struct pace *pace)
{
    if (CPU_COUNT(set) == 0)
        return -1;
    int cpu = 0;
    for (uint32_t left = pace_random(pace, (uint32_t)CPU_COUNT(set)); !has_cpu(set, cpu) || left--;)
        cpu++;
    return cpu;
}

static void find_cpus_to_visit(struct survey *survey, struct tracing *tracing)
{
    CPU_ZERO(&survey->in_turn);
    for (size_t cpu = 0; survey->share_of_new >= NOTABLE_SHARE_OF_NEW && cpu < CPU_SETSIZE; cpu++)
        if (survey->had_new_thread[cpu] + VISITED_AFTER_RUNNING >= survey->time)
            CPU_SET(cpu, &survey->in_turn);
    struct tracee *t;
    TAILQ_FOREACH(t, &tracing->tracees->list, link)
    {
        if (t->process->share_in_calls < NOTABLE_SHARE_IN_CALLS ||
            t->last_active + VISITED_AFTER_RUNNING < survey->time || t->state.is_exiting)
            continue;
        /* Waking from its stop may have moved the thread. */
        if (t->resumed < survey->time || tracees_observe(t, &tracing->judge))
            CPU_SET((size_t)t->state.cpu, &survey->in_turn);
    }
    CPU_AND(&survey->in_turn, &survey->in_turn, &survey->allowed);
}

static void visit_next_cpu(struct survey *survey, struct tracing *tracing)
{
    find_cpus_to_visit(survey, tracing);
    int cpu = choose_cpu(&survey->in_turn, &tracing->pace);
    cpu_set_t only = {0};
    CPU_SET((size_t)cpu, &only);
    if (cpu != survey->visited &&
        sched_setaffinity(0, sizeof only, cpu < 0 ? &survey->allowed : &only) != 0)
        CPU_ZERO(&survey->in_turn);
    else
        survey->visited = cpu;
}

void survey_prepare(struct survey *survey, struct tracing *tracing, bool awaits_stop)
{
    if (!awaits_stop && !survey->is_prepared)
        visit_next_cpu(survey, tracing);
    survey->is_prepared |= !awaits_stop;
    if (survey->has_equal_chances)
        survey->asleep_at = pace_work_clock();
    activity_read_counts(&survey->self, &survey->own_counts);
}

unsigned survey_turns(const struct survey *survey)
{
    int count = CPU_COUNT(&survey->in_turn);
    bool is_for_all = survey->has_equal_chances || survey->share_in_turn >= NEARLY_ALL;
    return count && is_for_all ? (unsigned)count : 1;
}

/* A tracer that has had to wait for its processor got it because some thread blocked or had run for
 * long, so the moment is not a random one. Any other long delay was a stop of the whole job or
 * machine, for which no sample stands. */
static bool is_prompt(struct survey *survey, struct pace *pace, uint64_t delay)
{
    uint64_t waited_before = survey->own_counts.waited;
    if (!has_counts(survey) || !activity_read_counts(&survey->self, &survey->own_counts))
        return true;
    uint64_t waited = MIN(delay, survey->own_counts.waited - waited_before);
    if (delay - waited > NOTABLE_STOP)
        survey->stopped += delay - waited;
    pace_note(&pace->lateness, waited > NOTABLE_WAIT);
    return waited <= NOTABLE_WAIT;
}

/* The surveys must add up to the time that has passed. But what runs after a long or a delayed
 * period is no fair sample of that period, so its excess is spread over many surveys. */
static uint64_t period_until(struct survey *survey, const struct pace *pace,
                             const struct pace_timer *timer, uint64_t now)
{
    int64_t mean = (int64_t)timer->mean;
    survey->arrears += (int64_t)(now - survey->time - survey->stopped) - mean;
    survey->arrears = MIN(survey->arrears, mean * MOST_PERIODS_IN_ARREARS);
    survey->stopped = 0;
    int64_t surveys = pace->lateness.value >= MOSTLY_LATE ? 2 : SURVEYS_TO_PAY_ARREARS;
    int64_t paid = MAX(survey->arrears / surveys, -mean / 2);
    survey->arrears -= paid;
    return (uint64_t)(mean + paid);
}

static void count_time(struct tracees *all, struct tracee *t, struct run_counts counts)
{
    uint64_t used = counts.cpu_time - MIN(counts.cpu_time, t->counts.cpu_time);
    all->cpu_time += used;
    t->used += (double)used;
    t->counts = counts;
}

/* Brings the thread's counts and state up to date, unless it has not moved. False if it is gone. */
static bool look_at(struct survey *survey, struct tracing *tracing, struct tracee *t, uint64_t now)
{
    struct run_counts counts = t->counts;
    if (has_counts(survey) && !activity_read_counts(&t->activity, &counts))
        return false;
    bool has_run = counts.arrivals != t->counts.arrivals || counts.cpu_time != t->counts.cpu_time;
    if (has_counts(survey) && !has_run && !t->may_run)
        return true;
    if (!tracees_observe(t, &tracing->judge))
        return false;
    if (!has_counts(survey))
        counts.cpu_time = t->state.cpu_time;
    count_time(tracing->tracees, t, counts);
    t->may_run = t->state.is_runnable;
    if (t->is_new)
        survey->had_new_thread[t->state.cpu % CPU_SETSIZE] = now;
    if (has_run || t->may_run)
        t->last_active = now;
    return true;
}

/* A thread that is on its way to sleep cannot be preempted, so the tracer follows it at once. */
static bool was_displaced(const struct tracee *t, const struct moment *moment,
                          const struct run_history *history, bool has_just_run)
{
    if (t->state.cpu != moment->cpu)
        return false;
    if (!moment->last_charged)
        return has_just_run && t->state.is_runnable;
    /* It is negative if the survey is so long that the tracer has had to let the thread run. */
    int64_t gap = (int64_t)(moment->last_charged - history->last_charged);
    return gap <= DIRECT_SWITCH && (t->state.is_runnable || (moment->is_prompt && gap >= 0));
}

/* The thread goes on between this and its stop, so nothing else is done in between. */
static enum place find_place(const struct survey *survey, const struct moment *moment,
                             struct tracee *t, bool has_just_run)
{
    struct run_counts counts;
    struct run_history history;
    if (!has_counts(survey))
        return t->state.cpu == moment->cpu ? DISPLACED : ELSEWHERE;
    if (!activity_read_counts(&t->activity, &counts) ||
        !activity_read_history(&t->activity, &history))
        return NOWHERE;
    if (counts.arrivals + t->missed_arrivals > history.departures)
        return ELSEWHERE;
    if (counts.arrivals + t->missed_arrivals < history.departures &&
        activity_read_counts(&t->activity, &counts) && counts.arrivals < history.departures)
        t->missed_arrivals = history.departures - counts.arrivals;
    t->may_run = false; /* Until its count of arrivals changes. */
    return was_displaced(t, moment, &history, has_just_run) ? DISPLACED : NOWHERE;
}

/* A thread on another processor stops within microseconds, which is too soon for a sleep. Returns
 * the CPU time that this took. */
static uint64_t await_stop(struct tracing *tracing, struct tracee *t)
{
    uint64_t start = pace_work_clock();
    for (uint64_t asked = clock_now(), now = asked; now - asked < LONGEST_SPIN; now = clock_now())
        if (stops_answer(tracing, t)) {
            pace_note(&tracing->pace.latency, 2 * (now - asked)); /* Waking takes as long. */
            break;
        }
    return pace_work_clock() - start;
}

static void sample_if_running(struct survey *survey, struct tracing *tracing, struct moment *moment,
                              struct tracee *t, size_t one_chance_in, bool has_just_run)
{
    int cpu = t->state.cpu;
    bool is_in_turn = has_cpu(&survey->in_turn, cpu);
    if ((is_in_turn && cpu != moment->cpu) || has_cpu(&moment->sampled, cpu))
        return;
    uint32_t turns =
        is_in_turn || survey->has_equal_chances ? (uint32_t)MAX(CPU_COUNT(&survey->in_turn), 1) : 1;
    if (!is_in_turn && pace_random(&tracing->pace, turns) != 0)
        return;
    enum place place = find_place(survey, moment, t, has_just_run);
    if (place == NOWHERE)
        return;
    bool is_displaced = place == DISPLACED && survey->has_equal_chances;
    tracing->shares_cpu |= is_displaced;
    t->held_up = is_displaced ? pace_work_clock() - survey->asleep_at - moment->serving : 0;
    survey->share_of_new += (t->is_new - survey->share_of_new) / (double)SAMPLES_IN_A_SHARE;
    survey->share_in_turn += (is_in_turn - survey->share_in_turn) / (double)SAMPLES_IN_A_SHARE;
    /* With a second processor, a thread can run during a survey unless it is sampled. */
    uint64_t held_up = MAX(CPU_COUNT(&survey->allowed) == 1 ? survey->duration : 0,
                           t->resumed > moment->earlier_time ? t->paused : 0);
    uint64_t period = moment->period - MIN(held_up, moment->period / 2);
    uint64_t weight =
        weights_of_sample(&survey->weights, t, (double)period * (double)(one_chance_in * turns));
    /* A process that this user may not trace shows no program, and is tried for the warning. */
    if (t->process->program.stack && !t->process->is_suitable)
        return;
    /* A thread that cannot be stopped now, for a call is being mended, is sampled as it returns. */
    if (t->is_held)
        t->weight += weight;
    else if (t->state.is_exiting)
        stops_sample_unstopped(tracing, t, weight, STREAM_MODE_KERNEL);
    else if (t->process->thread_count > 1 && tracing->tracees->had_several_processes &&
             children_forbid_stop(t->process->space.pid, t->tid))
        stops_sample_unstopped(tracing, t, weight, STREAM_MODE_USER);
    else if (stops_ask(tracing, t, weight) && place == ELSEWHERE)
        moment->serving += await_stop(tracing, t);
    if (has_counts(survey))
        CPU_SET((size_t)cpu, &moment->sampled);
}

static void lose_sight_of(struct tracing *tracing, struct tracee *t)
{
    if (errno == EMFILE || errno == ENFILE)
        warning(&tracing->warnings, "some threads are not recorded; raise `ulimit -Hn`");
    if (!t->is_held)
        tracees_remove(tracing->tracees, t);
}

/* Only if the tracer seems to have a processor to itself. It comes before the search, or it would
 * favour threads that run for long. */
static void warm_up(const struct survey *survey, struct tracing *tracing)
{
    pid_t pid = capture_latest_process(tracing->capture);
    struct traced_process *process = pid ? tracing->tracees->processes[pid] : NULL;
    if (process && !tracing->shares_cpu && survey->visited < 0)
        capture_warm_up(tracing->capture, &process->space);
}

void survey_take(struct survey *survey, struct tracing *tracing, const struct pace_timer *timer)
{
    uint64_t now = clock_now();
    tracing->pace.resumed = 0;
    struct run_history own = {0};
    activity_read_history(&survey->self, &own);
    bool was_prompt = is_prompt(survey, &tracing->pace, now - timer->due);
    if (!was_prompt && tracing->pace.lateness.value < MOSTLY_LATE)
        return;
    struct moment moment = {.time = now,
                            .earlier_time = survey->time,
                            .period = period_until(survey, &tracing->pace, timer, now),
                            .cpu = sched_getcpu(),
                            .last_charged = own.last_charged,
                            .is_prompt = was_prompt};
    survey->time = moment.time;
    warm_up(survey, tracing);
    survey->is_prepared = tracing->shares_cpu = false;
    uint64_t start = pace_work_clock();
    births_find(&survey->births, tracing->tracees, moment.time);

    uint32_t stride =
        survey->has_equal_chances ? 1 : (uint32_t)(survey->dormant_count / DORMANT_IN_A_SURVEY + 1);
    uint32_t skipped = pace_random(&tracing->pace, stride);
    survey->dormant_count = 0;
    for (struct tracee *t = TAILQ_FIRST(&tracing->tracees->list), *next; t; t = next) {
        next = TAILQ_NEXT(t, link);
        bool is_dormant =
            !t->state.is_runnable && t->last_active + DORMANT_AFTER < moment.earlier_time;
        survey->dormant_count += is_dormant;
        if (is_dormant && ++skipped % stride != 0)
            continue;
        if (is_dormant)
            activity_rest(&t->activity);
        uint64_t cpu_time = t->counts.cpu_time;
        if (!look_at(survey, tracing, t, moment.time)) {
            lose_sight_of(tracing, t);
            continue;
        }
        bool has_just_run = t->counts.cpu_time != cpu_time;
        bool may_have_left = has_counts(survey) && has_just_run && t->state.cpu == moment.cpu;
        if ((t->may_run || may_have_left) && !t->process->awaits_exec)
            sample_if_running(survey, tracing, &moment, t, is_dormant ? stride : 1, has_just_run);
        t->is_new = false;
    }
    weights_update(&survey->weights, tracing->tracees);
    survey->duration = clock_now() - moment.time;
    pace_note(&tracing->pace.search, pace_work_clock() - start - moment.serving);
}

void survey_close(struct survey *survey)
{
    births_close(&survey->births);
    activity_close(&survey->self);
}
