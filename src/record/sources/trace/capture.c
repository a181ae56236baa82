/* SPDX-License-Identifier: MIT
 * Samples are encoded as the kernel's would be, so the same pipeline unwinds and writes them.
 * Those of a burst are only drafted during the pause, and encoded after it. */
#include "record/sources/trace/capture.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "record/sources/trace/stack.h"
#include "runahead/timing.h"

enum {
    /* The lengths of a burst, in cycles. */
    SHORTEST_BURST = 8192, /* Up to the default overhead. */
    LONGEST_BURST = 32768,
    BURST_AT_FIXED_RATE = 16384,

    FIRST_PIECES = 128,
    BRANCHES_IN_A_SAMPLE = 1024,
    /* llvm-profgen takes a leaf further than this from the newest branch for a torn sample. */
    FURTHEST_LEAF = 0xff,
};

/* A sample of a burst. Its notes, frames and branches follow those of the draft before it. */
struct draft {
    struct cpu_sample at;
    uint64_t period;
    size_t notes_size, depth, branch_count;
};

struct capture {
    struct outbox *outbox;
    struct runahead *runahead; /* NULL without branches. */
    uint64_t burst_ticks;
    struct stack_source stack;
    pid_t latest_process; /* Whose burst is still in `memory`, or 0. */

    /* The burst that capture_finish() has yet to send. */
    struct stream_record record;
    uint64_t mapped;
    struct runahead_burst burst;
    VEC(struct draft) drafts;
    struct encoder notes;
    VEC(struct stream_frame) draft_frames;
    VEC(struct runahead_branch) branches;

    struct stream_branch newest_first[BRANCHES_IN_A_SAMPLE];
    struct stream_frame frames[PERF_MAX_STACK_DEPTH];
    struct overlay memory;
    struct kept kept;
};

/* Many short bursts give better counts than a few long ones, but each pause has a fixed cost. So
 * more overhead buys both more bursts and longer ones. */
uint64_t capture_burst_cycles(const struct record_options *options)
{
    if (options->frequency || options->period)
        return BURST_AT_FIXED_RATE;
    double growth = sqrt(options->overhead / (double)RECORD_DEFAULT_OVERHEAD);
    uint64_t cycles = (uint64_t)((double)SHORTEST_BURST * MAX(growth, 1));
    return MIN(cycles, (uint64_t)LONGEST_BURST);
}

struct perf_event_attr capture_attributes(const struct record_options *options)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .sample_period = 1,
                                   .sample_type = PERF_ENCODED_ALWAYS,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .mmap = 1,
                                   .mmap2 = 1,
                                   .comm = 1,
                                   .comm_exec = 1,
                                   .task = 1,
                                   .sample_id_all = 1,
                                   .use_clockid = 1,
                                   .clockid = CLOCK_MONOTONIC};
    if (options->call_graph != RECORD_CALL_GRAPH_NONE) {
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = cpu_sampled_registers();
        attr.sample_stack_user = options->stack_copy;
    }
    if (options->branches) {
        attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY;
    }
    return attr;
}

struct capture *capture_open(const struct record_options *options, struct outbox *outbox,
                             whet_error *err)
{
    struct capture *c = heap_new(struct capture, 1, err);
    if (!c)
        return NULL;
    /* Takes the page faults now, instead of while the first threads are stopped. */
    explicit_bzero(c, offsetof(struct capture, memory.bytes[FIRST_PIECES]));
    c->outbox = outbox;
    c->burst_ticks = capture_burst_cycles(options) * TIMING_CYCLE;
    size_t asked = capture_attributes(options).sample_stack_user;
    c->stack = (struct stack_source){
        .overlay = &c->memory,
        .reads_overlay = options->branches,
        .limit = asked == RECORD_MAX_COPY && options->stitch ? STACK_DEEPEST : asked};
    if (!options->branches ||
        (c->runahead = runahead_open(&(whet_warnings){channel_warn, outbox->channel}, err)))
        return c;
    free(c);
    return NULL;
}

/* Makes the chain that the kernel would give, and returns its depth. The unwinder knows how far to
 * trust it. */
static size_t follow_frame_pointers(struct capture *c, struct cpu_sample at)
{
    size_t depth = 0;
    c->frames[depth++] = (struct stream_frame){.address = at.pc, .exact = true};
    const unsigned word = at.arch->word_size;
    uint8_t record[2 * sizeof(uint64_t)]; /* A frame pointer and a return address. */
    bool is_of_use = c->stack.limit && c->stack.limit < STACK_DEEPEST;
    const size_t size = (size_t)2 * word, most = is_of_use ? COUNT_OF(c->frames) : 0;
    while (depth < most && overlay_read(&c->memory, at.frame + (uint64_t)at.arch->record_offset,
                                        record, size) == size) {
        struct cursor words = cursor_open((whet_bytes){record, size}, false);
        at.frame = cursor_uint(&words, word);
        c->frames[depth++] = (struct stream_frame){.address = cursor_uint(&words, word)};
    }
    return depth;
}

/* OpenSSL's SHA code keeps the way to its caller there, and so does Go on AArch64. */
static void put_red_zone(struct capture *c, uint64_t sp, size_t size, struct encoder *out)
{
    uint8_t bytes[UINT8_MAX];
    if (sp && size && stack_source_read(&c->stack, sp - size, bytes, size) == size)
        note_put_memory(out, sp - size, (whet_bytes){bytes, size});
}

static void put_interpreter_state(struct capture *c, const struct cpu_sample *at,
                                  struct encoder *out)
{
    const struct stream_record *record = &c->record;
    const struct python_plan plan = channel_plan_of(c->outbox->channel, (pid_t)record->pid);
    const struct python_subject subject = {.plan = &plan,
                                           .pid = record->pid,
                                           .now = record->time,
                                           .thread_pointer = at->thread_pointer,
                                           .thread_block_room =
                                               at->arch->system_call->thread_block_room,
                                           .read = space_read_structs,
                                           .context = c->stack.space};
    note_put_memory(out, CAPTURE_ADDRESS, outbox_capture(c->outbox, &subject));
}

/* Does all that needs the thread to be stopped. Returns the depth of `c->frames`. */
static size_t copy_stack(struct capture *c, const struct cpu_sample *at, struct encoder *notes)
{
    size_t depth = follow_frame_pointers(c, *at);
    space_region(c->stack.space, at->pc); /* So that its mapping is announced. */
    if (c->stack.limit) {
        stack_copy(&c->stack, at, notes);
        put_red_zone(c, at->sp, at->arch->system_call->red_zone, notes);
        put_interpreter_state(c, at, notes);
    }
    return depth;
}

static void add_sample(struct capture *c, const struct draft *draft, struct stream_frame *frames,
                       const struct runahead_branch *branches)
{
    const struct cpu_sample *at = &draft->at;
    struct stream_record record = c->record;
    struct stream_sample *sample = &record.sample;
    for (size_t i = 0; i < draft->branch_count; i++) {
        struct runahead_branch taken = branches[draft->branch_count - 1 - i];
        c->newest_first[i] = (struct stream_branch){.from = taken.from, .to = taken.to};
    }
    uint64_t target = c->newest_first[0].to;
    sample->period = draft->period;
    sample->ip = draft->branch_count && at->pc - target > FURTHEST_LEAF ? target : at->pc;
    sample->branches = c->newest_first;
    sample->branch_count = draft->branch_count;
    sample->registers = (struct stream_registers){
        .word_size = at->arch->word_size,
        .values = {.data = (const uint8_t *)at->words,
                   .size = arch_of_host()->register_count * sizeof *at->words}};
    sample->frames = frames;
    sample->depth = draft->depth;
    outbox_add(c->outbox, &record);
}

static void take_plain_sample(struct capture *c, const struct cpu_registers *registers)
{
    struct draft draft = {.at = cpu_get_sample((pid_t)c->record.tid, registers),
                          .period = c->record.sample.period};
    draft.depth = copy_stack(c, &draft.at, &c->outbox->encoded);
    add_sample(c, &draft, c->frames, NULL);
}

/* The kernel will abort a restartable sequence when the thread goes on (linux/rseq.h). */
static bool is_in_restartable_sequence(struct capture *c, pid_t tid, uint64_t pc)
{
    struct __ptrace_rseq_configuration rseq = {0};
    uint64_t current = 0;
    struct {
        uint32_t version, flags;
        uint64_t start, size;
    } sequence = {0};
    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid, (void *)sizeof rseq, &rseq) > 0 &&
        rseq.rseq_abi_pointer)
        overlay_read(&c->memory, rseq.rseq_abi_pointer + 8, &current, sizeof current);
    if (current)
        overlay_read(&c->memory, current, &sequence, sizeof sequence);
    return pc - sequence.start < sequence.size;
}

static void count_burst(struct trace_totals *totals, const struct runahead_burst *burst)
{
    totals->bursts++;
    totals->ends[burst->end]++;
    for (size_t i = 0; burst->end == RUNAHEAD_UNSUPPORTED && i < COUNT_OF(totals->unsupported);
         i++) {
        struct trace_instruction *named = &totals->unsupported[i];
        if (named->count == 0)
            snprintf(named->name, sizeof named->name, "%s", burst->instruction);
        if (strcmp(named->name, burst->instruction) == 0) {
            named->count++;
            break;
        }
    }
}

static bool read_registers(void *tid, int note_type, void *out, size_t size)
{
    return cpu_read_set(*(const pid_t *)tid, note_type, out, size);
}

/* Each sample gets the share of the period that it has of the burst's time. */
static void run_ahead(struct capture *c, struct cpu_registers registers)
{
    pid_t tid = (pid_t)c->record.tid;
    struct runahead_thread thread = {&registers.native, &c->memory, read_registers, &tid};
    struct runahead_burst *burst = &c->burst;
    *burst = (struct runahead_burst){.budget = (int64_t)c->burst_ticks,
                                     .capacity = BRANCHES_IN_A_SAMPLE,
                                     .end = RUNAHEAD_NO_ROOM};
    runahead_start(c->runahead, &thread);
    whet_error ignored;
    for (uint64_t period = c->record.sample.period, left = period;
         burst->end == RUNAHEAD_NO_ROOM;) {
        if (!vec_reserve(&c->drafts, 1, &ignored) ||
            !vec_reserve(&c->branches, BRANCHES_IN_A_SAMPLE, &ignored) ||
            !vec_reserve(&c->draft_frames, COUNT_OF(c->frames), &ignored)) {
            c->notes.failed = true;
            return;
        }
        burst->branches = c->branches.data + c->branches.count;
        runahead_run(c->runahead, burst);
        uint64_t later =
            burst->end == RUNAHEAD_NO_ROOM ? period * (uint64_t)burst->budget / c->burst_ticks : 0;
        struct draft *draft = &c->drafts.data[c->drafts.count++];
        *draft = (struct draft){.at = cpu_get_sample(tid, &registers),
                                .period = left - later,
                                .branch_count = burst->count};
        left = later;
        size_t notes_before = c->notes.bytes.count;
        draft->depth = copy_stack(c, &draft->at, &c->notes);
        draft->notes_size = c->notes.bytes.count - notes_before;
        memcpy(c->draft_frames.data + c->draft_frames.count, c->frames,
               draft->depth * sizeof *c->frames);
        c->draft_frames.count += draft->depth;
        c->branches.count += burst->count;
    }
}

static void send_burst(struct capture *c)
{
    size_t notes = 0, frames = 0, branches = 0;
    for (const struct draft *d = c->drafts.data; d < c->drafts.data + c->drafts.count; d++) {
        if (d->notes_size)
            put(&c->outbox->encoded, c->notes.bytes.data + notes, d->notes_size);
        add_sample(c, d, c->draft_frames.data + frames, c->branches.data + branches);
        outbox_flush(c->outbox);
        notes += d->notes_size;
        frames += d->depth;
        branches += d->branch_count;
    }
    struct trace_totals *totals = &c->outbox->channel->totals;
    totals->branches += branches;
    count_burst(totals, &c->burst);
}

static struct stream_record sample_of(const struct capture_subject *subject, uint8_t mode)
{
    return (struct stream_record){.kind = STREAM_SAMPLE,
                                  .mode = mode,
                                  .pid = (uint32_t)subject->space->pid,
                                  .tid = (uint32_t)subject->tid,
                                  .cpu = (uint32_t)subject->cpu,
                                  .time = subject->time,
                                  .sample.period = subject->period};
}

void capture_take(struct capture *c, const struct capture_subject *subject,
                  const struct cpu_registers *registers)
{
    c->record = sample_of(subject, STREAM_MODE_USER);
    c->latest_process = 0;
    c->mapped = subject->mapped;
    c->stack.arch = registers->arch;
    c->stack.space = subject->space;
    c->stack.first_stack = subject->first_stack;
    overlay_reset(&c->memory, space_enter(subject->space, subject->tid,
                                          cpu_register(registers, REGISTER_SP), subject->time));
    /* Time in the kernel is no reason to count the code after a call more often. */
    if (c->runahead && registers->call < 0 && registers->arch == arch_of_host() &&
        !is_in_restartable_sequence(c, subject->tid, cpu_register(registers, REGISTER_PC))) {
        if (subject->has_own_cpu)
            space_assume_no_change(subject->space, &c->kept);
        run_ahead(c, *registers);
        c->latest_process = subject->space->pid;
    } else {
        if (c->runahead && registers->arch != arch_of_host())
            channel_warn(
                c->outbox->channel,
                "whet cannot run ahead in a 32-bit program, so its samples have no branches");
        c->outbox->channel->totals.dropped += c->runahead != NULL;
        take_plain_sample(c, registers);
    }
    space_announce(subject->space, subject->mapped);
}

void capture_finish(struct capture *c)
{
    if (c->drafts.count == 0 && !c->notes.failed)
        return;
    bool is_confirmed = space_confirm(c->stack.space, c->mapped);
    if (c->notes.failed)
        __atomic_fetch_add(&c->outbox->channel->lost, 1, __ATOMIC_RELAXED);
    else if (is_confirmed)
        send_burst(c);
    c->drafts.count = c->notes.bytes.count = c->draft_frames.count = c->branches.count = 0;
    c->notes.failed = false;
}

pid_t capture_latest_process(const struct capture *c)
{
    return c->latest_process;
}

void capture_warm_up(struct capture *c, struct space *space)
{
    struct overlay_source source;
    c->latest_process = 0;
    runahead_warm(c->runahead);
    if (space_visit(space, &c->kept, &source))
        overlay_read_again(&c->memory, source);
}

void capture_take_bare(struct capture *c, const struct capture_subject *subject, uint8_t mode)
{
    struct stream_record record = sample_of(subject, mode);
    if (!c->runahead)
        outbox_add(c->outbox, &record);
}

void capture_close(struct capture *c)
{
    if (!c)
        return;
    runahead_close(c->runahead);
    vec_free(&c->drafts);
    vec_free(&c->notes.bytes);
    vec_free(&c->draft_frames);
    vec_free(&c->branches);
    free(c);
}
