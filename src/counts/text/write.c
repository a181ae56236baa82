/* SPDX-License-Identifier: MIT
 * Writes counts with their contexts in the order of their text, as llvm-profgen does. */
#include <inttypes.h>
#include <stdio.h>

#include "counts/context_text.h"
#include "counts/text/text.h"

struct block {
    whet_bytes context;
    struct counts_run ranges, branches;
};

struct writer {
    struct counts *counts;
    uint64_t base, unit;
    VEC(struct block) blocks;
    counts_path path;
    byte_buffer text;
    struct arena arena;
};

uint64_t counts_base(const struct code *code, enum counts_origin origin)
{
    const struct elf *elf = code->binary;
    for (size_t i = 0; origin == COUNTS_FROM_FIRST_SEGMENT && i < elf->segment_count; i++)
        if (elf->segments[i].type == PT_LOAD)
            return elf->segments[i].address & ~UINT64_C(0xfff);
    return origin == COUNTS_FROM_ZERO ? 0 : code->base;
}

static bool append_frame(struct writer *w, struct counts_frame frame, bool is_last, whet_error *err)
{
    if (counts_is_named(frame))
        return context_text_append(&w->text, strings_get(&w->counts->names, frame.name),
                                   is_last ? NULL : &frame.site, err);
    char address[32];
    snprintf(address, sizeof address, "0x%" PRIx64, frame.site - w->base);
    return context_text_append(&w->text, bytes_of(address), NULL, err);
}

static bool make_context_text(struct writer *w, uint32_t context, whet_bytes *out, whet_error *err)
{
    if (!counts_list_frames(w->counts, context, &w->path, err))
        return false;
    w->text.count = 0;
    for (size_t i = 0; i < w->path.count; i++)
        if (!append_frame(w, w->path.data[i], i + 1 == w->path.count, err))
            return false;
    *out = (whet_bytes){w->text.data, w->text.count};
    return (out->data = (const uint8_t *)arena_string(&w->arena, *out, err)) != NULL;
}

static int compare_blocks(const void *a, const void *b)
{
    return bytes_compare(((const struct block *)a)->context, ((const struct block *)b)->context);
}

static bool find_blocks(struct writer *w, struct counts_run ranges, struct counts_run branches,
                        whet_error *err)
{
    for (uint32_t context = 0; ranges.count || branches.count; context++) {
        struct block block = {.ranges = counts_take_run(&ranges, context),
                              .branches = counts_take_run(&branches, context)};
        if ((block.ranges.count || block.branches.count) &&
            (!make_context_text(w, context, &block.context, err) ||
             !vec_push(&w->blocks, err, block)))
            return false;
    }
    vec_sort(&w->blocks, compare_blocks);
    return true;
}

struct marks {
    uint64_t items[1 + COUNTS_MAX_NOTE / COUNTS_NOTE_PER_MARK];
    size_t count;
};

static void write_run(const struct writer *w, struct counts_run run, const char *indent,
                      const char *arrow, const struct marks *marks, struct output *out)
{
    size_t mark_count = marks ? marks->count : 0;
    output_format(out, "%s%zu\n", indent, run.count + mark_count);
    for (const struct counts_entry *e = run.entries; run.count-- > 0; e++)
        output_format(out, "%s%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n", indent, e->from - w->base,
                      arrow, e->to - w->base, e->count / w->unit);
    for (size_t i = 0; i < mark_count; i++)
        output_format(out, "%s%" PRIx64 "-%" PRIx64 ":0\n", indent, marks->items[i],
                      marks->items[i]);
}

static void add_note(struct marks *marks, const struct event_counts *of_event, size_t blocks)
{
    char note[COUNTS_MAX_NOTE + 1];
    snprintf(note, sizeof note, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %zu %s",
             of_event->periods.samples, of_event->periods.sum, of_event->periods.unit, blocks,
             of_event->event);
    for (const char *next = note; *next;) {
        uint64_t mark = COUNTS_NOTE_TAG;
        for (int i = 0; i < COUNTS_NOTE_PER_MARK; i++)
            mark = mark << 8 | (uint8_t)(*next ? *next++ : ' ');
        marks->items[marks->count++] = mark;
    }
}

/* Whether every sample had the same period, so that the counts in the text are those of samples. */
static bool is_in_samples(struct stream_periods periods)
{
    return saturating_times(periods.samples, periods.unit) == periods.sum;
}

/* The format has no branches that leave the binary's functions. */
static bool drop_outgoing(struct counts_table *branches, struct code *code, whet_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < branches->entries.count; i++) {
        const struct classified *target;
        if (!code_instruction_at(code, branches->entries.data[i].to, &target, err))
            return false;
        if (target)
            branches->entries.data[kept++] = branches->entries.data[i];
    }
    branches->entries.count = kept;
    return true;
}

bool counts_write(struct event_counts *of_event, struct code *code, enum counts_origin origin,
                  bool has_contexts, const struct profgen_rules *rules, struct output *out,
                  whet_error *err)
{
    struct counts *counts = &of_event->counts;
    struct counts_table *ranges =
        counts->samples.entries.count ? &counts->samples : &counts->ranges;
    struct writer w = {.counts = counts,
                       .base = counts_base(code, origin),
                       .unit = MAX(of_event->periods.unit, 1U)};
    counts_sort(ranges);
    counts_sort(&counts->branches);
    bool ok = drop_outgoing(&counts->branches, code, err) &&
              find_blocks(&w, counts_run_of(ranges), counts_run_of(&counts->branches), err);
    struct marks marks = {0};
    if (!rules->omits_binary_mark)
        marks.items[marks.count++] = counts_mark_of(code);
    if (of_event->periods.samples) {
        ok = ok && vec_extend(&w.blocks, 1, err);
        add_note(&marks, of_event, w.blocks.count);
    }
    /* A comment makes llvm-profgen refuse the file, which is intended: from these counts it would
     * make a profile that overflows the compiler's weights. */
    if (ok && !is_in_samples(of_event->periods))
        output_format(out, "# Sums of unequal periods of %s, which only whet profgen can scale.\n",
                      of_event->event);
    for (size_t i = 0; ok && i < w.blocks.count; i++) {
        const struct block *block = &w.blocks.data[i];
        if (has_contexts)
            output_format(out, "[%.*s]\n", BYTES(block->context));
        write_run(&w, block->ranges, has_contexts ? "  " : "", "-", i ? NULL : &marks, out);
        write_run(&w, block->branches, has_contexts ? "  " : "", "->", NULL, out);
    }
    vec_free(&w.blocks);
    vec_free(&w.path);
    vec_free(&w.text);
    arena_free(&w.arena);
    return ok;
}
