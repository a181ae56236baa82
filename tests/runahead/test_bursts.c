/* SPDX-License-Identifier: MIT
 * Whole bursts: against the path that real programs take, and over code that is rewritten. */
#include "support/tracee.h"

#ifdef __x86_64__

#include <Zydis/Zydis.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runahead/runahead.h"

#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED 1
#elif defined(__has_feature)
#define SANITIZED __has_feature(address_sanitizer)
#else
#define SANITIZED 0
#endif

enum {
    BRANCHES_FOR_EACH_PROGRAM = SANITIZED ? 20000 : 200000,
    MAX_BRANCHES = 512,
    MAX_STEPS_TO_A_BRANCH = 1 << 20,
    MAX_REGIONS = 256,
};

static struct overlay overlay;
static struct runahead_branch branches[MAX_BRANCHES];

static struct runahead *open_runahead(void)
{
    whet_error err;
    struct runahead *runahead = runahead_open(&test_warnings, &err);
    CHECK_OK(runahead);
    return runahead;
}

static struct runahead_burst run_burst(struct runahead *runahead, size_t capacity)
{
    struct runahead_burst burst = {
        .budget = INT64_MAX / 4, .branches = branches, .capacity = capacity};
    runahead_run(runahead, &burst);
    return burst;
}

/* Real programs */

struct shape {
    uint64_t address, target; /* The target is 0 unless it is a direct branch. */
    uint8_t length, first_byte;
    bool is_branch, is_conditional;
};

struct subject {
    struct tracee *tracee;
    struct {
        uint64_t start, end;
        unsigned access;
    } regions[MAX_REGIONS];
    size_t region_count, stops, vdso; /* The last is an index of `regions`. */
    ZydisDecoder zydis;
    struct shape shapes[1 << 16];
};

static void read_regions(struct subject *s)
{
    FILE *maps = fopen(text("/proc/%d/maps", s->tracee->pid), "re");
    CHECK(maps != NULL);
    char line[4400], *at;
    for (s->region_count = 0; s->region_count < MAX_REGIONS && fgets(line, sizeof line, maps);
         s->region_count++) {
        s->regions[s->region_count].start = strtoull(line, &at, 16);
        s->regions[s->region_count].end = strtoull(at + 1, &at, 16);
        s->regions[s->region_count].access = (at[1] == 'r' ? OVERLAY_READ : 0u) |
                                             (at[2] == 'w' ? OVERLAY_WRITE : 0u) |
                                             (at[3] == 'x' ? OVERLAY_EXECUTE : 0u);
        if (strstr(at, "[vdso]"))
            s->vdso = s->region_count;
        if (strstr(at, "[vvar")) /* The kernel's clock goes on while the thread is stopped. */
            s->regions[s->region_count].access = 0;
    }
    fclose(maps);
}

static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    const struct subject *s = context;
    for (size_t i = 0; i < s->region_count; i++)
        if (address >= s->regions[i].start && address < s->regions[i].end &&
            pread(s->tracee->memory, out, OVERLAY_PIECE, (off_t)address) == OVERLAY_PIECE)
            return s->regions[i].access;
    return 0;
}

static bool read_registers(void *context, int note_type, void *out, size_t size)
{
    const struct subject *s = context;
    return ptrace(PTRACE_GETREGSET, s->tracee->thread, (void *)(uintptr_t)note_type,
                  &(struct iovec){out, size}) == 0;
}

static struct shape shape_at(struct subject *s, uint64_t address)
{
    struct shape *shape = &s->shapes[address % COUNT_OF(s->shapes)];
    if (shape->address != address) {
        uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
        ZydisDecodedInstruction about;
        ssize_t size = pread(s->tracee->memory, bytes, sizeof bytes, (off_t)address);
        CHECK(size > 0 && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&s->zydis, NULL, bytes,
                                                                     (size_t)size, &about)));
        uint64_t target = address + about.length + about.raw.imm[0].value.u;
        *shape = (struct shape){.address = address,
                                .target = about.raw.imm[0].is_relative ? target : 0,
                                .length = about.length,
                                .first_byte = bytes[0],
                                .is_branch = about.meta.branch_type != 0,
                                .is_conditional = about.meta.category == ZYDIS_CATEGORY_COND_BR};
    }
    return *shape;
}

#define RIP ((void *)offsetof(struct user, regs.rip))

/* These three return where the thread is afterwards. */
static uint64_t resume(struct subject *s, enum __ptrace_request request)
{
    int status;
    pid_t thread = s->tracee->thread;
    CHECK(ptrace(request, thread, NULL, NULL) == 0);
    CHECK(waitpid(thread, &status, __WALL) == thread && WIFSTOPPED(status));
    assert_int_equal(WSTOPSIG(status), SIGTRAP);
    s->stops++;
    return (uint64_t)ptrace(PTRACE_PEEKUSER, thread, RIP, NULL);
}

static uint64_t run_to_any(struct subject *s, const struct shape *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        CHECK(pwrite(s->tracee->memory, "\xcc", 1, (off_t)places[i].address) == 1);
    uint64_t at = resume(s, PTRACE_CONT) - 1;
    for (size_t i = 0; i < count; i++)
        CHECK(pwrite(s->tracee->memory, &places[i].first_byte, 1, (off_t)places[i].address) == 1);
    CHECK(ptrace(PTRACE_POKEUSER, s->tracee->thread, RIP, (void *)(uintptr_t)at) == 0);
    return at;
}

/* Runs through the next branch, which `*from` becomes, with far fewer stops than stepping takes.
 * Breakpoints go where the branch can lead, unless that is unknown or on the way to it. */
static uint64_t run_block(struct subject *s, struct shape *from)
{
    uint64_t start = from->address;
    while (!from->is_branch)
        *from = shape_at(s, from->address + from->length);
    uint64_t next = from->address + from->length;
    if (from->target && (from->target < start || from->target > next)) {
        struct shape places[2] = {shape_at(s, from->target)};
        if (from->is_conditional)
            places[1] = shape_at(s, next);
        return run_to_any(s, places, from->is_conditional ? 2 : 1);
    }
    if (from->address != start)
        run_to_any(s, from, 1);
    return resume(s, PTRACE_SINGLESTEP);
}

static struct user_regs_struct registers_of(const struct subject *s)
{
    struct user_regs_struct registers;
    CHECK(ptrace(PTRACE_GETREGS, s->tracee->thread, NULL, &registers) == 0);
    return registers;
}

/* Takes the thread from `at` to the end of the burst, which must foretell each of its branches. */
static void follow(struct subject *s, uint64_t at, const struct runahead_burst *burst,
                   const struct user_regs_struct *end, bool by_steps)
{
    for (size_t seen = 0, steps = 0; seen < burst->count || at != end->rip;) {
        struct shape from = shape_at(s, at);
        at = by_steps || seen == burst->count ? resume(s, PTRACE_SINGLESTEP) : run_block(s, &from);
        CHECK(++steps < MAX_STEPS_TO_A_BRANCH);
        bool is_foretold =
            seen < burst->count && branches[seen].from == from.address && branches[seen].to == at;
        /* A branch to the next instruction looks the same whether or not it is taken. */
        if (from.is_branch && is_foretold)
            seen++, steps = 0;
        else if (from.is_branch && at != from.address + from.length)
            FAIL("branch %zu of %zu is really from %#" PRIx64 " to %#" PRIx64, seen, burst->count,
                 from.address, at);
    }
    struct user_regs_struct real = registers_of(s);
    assert_memory_equal(&real, end, offsetof(struct user_regs_struct, orig_rax));
    assert_int_equal(real.rsp, end->rsp);
}

/* Each burst starts where the last one ended, and their lengths are random. */
static void check_bursts(struct subject *s)
{
    struct runahead *runahead = open_runahead();
    size_t total = 0, full = 0, short_ones = 0;
    char *reasons = "";
    read_regions(s);
    for (uint64_t seed = 1; total < BRANCHES_FOR_EACH_PROGRAM;) {
        struct user_regs_struct registers = registers_of(s);
        uint64_t start = registers.rip;
        struct runahead_thread thread = {&registers, &overlay, read_registers, s};
        overlay_reset(&overlay, (struct overlay_source){read_piece, s});
        runahead_start(runahead, &thread);
        struct runahead_burst burst =
            run_burst(runahead, 64 + random_below(&seed, MAX_BRANCHES - 64));
        follow(s, start, &burst, &registers, full % 32 == 0);
        total += burst.count;
        if (burst.end == RUNAHEAD_NO_ROOM) {
            full++;
            continue;
        }
        /* Reading the clock through the vDSO counts as a system call. Go's runtime does at times.
         */
        bool in_vdso = s->vdso && registers.rip >= s->regions[s->vdso].start &&
                       registers.rip < s->regions[s->vdso].end;
        if (burst.end != RUNAHEAD_SYSTEM_CALL && !in_vdso && short_ones++ < 20)
            reasons = text("%s %s (%d)", reasons, burst.instruction, burst.end);
        resume(s, PTRACE_SINGLESTEP);
        read_regions(s);
    }
    runahead_close(runahead);
    printf("%zu branches in %zu stops; %zu bursts were full and %zu short%s\n", total, s->stops,
           full, short_ones, reasons);
    CHECK(100 * full >= 95 * (full + short_ones));
}

static void check_program(const char *function)
{
    /* A step is much cheaper when it wakes no other processor. */
    cpu_set_t all, one = {0};
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    struct subject *s = lasting(1, sizeof *s);
    ZydisDecoderInit(&s->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    s->tracee = tracee_start("./program", "./program");
    tracee_run_to(s->tracee, function);
    tracee_freeze_other_threads(s->tracee);
    check_bursts(s);
    tracee_end(s->tracee);
    sched_setaffinity(0, sizeof all, &all);
}

TEST(bursts_match_the_processor_in_c)
{
    sh("gcc -O1 -fno-builtin -o program $FIXTURES/bursts_library.c -lm");
    check_program("warmed_up");
}

TEST(bursts_match_the_processor_in_vectorized_c)
{
    sh("gcc -O3 -march=native -o program $FIXTURES/bursts_library.c -lm");
    check_program("warmed_up");
}

TEST(bursts_match_the_processor_in_cpp)
{
    sh("g++ -std=c++17 -O2 -o program $FIXTURES/bursts_containers.cpp");
    check_program("warmed_up");
}

TEST(bursts_match_the_processor_in_rust)
{
    sh("rustc -O -o program $FIXTURES/bursts_collections.rs");
    check_program("warmed_up");
}

TEST(bursts_match_the_processor_in_go)
{
    sh("CGO_ENABLED=0 go build -o program $FIXTURES/bursts_maps.go");
    check_program("main.warmedUp");
}

/* Rewritten code */

enum {
    BASE = 0x10000
};

static uint8_t memory[2 * OVERLAY_PIECE];

static unsigned read_own_piece(void *context, uint64_t address, uint8_t *out)
{
    (void)context;
    if (address - BASE >= sizeof memory)
        return 0;
    memcpy(out, memory + (address - BASE), OVERLAY_PIECE);
    return OVERLAY_READ | OVERLAY_WRITE | OVERLAY_EXECUTE;
}

#define PUT(offset, code) memcpy(memory + (offset), code, sizeof(code) - 1)

/* Runs from an offset in `memory`, with RBX pointing at `target`. */
static struct user_regs_struct run_code(struct runahead *runahead, size_t offset, size_t target,
                                        enum runahead_end end)
{
    struct user_regs_struct registers = {.rip = BASE + offset, .rbx = BASE + target, .cs = 0x33};
    struct runahead_thread thread = {.registers = &registers, .memory = &overlay};
    overlay_reset(&overlay, (struct overlay_source){read_own_piece, NULL});
    runahead_start(runahead, &thread);
    assert_int_equal(run_burst(runahead, MAX_BRANCHES).end, end);
    return registers;
}

TEST(code_that_changes_between_bursts_is_decoded_again)
{
    struct runahead *runahead = open_runahead();
    /* The MOV lies within a piece, and then across two with its constant in the second. */
    static const size_t offsets[] = {0, OVERLAY_PIECE - 3};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        PUT(offsets[i], "\xeb\x00\xb8\0\0\0\0\x0f\x05"); /* JMP on; MOV EAX, 0; SYSCALL */
        for (uint8_t round = 0; round < 6; round++) {
            memory[offsets[i] + 3] = round % 3;
            assert_int_equal(run_code(runahead, offsets[i], 0, RUNAHEAD_SYSTEM_CALL).rax,
                             round % 3);
        }
    }
    runahead_close(runahead);
}

TEST(a_store_into_code_that_has_run_ends_the_burst)
{
    struct runahead *runahead = open_runahead();
    PUT(0, "\xb0\x01\xc6\x03\x02\xeb\xf9"); /* MOV AL, 1; MOV byte [RBX], 2; JMP back */
    struct user_regs_struct end = run_code(runahead, 0, 1, RUNAHEAD_MEMORY);
    assert_int_equal(end.rip, BASE + 2);
    assert_int_equal(end.rax, 1);
    /* Likewise once its instructions are all in the cache. */
    run_code(runahead, 0, OVERLAY_PIECE, RUNAHEAD_NO_ROOM);
    assert_int_equal(run_code(runahead, 0, 1, RUNAHEAD_MEMORY).rip, BASE + 2);
    runahead_close(runahead);
}

TEST(a_store_into_code_that_has_yet_to_run_takes_effect)
{
    struct runahead *runahead = open_runahead();
    PUT(0, "\xc6\x43\x01\x02\xff\xe3");     /* MOV byte [RBX + 1], 2; JMP RBX */
    PUT(OVERLAY_PIECE, "\xb0\x01\x0f\x05"); /* MOV AL, 1; SYSCALL */
    assert_int_equal(run_code(runahead, OVERLAY_PIECE, 0, RUNAHEAD_SYSTEM_CALL).rax, 1);
    assert_int_equal(run_code(runahead, 0, OVERLAY_PIECE, RUNAHEAD_SYSTEM_CALL).rax, 2);
    assert_int_equal(run_code(runahead, OVERLAY_PIECE, 0, RUNAHEAD_SYSTEM_CALL).rax, 1);
    runahead_close(runahead);
}

#else

TEST(there_is_no_interpreter_here)
{
    skip();
}

#endif
