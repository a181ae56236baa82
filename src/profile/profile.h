/* SPDX-License-Identifier: MIT
 * The profile model: weighted, labelled stacks.
 *
 * Everything is interned, and refers to everything else by index. Text is an id in `strings`.
 * Stacks share their outer frames, so they form a tree. A reader that has only addresses adds
 * locations without frames, and profile_symbolize() later resolves each address once. Indexes
 * follow the order of the input, so no output order may depend on them. */
#pragma once

#include "base/strings.h"
#include "base/warning_log.h"
#include "elf/build_id.h"
#include "elf/evidence.h"
#include "profile/weight.h"
#include "whet/symbolize.h"

/* What an event measures. A reader declares it from what its format says. */
enum profile_event_kind {
    PROFILE_EVENT_UNKNOWN, /* The input does not say, or inputs disagree. */
    PROFILE_EVENT_CPU,     /* Time on a processor. */
    PROFILE_EVENT_OFF_CPU, /* Time off a processor. */
    PROFILE_EVENT_WALL,    /* Elapsed time, whether running or waiting. */
    PROFILE_EVENT_LOCK,    /* Waiting for a lock. */
    PROFILE_EVENT_ALLOCATION,
    PROFILE_EVENT_COUNT, /* Occurrences of anything else, such as cycles or page faults. */
};

struct profile_event {
    uint32_t name; /* "cpu-clock" */
    enum profile_event_kind kind;
    struct weight_unit unit;
    uint64_t samples; /* How many the input has, before any filter. */
    uint64_t weight;  /* Of those samples. UINT64_MAX if any is part of a difference. */
    uint64_t lost;    /* Samples that the recorder missed. */
    /* A reader may rank events, from 1, by how well they answer the user's choice. The events of
     * the highest rank are shown, and their sum is named `group`. */
    uint32_t rank, group;
    /* For an event that is named with its PMU, as on hybrid processors: what it counts, such as
     * "cycles". Events of different PMUs with the same measure add up. */
    uint32_t measure;
    uint32_t inputs;    /* How many inputs have samples of this event. */
    bool is_pprof_type; /* It is a sample type of a pprof file, and is exported as it was read. */
    bool lacks_counts;  /* An input gave only weights, so the counts are derived from them. */
    uint8_t decimals;   /* Of its weights and counts; see weight.h. */
};

enum profile_mapping_kind {
    PROFILE_UNMAPPED,    /* Mapping 0: named by the input, or at an address that nothing maps. */
    PROFILE_FILE,        /* A binary or "[vdso]". Addresses are offsets in the file. */
    PROFILE_KERNEL,      /* "[kernel.kallsyms]", a module or "[bpf]". Addresses are as sampled. */
    PROFILE_JIT,         /* The generated code of one process. Addresses are as sampled. */
    PROFILE_INTERPRETED, /* Interpreted code, which has no addresses. */
};

/* Where code came from. Every load of a binary, in any process, is the same mapping. */
struct profile_mapping {
    enum profile_mapping_kind kind;
    uint32_t path;
    uint32_t pid;         /* PROFILE_JIT: the process whose perf-PID.map names the code. */
    bool has_saved_names; /* PROFILE_JIT: the recording has all that the map had to say. */
    /* PROFILE_KERNEL: a symbol such as "_text" and its recorded address, which undo KASLR. */
    uint32_t anchor_name;
    uint64_t anchor;
    /* PROFILE_KERNEL: for a module, where it was loaded, and into which kernel. */
    uint64_t module_start;
    struct build_id kernel_id;
    bool is_image_only; /* PROFILE_KERNEL: modules and BPF programs have mappings of their own. */
    struct build_id build_id;
    struct elf_evidence evidence; /* PROFILE_FILE: tells apart binaries that share a build id. */
    uint32_t other_id;            /* A build id that is not hexadecimal, such as Go's. */
    bool is_own_path;             /* The path is on this machine, not under a search's `symfs`. */
    uint32_t archive; /* The search's archive, if nothing else tells which file or map is meant. */
};

/* The file of a PROFILE_FILE mapping, for what the profile does not hold of it. */
struct profile_binary {
    whet_symbolizer *symbolizer; /* NULL if neither the file nor its debug file was found. */
    struct elf *elf;             /* The symbolizer's. NULL if that is only the debug file. */
    whet_error absent;           /* Why the file was not found. */
};

enum function_flags {
    /* Read from a binary, so an empty file or argument list means "none" and not "unknown". */
    FUNCTION_IS_FROM_BINARY = 1 << 0,
    FUNCTION_IS_PART = 1 << 1,        /* The code is a piece of the function, such as "f.cold". */
    FUNCTION_MAY_BE_GLOBAL = 1 << 2,  /* It has a file, but nothing shows that it is static. */
    FUNCTION_LACKS_SCOPE = 1 << 3,    /* Its scope is unknown, so its file is always shown. */
    FUNCTION_HAS_NO_PLACE = 1 << 4,   /* Its defining file was not looked for. */
    FUNCTION_SERIAL_IS_HASH = 1 << 5, /* The serial is a hash, not a position. */
    FUNCTION_SERIAL_IS_RANK = 1 << 6, /* The serial counts only namesakes that have samples. */
    FUNCTION_IS_RUST = 1 << 7,        /* The serial is the hash in a Rust instance's symbol. */
};

/* What tells apart functions that share a name. Whatever is unknown is 0. */
struct function_identity {
    uint32_t arguments; /* "(int) const" or "<u8>", unless the system name includes them. */
    uint32_t file;      /* The defining file, if other files cannot call the function. */
    uint32_t serial;    /* Orders, by source line, functions that differ in nothing else. */
    uint32_t flags;     /* enum function_flags */
};

/* Several entries may stand for one function of the source. They then have the same name. */
struct profile_function {
    /* The name shown. A reader gives it demangled and without an argument list, and
     * profiles_name_functions() adds whatever tells it from other functions in its module. */
    uint32_t name;
    uint32_t system_name; /* As in the binary. */
    uint32_t start_line;
    struct function_identity identity;
    /* `short_name` is `name` without those additions. `unique_name` is `name` plus "@module" where
     * another module has the same name. Each is 0 if nothing was ever added. */
    uint32_t short_name, unique_name;
};

/* A function without samples. It is kept because a sampled function may share its name. */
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

/* Stack 0 is empty. A stack's caller has a lower index than the stack. The frames that a sample is
 * the first to have are added in a row, so most stacks directly follow their callers. */
struct profile_stack {
    uint32_t caller, location;
};

/* The common keys of labels. Every profile has their names under these string ids. */
enum {
    PROFILE_KEY_PROCESS = 1, /* The process's name. */
    PROFILE_KEY_THREAD,      /* The thread's name. */
    PROFILE_KEY_PID,
    PROFILE_KEY_TID,
};

/* A key with a text, or with a number and perhaps the number's unit. */
struct profile_label {
    uint32_t key, text, unit;
    uint32_t is_whole_name; /* A task's name that was not cut to the kernel's 15 bytes. */
    uint64_t number;
};

/* The labels of a sample, as a range of `all_labels`. Set 0 is empty. */
struct profile_label_set {
    uint32_t first, count;
};

/* The values of the common keys in a set of labels. Whatever is unknown is 0. */
struct profile_task {
    uint32_t pid, tid;
    uint32_t process, thread; /* Their names. */
    bool has_whole_names;     /* The names were not cut to the kernel's 15 bytes. */
};

/* What one input says about itself. Whatever it does not say is 0. */
struct profile_recording {
    const char *format;   /* The name in its `struct format`. */
    uint64_t start;       /* In nanoseconds since 1970. */
    uint64_t clock_start; /* The same moment on the clock of its samples' times. */
    uint64_t duration;    /* In nanoseconds. */
    /* CPU time in nanoseconds: as the recorder counted it, and as the sum of a clock's samples.
     * profile_load() sets the second. */
    uint64_t counted_cpu, sampled_cpu;
    bool is_unfinished; /* The recorder was killed, or is still running. */
    bool omits_kernel;  /* The samples leave out time in the kernel. */
    bool has_branches;  /* Samples have records of all taken branches, which are not kept here. */
    uint32_t host, command;
    uint32_t program; /* The mapping of the main binary. */
    /* One sample was taken for each `period` of the event named `period_event`. */
    uint64_t period;
    uint32_t period_event;
    struct weight_unit period_unit;
    bool has_counts;  /* It has a column of sample counts, beside its events' weights. */
    size_t times_end; /* Its samples are in `times` from the previous recording's end to here. */
};

/* An input that has samples, and the event that would be shown if it were the only input. */
struct profile_input {
    uint32_t name, event;
};

enum {
    PROFILE_NEGATIVE_WEIGHT = 1,
    PROFILE_NEGATIVE_COUNT = 2,
    PROFILE_NEGATIVE = PROFILE_NEGATIVE_WEIGHT | PROFILE_NEGATIVE_COUNT,
    PROFILE_BASE = 4, /* The sample is from the profile that `pprof -diff_base` subtracted. */
};

/* The sum of an event's samples that have one stack and one set of labels. Sums saturate. */
struct profile_sample {
    uint32_t stack, labels, event;
    uint8_t signs;   /* PROFILE_NEGATIVE_* and PROFILE_BASE. The next two are magnitudes. */
    uint64_t weight; /* The sum of the periods. */
    uint64_t count;
};

/* One sample as it was taken. */
struct profile_time {
    uint64_t time; /* In nanoseconds, on its recording's clock. */
    uint64_t weight;
    uint32_t sum;    /* The entry of `samples` that includes it. */
    bool has_length; /* It stands for the `weight` nanoseconds from `time` on. */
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
    VEC(struct profile_label) all_labels;
    VEC(struct profile_label_set) label_sets;
    VEC(struct profile_sample) samples;
    VEC(struct profile_time) times; /* Only if the load options ask; in the input's order. */
    VEC(struct profile_input) inputs;
    VEC(struct profile_recording) recordings; /* profile_load() leaves one for each input. */
    VEC(uint32_t) comments;
    /* If this is set before profile_symbolize(), each mapping gets an item in `binaries`. */
    bool keeps_binaries;
    VEC(struct profile_binary) binaries;
    struct warning_log warnings; /* What reading the inputs warned of. */

    /* Private. */
    VEC(uint32_t) named_locations; /* For each string: profile_intern_name()'s result plus one. */
    struct table event_index, mapping_index, function_index, address_index, frames_index,
        stack_index, label_set_index, sample_index;
};

struct profile *profile_open(whet_error *err);
void profile_close(struct profile *profile);

static inline whet_bytes profile_string(const struct profile *profile, uint32_t id)
{
    return strings_get(&profile->strings, id);
}

/* Finds the event with this name and unit, or adds it. */
bool profile_declare_event(struct profile *profile, whet_bytes name, enum profile_event_kind kind,
                           struct weight_unit unit, uint32_t *id, whet_error *err);

/* Each profile_intern_*() function finds an item or adds it, and gives its index. */
bool profile_intern_mapping(struct profile *profile, const struct profile_mapping *mapping,
                            uint32_t *id, whet_error *err);
bool profile_intern_function(struct profile *profile, struct profile_function function,
                             uint32_t *id, whet_error *err);

/* A function of which only the name is known. */
bool profile_intern_named_function(struct profile *profile, whet_bytes name, uint32_t *id,
                                   whet_error *err);

/* Interns a function whose string ids are another table's. `ids` maps them to the profile's. */
bool profile_adopt_function(struct profile *profile, struct profile_function function,
                            const uint32_t *ids, uint32_t *id, whet_error *err);

/* A location without frames, for profile_symbolize() to resolve. */
bool profile_intern_address(struct profile *profile, uint32_t mapping, uint64_t address,
                            uint32_t *location, whet_error *err);

/* A location in mapping 0 with one frame, of which only the name is known. */
bool profile_intern_name(struct profile *profile, whet_bytes name, uint32_t *location,
                         whet_error *err);

/* For each name, what profile_intern_name() would give plus one; 0 if it would add the name. */
void profile_find_names(const struct profile *profile, const struct strings_query *names,
                        size_t count, uint32_t *locations);

/* A location whose frames are known, innermost first. The address may be 0. */
bool profile_intern_frames_at(struct profile *profile, uint32_t mapping, uint64_t address,
                              const struct profile_frame *frames, size_t count, uint32_t *location,
                              whet_error *err);

/* Prefetches what profile_intern_frames_at() will need for up to 64 locations. Here `first_frame`
 * refers to `frames`. */
void profile_prefetch_locations(const struct profile *profile,
                                const struct profile_location *locations, size_t count,
                                const struct profile_frame *frames);

static inline bool profile_intern_frames(struct profile *profile, uint32_t mapping,
                                         const struct profile_frame *frames, size_t count,
                                         uint32_t *location, whet_error *err)
{
    return profile_intern_frames_at(profile, mapping, 0, frames, count, location, err);
}

/* The stack `caller` with one more location. See also stack_batch.h and stack_cache.h. */
bool profile_intern_stack(struct profile *profile, uint32_t caller, uint32_t location, uint32_t *id,
                          whet_error *err);

/* Interns a set. The common keys come first, each with the last value given for it, then other
 * labels in the order given. A reader of many samples should keep the id for each thread. */
bool profile_intern_label_set(struct profile *profile, const struct profile_label *labels,
                              size_t count, uint32_t *id, whet_error *err);

/* Changes `*id` to the set that also has `label`. */
bool profile_add_label(struct profile *profile, struct profile_label label, uint32_t *id,
                       whet_error *err);

/* The set's first label with this key, or NULL. It lasts until a set is added. */
const struct profile_label *profile_find_label(const struct profile *profile, uint32_t label_set,
                                               uint32_t key);

/* The set of labels that has only the task's known values. */
bool profile_intern_task(struct profile *profile, struct profile_task task, uint32_t *id,
                         whet_error *err);

struct profile_task profile_task_of(const struct profile *profile, uint32_t label_set);

/* Makes room for `more` distinct samples. */
bool profile_reserve_samples(struct profile *profile, size_t more, whet_error *err);

/* Adds to the sum with the same stack, labels, event and signs, and to the event's `samples`. */
bool profile_add_sample(struct profile *profile, struct profile_sample sample, whet_error *err);

/* As profile_add_sample(), but not the event's `samples`. `*sum` is for a struct profile_time. */
bool profile_add_to_sum(struct profile *profile, struct profile_sample sample, uint32_t *sum,
                        whet_error *err);

/* A reader that has a batch of samples calls this for each, before it adds the first. */
void profile_prefetch_sum(const struct profile *profile, const struct profile_sample *sample);

/* Optional, for formats that have a start time, host, period or sample times. A reader calls it
 * after adding its samples. It sets `times_end`. */
bool profile_add_recording(struct profile *profile, struct profile_recording recording,
                           whet_error *err);

/* Merges the recordings of one format, or all if `format` is NULL. The start is the earliest, the
 * durations add up, and a host or command is kept unless recordings disagree on it. The format,
 * program and period are the first recording's. */
struct profile_recording profile_merge_recordings(const struct profile *profile,
                                                  const char *format);

/* Gives an unsymbolized location its frames, innermost first. */
bool profile_set_frames(struct profile *profile, uint32_t location,
                        const struct profile_frame *frames, size_t count, whet_error *err);

/* Whether any location would reveal where the kernel is loaded. */
bool profile_has_kernel_addresses(const struct profile *profile);

/* The name for code without a symbol: its binary's, as in "[libfoo.so]", or else "[unknown]". */
const char *profile_name_unnamed(enum profile_mapping_kind kind, whet_bytes path,
                                 struct arena *arena, whet_error *err);
