/* SPDX-License-Identifier: MIT
 * Usage: whet-check-forms COUNT
 *
 * Runs random instructions from random states, both in the interpreter and on the processor, which
 * may be qemu. Prints each that differs, and then a line for each mnemonic: how often it was
 * compared, and how often the interpreter declined it. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "arch/spell.h"
#include "runahead/aarch64/machine.h"

#define BREAKPOINT UINT32_C(0xd4200000)
#define CODE UINT64_C(0x200000000)
#define DATA (CODE + 0x20000)

enum {
    CODE_SIZE = 4096,
    DATA_SIZE = 2 * OVERLAY_PIECE,
    CONTEXT_VECTORS = 16, /* In a signal frame's first record: after its head, FPSR and FPCR. */
    MOST_MNEMONICS = 4096,
};

struct state {
    struct user_regs_struct general;
    struct user_fpsimd_struct vectors;
    uint8_t data[DATA_SIZE];
};

static struct state start, real;
static struct overlay memory;
static sigjmp_buf back;
static uint32_t *code;
static uint8_t *data;

static uint64_t random_bits(void)
{
    static uint64_t seed;
    uint64_t z = seed += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static uint64_t random_value(bool is_for_memory)
{
    static const uint64_t edges[] = {0,          1,          UINT64_MAX,
                                     INT64_MAX,  1ULL << 63, 0x7fffffff,
                                     0x80000000, 0xffffffff, 0x3ff0000000000000};
    uint64_t bits = random_bits();
    if (is_for_memory)
        return bits % 4 ? DATA + DATA_SIZE / 2 - (bits >> 8) % 3 * 16 - ((bits >> 16) % 8 == 0)
                        : (bits >> 8) % 64;
    return bits % 4 == 0 ? edges[(bits >> 8) % COUNT_OF(edges)]
                         : random_bits() >> (bits % 4 == 1 ? (bits >> 8) % 64 : 0);
}

static void choose_state(bool is_for_memory)
{
    for (size_t i = 0; i < COUNT_OF(start.general.regs); i++)
        start.general.regs[i] = random_value(is_for_memory);
    start.general.sp = DATA + DATA_SIZE / 2;
    start.general.pc = CODE;
    start.general.pstate = random_bits() % 16 << FLAGS_SHIFT;
    for (size_t i = 0; i < COUNT_OF(start.vectors.vregs); i++)
        start.vectors.vregs[i] = (__uint128_t)random_value(false) << 64 | random_value(false);
    start.vectors.fpcr = random_bits() % 4 ? 0 : (unsigned)(random_bits() % 16 << 22);
    for (size_t i = 0; i < 16; i++) {
        uint64_t value = random_value(i % 2);
        memcpy(start.data + DATA_SIZE / 2 - 64 + 8 * i, &value, sizeof value);
    }
}

/* The groups of encodings, with the small ones spelled out so that they are met often enough. */
static uint32_t choose_word(void)
{
    static const uint32_t groups[][2] = {
        {0x1c000000, 0x10000000}, {0x1c000000, 0x14000000}, {0x0a000000, 0x08000000},
        {0x0e000000, 0x0a000000}, {0x0e000000, 0x0e000000}, {0x9e000000, 0x0e000000},
        {0x9f200000, 0x0e200000}, {0xde000000, 0x5e000000}, {0x7f200000, 0x1e200000},
        {0x7f20fc00, 0x1e200000}, {0x7f207c00, 0x1e204000}, {0x9f3e0c00, 0x0e200800},
        {0x9f3e0c00, 0x0e300800}, {0xdf2e0c00, 0x5e200800}, {0x9fe08400, 0x0e000400},
        {0x7fffe000, 0x5ac00000}, {0x7fe08000, 0x1ac00000}, {0x1f800000, 0x1a000000},
        {0x1fe0fc00, 0x1a000000}, {0x7f000000, 0x1b000000}, {0x7f800000, 0x13800000},
        {0x3f007c00, 0x08007c00}, {0x3f000000, 0x08000000}, {0x3f1f7c00, 0x081f7c00},
        {0x3f200c00, 0x38200000}, {0x3ffffc00, 0x38bfc000}, {0xbe000000, 0x0c000000},
        {0xbe1f0000, 0x0c000000}, {0x3b3f0000, 0x39000000}, {0x3a000000, 0x28000000},
        {0x3b000000, 0x38000000}, {0x3bfffc00, 0x18000000}, {0x3f200c00, 0x19000000},
        {0xff9ffc1f, 0xd61f0000}, {0xfffff01f, 0xd503201f}, {0xfffff01f, 0xd503301f},
        {0xffffffe0, 0xd50b7420}, {0xffdfffe0, 0xd51b4200}, {0xffffffc0, 0xd53b4400},
        {0xfffffbe0, 0xdac143e0}, {0xfff0ffe0, 0x0420e3e0}, {0xfffffc00, 0x05203800},
    };
    const uint32_t *group = groups[random_bits() % COUNT_OF(groups)];
    return ((uint32_t)random_bits() & ~group[0]) | group[1];
}

/* Some forms show their work only through the next instruction. */
static void choose_code(void)
{
    uint32_t low = (uint32_t)random_bits() % 8, base = (uint32_t)random_bits() % 32 << 5;
    code[0] = choose_word();
    code[1] = code[2] = BREAKPOINT;
    if (random_bits() % 64 == 0) { /* WHILELO, LD1B and ST1B */
        code[0] = 0x25201c00 | ((uint32_t)random_bits() & 0x1f03e0) | low;
        code[1] = 0xa400a000 | low << 10 | base | low;
        code[2] = 0xe401e000 | low << 10 | base | low;
    } else if ((code[0] & 0x3fe00000) == 0x08400000 &&
               aarch64_field(code[0], 0, 5) != aarch64_field(code[0], 5, 5)) {
        code[1] =
            (code[0] & 0xc0000000) | 0x081e7c00 | (code[0] & 0x3e0) | low; /* STXR after LDXR */
    }
    __builtin___clear_cache((char *)code, (char *)(code + 3));
}

/* Signing and authenticating need keys, and an exclusive store's registers must differ. */
static bool has_one_outcome(uint32_t word)
{
    unsigned hint = aarch64_field(word, 5, 7), status = aarch64_field(word, 16, 5);
    bool is_signing_hint = (word & 0xfffff01f) == 0xd503201f && (hint / 8 == 1 || hint / 8 == 3);
    bool is_exclusive_store =
        (word & 0x3fc00000) == 0x08000000 && (word >> 31 || !(word >> 21 & 1));
    return !is_signing_hint && (word & 0xffffc000) != 0xdac10000 &&
           (word & 0xfe000800) != 0xd6000800 &&
           !(is_exclusive_store && status == aarch64_field(word, 5, 5));
}

static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    (void)context;
    if (address - CODE < CODE_SIZE) {
        memcpy(out, (const uint8_t *)code + (address - CODE), OVERLAY_PIECE);
        return OVERLAY_READ | OVERLAY_EXECUTE;
    }
    if (address - DATA >= DATA_SIZE)
        return 0;
    memcpy(out, start.data + (address - DATA), OVERLAY_PIECE);
    return OVERLAY_READ | OVERLAY_WRITE;
}

static bool read_registers(void *context, int note_type, void *out, size_t size)
{
    (void)context;
    const uint16_t header[8] = {[4] = (uint16_t)prctl(PR_SVE_GET_VL)};
    memcpy(out, note_type == NT_PRFPREG ? (const void *)&start.vectors : header, size);
    return true;
}

/* Without a record of SVE's registers, the kernel and qemu restore the plain vectors. */
static void enter(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    mcontext_t *at = &((ucontext_t *)context)->uc_mcontext;
    memcpy(at->regs, &start.general, sizeof start.general);
    memcpy(at->__reserved + CONTEXT_VECTORS - 8, &start.vectors.fpsr, 8);
    memcpy(at->__reserved + CONTEXT_VECTORS, start.vectors.vregs, sizeof start.vectors.vregs);
    memset(at->__reserved + CONTEXT_VECTORS + sizeof start.vectors.vregs, 0, 8);
}

static void leave(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    const mcontext_t *at = &((ucontext_t *)context)->uc_mcontext;
    memcpy(&real.general, at->regs, sizeof real.general);
    real.general.pstate &= UINT64_C(15) << FLAGS_SHIFT;
    memcpy(&real.vectors.fpsr, at->__reserved + CONTEXT_VECTORS - 8, 8);
    memcpy(real.vectors.vregs, at->__reserved + CONTEXT_VECTORS, sizeof real.vectors.vregs);
    memcpy(real.data, data, DATA_SIZE);
    siglongjmp(back, 1); /* NOLINT(bugprone-signal-handler) */
}

static void run_on_processor(void)
{
    struct sigaction of_interpreter;
    memcpy(data, start.data, DATA_SIZE);
    sigaction(SIGILL,
              &(struct sigaction){.sa_sigaction = leave,
                                  .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER},
              &of_interpreter);
    if (sigsetjmp(back, false) == 0)
        raise(SIGUSR1);
    sigaction(SIGILL, &of_interpreter, NULL);
}

static const char *difference(const struct machine *m, const struct user_regs_struct *general)
{
    uint8_t stored[DATA_SIZE];
    const struct user_fpsimd_struct *vectors = m->has_vectors ? &m->vectors : &start.vectors;
    memcpy(stored, start.data, DATA_SIZE);
    overlay_patch(&memory, DATA, stored, DATA_SIZE);
    if (general->pc != real.general.pc)
        return "the pc";
    if (memcmp(general, &real.general, sizeof *general) != 0)
        return "registers or flags";
    if (memcmp(vectors->vregs, real.vectors.vregs, sizeof vectors->vregs) != 0 ||
        vectors->fpsr != real.vectors.fpsr)
        return "vectors";
    return memcmp(stored, real.data, DATA_SIZE) ? "memory" : NULL;
}

static struct tally {
    char name[16];
    size_t compared, declined;
} tallies[MOST_MNEMONICS];

static struct tally *tally_of(const char *text)
{
    char name[sizeof tallies->name];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, " "), text);
    struct tally *tally = tallies;
    while (*tally->name && strcmp(tally->name, name) != 0)
        tally++;
    memcpy(tally->name, name, sizeof name);
    return tally;
}

/* An instruction that the interpreter declines is not run, since it might do anything. */
static bool check_one(struct runahead *runahead)
{
    choose_code();
    struct spelled spelled = aarch64_spell((whet_bytes){(const uint8_t *)code, 4}, CODE, false);
    if (*spelled.text == '.' && (code[0] & 0x8f7e0c00) == 0x0e780800)
        return true; /* qemu 7 aborts on some of these, which are no instructions. */
    choose_state((code[0] & 0x0a000000) == 0x08000000 || code[2] != BREAKPOINT ||
                 code[0] >> 8 == 0xd50b74);
    struct user_regs_struct general = start.general;
    struct runahead_thread thread = {&general, &memory, read_registers, NULL};
    struct runahead_branch branches[64];
    struct runahead_burst burst = {
        .budget = INT32_MAX, .branches = branches, .capacity = COUNT_OF(branches)};
    overlay_reset(&memory, (struct overlay_source){read_piece, NULL});
    runahead_start(runahead, &thread);
    runahead_run(runahead, &burst);
    struct tally *tally = tally_of(spelled.text);
    bool has_ended = general.pc - CODE >= 12 || code[(general.pc - CODE) / 4] == BREAKPOINT;
    tally->declined += general.pc == CODE && burst.end == RUNAHEAD_UNSUPPORTED;
    if (!has_ended || burst.count > 1 || !has_one_outcome(code[0]) ||
        (burst.count && general.pc >> 36))
        return true;
    if (burst.count && general.pc - CODE + (1 << 28) > (1 << 29) && general.pc > 0xffff)
        return true; /* It may lead into this program. */
    run_on_processor();
    tally->compared++;
    const char *wrong = difference((const struct machine *)runahead, &general);
    if (wrong)
        printf("WRONG: %s after %08" PRIx32 " %s\n", wrong, code[0], spelled.text);
    return !wrong;
}

static void *map_at(uint64_t address, size_t size, int access)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr,*.MmapWriteExec) */
    return mmap((void *)address, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

int main(int argc, char **argv)
{
    static uint8_t handler_stack[1 << 18];
    whet_error err;
    struct runahead *runahead = runahead_open(NULL, &err);
    code = map_at(CODE, CODE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
    data = map_at(DATA, DATA_SIZE, PROT_READ | PROT_WRITE);
    if (argc != 2 || !runahead || code == MAP_FAILED || data == MAP_FAILED)
        return 2;
    for (size_t i = 0; i < CODE_SIZE / sizeof *code; i++)
        code[i] = BREAKPOINT;
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    struct sigaction action = {.sa_sigaction = enter,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigaction(SIGUSR1, &action, NULL);
    action.sa_sigaction = leave;
    sigaction(SIGTRAP, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    size_t wrong = 0;
    for (long left = strtol(argv[1], NULL, 10); left > 0 && wrong < 50; left--)
        wrong += !check_one(runahead);
    for (const struct tally *tally = tallies; *tally->name; tally++)
        printf("%s %zu %zu\n", tally->name, tally->compared, tally->declined);
    return wrong != 0;
}
