/* SPDX-License-Identifier: MIT
 * Scenarios whose stacks are hard to get right. */
#include "known.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

/* What the next descent ends in. It is kept off the stack, so that the frames of a recursion hold
 * no hint of their callers. */
static int next_leaf;
static uint64_t next_nanoseconds;

static void choose(int leaf, uint64_t microseconds)
{
    next_leaf = leaf;
    next_nanoseconds = microseconds * MICROSECOND;
}

static void chosen_work(void)
{
    work(next_leaf, next_nanoseconds);
}

static void recurse(uintptr_t floor, void (*at_floor)(void))
{
    volatile char frame[400];
    frame[0] = 0;
    if ((uintptr_t)frame > floor)
        recurse(floor, at_floor);
    else
        at_floor();
}

static void descend(uint64_t kib, void (*at_floor)(void))
{
    recurse((uintptr_t)__builtin_frame_address(0) - kib * KIB, at_floor);
}

/* These have frames of one size, so all below them lies at the same addresses. */
#define DEFINE_CALLER(name)                                                                        \
    static void name(uint64_t kib, void (*at_floor)(void))                                         \
    {                                                                                              \
        descend(kib, at_floor);                                                                    \
    }

DEFINE_CALLER(caller_0)
DEFINE_CALLER(caller_1)
DEFINE_CALLER(caller_2)

/* Numbers: KiB of recursion, µs under each of two callers, calls of the first for each of the
 * second. */
void turns(const uint64_t *numbers)
{
    while (!finished()) {
        choose(0, numbers[1]);
        for (uint64_t i = 0; i < numbers[3]; i++)
            caller_0(numbers[0], chosen_work);
        choose(1, numbers[2]);
        caller_1(numbers[0], chosen_work);
    }
}

static void dispatch(void)
{
    static void (*const callers[])(uint64_t, void (*)(void)) = {caller_0, caller_1, caller_2};
    callers[next_leaf](90, chosen_work);
}

/* Three callers, called through a table in no fixed order, between two recursions. Number: µs. */
void turns_midway(const uint64_t *numbers)
{
    for (uint32_t random = 1; !finished(); random = random * 1664525 + 1013904223) {
        choose((int)(random >> 16) % 3, numbers[0]);
        descend(70, dispatch);
    }
}

static void on_signal(int signal)
{
    (void)signal;
    descend(4, chosen_work);
}

static void interrupt_self(void)
{
    raise(SIGUSR1);
}

/* Two callers take turns to be interrupted by a handler on its own stack. Number: µs. */
void alternate_stack(const uint64_t *numbers)
{
    static char memory[128 * KIB];
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    must(!sigaltstack(&stack, NULL) && !sigaction(SIGUSR1, &action, NULL), "sigaltstack");
    while (!finished()) {
        choose(0, numbers[0]);
        caller_0(6, interrupt_self);
        choose(1, 2 * numbers[0]);
        caller_1(6, interrupt_self);
    }
}

/* Numbers: KiB of the deep phase, µs of the deep phase, µs of the shallow phase. */
void phases(const uint64_t *numbers)
{
    while (!finished()) {
        choose(0, numbers[1]);
        caller_0(numbers[0], chosen_work);
        choose(1, numbers[2]);
        caller_1(12, chosen_work);
    }
}

static void visit_depths(void)
{
    /* The last leaves room within 1 MiB for the frames above and below the recursion. */
    static const uint64_t kib[LEAVES] = {50, 140, 420, 1020};
    while (!finished())
        for (int leaf = 0; leaf < LEAVES; leaf++) {
            choose(leaf, 2700);
            descend(kib[leaf], chosen_work);
        }
}

void depths(const uint64_t *numbers)
{
    (void)numbers;
    visit_depths();
}

static void *depths_thread(void *unused)
{
    visit_depths();
    return unused;
}

void depths_in_thread(const uint64_t *numbers)
{
    (void)numbers;
    in_thread(depths_thread, NULL);
}

void depths_in_coroutine(const uint64_t *numbers)
{
    static char stack[2048 * KIB];
    ucontext_t back, coroutine;
    (void)numbers;
    must(!getcontext(&coroutine), "getcontext");
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &back;
    makecontext(&coroutine, visit_depths, 0);
    must(!swapcontext(&back, &coroutine), "swapcontext");
}

static void sparse_frames(int count)
{
    volatile char buffer[22 * KIB];
    buffer[0] = 0;
    if (count > 1)
        sparse_frames(count - 1);
    else
        chosen_work();
}

static void sparse_stack(void)
{
    sparse_frames(7);
}

/* Two callers take turns above buffers that are never filled. Number: µs. */
void untouched_pages(const uint64_t *numbers)
{
    while (!finished()) {
        choose(0, numbers[0]);
        caller_0(1, sparse_stack);
        choose(1, numbers[0]);
        caller_1(1, sparse_stack);
    }
}

static void *load_plugin(const char *path, int leaf)
{
    void *plugin = dlopen(path, RTLD_NOW);
    must(plugin, path);
    leaves[leaf] = (leaf_function *)dlsym(plugin, "plugin_leaf");
    choose(leaf, 2000);
    return plugin;
}

static void announce(const char *path)
{
    must(!close(creat(path, 0600)), path);
}

/* Replaces a plugin with another at the same address, between creating the files `hold` and
 * `release`. Whoever watches for those stops the recorder meanwhile. Long stacks fill its buffers,
 * and reloads fill the room that is too small for a sample. */
void swap_plugin(const uint64_t *numbers)
{
    (void)numbers;
    void *first = load_plugin("../first.so", 0);
    for (int round = 0; round < 400; round++) {
        if (round == 50)
            announce("hold");
        caller_0(56, chosen_work);
    }
    dlclose(first);
    for (int reload = 0; reload < 1000; reload++)
        dlclose(load_plugin("../first.so", 0));
    load_plugin("../second.so", 1);
    for (int round = 0; round < 200 || !finished(); round++) {
        if (round == 20)
            announce("release");
        caller_1(56, chosen_work);
    }
}
