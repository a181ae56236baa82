/* SPDX-License-Identifier: MIT
 * Loads the program of bpf/, and turns its records into notes. */
#include "record/sources/waits/wakers.h"

#include <stdio.h>
#include <sys/mman.h>

#include "os/call_names.h"
#include "record/sources/libbpf.h"

/* The compiled program, or nothing on a processor that has none. */
static const uint8_t compiled[] __attribute__((aligned(8))) = {
#include "wakers.inc"
};

static int take_waking(void *context, void *record, size_t size)
{
    (void)size;
    struct tracees *all = ((struct wakers *)context)->tracees;
    const struct waking *waking = record;
    const struct tracee *waiter = all->threads[waking->waiter];
    struct tracee *waker = waking->cause == WAKING_BY_RECORDED ? all->threads[waking->waker] : NULL;
    if (!waiter)
        return 0;
    const struct tracee *subject = waker ? waker : waiter;
    struct wait_note note = {
        .kind = WAIT_ENDED,
        .time = waking->time,
        .pid = (uint32_t)subject->process->space.pid,
        .tid = (uint32_t)subject->tid,
        .wait = {.waiter = waking->waiter, .serial = (uint16_t)waking->serial}};
    if (waker) {
        registers_set(&note.registers, REGISTER_PC, waking->pc);
        registers_set(&note.registers, REGISTER_SP, waking->sp);
        registers_set(&note.registers, REGISTER_FP, waking->fp);
        if (arch_of_host()->has_link)
            registers_set(&note.registers, REGISTER_LINK, waking->link);
        const struct blocked_thread place = {.sp = waking->sp, .pc = waking->pc};
        long call = blocked_word_size(&place) == sizeof(long) ? waking->call
                                                              : call_of_narrow(waking->call, 0);
        snprintf(note.wait.name, sizeof note.wait.name, "%s", call_name(call) ?: "");
        size_t skipped = MIN((size_t)waking->sp % WAKING_PAGE, (size_t)waking->size);
        whet_bytes stack = {(const uint8_t *)(waking + 1) + skipped, waking->size - skipped};
        outbox_put_memory(all->outbox, waking->sp, stack);
    } else {
        note.wait.waker =
            waking->cause == WAKING_BY_INTERRUPT ? STREAM_WAKER_INTERRUPT : STREAM_WAKER_OTHER;
        memcpy(note.wait.name, waking->name, sizeof waking->name);
    }
    outbox_add_wait(all->outbox, &note);
    if (waker)
        tracees_announce_code(all, waker, note.time, waking->pc, (whet_bytes){0});
    return 0;
}

static int map_named(const struct wakers *wakers, const char *name)
{
    return libbpf.bpf_map__fd(libbpf.bpf_object__find_map_by_name(wakers->object, name));
}

static bool start(struct wakers *wakers)
{
    struct bpf_program *meet =
        libbpf.bpf_object__find_program_by_name(wakers->object, "meet_watcher");
    struct bpf_test_run_opts once = {.sz = sizeof once};
    void *marks =
        mmap(NULL, MARK_COUNT, PROT_READ | PROT_WRITE, MAP_SHARED, map_named(wakers, "marks"), 0);
    wakers->marks = marks == MAP_FAILED ? NULL : marks;
    return wakers->marks &&
           libbpf.bpf_prog_test_run_opts(libbpf.bpf_program__fd(meet), &once) == 0 &&
           (wakers->ring =
                libbpf.ring_buffer__new(map_named(wakers, "wakings"), take_waking, wakers, NULL)) &&
           (wakers->link = libbpf.bpf_program__attach(
                libbpf.bpf_object__find_program_by_name(wakers->object, "on_waking")));
}

void wakers_open(struct wakers *wakers, struct tracees *tracees)
{
    *wakers = (struct wakers){.object = libbpf_load((whet_bytes){compiled, sizeof compiled}),
                              .tracees = tracees};
    if (wakers->object && !start(wakers))
        wakers_close(wakers);
}

void wakers_drain(const struct wakers *wakers)
{
    if (wakers->ring)
        libbpf.ring_buffer__consume(wakers->ring);
}

void wakers_close(struct wakers *wakers)
{
    if (wakers->object) {
        libbpf.bpf_link__destroy(wakers->link);
        libbpf.ring_buffer__free(wakers->ring);
        libbpf.bpf_object__close(wakers->object);
    }
    if (wakers->marks)
        munmap((void *)wakers->marks, MARK_COUNT);
    *wakers = (struct wakers){0};
}
