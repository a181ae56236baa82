/* SPDX-License-Identifier: MIT
 * The file formats of profiles. Detection, reading, writing and help all derive from one table.
 *
 * To add a format, write a file in this folder that defines a `const struct format`, and add it to
 * the table in formats.c. speedscope.c is a small writer, and tracers/bpftrace.c a small reader. */
#pragma once

#include "formats/load.h"
#include "profile/tree.h"

enum {
    FORMAT_START_SIZE = 1 << 17, /* Reaches past the comments of `perf script --header`. */
};

/* What a format's detector looks for. Detectors are tried in this order, so that a loose test
 * cannot claim a stricter format's file. Text that none claims is read as folded stacks. */
enum format_evidence {
    FORMAT_BY_SIGNATURE, /* A magic number or fixed first line. Tried before foreign_kind(). */
    FORMAT_BY_LAYOUT,    /* Text whose lines form a distinctive structure. */
    FORMAT_BY_LINES,     /* Text in which enough single lines look right. */
};

enum format_traits {
    FORMAT_READS_TIME_RANGE = 1 << 0, /* The reader obeys the options `since` and `until`. */
    FORMAT_READS_CLASSES = 1 << 1,    /* The reader obeys the option `classes`. */
    FORMAT_WRITES_ROOT = 1 << 2,      /* The writer obeys the request's `root`. */
    FORMAT_WRITES_MARKS = 1 << 3,     /* The writer obeys the request's `annotate`. */
    FORMAT_WRITES_BINARY = 1 << 4,    /* The output is not fit for a terminal. */
    FORMAT_WRITES_ADDRESSES = 1 << 5, /* The output may reveal where the kernel is loaded. */
    FORMAT_WRITES_ALL_TYPES = 1 << 6, /* The writer takes all the sample types of a pprof input. */
    FORMAT_TRANSCRIBES = 1 << 7,      /* The writer reads its one input itself. */
    FORMAT_READS_WAKERS = 1 << 8,     /* The reader obeys the option `wakers`. */
    FORMAT_WRITES_TIMES = 1 << 9,     /* The writer uses the profile's times, if it has any. */
};

/* The input of a FORMAT_TRANSCRIBES writer, which needs more of a recording than a profile has. */
struct transcript {
    const char *path;
    const struct load_options *options;
    const struct filter *filter;
    /* Called when the samples have been chosen, before anything is written. With `is_branches`, the
     * output will have addresses but no names or weights. Failure stops the writer. */
    bool (*approve)(void *context, const struct selection *selection, bool is_branches,
                    whet_error *err);
    void *context;
};

struct write_request {
    const struct selection *selection;
    const struct transcript *transcript; /* In place of `selection`, with FORMAT_TRANSCRIBES. */
    enum tree_root root;
    unsigned workers; /* As for pool_open(). */
    bool annotate;    /* Names get the marks of frame_mark(). */
};

struct format {
    const char *name;       /* The word that chooses its writer: "folded". */
    const char *title;      /* For help and messages: "folded stacks". */
    const char *long_title; /* Optional: replaces `title` in format_check_options()'s error. */
    const char *printed_by; /* If there is no `title`: the tools that print it, as "bpftrace". */
    unsigned traits;
    enum format_evidence evidence;

    /* `start` is the first FORMAT_START_SIZE bytes of the input, or all of a shorter one, after any
     * gzip is undone. `detect` and `read` are both NULL for a format that is only written. */
    bool (*detect)(whet_bytes start);
    /* Adds the input's events and samples to the profile, which may already hold other inputs.
     * Nothing of the input has been consumed. What was dropped goes to `options->warnings`. */
    bool (*read)(struct profile *profile, struct input *in, const struct load_options *options,
                 whet_error *err);
    /* Optional, in place of `read`: the same in two steps, so that workers can decode small inputs
     * ahead. `decode` needs no profile, and gives NULL on failure. */
    void *(*decode)(struct input *in, whet_error *err);
    bool (*add_decoded)(struct profile *profile, void *decoded, const struct load_options *options,
                        whet_error *err);
    void (*free_decoded)(void *decoded);
    /* NULL for a format that is only read. The caller finishes `out`. */
    bool (*write)(const struct write_request *request, struct output *out, whet_error *err);
};

/* Finds the reader for an input that starts with these bytes. If there is none, `*foreign` says
 * what the input is instead. */
const struct format *format_detect(whet_bytes start, const char **foreign);

bool foreign_is_binary(whet_bytes start);

/* If the input is a kind of file that is easily mistaken for a profile, names the kind, such as
 * "a backtrace". NULL if the input may be a profile in a text format. */
const char *foreign_kind(whet_bytes start);

/* Fails if the options ask for something that the reader would ignore. `format` may be NULL. */
bool format_check_options(const struct format *format, const struct input *in,
                          const struct load_options *options, whet_error *err);

/* The format at this position, from 0, in the list FORMAT_WRITER_NAMES. */
const struct format *format_writer(size_t position);

enum format_words {
    FORMAT_WRITER_NAMES,
    FORMAT_WRITER_TITLES,
    FORMAT_READER_TITLES,
    FORMAT_READER_LONG_TITLES,
    FORMAT_READER_TOOLS,
};

struct format_list {
    char text[512];
};

/* Lists the formats that have all the `traits`, with `between` or `before_last` between them. */
struct format_list formats_list(enum format_words words, unsigned traits, const char *between,
                                const char *before_last);

/* Everything that can be read, as a phrase. */
struct format_list formats_list_inputs(void);
