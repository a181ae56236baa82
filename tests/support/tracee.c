/* SPDX-License-Identifier: MIT
 * Breakpoints, single steps and a shadow stack. */
#include "support/tracee.h"

#include "base/table.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct elf_search no_search;

/* ptrace takes its numbers as pointers. */
static void resume(enum __ptrace_request request, pid_t thread, int signal)
{
    CHECK(ptrace(request, thread, NULL, (void *)(uintptr_t)signal) == 0);
}

static struct tracee_mapping *mapping_of(const struct tracee *t, uint64_t address)
{
    for (const struct tracee_mapping *m = t->mappings; m < t->mappings + t->mapping_count; m++)
        if (address >= m->code.start && address < m->code.end)
            return (struct tracee_mapping *)m;
    return NULL;
}

static void read_mappings(struct tracee *t)
{
    char *rest = sh("grep ' r.xp ' /proc/%d/maps | tr -s ' '", t->pid);
    for (char *line; (line = next_line(&rest));) {
        whet_error err;
        struct tracee_mapping m = {.path = strrchr(line, ' ') + 1};
        m.code.start = strtoull(line, &line, 16);
        m.code.end = strtoull(line + 1, &line, 16);
        m.code.offset = strtoull(line + strlen(" r-xp "), NULL, 16);
        if (mapping_of(t, m.code.start))
            continue;
        m.code.generated = m.path[0] == '\0';
        if (!m.code.generated) {
            m.elf = m.path[0] == '/' ? elf_open(m.path, &err) : elf_open_own_vdso(&err);
            CHECK_OK(m.elf &&
                     (m.code.module = unwind_module_open(m.elf, m.path, &no_search, &err)));
        }
        CHECK(t->mapping_count < TRACEE_MAX_ITEMS);
        t->mappings[t->mapping_count++] = m;
    }
}

struct tracee *tracee_start(const char *program, const char *named)
{
    struct tracee *t = lasting(1, sizeof *t);
    t->symbols = sh("nm -n --defined-only %s | grep -i ' [tw] ' | sed 's/[.]abi0$//'", named);
    t->thread = t->pid = fork();
    if (t->pid == 0) {
        char *environment[] = {"GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=1", NULL};
        setpgid(0, 0);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execle(program, program, NULL, environment);
        _exit(127);
    }
    int status;
    CHECK(waitpid(t->pid, &status, 0) == t->pid && WIFSTOPPED(status));
    resume(PTRACE_SETOPTIONS, t->pid, PTRACE_O_EXITKILL | PTRACE_O_TRACECLONE);
    t->memory = open(text("/proc/%d/mem", t->pid), O_RDWR | O_CLOEXEC);
    CHECK(t->memory >= 0);
    read_mappings(t);
    char *entry =
        sh("od -An -tu8 -w16 /proc/%d/auxv | awk '$1 == %d {print $2}'", t->pid, AT_ENTRY);
    t->bias = strtoull(entry, NULL, 10) - t->mappings[0].elf->entry;
    return t;
}

void tracee_end(struct tracee *t)
{
    if (t->thread)
        kill(t->pid, SIGKILL);
    while (waitpid(-t->pid, NULL, __WALL) > 0)
        continue;
    close(t->memory);
    for (size_t i = 0; i < t->mapping_count; i++) {
        unwind_module_close(t->mappings[i].code.module);
        elf_close(t->mappings[i].elf);
    }
}

static struct user_regs_struct machine_registers(const struct tracee *t)
{
    struct user_regs_struct r;
    CHECK(ptrace(PTRACE_GETREGS, t->thread, NULL, &r) == 0);
    return r;
}

void tracee_run_to(struct tracee *t, const char *function)
{
    const char *found = strstr(t->symbols, text(" %s\n", function));
    if (!found)
        FAIL("no function %s", function);
    uint64_t address = strtoull(found - strlen("0123456789abcdef T"), NULL, 16) + t->bias;
    uint8_t original;
    CHECK(pread(t->memory, &original, 1, (off_t)address) == 1);
    CHECK(pwrite(t->memory, "\xcc", 1, (off_t)address) == 1);
    for (int status, signal = 0; signal != SIGTRAP;) {
        resume(PTRACE_CONT, t->thread, signal);
        do
            CHECK((t->thread = waitpid(-t->pid, &status, __WALL)) > 0);
        while (!WIFSTOPPED(status));
        bool new_thread = status >> 16 || WSTOPSIG(status) == SIGSTOP;
        signal = new_thread ? 0 : WSTOPSIG(status);
    }
    CHECK(pwrite(t->memory, &original, 1, (off_t)address) == 1);
    struct user_regs_struct r = machine_registers(t);
    CHECK(--r.rip == address && ptrace(PTRACE_SETREGS, t->thread, NULL, &r) == 0);
    read_mappings(t);
}

void tracee_freeze_other_threads(struct tracee *t)
{
    char *rest = sh("ls /proc/%d/task", t->pid);
    for (char *line; (line = next_line(&rest));) {
        pid_t thread = (pid_t)strtol(line, NULL, 10);
        if (thread != t->thread)
            CHECK(tgkill(t->pid, thread, SIGSTOP) == 0 && waitpid(thread, NULL, __WALL) == thread);
    }
}

struct registers tracee_registers(const struct tracee *t)
{
    struct user_regs_struct r = machine_registers(t);
    struct registers out;
    CHECK(arch_read_status(arch_of_host(), (whet_bytes){(const uint8_t *)&r, sizeof r}, &out));
    return out;
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out)
{
    const struct tracee_mapping *m = mapping_of(context, address);
    if (m)
        *out = m->code;
    return m != NULL;
}

struct unwind_target tracee_target(struct tracee *t, uint64_t address, size_t size)
{
    static uint8_t copy[1 << 18];
    CHECK(size <= sizeof copy);
    ssize_t got = pread(t->memory, copy, size, (off_t)address);
    return (struct unwind_target){find_code, t, address, .stack = {copy, got < 0 ? 0 : (size_t)got},
                                  .arch = arch_of_host()};
}

/* A frame whose mark is a hash of all the callee-saved registers. */
static struct unwind_frame marked(struct unwind_frame frame, const struct registers *registers)
{
    frame.mark = hash_bytes(
        (whet_bytes){(const uint8_t *)registers->value, SAVED_COUNT * sizeof *registers->value});
    return frame;
}

struct tracee_stack tracee_unwind(struct tracee *t)
{
    struct registers registers = tracee_registers(t);
    struct tracee_stack stack = {.count = 1, .end = UNWIND_CUT};
    /* A walk that stalls is in a large frame, or its frame pointer leads to another stack. */
    for (int stalls = 0; stack.end == UNWIND_CUT && stalls < 3;) {
        uint64_t address = registers.value[stalls == 2 ? REGISTER_FP : REGISTER_SP];
        struct unwind_target target = tracee_target(t, address, stalls == 1 ? 1 << 16 : 1 << 14);
        size_t last = stack.count - 1, count;
        struct registers again = registers;
        stack.end = unwind_stack(&target, &registers, stack.frames + last, TRACEE_MAX_FRAMES - last,
                                 &count);
        for (size_t i = last, steps;
             t->check_marks && i < MIN(last + count, (size_t)TRACEE_MAX_FRAMES); i++) {
            struct unwind_frame step[2];
            unwind_stack(&target, &again, step, i > last ? 2 : 1, &steps);
            stack.frames[i] = marked(stack.frames[i], &again);
        }
        stack.count = last + count;
        stalls = count > 1 ? 0 : stalls + 1;
    }
    return stack;
}

static const char *name_of(const struct tracee *t, uint64_t address)
{
    const struct tracee_mapping *m = mapping_of(t, address);
    if (m != t->mappings)
        return !m ? "nowhere" : m->code.generated ? "generated" : basename(m->path);
    const char *name = "";
    for (const char *line = t->symbols; *line; line = strchr(line, '\n') + 1)
        if (strtoull(line, NULL, 16) + t->bias <= address)
            name = line + strlen("0123456789abcdef T ");
    return text("%.*s", (int)strcspn(name, "\n"), name);
}

char *tracee_names(const struct tracee *t, const struct unwind_frame *frames, size_t count)
{
    char *names = "";
    for (size_t i = 0; i < count; i++)
        names = text("%s%s%s", names, i ? " " : "", name_of(t, frames[i].pc - !frames[i].exact));
    return names;
}

/* The frame as it stands, whatever the unwinder would make of its callers. */
static struct unwind_frame current_frame(struct tracee *t)
{
    struct registers registers = tracee_registers(t);
    struct unwind_target target = {.find_code = find_code, .context = t, .arch = arch_of_host()};
    struct unwind_frame frame;
    size_t count;
    unwind_stack(&target, &registers, &frame, 1, &count);
    return marked(frame, &registers);
}

static uint64_t peek(const struct tracee *t, uint64_t address)
{
    uint64_t value = 0;
    CHECK(pread(t->memory, &value, sizeof value, (off_t)address) == sizeof value);
    return value;
}

/* The true stack's last frame is the current one. */
static void push_frame(struct tracee_stack *truth, struct unwind_frame frame)
{
    CHECK(truth->count < TRACEE_MAX_FRAMES);
    truth->frames[truth->count++] = frame;
}

static void compare(struct tracee *t, const struct tracee_stack *truth)
{
    struct tracee_stack got = tracee_unwind(t);
    struct unwind_frame want[TRACEE_MAX_FRAMES];
    size_t same = 0;
    for (size_t i = 0; i < truth->count; i++) {
        struct unwind_frame a = want[i] = truth->frames[truth->count - 1 - i], b = got.frames[i];
        same += same == i && a.pc == b.pc && a.sp == b.sp && a.exact == b.exact &&
                (!t->check_marks || a.mark == b.mark);
    }
    if (got.end == UNWIND_COMPLETE && got.count == truth->count && same == got.count)
        return;
    const struct tracee_mapping *m = mapping_of(t, got.frames[0].pc);
    CHECK(m != NULL);
    FAIL("at %s+%#" PRIx64 ", end %d, frame %zu differs\n got: %s\nwant: %s", m->path,
         got.frames[0].pc - m->code.start + m->code.offset, got.end, same,
         tracee_names(t, got.frames, got.count), tracee_names(t, want, truth->count));
}

/* False if the program has exited. */
static bool single_step(struct tracee *t, bool *entered_handler)
{
    for (int status, signal = 0;; signal = WSTOPSIG(status) == SIGCHLD ? 0 : WSTOPSIG(status)) {
        *entered_handler = signal != 0;
        resume(PTRACE_SINGLESTEP, t->thread, signal);
        CHECK(waitpid(t->thread, &status, __WALL) == t->thread);
        if (!WIFSTOPPED(status)) {
            CHECK(status == 0);
            t->thread = 0;
            return false;
        }
        if (WSTOPSIG(status) == SIGTRAP)
            return true;
    }
}

/* Tells calls and returns by their effect, so that no instruction needs decoding. */
static void follow_step(struct tracee *t, struct tracee_stack *truth, bool entered_handler)
{
    struct unwind_frame now = current_frame(t), before = truth->frames[--truth->count];
    uint64_t top = entered_handler || now.sp == before.sp - 8 ? peek(t, now.sp) : 0;
    const struct unwind_frame *caller = truth->count ? &truth->frames[truth->count - 1] : NULL;
    if (entered_handler) {
        push_frame(truth, before);
        push_frame(truth, (struct unwind_frame){
                              .pc = top, .sp = now.sp + 8, .mark = now.mark, .exact = true});
        t->signals++;
    } else if (top > before.pc && top <= before.pc + 15 && top != now.pc) {
        push_frame(truth, (struct unwind_frame){.pc = top, .sp = before.sp, .mark = before.mark});
    } else if (caller && now.pc == caller->pc && now.sp == caller->sp) {
        truth->count--;
    }
    push_frame(truth, now);
}

size_t tracee_check_steps(struct tracee *t, size_t limit)
{
    struct tracee_stack first = tracee_unwind(t), truth = {0};
    for (size_t i = first.count; i-- > 0;)
        push_frame(&truth, first.frames[i]);
    size_t steps = 0;
    for (bool entered_handler; steps < limit && truth.count >= first.count; steps++) {
        compare(t, &truth);
        if (!single_step(t, &entered_handler))
            break;
        follow_step(t, &truth, entered_handler);
    }
    return steps;
}
