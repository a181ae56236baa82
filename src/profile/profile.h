/* SPDX-License-Identifier: MIT
 * The profile model: weighted, labelled stacks.
 *
 * Everything is interned and refers to everything else by index. Stacks share their outer parts, so
 * they form a tree. An importer that has only addresses adds locations without frames, and
 * profile_symbolize() fills them in, so each address is resolved once. Indexes follow the order of
 * the input, so no output order may depend on them. */
#pragma once

#include "base/strings.h"
#include "elf/build_id.h"
#include "elf/evidence.h"

/* What was measured. */
struct profile_event {
    uint32_t name;    /* "cpu-clock" */
    uint32_t unit;    /* Of its weights: "nanoseconds", "bytes", "events", "samples". */
    uint64_t samples; /* In the input, before any filter. */
    uint64_t lost;    /* Samples that the recorder missed. */
    /* An input may rank its events as answers to what the user chose, from 1. Those of the highest
     * rank are shown, and if they are several, under the name of their group. */
    uint32_t rank, group;
    /* Of one that is named with its PMU, as each kind of core's is: what it counts, such as
     * "cycles". Other PMUs' events that count the same add up with it. */
    uint32_t measure;
    uint32_t inputs; /* How many have samples of it. */
    bool is_pprof_type;
    bool lacks_counts; /* An input gave only weights, so its counts are made of those. */
    uint8_t decimals;  /* Of its weights and counts, as in weight.h. */
};

enum profile_mapping_kind {
    PROFILE_UNMAPPED,    /* Mapping 0: named by the input, or at an address that nothing maps. */
    PROFILE_FILE,        /* A binary or "[vdso]". Addresses are offsets in the file. */
    PROFILE_KERNEL,      /* "[kernel.kallsyms]", a module or "[bpf]". Addresses are as sampled. */
    PROFILE_JIT,         /* The generated code of one process. Addresses are as sampled. */
    PROFILE_INTERPRETED, /* It has no addresses. */
};

/* Where code came from. Every load of a binary, in any process, is the same mapping. */
struct profile_mapping {
    enum profile_mapping_kind kind;
    uint32_t path;
    uint32_t pid;         /* PROFILE_JIT: whose perf-PID.map names the code. */
    uint32_t anchor_name; /* PROFILE_KERNEL: a symbol such as "_text", if recorded, */
    uint64_t anchor;      /* and its address then, which undoes KASLR. */
    /* PROFILE_KERNEL: for a module, where it was loaded, and into which kernel. */
    uint64_t module_start;
    struct build_id kernel_id;
    bool is_image_only; /* PROFILE_KERNEL: the recording has other mappings for what was loaded. */
    struct build_id build_id;
    struct elf_evidence evidence; /* PROFILE_FILE: what tells it from others with that id. */
    uint32_t other_id;            /* The text of an id of another kind, such as Go's. */
    bool is_own_path; /* It is a path on this machine, and not under a search's `symfs`. */
};

enum function_flags {
    FUNCTION_IS_FROM_BINARY =
        1 << 0,                /* So a file or arguments that it lacks are not just unknown. */
    FUNCTION_IS_PART = 1 << 1, /* Its code is a piece of the function, such as "f.cold". */
    FUNCTION_MAY_BE_GLOBAL = 1 << 2, /* It has a file, but nothing shows that it is static. */
    FUNCTION_LACKS_SCOPE = 1 << 3,   /* Its file stands in for that, so the name always has it. */
    FUNCTION_HAS_NO_PLACE = 1 << 4,  /* Its file was not looked for. */
    FUNCTION_SERIAL_IS_HASH = 1 << 5,
    FUNCTION_SERIAL_IS_RANK = 1 << 6, /* It counts only namesakes that have samples. */
    FUNCTION_IS_RUST = 1 << 7,        /* The hash is of a symbol, and differs for each instance. */
};

/* What tells functions of one name apart. Whatever is unknown is 0. */
struct function_identity {
    uint32_t arguments; /* "(int) const" or "<u8>", unless the system name has them. */
    uint32_t file;      /* Where it is defined, if other files cannot call it. */
    uint32_t serial;    /* Orders those that differ in nothing else, as their lines do. */
    uint32_t flags;
};

/* Several may be one function of the source. They then have the same name. */
struct profile_function {
    /* For people. An importer gives it demangled and without its argument list, and
     * profiles_name_functions() adds what tells it from others in its module. */
    uint32_t name;
    uint32_t system_name; /* As in the binary. */
    uint32_t start_line;
    struct function_identity identity;
    /* The name with nothing added, and with its module too if another has that name. Each is 0 if
     * nothing was ever added. */
    uint32_t short_name, unique_name;
};

/* A function without samples, which may have the name of one that has some. */
struct profile_unsampled {
    uint32_t function, mapping;
};

struct profile_frame {
    uint32_t function;
    uint32_t file, line, column, discriminator; /* 0 when unknown. */
};

/* An address, and the frames there: innermost first, each but the last inlined into the next. */
struct profile_location {
    uint64_t address; /* In a caller, one less than the return address. */
    uint32_t mapping;
    uint32_t first_frame, frame_count; /* In `frames`. The count is 0 until it is symbolized. */
};

/* Stack 0 is empty. A stack's caller has a lower index than the stack. */
struct profile_stack {
    uint32_t caller, location;
    uint32_t first_callee; /* Private. Most have only one, which then needs no index. */
};

/* Labels 0 are those of an input that has none. */
struct profile_labels {
    uint32_t pid, tid;
    uint32_t process, thread; /* Their names. */
    uint32_t has_whole_names; /* They are not cut as the kernel's are. */
    uint32_t others;          /* A string that holds an array of the following. */
};

/* A label from pprof, which is kept only to be written again. */
struct profile_other_label {
    uint64_t number;
    uint32_t key, text, unit, padding;
};

/* What pprof files say of themselves, likewise. */
struct profile_origin {
    bool is_pprof, has_counts; /* The second tells of a type "samples" that is no event. */
    uint64_t time, duration, period;
    uint32_t period_type, period_unit, main_mapping;
    VEC(uint32_t) comments;
};

/* An input that has samples, and the event that it would show alone. */
struct profile_input {
    uint32_t name, event;
};

enum {
    PROFILE_NEGATIVE_WEIGHT = 1,
    PROFILE_NEGATIVE_COUNT = 2,
    PROFILE_NEGATIVE = PROFILE_NEGATIVE_WEIGHT | PROFILE_NEGATIVE_COUNT,
    PROFILE_BASE = 4, /* It is of the profile that `pprof -diff_base` subtracted. */
};

/* The value of one event for one stack and set of labels. Sums saturate. */
struct profile_sample {
    uint32_t stack, labels, event;
    uint8_t signs;   /* Of a difference. The two numbers below are magnitudes. */
    uint64_t weight; /* The sum of the periods. */
    uint64_t count;
};

/* The name of the root that an unfinished stack gets. */
#define PROFILE_TRUNCATED "[truncated]"
#define PROFILE_UNKNOWN "[unknown]"
#define PROFILE_JIT_PATH "[jit]"
#define PROFILE_BPF_PATH "[bpf]"
#define PROFILE_JAVA_PATH "[java]"

struct profile {
    struct strings strings;
    VEC(struct profile_event) events;
    VEC(struct profile_mapping) mappings;
    VEC(struct profile_function) functions;
    VEC(struct profile_unsampled) unsampled;
    VEC(struct profile_frame) frames;
    VEC(struct profile_location) locations;
    VEC(struct profile_stack) stacks;
    VEC(struct profile_labels) labels;
    VEC(struct profile_sample) samples;
    VEC(struct profile_input) inputs;
    struct profile_origin origin;

    /* Private. */
    struct table event_index, mapping_index, function_index, address_index, name_index,
        frames_index, stack_index, labels_index, sample_index;
};

struct profile *profile_open(whet_error *err);
void profile_close(struct profile *profile);

static inline whet_bytes profile_string(const struct profile *profile, uint32_t id)
{
    return strings_get(&profile->strings, id);
}

/* Each of these finds the item or adds it, and sets `*id`. */
bool profile_intern_event(struct profile *profile, whet_bytes name, whet_bytes unit, uint32_t *id,
                          whet_error *err);
bool profile_intern_mapping(struct profile *profile, const struct profile_mapping *mapping,
                            uint32_t *id, whet_error *err);
bool profile_intern_function(struct profile *profile, struct profile_function function,
                             uint32_t *id, whet_error *err);
/* Likewise for a function whose strings are numbered otherwise: `ids` has the profile's for each.
 */
bool profile_adopt_function(struct profile *profile, struct profile_function function,
                            const uint32_t *ids, uint32_t *id, whet_error *err);
bool profile_intern_address(struct profile *profile, uint32_t mapping, uint64_t address,
                            uint32_t *location, whet_error *err);
/* A location of mapping 0 with one frame, of which only the name is known. */
bool profile_intern_name(struct profile *profile, whet_bytes name, uint32_t *location,
                         whet_error *err);
/* A location of which the frames are known; innermost first. The address may be 0. */
bool profile_intern_frames_at(struct profile *profile, uint32_t mapping, uint64_t address,
                              const struct profile_frame *frames, size_t count, uint32_t *location,
                              whet_error *err);
bool profile_intern_stack(struct profile *profile, uint32_t caller, uint32_t location, uint32_t *id,
                          whet_error *err);
bool profile_intern_labels(struct profile *profile, struct profile_labels labels, uint32_t *id,
                           whet_error *err);

static inline bool profile_intern_frames(struct profile *profile, uint32_t mapping,
                                         const struct profile_frame *frames, size_t count,
                                         uint32_t *location, whet_error *err)
{
    return profile_intern_frames_at(profile, mapping, 0, frames, count, location, err);
}

/* The stacks of the last sample, outermost first. The next one often starts alike. */
struct profile_level {
    uint32_t location, stack;
};
typedef VEC(struct profile_level) profile_path;

/* Moves `*stack`, which is `depth` deep and starts as 0, to its callee at `location`. */
static inline bool profile_descend(struct profile *profile, profile_path *path, size_t depth,
                                   uint32_t location, uint32_t *stack, whet_error *err)
{
    if (depth < path->count && path->data[depth].location == location) {
        *stack = path->data[depth].stack;
        return true;
    }
    path->count = depth;
    return profile_intern_stack(profile, *stack, location, stack, err) &&
           vec_push(path, err, (struct profile_level){location, *stack});
}

/* Makes room for so many more distinct samples. */
bool profile_reserve_samples(struct profile *profile, size_t more, whet_error *err);

/* Adds to the sample with the same stack, labels, event and signs, and to the event's `samples`. */
bool profile_add_sample(struct profile *profile, struct profile_sample sample, whet_error *err);

/* The same, for one that the event's `samples` already includes. */
bool profile_add_counted_sample(struct profile *profile, struct profile_sample sample,
                                whet_error *err);

/* Gives an unsymbolized location its frames, innermost first. */
bool profile_set_frames(struct profile *profile, uint32_t location,
                        const struct profile_frame *frames, size_t count, whet_error *err);

/* What code without a symbol is called: after its binary, as "[libfoo.so]", or "[unknown]". */
const char *profile_name_unnamed(enum profile_mapping_kind kind, whet_bytes path,
                                 struct arena *arena, whet_error *err);
