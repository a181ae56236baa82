/* SPDX-License-Identifier: MIT
 * Each read is a system call, so memory is read in blocks that last for one capture. */
#include "runtimes/python/capture.h"

enum {
    BLOCK_SIZE = 1024,
    BLOCK_COUNT = 128,
    LARGEST_CAPTURE = 1 << 20,
};

struct python_capturer {
    byte_buffer out;
    uint64_t captures;
    struct block {
        uint64_t address, capture;
        uint8_t bytes[BLOCK_SIZE];
    } blocks[BLOCK_COUNT];
    struct python_memo memos[PYTHON_MEMO_COUNT];
};

struct python_walker {
    struct python_walk *walk;
    struct python_capturer *capturer;
    const struct python_subject *subject;
    bool lacked_memory;
};

static int walker_read(struct python_walker *w, void *out, __u32 size, __u64 address)
{
    struct python_capturer *c = w->capturer;
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t at = address + done, start = at - at % BLOCK_SIZE;
        struct block *block = &c->blocks[at / BLOCK_SIZE % BLOCK_COUNT];
        if (block->capture != c->captures || block->address != start) {
            block->capture = 0;
            if (!start || w->subject->read(w->subject->context, start, block->bytes, BLOCK_SIZE) !=
                              BLOCK_SIZE)
                return 0;
            block->address = start;
            block->capture = c->captures;
        }
        part = MIN(size - done, BLOCK_SIZE - at % BLOCK_SIZE);
        memcpy((uint8_t *)out + done, block->bytes + at % BLOCK_SIZE, part);
    }
    return 1;
}

static void walker_put(struct python_walker *w, __u64 key, __u32 kind, __u32 value)
{
    struct python_item item = {.key = key, .kind = kind, .value = value};
    w->lacked_memory |= !buffer_append(&w->capturer->out, &item, sizeof item, &(whet_error){0});
}

static void walker_put_bytes(struct python_walker *w, __u64 width, __u64 address, __u32 size)
{
    uint8_t bytes[PYTHON_MAX_BYTES + 8];
    byte_buffer *out = &w->capturer->out;
    if (out->count > LARGEST_CAPTURE || !walker_read(w, bytes, size, address))
        size = 0;
    memset(bytes + size, 0, 8);
    walker_put(w, width, PYTHON_BYTES, size);
    w->lacked_memory |= !buffer_append(out, bytes, align_up(size, 8), &(whet_error){0});
}

static struct python_memo *walker_memo(struct python_walker *w, __u64 index)
{
    return &w->capturer->memos[index];
}

static void walker_repeat(struct python_walker *w, __u32 most,
                          long (*step)(__u64, struct python_walker *))
{
    for (__u32 i = 0; i < most && !step(i, w); i++)
        continue;
}

#include "runtimes/python/walk.h"

struct python_capturer *python_capturer_open(whet_error *err)
{
    return heap_new(struct python_capturer, 1, err);
}

/* The C library puts a thread's control block just above its stack. */
whet_bytes python_capture(struct python_capturer *c, const struct python_subject *subject)
{
    struct python_walk walk = {.plan = *subject->plan,
                               .low = subject->thread_pointer
                                          ? subject->thread_pointer - subject->thread_block_room - 1
                                          : subject->sp,
                               .high = subject->thread_pointer ?: subject->stack_end,
                               .is_exact = subject->thread_pointer != 0,
                               .pid = subject->pid,
                               .now = subject->now};
    struct python_walker walker = {.walk = &walk, .capturer = c, .subject = subject};
    c->captures++;
    c->out.count = 0;
    walk_capture(&walker);
    return (whet_bytes){c->out.data, walker.lacked_memory ? 0 : c->out.count};
}

void python_capturer_close(struct python_capturer *c)
{
    if (c)
        vec_free(&c->out);
    free(c);
}
