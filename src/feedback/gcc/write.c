/* SPDX-License-Identifier: MIT
 * Writes GCC's profile in the host's byte order. */
#include "feedback/gcc/format.h"
#include "feedback/gcc/gcc.h"
#include "feedback/names.h"
#include "feedback/summary.h"

/* GCC adds counts up in 61 bits. */
#define MAX_COUNT (UINT64_C(1) << 40)

enum {
    INDIRECT_CALL_HISTOGRAM = 7,
    WORKING_SET_WORDS = 128 * 3,
};

struct writer {
    const struct gcc_profile *profile;
    unsigned version;
    uint32_t *numbers; /* Each name's number in the file. */
    struct output *out;
};

static void write_word(const struct writer *w, uint32_t word)
{
    output_bytes(w->out, (whet_bytes){(const uint8_t *)&word, sizeof word});
}

static void write_counter(const struct writer *w, uint64_t counter)
{
    write_word(w, (uint32_t)counter);
    write_word(w, (uint32_t)(counter >> 32));
}

static void write_count(const struct writer *w, uint64_t count)
{
    write_counter(w, MIN(count, MAX_COUNT));
}

/* Version 1 counts and pads in words, and the later ones in bytes. */
static void write_string(const struct writer *w, whet_bytes text)
{
    size_t unit = w->version == 1 ? 4 : 1, size = (size_t)align_up(text.size + 1, unit);
    write_word(w, (uint32_t)(size / unit));
    output_bytes(w->out, text);
    output_bytes(w->out, (whet_bytes){(const uint8_t *)"\0\0\0", size - text.size});
}

/* No reader uses a section's length. */
static void start_section(const struct writer *w, uint32_t tag)
{
    write_word(w, tag);
    write_word(w, 0);
}

static bool write_summary(const struct writer *w, whet_error *err)
{
    struct feedback_summary summary;
    if (!feedback_summarize(&w->profile->feedback, &summary, err))
        return false;
    write_word(w, AFDO_TAG_SUMMARY);
    write_counter(w, MIN(summary.total, INT64_MAX));
    write_count(w, summary.max_count);
    write_count(w, summary.max_head);
    write_counter(w, summary.lines);
    write_counter(w, summary.functions);
    write_counter(w, summary.entry_count);
    for (size_t i = 0; i < summary.entry_count; i++) {
        write_word(w, (uint32_t)summary.entries[i].cutoff);
        write_count(w, summary.entries[i].min_count);
        write_counter(w, summary.entries[i].lines);
    }
    return true;
}

/* GCC takes name 0 for none. */
static bool write_names(const struct writer *w, whet_error *err)
{
    const struct gcc_profile *profile = w->profile;
    const struct feedback *f = &profile->feedback;
    uint32_t count = (uint32_t)f->names.count;
    AUTO_FREE uint32_t *order = heap_new(uint32_t, count, err);
    if (!order)
        return false;
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    if (!feedback_sort_names(f, order, count, err))
        return false;
    start_section(w, AFDO_TAG_NAMES);
    if (w->version >= 3) {
        write_word(w, (uint32_t)strings_count(&profile->files) - 1);
        for (uint32_t file = 1; file < strings_count(&profile->files); file++)
            write_string(w, strings_get(&profile->files, file));
    }
    write_word(w, count + 1);
    write_string(w, (whet_bytes){0});
    if (w->version >= 3)
        write_word(w, AFDO_NO_FILE);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t name = order[i];
        uint32_t file = name < profile->file_of.count ? profile->file_of.data[name] : 0;
        w->numbers[name] = i + 1;
        write_string(w, feedback_name(f, name));
        if (w->version >= 3)
            write_word(w, file ? file - 1 : AFDO_NO_FILE);
    }
    return true;
}

static void write_site(const struct writer *w, uint64_t site)
{
    write_word(w, place_line(site) << 16 | place_discriminator(site));
}

/* Older releases divide by the count of each block of a loop that they vectorize, so 1 is written
 * for 0. They take both counts as cold. */
static void write_body(const struct writer *w, const struct feedback_body *body)
{
    uint64_t least = w->profile->release < GCC_SAFE_FROM_ZERO;
    write_word(w, w->numbers[body->name]);
    write_word(w, body->lines.count);
    write_word(w, body->callees.count);
    for (size_t i = 0; i < body->lines.count; i++) {
        struct feedback_target *targets;
        size_t count = feedback_targets_at(&body->targets, body->lines.data[i].site, &targets);
        write_site(w, body->lines.data[i].site);
        write_word(w, (uint32_t)count);
        write_count(w, MAX(body->lines.data[i].count, least));
        for (size_t k = 0; k < count; k++) {
            write_word(w, INDIRECT_CALL_HISTOGRAM);
            write_counter(w, w->numbers[targets[k].name]);
            write_count(w, targets[k].count);
        }
    }
    for (size_t i = 0; i < body->callees.count; i++) {
        write_site(w, body->callees.data[i].site);
        write_body(w, body->callees.data[i].body);
    }
}

static bool write_functions(const struct writer *w, whet_error *err)
{
    AUTO_FREE feedback_list functions = {0};
    if (!feedback_sorted(&w->profile->feedback, FEEDBACK_BY_NAME, &functions, err))
        return false;
    start_section(w, AFDO_TAG_FUNCTIONS);
    write_word(w, (uint32_t)functions.count);
    for (size_t i = 0; i < functions.count; i++) {
        write_count(w, functions.data[i]->body.head);
        if (w->version >= 3)
            write_counter(w, 0); /* The time of its first run, which is not known. */
        write_body(w, &functions.data[i]->body);
    }
    return true;
}

bool gcc_write(const struct gcc_profile *profile, struct output *out, whet_error *err)
{
    AUTO_FREE uint32_t *numbers = heap_new(uint32_t, profile->feedback.names.count, err);
    unsigned version =
        1u + (profile->release >= GCC_WITH_VERSION_2) + (profile->release >= GCC_WITH_VERSION_3);
    struct writer w = {.profile = profile, .version = version, .numbers = numbers, .out = out};
    write_word(&w, AFDO_MAGIC);
    write_word(&w, version);
    write_word(&w, 0);
    if (!numbers || (version >= 3 && !write_summary(&w, err)) || !write_names(&w, err) ||
        !write_functions(&w, err))
        return false;
    start_section(&w, AFDO_TAG_MODULES);
    write_word(&w, 0);
    /* GCC stops here, but AutoFDO's own tools go on. */
    start_section(&w, AFDO_TAG_WORKING_SET);
    for (size_t i = 0; i < WORKING_SET_WORDS; i++)
        write_word(&w, 0);
    return true;
}
