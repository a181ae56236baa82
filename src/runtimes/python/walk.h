/* SPDX-License-Identifier: MIT
 * Captures the Python frames of a thread that does not run. This is compiled both into a BPF
 * program and for user space, so it has only loops of a fixed length, and masks each index.
 *
 * Whoever includes it first defines `struct python_walker`, whose member `walk` points to a
 * `struct python_walk`, and these:
 *
 *     int walker_read(walker, void *out, __u32 size, __u64 address);   1 if it could
 *     void walker_put(walker, __u64 key, __u32 kind, __u32 value);
 *     void walker_put_bytes(walker, __u64 width, __u64 address, __u32 size);
 *     struct python_memo *walker_memo(walker, __u64 key);              may be NULL
 *     void walker_repeat(walker, __u32 most, step);                    until it returns 1
 */
#pragma once

#include "runtimes/python/plan.h"

#define WALK_INLINE static inline __attribute__((always_inline))

enum {
    WALK_WORDS = sizeof((struct python_walk *)0)->words / sizeof(__u64),
    WALK_REMINDER = 1000000000, /* In nanoseconds. A description may have been lost. */
    WALK_FILE_ENDING = 32,      /* So many bytes of a file's name go into a key. */
    WALK_FIRST_STACK_OWNER = 3, /* From 3.12 on, frames of such owners lie on the C stack. */
    /* The bits of a string's state, from its `text_kind_shift` on. */
    WALK_WIDTH_MASK = 7,
    WALK_IS_COMPACT = 8,
    WALK_IS_ASCII = 16,
};

WALK_INLINE __u64 walk_mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

/* 0 if it cannot be read. */
WALK_INLINE __u64 walk_read_word(struct python_walker *w, __u64 address)
{
    __u64 word;
    return walker_read(w, &word, sizeof word, address) ? word : 0;
}

WALK_INLINE int walk_load(struct python_walker *w, __u64 address, __u32 size)
{
    return walker_read(w, w->walk->words, size & (sizeof w->walk->words - 1), address);
}

/* Of what was loaded last. A narrower member is in the low bits. */
WALK_INLINE __u64 walk_member(const struct python_walk *k, __u32 offset)
{
    return k->words[offset / 8 % WALK_WORDS] >> offset % 8 * 8;
}

struct walk_text {
    __u64 data, width;
    __u32 size;
};

/* A string's length is where other objects have their size, and its hash follows. */
WALK_INLINE struct walk_text walk_load_text(struct python_walker *w, __u64 address)
{
    const struct python_walk *k = w->walk;
    const struct python_layout *l = &k->plan.layout;
    struct walk_text text = {0};
    if (!walk_load(w, address, l->text_ascii_data))
        return text;
    __u64 state = walk_member(k, l->text_state) >> (l->text_kind_shift & 31);
    __u64 size = walk_member(k, l->object_size) * (state & WALK_WIDTH_MASK);
    text.data = address + (state & WALK_IS_ASCII ? l->text_ascii_data : l->text_other_data);
    text.width = state & WALK_WIDTH_MASK;
    text.size = state & WALK_IS_COMPACT && size <= PYTHON_MAX_BYTES ? (__u32)size : 0;
    return text;
}

/* A live frame keeps its code, so an object is read only once in a capture. */
WALK_INLINE struct python_memo *walk_seen(struct python_walk *k, __u64 address)
{
    return &k->seen[walk_mix(0, address) % PYTHON_SEEN_COUNT];
}

WALK_INLINE __u64 walk_hash_file(struct python_walker *w, __u64 file)
{
    struct python_walk *k = w->walk;
    struct python_memo *seen = walk_seen(k, file);
    if (seen->key == file)
        return seen->value;
    struct walk_text text = walk_load_text(w, file);
    __u64 hash = text.size;
    /* Members that change lie before the name, so a short one gives only its last word. */
    if (text.size >= WALK_FILE_ENDING &&
        walk_load(w, text.data + text.size - WALK_FILE_ENDING, WALK_FILE_ENDING))
        hash = walk_mix(walk_mix(walk_mix(walk_mix(hash, k->words[0]), k->words[1]), k->words[2]),
                        k->words[3]);
    else if (text.size && walk_load(w, text.data + text.size - 8, 8))
        hash = walk_mix(hash, k->words[0]);
    *seen = (struct python_memo){.key = file, .value = hash};
    return hash;
}

struct walk_code {
    __u64 key, name, file, lines;
    __u32 first_line;
};

/* The key is 0 unless there is a code object. A name is interned, and so has its hash. */
WALK_INLINE struct walk_code walk_load_code(struct python_walker *w, __u64 address)
{
    const struct python_walk *k = w->walk;
    const struct python_layout *l = &k->plan.layout;
    struct walk_code code = {0};
    if (!walk_load(w, address, l->code_size) || walk_member(k, l->object_type) != k->plan.code_type)
        return code;
    code.name = walk_member(k, l->code_qualified_name);
    code.file = walk_member(k, l->code_file);
    code.lines = walk_member(k, l->code_lines);
    code.first_line = (__u32)walk_member(k, l->code_first_line);
    __u64 name = walk_member(k, l->code_name);
    __u64 key = walk_mix(walk_mix(address, code.first_line), walk_member(k, l->object_size));
    key = walk_mix(walk_mix(walk_mix(key, code.name), code.file), code.lines);
    key = walk_mix(key, walk_read_word(w, name + l->object_size + 8));
    code.key = walk_mix(key, walk_hash_file(w, code.file)) | 1;
    return code;
}

WALK_INLINE void walk_put_text(struct python_walker *w, __u64 address)
{
    struct walk_text text = walk_load_text(w, address);
    walker_put_bytes(w, text.width, text.data, text.size);
}

WALK_INLINE struct python_memo *walk_memo(struct python_walker *w, __u64 *key)
{
    *key = walk_mix(walk_mix(*key, w->walk->pid), w->walk->plan.serial);
    return walker_memo(w, *key % PYTHON_MEMO_COUNT);
}

WALK_INLINE void walk_describe(struct python_walker *w, const struct walk_code *code)
{
    const struct python_walk *k = w->walk;
    __u64 key = code->key;
    struct python_memo *memo = walk_memo(w, &key);
    if (!memo || (memo->key == key && k->now - memo->value < WALK_REMINDER))
        return;
    *memo = (struct python_memo){.key = key, .value = k->now};
    walker_put(w, code->key, PYTHON_CODE, code->first_line);
    walk_put_text(w, code->name);
    walk_put_text(w, code->file);
    __u64 size = walk_read_word(w, code->lines + k->plan.layout.object_size);
    walker_put_bytes(w, 1, code->lines + k->plan.layout.bytes_data,
                     (__u32)(size < PYTHON_MAX_BYTES ? size : PYTHON_MAX_BYTES));
}

/* In 3.11 each call of the loop has a cframe, which also leads to its caller's frame. The two ways
 * there differ only while the frames are being linked. */
WALK_INLINE int walk_leave_cframe(struct python_walker *w, __u64 previous)
{
    struct python_walk *k = w->walk;
    __u64 outer = walk_read_word(w, k->cframe + k->plan.layout.cframe_previous);
    if (walk_read_word(w, outer + k->plan.layout.cframe_frame) != previous)
        return 0;
    walker_put(w, k->cframe, PYTHON_ENTRY, 0);
    k->cframe = outer;
    return 1;
}

static long walk_frame(__u64 index, struct python_walker *w)
{
    (void)index;
    struct python_walk *k = w->walk;
    const struct python_layout *l = &k->plan.layout;
    if (!k->frame || !walk_load(w, k->frame, l->frame_size))
        return 1;
    __u64 previous = walk_member(k, l->frame_previous);
    __u64 address = walk_member(k, l->frame_code) & ~(__u64)7; /* 3.14 has flags in the low bits. */
    __u64 offset = walk_member(k, l->frame_instruction);
    __u64 copy = (__u32)walk_member(k, l->frame_copy);
    __u8 entry = (__u8)walk_member(k, l->frame_entry);
    if (l->minor >= 12 && entry >= WALK_FIRST_STACK_OWNER) {
        walker_put(w, k->frame, PYTHON_ENTRY, 0);
        k->frame = previous;
        return 0;
    }
    struct python_memo *seen = walk_seen(k, address);
    if (!address || seen->key != address) {
        struct walk_code code = walk_load_code(w, address);
        if (!code.key)
            return 1;
        walk_describe(w, &code);
        *seen = (struct python_memo){.key = address, .value = code.key};
    }
    if (l->code_copies && copy) /* The list begins with its length. */
        offset -= walk_read_word(w, walk_read_word(w, address + l->code_copies) + 8 + 8 * copy);
    else if (l->minor >= 11)
        offset -= address + l->code_instructions;
    walker_put(w, seen->value, PYTHON_FRAME, (__u32)(l->minor == 10 ? 2 * offset : offset));
    if (l->minor < 11)
        walker_put(w, 0, PYTHON_ENTRY, 0);
    else if (l->minor == 11 && entry && !walk_leave_cframe(w, previous))
        return 1;
    k->frame = previous;
    return 0;
}

/* Sets `frame` and `cframe`, and returns whether the state is the thread's and has a frame. */
WALK_INLINE int walk_try_thread(struct python_walker *w, __u64 thread)
{
    struct python_walk *k = w->walk;
    const struct python_layout *l = &k->plan.layout;
    __u64 id = walk_read_word(w, thread + l->thread_id);
    if (k->high && (id <= k->low || id > k->high))
        return 0;
    __u64 cframe = walk_read_word(w, thread + l->thread_frame);
    __u64 frame = l->cframe_previous ? walk_read_word(w, cframe + l->cframe_frame) : cframe;
    if (k->high && !frame)
        return 0;
    k->high = k->high ? id : 0;
    k->cframe = cframe;
    k->frame = frame;
    return 1;
}

/* Interpreters and their threads are listed newest first. */
static long walk_thread(__u64 index, struct python_walker *w)
{
    (void)index;
    struct python_walk *k = w->walk;
    const struct python_layout *l = &k->plan.layout;
    if (!k->thread) {
        if (!k->interpreter)
            return 1;
        k->thread = walk_read_word(w, k->interpreter + l->threads);
        k->interpreter = walk_read_word(w, k->interpreter + l->interpreter_next);
        return 0;
    }
    if (walk_try_thread(w, k->thread))
        k->found = k->thread;
    k->thread = walk_read_word(w, k->thread + l->thread_next);
    return k->found && k->is_exact;
}

/* A state that has been freed has no frame, so it is looked for anew. */
WALK_INLINE void walk_capture(struct python_walker *w)
{
    struct python_walk *k = w->walk;
    __u64 key = k->high;
    struct python_memo *memo = walk_memo(w, &key);
    k->thread = k->found = k->frame = 0;
    for (__u32 i = 0; i < PYTHON_SEEN_COUNT; i++)
        k->seen[i].key = 0;
    if (memo && !(k->is_exact && memo->key == key && walk_try_thread(w, memo->value))) {
        k->interpreter = walk_read_word(w, k->plan.runtime + k->plan.layout.interpreters);
        walker_repeat(w, PYTHON_MAX_THREADS, walk_thread);
        *memo = (struct python_memo){.key = key, .value = k->found};
    }
    walker_repeat(w, PYTHON_MAX_FRAMES, walk_frame);
    walker_put(w, k->plan.runtime, PYTHON_END, !k->frame);
}
