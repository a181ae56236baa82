/* SPDX-License-Identifier: MIT
 * The thread waits while its stack is copied, so the copy ends at the first sign of the top. */
#include "record/sources/trace/stack.h"

#include "record/sources/notes.h"

enum {
    FIRST_READ = 16 << 10, /* Each further read doubles the copy. */
    MOST_STACKS = 3,       /* A signal's, a runtime's own, and the one that called the runtime. */
    /* The first words of a ucontext_t. */
    CONTEXT_LINK = 1,
    CONTEXT_STACK = 2,
    CONTEXT_STACK_SIZE = 4,
    WORDS_AFTER_REGISTERS = 4, /* Enough for a descriptor's `signal_tag`. */
};

/* A stack to copy. `fp` is the frame pointer that goes with `sp`, if the code keeps one. */
struct stack_start {
    uint64_t sp, fp;
    bool is_guess; /* Only a frame pointer has led here. */
};

size_t stack_source_read(const struct stack_source *source, uint64_t address, uint8_t *out,
                         size_t size)
{
    size_t got = source->reads_overlay ? overlay_read(source->overlay, address, out, size) : 0;
    if (got == size)
        return got;
    size_t more = space_read(source->space, address + got, out + got, size - got);
    overlay_patch(source->overlay, address + got, out + got, more);
    return got + more;
}

/* The C library puts a thread's control block just above its stack. On x86 it points to itself. */
static bool is_control_block(const struct stack_source *source, uint64_t address)
{
    uint64_t self = 0;
    return space_read(source->space, address, &self, sizeof self) && self == address;
}

/* 0 for any other stack than a thread's own, such as a coroutine's. */
static uint64_t find_top(const struct stack_source *source, const struct cpu_sample *at,
                         uint64_t sp, uint64_t end)
{
    if (source->first_stack >= sp && source->first_stack < end)
        return MIN(end, source->first_stack + STACK_ABOVE_OUTERMOST);
    uint64_t block = at->thread_pointer;
    return block > sp && block < end && (block - sp < FIRST_READ || is_control_block(source, block))
               ? block
               : 0;
}

static uint64_t word_at(const struct arch *arch, const uint8_t *bytes, size_t index)
{
    struct cursor c =
        cursor_open((whet_bytes){bytes + index * arch->word_size, arch->word_size}, false);
    return cursor_uint(&c, arch->word_size);
}

static uint64_t saved_register(const struct arch *arch, const uint8_t *context, unsigned index)
{
    return word_at(arch, context + arch->signal_registers - arch->signal_context,
                   arch->registers[index].signal);
}

static size_t signal_context_size(const struct arch *arch)
{
    return (size_t)(arch->signal_registers - arch->signal_context) +
           (size_t)arch->word_size * (arch->status_words + WORDS_AFTER_REGISTERS);
}

/* Looks in `copy`, which begins at `sp`, for the context that the kernel saved when it switched to
 * an alternate stack. Returns the end of that context, or 0. */
static uint64_t find_signal_context(const struct stack_source *source, whet_bytes copy, uint64_t sp,
                                    size_t from, struct stack_start *interrupted)
{
    const struct arch *arch = source->arch;
    for (size_t at = from, size = signal_context_size(arch); at + size <= copy.size;
         at += arch->word_size) {
        const uint8_t *context = copy.data + at;
        uint64_t base = word_at(arch, context, CONTEXT_STACK);
        if (likely(base == 0 || base > sp || word_at(arch, context, CONTEXT_LINK)))
            continue;
        uint64_t room = word_at(arch, context, CONTEXT_STACK_SIZE);
        /* Only the saved floating-point registers lie above the context. */
        uint64_t above = base + room - (sp + at),
                 old_sp = saved_register(arch, context, REGISTER_SP);
        uint64_t old_pc = saved_register(arch, context, REGISTER_PC);
        if (room >= base || above < size || above > FIRST_READ || old_sp - base < room ||
            !(space_region(source->space, old_sp).access & OVERLAY_WRITE) ||
            !(space_region(source->space, old_pc).access & OVERLAY_EXECUTE))
            continue;
        *interrupted =
            (struct stack_start){.sp = old_sp, .fp = saved_register(arch, context, REGISTER_FP)};
        return sp + at + size;
    }
    return 0;
}

static bool is_in_go_heap(struct region region)
{
    return (region.access & OVERLAY_WRITE) && region.end % GO_HEAP_CHUNK == 0;
}

/* A walk along the frame pointers of one stack. */
struct chain {
    uint64_t record; /* The last frame record that was passed, or 0. */
    uint64_t next;
    enum {
        CHAIN_GOES_ON,
        CHAIN_ENDS,
        CHAIN_LEAVES,
        CHAIN_ENTERS_C, /* Which has called back into Go, and may keep no frame pointers. */
        CHAIN_BREAKS
    } state;
};

/* Goes as far as `copy`, which begins at `sp`. The stack cannot reach beyond `end`. */
static void follow_chain(const struct stack_source *source, whet_bytes copy, uint64_t sp,
                         uint64_t end, struct chain *chain)
{
    struct space *space = source->space;
    const size_t word = source->arch->word_size, size = 2 * word;
    /* With a link register, Go's newest record begins just below the stack pointer. */
    if (source->arch->has_link && chain->next == sp - word) {
        chain->record = chain->next;
        space_read(space, chain->record, &chain->next, word);
    }
    while (chain->next >= MAX(sp, chain->record + size) && chain->next < end) {
        if (chain->next - sp + size > copy.size)
            return;
        chain->record = chain->next;
        chain->next = word_at(source->arch, copy.data + (chain->record - sp), 0);
        uint64_t caller = word_at(source->arch, copy.data + (chain->record - sp), 1);
        if (chain->next == chain->record + word) {
            chain->state = CHAIN_ENTERS_C;
            return;
        }
        if (!(space_region(space, caller).access & OVERLAY_EXECUTE)) {
            chain->state = CHAIN_BREAKS;
            return;
        }
    }
    /* Just after Go has switched stacks, the newest frame record is still on the goroutine's. */
    if (!chain->record && !is_in_go_heap(space_region(space, chain->next)))
        chain->state = CHAIN_BREAKS;
    else
        chain->state = chain->next ? CHAIN_LEAVES : CHAIN_ENDS;
}

/* Fills `copy` with up to `size` bytes, and returns how many. Go leads its frame pointers from the
 * runtime's own stack on to the goroutine's. */
static size_t read_stack(const struct stack_source *source, struct stack_start start,
                         bool ends_with_chain, uint8_t *copy, size_t size, struct stack_start *next)
{
    struct chain chain = {.next = start.fp};
    size_t done = 0;
    for (size_t got = 1; got && done < size;) {
        size_t wanted = MIN(size - done,
                            MAX(done, start.is_guess ? STACK_ABOVE_OUTERMOST : (size_t)FIRST_READ));
        size_t searched = done - MIN(done, signal_context_size(source->arch));
        got = stack_source_read(source, start.sp + done, copy + done, wanted) & ~(size_t)7;
        done += got;
        whet_bytes so_far = {.data = copy, .size = done};
        uint64_t end = find_signal_context(source, so_far, start.sp, searched, next);
        if (end)
            return end - start.sp;
        if (chain.state == CHAIN_GOES_ON)
            follow_chain(source, so_far, start.sp, start.sp + size, &chain);
        if (chain.state == CHAIN_ENDS && ends_with_chain)
            size = MIN(size, chain.record - start.sp + STACK_ABOVE_OUTERMOST);
        else if (chain.state != CHAIN_GOES_ON && chain.state != CHAIN_ENTERS_C && start.is_guess)
            break;
    }
    if (chain.state == CHAIN_LEAVES && chain.next % 8 == 0 && chain.next - start.sp >= done)
        *next = (struct stack_start){.sp = chain.next, .fp = chain.next, .is_guess = true};
    return done;
}

/* Puts one note. Returns the stack that this one leads to, whose `sp` is 0 if there is none. */
static struct stack_start copy_one(const struct stack_source *source, const struct cpu_sample *at,
                                   struct stack_start start, struct encoder *out)
{
    struct stack_start next = {0};
    struct region region = space_region(source->space, start.sp);
    uint64_t top = find_top(source, at, start.sp, region.end);
    size_t size = region.access & OVERLAY_WRITE ? (top ? top : region.end) - start.sp : 0;
    size = MIN(size, source->limit) & ~(size_t)7;
    /* A goroutine's stack lies anywhere in the heap, but always has frame pointers. */
    bool ends_with_chain =
        !top && source->arch->unwinds_go && (start.is_guess || is_in_go_heap(region));
    struct note note = note_of(NOTE_MEMORY);
    whet_error ignored;
    out->failed |= !vec_reserve(&out->bytes, sizeof note + size, &ignored);
    if (out->failed)
        return next;
    uint8_t *place = out->bytes.data + out->bytes.count;
    note.address = start.sp;
    note.size =
        (uint32_t)read_stack(source, start, ends_with_chain, place + sizeof note, size, &next);
    memcpy(place, &note, sizeof note);
    space_meet_callers(source->space, (whet_bytes){place + sizeof note, note.size},
                       source->arch->word_size);
    out->bytes.count += sizeof note + note.size;
    return next;
}

void stack_copy(const struct stack_source *source, const struct cpu_sample *at, struct encoder *out)
{
    struct stack_start start = {.sp = at->sp, .fp = at->frame};
    for (size_t count = 0; count < MOST_STACKS && start.sp; count++)
        start = copy_one(source, at, start, out);
}
