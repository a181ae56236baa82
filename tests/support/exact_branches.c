/* SPDX-License-Identifier: MIT
 * A branch was taken wherever the next instruction is not the one that follows in memory. */
#include "support/exact_branches.h"

#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/arch.h"
#include "support/tracee.h"

enum {
    MAX_BRANCHES = 1 << 16,
};

struct trace {
    struct {
        uint64_t from, to;
    } branches[MAX_BRANCHES];
    size_t count;
};

static void step_through_main(struct tracee *t, struct trace *trace)
{
    tracee_run_to(t, "main");
    struct registers start = tracee_registers(t), now = start;
    while (now.value[REGISTER_SP] <= start.value[REGISTER_SP]) {
        uint64_t from = now.value[REGISTER_PC];
        uint8_t bytes[15];
        int status;
        CHECK(pread(t->memory, bytes, sizeof bytes, (off_t)from) == sizeof bytes);
        CHECK(ptrace(PTRACE_SINGLESTEP, t->thread, NULL, NULL) == 0);
        CHECK(waitpid(t->thread, &status, 0) == t->thread && WIFSTOPPED(status));
        now = tracee_registers(t);
        uint64_t to = now.value[REGISTER_PC];
        struct classified in = arch_of_host()->classify((whet_bytes){bytes, sizeof bytes});
        if (in.kind < BRANCH_CONDITIONAL || (in.kind == BRANCH_CONDITIONAL && to == from + in.size))
            continue;
        CHECK(trace->count < MAX_BRANCHES);
        trace->branches[trace->count].from = from;
        trace->branches[trace->count++].to = to;
    }
}

static bool is_mispredicted(size_t index)
{
    return index % 5 == 4;
}

static void write_script(const struct tracee *t, const struct trace *trace, const char *path)
{
    const struct tracee_mapping *m = t->mappings;
    FILE *file = fopen(path, "w");
    CHECK(file != NULL);
    fprintf(file,
            "PERF_RECORD_MMAP2 7/7: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64
            " 08:04 1 1]: r-xp %s\n %" PRIx64,
            m->code.start, m->code.end - m->code.start, m->code.offset, m->path,
            trace->branches[trace->count - 1].to);
    for (size_t i = trace->count; i-- > 0;)
        fprintf(file, " %#" PRIx64 "/%#" PRIx64 "/%c/-/-/0 ", trace->branches[i].from,
                trace->branches[i].to, is_mispredicted(i) ? 'M' : 'P');
    fprintf(file, "\n");
    CHECK(fclose(file) == 0);
}

static uint64_t as_linked(const struct tracee *t, uint64_t address)
{
    bool is_inside = address >= t->mappings->code.start && address < t->mappings->code.end;
    return is_inside ? address - t->bias : 0;
}

/* "T" is a branch with the run that follows it, and "B" adds a branch's mispredictions. */
static void write_traces(const struct tracee *t, const struct trace *trace, const char *path)
{
    FILE *file = fopen(path, "w");
    CHECK(file != NULL);
    for (size_t i = 0; i < trace->count; i++) {
        uint64_t from = as_linked(t, trace->branches[i].from);
        uint64_t to = as_linked(t, trace->branches[i].to);
        uint64_t end = i + 1 < trace->count ? as_linked(t, trace->branches[i + 1].from) : 0;
        fprintf(file, "T %" PRIx64 " %" PRIx64 " %" PRIx64 " 1\n", from, to, end);
        if (is_mispredicted(i))
            fprintf(file, "B %" PRIx64 " %" PRIx64 " 0 1\n", from, to);
    }
    CHECK(fclose(file) == 0);
}

void write_exact_branches(const char *program)
{
    struct tracee *t = tracee_start(program, program);
    struct trace *trace = lasting(1, sizeof *trace);
    step_through_main(t, trace);
    write_script(t, trace, text("%s.script", program));
    write_traces(t, trace, text("%s.traces", program));
    tracee_end(t);
}

const char *known_counts_sources(const char *compiler)
{
    return strstr(compiler, "++") ? "$FIXTURES/known_counts.cpp"
                                  : "$FIXTURES/known_counts.c $FIXTURES/known_counts_other.c";
}

/* Binding at the start keeps the loader out of the trace. */
void trace_known_counts(const char *program, const char *compiler)
{
    sh("%s -O2 -Wl,-z,now %s -o %s", compiler, known_counts_sources(compiler), program);
    write_exact_branches(program);
}
