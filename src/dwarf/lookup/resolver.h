/* SPDX-License-Identifier: MIT
 * Turns the addresses of one unit at a time into frames. Each worker has a resolver. */
#pragma once

#include "dwarf/lookup/lookup.h"
#include "dwarf/lookup/outline.h"
#include "dwarf/lookup/query.h"
#include "dwarf/lookup/split.h"
#include "elf/trail.h"

/* What all workers read. */
struct dwarf_shared {
    struct dwarf_object object;
    struct dwarf_index index, supplementary_index;
    bool wants_definitions;
};

/* The definition of each scope in one unit. */
struct dwarf_definitions {
    VEC(struct dwarf_definition *) of_scopes; /* The result. NULL where there is none. */

    /* Private. */
    struct dwarf_outlines outlines;
    VEC(struct known_definition) known;
    struct table by_origin, by_name;
    VEC(struct dwarf_inlined_function) neighbours;
    byte_buffer text;
};

/* Zeroed, it is ready. */
struct dwarf_resolver {
    struct arena arena; /* Holds the results. */
    size_t line_programs_run;
    struct dwarf_references references;
    struct dwarf_split split;
    struct elf_trail entries_trail, lines_trail, package_trail;
    /* The rest describes the current unit. Its memory is reused for the next unit. */
    struct dwarf_unit unit;
    const struct dwarf_unit *entries; /* `unit`, or its split unit if that could be read. */
    struct dwarf_abbrevs abbrevs;
    struct dwarf_scopes scopes;
    struct dwarf_files files;
    VEC(struct dwarf_place) places;       /* For each address. */
    VEC(struct dwarf_function) functions; /* For each scope. */
    struct dwarf_definitions definitions;
    bool has_files;
    uint64_t held_lines_offset, held_lines_size; /* In .debug_line. */
};

struct dwarf_answer {
    struct source_frames frames;
    bool has_function;
};

/* A unit's share of a batch. */
struct dwarf_task {
    struct dwarf_unit_header unit;
    const uint64_t *addresses;
    size_t count;
    /* One zeroed answer for each address. If NULL, results are only left in the resolver. */
    struct dwarf_answer *answers;
    const char *damage;  /* The first fault that was met, if any. */
    const char *missing; /* Why the split unit could not be read, or NULL. */
};

/* Sets `resolver->unit` and `resolver->entries`, and prepares to follow their references. A
 * skeleton stands in for a split unit that cannot be read, and `resolver->split.why` says why. */
bool dwarf_resolver_enter(struct dwarf_resolver *resolver, const struct dwarf_shared *shared,
                          const struct dwarf_unit_header *header, struct dwarf_damage *damage,
                          whet_error *err);

static inline bool dwarf_resolver_lacks_split_unit(const struct dwarf_resolver *resolver)
{
    return resolver->unit.dwo_name.kind != DWARF_ABSENT && !resolver->split.has_unit;
}

/* Fills `resolver->definitions`, with nothing that borrows from a split unit. This and
 * dwarf_resolver_run() fail only when memory runs out. */
bool dwarf_definitions_find(struct dwarf_resolver *resolver, const struct dwarf_query *query,
                            whet_error *err);
void dwarf_definitions_free(struct dwarf_definitions *d);

bool dwarf_resolver_run(struct dwarf_resolver *resolver, const struct dwarf_shared *shared,
                        struct dwarf_task *task, whet_error *err);

/* Does a unit's task in place of dwarf_resolver_run(), on any worker. */
struct dwarf_task_runner {
    bool (*run)(void *context, struct dwarf_resolver *resolver, const struct dwarf_shared *shared,
                struct dwarf_task *task, whet_error *err);
    void *context;
};

/* Divides the addresses among units as dwarf_lookup_addresses() does, but gives each task to
 * `runner`, which must set `has_function` in the task's answers. */
bool dwarf_lookup_run(struct dwarf_lookup *lookup, const uint64_t *addresses, size_t count,
                      struct dwarf_task_runner runner, struct pool *pool,
                      const whet_warnings *warnings, whet_error *err);

const struct dwarf_shared *dwarf_lookup_shared(const struct dwarf_lookup *lookup);

void dwarf_resolver_free(struct dwarf_resolver *resolver);
