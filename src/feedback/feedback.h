/* SPDX-License-Identifier: MIT
 * The feedback model: execution counts by function, line and inline context.
 *
 * A profile is a set of top-level functions, each known by its name or, in a context-sensitive
 * profile, by its calling context. Each has a body, which holds the bodies that were inlined into
 * it. Bodies and functions stay in place until feedback_free(). Counts saturate. */
#pragma once

#include "base/bytes.h"
#include "counts/counts.h"

enum {
    FEEDBACK_MAX_NESTING = 1000,       /* The depth of inlining. It bounds recursion over bodies. */
    FEEDBACK_MAX_LINE_OFFSET = 0xffff, /* LLVM refuses a file with a larger one. */
    FEEDBACK_SIZE_CLASSES = 160,
};

struct feedback_line {
    uint64_t site, count;
};

struct feedback_target {
    uint64_t site, count;
    uint32_t name;
};

struct feedback_callee {
    uint64_t site;
    struct feedback_body *body;
};

/* An array in a body. Read it freely, but add to it only through the functions below, which may
 * move `data`. */
#define FEEDBACK_ARRAY(type)                                                                       \
    struct {                                                                                       \
        __typeof__(type) *data;                                                                    \
        uint32_t count, capacity;                                                                  \
    }

typedef FEEDBACK_ARRAY(struct feedback_target) feedback_targets;

enum feedback_attribute {
    FEEDBACK_WAS_INLINED = 1,
    FEEDBACK_SHOULD_BE_INLINED = 2,
    FEEDBACK_DUPLICATED_INTO_BASE = 4,
};

/* The arrays are always in order of site, then of feedback_compare_names(). */
struct feedback_body {
    uint32_t name;
    uint32_t nesting; /* 0 for a top-level function's own body. */
    /* The caller sets `attributes`, `total`, `head` (the entry count) and `checksum`. No format
     * keeps the head of an inlined body. */
    uint32_t attributes;
    uint64_t total, head, checksum;
    FEEDBACK_ARRAY(struct feedback_line) lines;
    feedback_targets targets; /* The targets of calls. Each one's site also has a line. */
    feedback_targets vtables; /* The vtables that virtual calls went through. */
    FEEDBACK_ARRAY(struct feedback_callee) callees;
};

/* A function in a calling context, and the site at which it calls the next. */
struct feedback_frame {
    uint32_t name;
    uint64_t site;
};

struct feedback_function {
    struct feedback_body body;
    /* The context, outermost first; the last frame is the function itself, at site 0. A base
     * profile, which has no callers, has just that frame. Without contexts there are no frames. */
    const struct feedback_frame *frames;
    uint32_t frame_count;
    bool removed;
};

struct feedback_name {
    whet_bytes text; /* If only the MD5 is known, that number in decimal. */
    uint64_t md5;    /* 0 if the name itself is known. */
};

typedef VEC(struct feedback_frame) feedback_frames;
typedef VEC(struct feedback_function *) feedback_list;

/* A whole feedback profile. Zeroed, it is empty. */
struct feedback {
    bool context_sensitive; /* Every function has frames. */
    bool probe_based;       /* Sites are pseudo probes, and bodies have checksums. */
    bool preinlined;
    bool flow_sensitive; /* The discriminators are flow-sensitive. */
    bool partial;
    bool unique_suffixes; /* Some name has ".__uniq.". Writers also check the names. */

    /* The symbol list: the functions of the profiled binary, sampled or not. The names are
     * borrowed, in any order, and may repeat. */
    VEC(whet_bytes) symbols;

    /* In order of creation, removed ones included. Output follows feedback_sorted() instead. */
    feedback_list functions;

    VEC(struct feedback_name) names;
    /* Ids below this are in the order of their names, as after reading a file. */
    size_t ordered_names;
    struct table name_index, context_index;
    feedback_list by_name; /* For each name, its function without a context, or NULL. */
    struct arena arena;    /* Callers may keep text here, such as symbols. */
    void *spare[FEEDBACK_SIZE_CLASSES];
};

void feedback_free(struct feedback *f);

/* Equal names get one id. feedback_intern() copies new text; borrowed text must outlive `f`. */
bool feedback_intern(struct feedback *f, whet_bytes text, uint32_t *name, whet_error *err);
bool feedback_intern_borrowed(struct feedback *f, whet_bytes text, uint32_t *name, whet_error *err);

/* Interns a name of which only the hash is known. */
bool feedback_intern_md5(struct feedback *f, uint64_t md5, uint32_t *name, whet_error *err);

/* Whether the profile has the name. If the profile is hashed, `text` may be a hash in decimal. */
bool feedback_find_name(const struct feedback *f, whet_bytes text, uint32_t *name);

static inline whet_bytes feedback_name(const struct feedback *f, uint32_t name)
{
    return f->names.data[name].text;
}

/* Orders names by their bytes. Hashed names come first, by value. */
int feedback_compare_names(const struct feedback *f, uint32_t a, uint32_t b);

/* These two find a top-level function or add an empty one. `frames` is copied; there is at least
 * one, and the site of the last is ignored. */
struct feedback_function *feedback_function(struct feedback *f, uint32_t name, whet_error *err);
struct feedback_function *feedback_context(struct feedback *f, const struct feedback_frame *frames,
                                           size_t count, whet_error *err);

/* These two are NULL if there is no such function. */
struct feedback_function *feedback_find_function(const struct feedback *f, uint32_t name);
struct feedback_function *feedback_find_context(const struct feedback *f,
                                                const struct feedback_frame *frames, size_t count);

/* Marks a function as removed. Its body stays readable until the function is added again. */
static inline void feedback_remove(struct feedback_function *function)
{
    function->removed = true;
}

/* The number of top-level functions that have not been removed. */
size_t feedback_count_functions(const struct feedback *f);

/* Orders functions by name, or contexts frame by frame. */
int feedback_compare_functions(const struct feedback *f, const struct feedback_function *a,
                               const struct feedback_function *b);

enum feedback_order {
    FEEDBACK_BY_NAME,  /* As feedback_compare_functions(): a context comes before its callees. */
    FEEDBACK_BY_TOTAL, /* Largest first, then by name. */
};

/* Replaces the contents of `out` with the functions that were not removed. */
bool feedback_sorted(const struct feedback *f, enum feedback_order order, feedback_list *out,
                     whet_error *err);

/* The count of a line, which is added with 0 if it is new. The pointer lasts until the body's next
 * new line. */
uint64_t *feedback_line(struct feedback *f, struct feedback_body *body, uint64_t site,
                        whet_error *err);

bool feedback_add_line(struct feedback *f, struct feedback_body *body, uint64_t site,
                       uint64_t count, whet_error *err);

/* Also adds the line, with 0, if it is new. */
bool feedback_add_target(struct feedback *f, struct feedback_body *body, uint64_t site,
                         uint32_t name, uint64_t count, whet_error *err);

static inline void feedback_add_total(struct feedback_body *body, uint64_t count)
{
    body->total = saturating_add(body->total, count);
}

static inline void feedback_add_head(struct feedback_body *body, uint64_t count)
{
    body->head = saturating_add(body->head, count);
}

/* Finds the body that was inlined at a site, or adds an empty one. */
struct feedback_body *feedback_callee(struct feedback *f, struct feedback_body *body, uint64_t site,
                                      uint32_t name, whet_error *err);

/* These two are NULL if the body has no such thing. */
struct feedback_body *feedback_find_callee(const struct feedback *f,
                                           const struct feedback_body *body, uint64_t site,
                                           uint32_t name);
struct feedback_line *feedback_find_line(const struct feedback_body *body, uint64_t site);

/* Sets `*first` to the first of the targets at a site, and returns how many there are. */
size_t feedback_targets_at(const feedback_targets *targets, uint64_t site,
                           struct feedback_target **first);

/* Removes a call target and subtracts its count from the line. A line that drops to 0 is removed
 * with its other targets. Returns the amount subtracted. */
uint64_t feedback_remove_call(struct feedback_body *body, uint64_t site, uint32_t name);

/* Adds `from` to `into`, inlined bodies included. Both belong to `f`, and neither holds the other.
 * As in LLVM, a body is left out if `into` has another nonzero checksum for it, and attributes pass
 * only to inlined bodies that are new. */
bool feedback_merge_body(struct feedback *f, struct feedback_body *into,
                         const struct feedback_body *from, whet_error *err);

/* How often the body was entered, by LLVM's rule: the head in a context-sensitive profile, or else
 * the count at the first site. */
uint64_t feedback_head_estimate(const struct feedback *f, const struct feedback_body *body);

/* Adds `from`, times `weight`, to `into`. Afterwards `from` may only be freed; `into` borrows
 * nothing from it. If either has hashed names, the sum has too. `name` is the file of `from`, for
 * messages. Fails if feedback_check_alike() does. */
bool feedback_merge(struct feedback *into, struct feedback *from, uint64_t weight, const char *name,
                    const whet_warnings *warnings, whet_error *err);

/* Fails with WHET_UNSUPPORTED if only one of two profiles has contexts, or only one has probes.
 * `verb`, such as "merge", is for the message. */
bool feedback_check_alike(const struct feedback *a, const struct feedback *b, const char *name_b,
                          const char *verb, whet_error *err);
