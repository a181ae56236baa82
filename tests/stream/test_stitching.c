/* SPDX-License-Identifier: MIT
 * Stitching of simulated programs, whose true stacks are known.
 *
 * A program is a list of functions, named by letters from 'a', which the root calls. It is
 * assembled, but only simulated: each millisecond, a script returns from some frames and makes new
 * calls. Frames that have returned stay in memory. Reads see a second copy that runs ahead. */
#include <ctype.h>

#include "stream/unwinding.h"
#include "support/streams.h"

#define MILLISECOND UINT64_C(1000000)

enum {
    BASE = 0x400000,
    ROOT = 0x401000,
    FUNCTIONS = 0x401100,
    FUNCTION_SIZE = 0x100,
    CALL_SIZE = 5,
    STACK_TOP = 0x7000000,
    STACK_SIZE = 1 << 16,
    COPY_SIZE = 2048,
    MOST_FRAMES = 200,
    READ_DELAY = 30,
    TICKS = 2500,
};

struct function {
    unsigned frame_size; /* At least 32, for three saved registers and the return address. */
    const char *calls;   /* A capital is called through a pointer. A last '*' makes a loop. */
};

struct machine;

struct program {
    const struct function *functions; /* The last has a size of 0. */
    void (*script)(struct machine *m);
    unsigned setting;  /* For the script. */
    bool has_pointers; /* Each frame's saved registers are its own. Otherwise all are zero. */
};

struct machine {
    const struct program *program;
    uint64_t seed, tick, calls;
    size_t depth;
    struct {
        const struct function *function;
        uint64_t pc, sp, serial;
    } frames[MOST_FRAMES]; /* Outermost first. */
    uint64_t memory[STACK_SIZE / 8];
};

static uint64_t *word_at(struct machine *m, uint64_t address)
{
    return &m->memory[(address - (STACK_TOP - STACK_SIZE)) / 8];
}

static uint64_t start_of(const struct program *program, const struct function *function)
{
    return FUNCTIONS + FUNCTION_SIZE * (uint64_t)(function - program->functions);
}

static void call(struct machine *m, char name)
{
    CHECK(m->depth < MOST_FRAMES);
    const struct function *callee = &m->program->functions[tolower(name) - 'a'];
    __auto_type caller = &m->frames[m->depth - 1];
    if (caller->function) {
        const char *calls = caller->function->calls;
        caller->pc = start_of(m->program, caller->function) +
                     CALL_SIZE * (uint64_t)(strchr(calls, name) - calls + 1);
    }
    *word_at(m, caller->sp - 8) = caller->pc;
    for (uint64_t i = 0; i < 3; i++)
        *word_at(m, caller->sp - 16 - 8 * i) =
            m->program->has_pointers ? 0x550000000000 + 96 * caller->serial + 32 * i : 0;
    __auto_type frame = &m->frames[m->depth++];
    frame->function = callee;
    frame->pc = start_of(m->program, callee) + FUNCTION_SIZE / 2;
    frame->sp = caller->sp - callee->frame_size;
    frame->serial = ++m->calls;
}

/* Returns to 'a', makes the calls, and repeats the last one until the stack is deep. */
static void dive(struct machine *m, const char *calls, unsigned repeats)
{
    m->depth = 2;
    for (; *calls; calls++)
        call(m, *calls);
    while (repeats--)
        call(m, calls[-1]);
}

static void run_to(struct machine *m, uint64_t tick)
{
    for (; m->tick < tick; m->tick++)
        m->program->script(m);
}

static void assemble(const struct program *program)
{
    const char *source = ".globl _start\n_start: .cfi_startproc\n.cfi_undefined rip\n"
                         "call a\nhlt\n.cfi_endproc\n";
    for (const struct function *f = program->functions; f->frame_size; f++) {
        int name = 'a' + (int)(f - program->functions);
        source = text("%s.balign %d\n%c: .cfi_startproc\n.cfi_def_cfa_offset %u\n"
                      ".cfi_offset rbx, -16\n.cfi_offset r12, -24\n.cfi_offset r13, -32\n",
                      source, FUNCTION_SIZE, name, f->frame_size);
        for (const char *c = f->calls; isalpha(*c); c++)
            source = isupper(*c) ? text("%snop; nop; nop; call *%%rax\n", source)
                                 : text("%scall %c\n", source, *c);
        source = text("%s%s %c\n.org %c + %d, 0x90\nret\n.cfi_endproc\n", source,
                      strchr(f->calls, '*') ? "jne" : "#", name, name, FUNCTION_SIZE - 1);
    }
    write_file("program.s", bytes_of(source));
    sh("rm -f program; gcc -nostdlib -static -Wl,-Ttext=%#x,--build-id=none program.s -o program",
       ROOT);
}

struct score {
    size_t samples, cut, whole, wrong;
    size_t most_missing; /* Frames that one stack lacks. */
};

struct simulation {
    struct machine sampled, ahead, behind;
    struct score score;
};

static void read_ahead(void *context, uint32_t tid, uint64_t start, uint64_t end,
                       struct stack_snapshot *out)
{
    whet_error err;
    struct simulation *s = context;
    assert_int_equal(tid, 1);
    run_to(&s->ahead, s->sampled.tick + READ_DELAY);
    start = MAX(start, (uint64_t)STACK_TOP - STACK_SIZE);
    out->time = s->ahead.tick * MILLISECOND + 1;
    CHECK_OK(buffer_append(&out->bytes, word_at(&s->ahead, start),
                           MIN(end, (uint64_t)STACK_TOP) - start, &err));
    CHECK_OK(vec_push(&out->pieces, &err,
                      (struct stack_piece){start, {out->bytes.data, out->bytes.count}}));
}

static bool judge(void *context, struct stream_record *record, whet_error *err)
{
    (void)err;
    struct simulation *s = context;
    if (record->kind != STREAM_SAMPLE)
        return true;
    const struct stream_sample *sample = &record->sample;
    const struct machine *truth = &s->behind;
    run_to(&s->behind, record->time / MILLISECOND);
    bool is_right =
        sample->is_truncated ? sample->depth < truth->depth : sample->depth == truth->depth;
    for (size_t i = 1; is_right && i < sample->depth; i++)
        is_right = sample->frames[i].address == truth->frames[truth->depth - 1 - i].pc;
    s->score.samples++;
    s->score.wrong += !is_right;
    s->score.whole += !sample->is_truncated;
    if (is_right)
        s->score.most_missing = MAX(s->score.most_missing, truth->depth - sample->depth);
    return true;
}

static struct stream_record sample_of(struct machine *m, uint64_t registers[3])
{
    const uint64_t bp_sp_ip = 0x1c0, sp = m->frames[m->depth - 1].sp;
    registers[1] = sp;
    registers[2] = start_of(m->program, m->frames[m->depth - 1].function) + FUNCTION_SIZE / 2;
    return (struct stream_record){
        .kind = STREAM_SAMPLE,
        .mode = STREAM_MODE_USER,
        .pid = 1,
        .tid = 1,
        .time = m->tick * MILLISECOND,
        .sample = {
            .ip = registers[2],
            .registers = {8, bp_sp_ip, {(uint8_t *)registers, 3 * sizeof *registers}},
            .stack_copy = {(uint8_t *)word_at(m, sp), MIN(STACK_TOP - sp, (uint64_t)COPY_SIZE)}}};
}

/* Without reads, it is like reading a recording of perf's. */
static struct score simulate(const struct program *program, uint64_t seed, bool has_reads)
{
    whet_error err;
    AUTO_FREE struct simulation *s = heap_new(struct simulation, 1, &err);
    CHECK_OK(s);
    s->sampled.program = program;
    s->sampled.seed = seed;
    s->sampled.depth = 1;
    s->sampled.frames[0].pc = ROOT + CALL_SIZE;
    s->sampled.frames[0].sp = STACK_TOP;
    call(&s->sampled, 'a');
    s->ahead = s->behind = s->sampled;

    struct stream_header header = {.arch = &arch_x86_64};
    CLEANUP(stream_tasks_free) struct stream_tasks tasks = {0};
    const struct elf_search search = {0};
    CHECK_OK(vec_push(&header.events, &err, (struct stream_event){.copies_stacks = true}));
    const struct unwinding_options options = {.header = &header,
                                              .tasks = &tasks,
                                              .search = &search,
                                              .stitch = true,
                                              .sink = {.take = judge, .context = s},
                                              .read_stack = has_reads ? read_ahead : NULL,
                                              .context = s};
    struct unwinding *filter = unwinding_open(&options, &err);
    struct stream_record record = mapping_record(1, BASE, 0x3000, "program");
    CHECK_OK(filter && unwinding_take(filter, &record, &err));
    for (uint64_t tick = 1, registers[3] = {0}; tick <= TICKS; tick++) {
        run_to(&s->sampled, tick);
        record = sample_of(&s->sampled, registers);
        s->score.cut += STACK_TOP - registers[1] > COPY_SIZE;
        CHECK_OK(unwinding_take(filter, &record, &err));
    }
    CHECK_OK(unwinding_finish(filter, &err));
    unwinding_close(filter);
    vec_free(&header.events);
    assert_int_equal(s->score.samples, TICKS);
    return s->score;
}

/* 'c' is called `setting` times in a thousand. Only 'b' is ever sampled near the root. */
static void take_turns(struct machine *m)
{
    const char *callers = m->program->functions[0].calls;
    bool is_second = random_below(&m->seed, 1000) < m->program->setting;
    const char calls[] = {callers[is_second], m->program->functions[1].calls[0], 'd', 0};
    dive(m, calls, !is_second && m->tick % 50 == 0 ? 0 : 30);
}

TEST(callers_that_the_frames_cannot_tell_apart_are_never_guessed)
{
    static const struct function shapes[][5] = {
        {{48, "bc*"}, {32, "d"}, {32, "d"}, {128, "d"}},
        {{48, "BC*"}, {32, "d"}, {32, "d"}, {128, "d"}},
        {{48, "bc*"}, {32, "D"}, {32, "D"}, {128, "d"}},
    };
    static const unsigned rates[] = {500, 50, 10, 1};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        struct program program = {.functions = shapes[i], .script = take_turns};
        assemble(&program);
        for (size_t k = 0; k < 2 * COUNT_OF(rates); k++) {
            program.setting = rates[k / 2];
            struct score score = simulate(&program, k + 1, k % 2);
            assert_int_equal(score.wrong, 0);
            /* The recursion is sure once a read has shown it. */
            CHECK(k % 2 == 0 || score.most_missing == 3);
        }
    }
}

TEST(a_caller_with_a_frame_of_another_size_is_no_rival)
{
    static const struct function functions[] = {{48, "bc*"}, {32, "d"}, {48, "d"}, {128, "d"}, {0}};
    const struct program program = {.functions = functions, .script = take_turns, .setting = 500};
    assemble(&program);
    struct score score = simulate(&program, 1, true);
    CHECK(score.wrong == 0 && score.whole == TICKS);
}

/* The shallow phases overwrite only the outermost return address of the deep ones. */
static void alternate(struct machine *m)
{
    if (random_below(&m->seed, m->program->setting) == 0)
        dive(m, m->depth > 3 ? "b" : "c", m->depth > 3 ? 0 : 30);
}

TEST(what_is_left_of_a_deep_stack_does_not_put_it_in_doubt)
{
    static const struct function functions[] = {{48, "bc*"}, {32, ""}, {128, "c"}, {0}};
    struct program program = {.functions = functions, .script = alternate};
    assemble(&program);
    for (program.setting = 2; program.setting <= 200; program.setting *= 10) {
        struct score score = simulate(&program, program.setting, true);
        CHECK(score.cut > TICKS / 5 && score.wrong == 0 && score.whole == TICKS);
    }
}

static void change_once(struct machine *m)
{
    if (m->tick == 0 || m->tick == m->program->setting)
        dive(m, m->tick ? "cd" : "bd", 30);
}

/* A first caller that is gone before the first read must not be taken for the second. */
TEST(callers_that_run_once_each_are_told_apart_by_time)
{
    static const struct function functions[] = {{48, "bc"}, {32, "d"}, {32, "d"}, {128, "d"}, {0}};
    struct program program = {.functions = functions, .script = change_once};
    assemble(&program);
    for (program.setting = 10; program.setting <= 1000; program.setting *= 10) {
        struct score score = simulate(&program, 1, true);
        CHECK(score.wrong == 0 && score.whole >= TICKS - 100);
    }
}

static void stay_in_second(struct machine *m)
{
    dive(m, "cd", 30 + (unsigned)random_below(&m->seed, 10));
}

TEST(a_rival_that_cannot_run_between_two_sightings_does_not_count)
{
    static const struct function functions[] = {{48, "bc"}, {32, "d"}, {32, "d*"}, {128, "d"}, {0}};
    const struct program program = {.functions = functions, .script = stay_in_second};
    assemble(&program);
    struct score score = simulate(&program, 1, true);
    CHECK(score.wrong == 0 && score.whole >= TICKS - 100);
}

static void wander(struct machine *m)
{
    size_t returns = random_below(&m->seed, m->depth > 100 ? 10 : 8);
    m->depth -= MIN(returns, m->depth - 2);
    for (size_t calls = 1 + random_below(&m->seed, 7); calls > 0; calls--) {
        const char *callees = m->frames[m->depth - 1].function->calls;
        call(m, callees[random_below(&m->seed, strcspn(callees, "*"))]);
    }
}

/* Few sizes of frame, so that many different paths come to the same places. */
TEST(random_recursions_are_told_apart_by_their_saved_registers)
{
    for (uint64_t round = 1; round <= 8; round++) {
        struct function functions[9] = {0};
        uint64_t seed = round;
        for (size_t i = 0; i + 1 < COUNT_OF(functions); i++) {
            char *calls = lasting(5, 1);
            calls[3] = '*';
            for (size_t k = 0; k < 3; k++)
                calls[k] = (char)((random_below(&seed, 4) ? 'b' : 'B') + random_below(&seed, 7));
            functions[i] = (struct function){96U << random_below(&seed, 2), calls};
        }
        const struct program program = {
            .functions = functions, .script = wander, .has_pointers = true};
        assemble(&program);
        for (int has_reads = 0; has_reads < 2; has_reads++) {
            struct score score = simulate(&program, round, has_reads);
            if (score.cut < TICKS / 2 || score.wrong ||
                (has_reads && score.whole < TICKS * 95 / 100))
                FAIL("round %" PRIu64 ": %zu cut, %zu whole, %zu wrong", round, score.cut,
                     score.whole, score.wrong);
        }
    }
}
