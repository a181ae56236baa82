/* SPDX-License-Identifier: MIT
 * Runs ahead in a thread whose every piece of memory, code included, holds the given bytes. Its
 * registers come from their end. */
#include "job.h"
#include "runahead/runahead.h"

enum {
    TICKS = 200000,
};

static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    const whet_bytes *bytes = context;
    memset(out, 0xcc, OVERLAY_PIECE);
    memcpy(out, bytes->data, MIN(bytes->size, (size_t)OVERLAY_PIECE));
    return address / OVERLAY_PIECE % 16 == 15 ? 0 : OVERLAY_READ | OVERLAY_WRITE | OVERLAY_EXECUTE;
}

/* Vectors are zero, and every exception is masked. */
static bool read_registers(void *context, int note_type, void *out, size_t size)
{
    (void)context, (void)note_type;
    struct user_fpregs_struct state = {.cwd = 0x37f, .mxcsr = 0x1f80};
    memset(out, 0, size);
    memcpy(out, &state, MIN(size, sizeof state));
    return true;
}

/* Opening it takes longer than a burst, so it is kept. Its decoded code is checked against each
 * input's bytes, but a fault in that cache may take several inputs to replay. */
static struct runahead *runahead;

static void close_runahead(void)
{
    runahead_close(runahead);
}

void interpret_code(whet_bytes bytes)
{
    static struct overlay memory;
    whet_error err;
    if (!runahead && (runahead = runahead_open(NULL, &err)))
        atexit(close_runahead);
    if (!runahead || !bytes.size)
        return;
    struct user_regs_struct registers = {
        .rip = 0x400000, .rsp = 0x7ff00400, .cs = 0x33, .eflags = 0x202};
    size_t size = MIN(bytes.size, offsetof(struct user_regs_struct, orig_rax));
    memcpy(&registers, bytes.data + bytes.size - size, size);
    overlay_reset(&memory, (struct overlay_source){read_piece, &bytes});
    struct runahead_thread thread = {&registers, &memory, read_registers, NULL};
    struct runahead_branch branches[64];
    runahead_start(runahead, &thread);
    runahead_run(runahead,
                 &(struct runahead_burst){TICKS, branches, .capacity = COUNT_OF(branches)});
}
