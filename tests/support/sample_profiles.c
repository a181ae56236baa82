/* SPDX-License-Identifier: MIT
 * Writes profiles without the code under test. */
#include "support/sample_profiles.h"

#include <stdio.h>

struct generator {
    FILE *file;
    unsigned kind;
    uint64_t names, seed;
};

static uint64_t pick(struct generator *g, uint64_t bound)
{
    return random_below(&g->seed, bound);
}

static uint64_t pick_count(struct generator *g)
{
    uint64_t bits = pick(g, 24);
    return pick(g, UINT64_C(1) << bits);
}

static uint64_t write_name(struct generator *g, uint64_t bound)
{
    static const char *const stems[] = {"f", "_ZN9namespace5inner5Class6methodE", "step.__uniq.",
                                        "Zeta", "é"};
    uint64_t name = pick(g, bound);
    fprintf(g->file, "%s%" PRIu64, stems[name % COUNT_OF(stems)], name);
    return name;
}

static void write_site(struct generator *g, uint64_t lines)
{
    fprintf(g->file, "%" PRIu64, pick(g, 30) ? pick(g, lines) : 65535);
    if (!(g->kind & PROFILE_PROBES) && !pick(g, 4))
        fprintf(g->file, ".%" PRIu64, pick(g, 8) ? pick(g, 3) : UINT32_MAX);
}

/* No name comes twice, since LLVM would keep only the last. */
static void write_targets(struct generator *g, uint64_t count)
{
    for (uint64_t first = pick(g, 4), i = 0; i < count; i++)
        fprintf(g->file, " f%" PRIu64 ":%" PRIu64, (first + i * 7) % 20 * 5,
                pick(g, 2) ? pick(g, 3) : pick_count(g));
}

static void write_body(struct generator *g, uint64_t name, int depth)
{
    for (uint64_t entries = pick(g, depth == 1 ? 12 : 5); entries--;) {
        fprintf(g->file, "%*s", depth, "");
        write_site(g, 6);
        if ((g->kind & PROFILE_VTABLES) && !pick(g, 4)) {
            fputs(": vtables", g->file);
            write_targets(g, 1 + pick(g, 2));
        } else if (!(g->kind & PROFILE_CONTEXTS) && depth < 5 && !pick(g, 3)) {
            fputs(": ", g->file);
            uint64_t callee = write_name(g, pick(g, 2) ? 3 : g->names);
            fprintf(g->file, ":%" PRIu64 "\n", pick_count(g));
            write_body(g, callee, depth + 1);
            continue;
        } else {
            fprintf(g->file, ": %" PRIu64, pick_count(g));
            write_targets(g, pick(g, 3) ? 0 : pick(g, 20) ? 1 + pick(g, 3) : 20);
        }
        fputs("\n", g->file);
    }
    if (g->kind & PROFILE_PROBES)
        fprintf(g->file, "%*s!CFGChecksum: %" PRIu64 "\n", depth, "", UINT64_MAX - name);
    /* Where LLVM flattens inlined bodies, a hash table's order picks among their attributes. */
    if (g->kind & PROFILE_ATTRIBUTES)
        fprintf(g->file, "%*s!Attributes: %" PRIu64 "\n", depth, "",
                g->kind & PROFILE_CONTEXTS ? pick(g, 4) : (name + 2) % 8);
}

void write_sample_profile(const char *path, unsigned kind, size_t functions, uint64_t seed)
{
    struct generator g = {fopen(path, "w"), kind, functions, seed};
    CHECK(g.file);
    for (size_t i = 0; i < functions; i++) {
        uint64_t name;
        if (kind & PROFILE_CONTEXTS) {
            fputs("[", g.file);
            for (uint64_t callers = pick(&g, 4); callers--;) {
                write_name(&g, 2);
                fputs(":", g.file);
                write_site(&g, 2);
                fputs(" @ ", g.file);
            }
            name = write_name(&g, pick(&g, 2) ? 2 : 11);
            fputs("]", g.file);
        } else {
            name = write_name(&g, g.names);
        }
        uint64_t total = pick_count(&g);
        fprintf(g.file, ":%" PRIu64 ":%" PRIu64 "\n", total, pick(&g, 2) ? pick_count(&g) : 0);
        write_body(&g, name, 1);
    }
    CHECK(fclose(g.file) == 0);
}

char *check_like_llvm(const char *subcommand, const char *format, ...)
{
    char arguments[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(arguments, sizeof arguments, format, args);
    va_end(args);
    char *ours =
        sh("(whet profdata %s --sample %s) >ours.out && cat ours.out", subcommand, arguments);
    sh("(llvm-profdata-22 %s --sample %s) >theirs.out && test -s theirs.out", subcommand,
       arguments);
    struct outcome outcome = attempt("diff ours.out theirs.out | head -20");
    if (outcome.status)
        FAIL("%s %s:\n%s", subcommand, arguments, outcome.out);
    return ours;
}

void check_profdata_fails(const char *arguments, const char *message)
{
    struct outcome outcome = attempt("whet profdata %s", arguments);
    CHECK_CONTAINS(outcome.err, message);
    assert_int_equal(outcome.status, 1);
    assert_string_equal(outcome.out, "");
}
