/* SPDX-License-Identifier: MIT
 * Turns entries into samples. A key's stacks are joined, with the kernel's frames innermost. The
 * key's other parts name the task. */
#include "formats/tracers/entries.h"

#include <inttypes.h>

#include "formats/perf_script/names.h"
#include "profile/stack_cache.h"

bool stack_entries_add_frame(struct stack_entries *s, whet_bytes text, uint64_t number,
                             whet_error *err)
{
    s->first_line_number = s->first_line_number ? s->first_line_number : number;
    struct stack_line line = {.part = MIN(s->part, STACK_ENTRY_MAX_PARTS - 1U)};
    return strings_intern(&s->texts, text, &line.text, err) && vec_push(&s->lines, err, line);
}

bool stack_entries_is_value(whet_bytes text)
{
    uint64_t magnitude;
    scan_text(&text, "-");
    return text_is_decimal(text, &magnitude);
}

bool stack_entries_add_key(struct stack_entries *s, whet_bytes key, uint64_t number,
                           whet_error *err)
{
    s->first_line_number = s->first_line_number ? s->first_line_number : number;
    byte_buffer *to = stack_entries_is_value(key) ? &s->numbers : &s->names;
    return key.size == 0 || ((to->count == 0 || buffer_append(to, ", ", strlen(", "), err)) &&
                             buffer_append(to, key.data, key.size, err));
}

static void start_entry(struct stack_entries *s)
{
    s->first_line = s->lines.count;
    s->first_line_number = s->part = s->pid = 0;
    s->names.count = s->numbers.count = 0;
}

void stack_entries_drop(struct stack_entries *s)
{
    if (stack_entries_has_frames(s))
        listing_add(&s->dropped, "%" PRIu64, s->first_line_number);
    s->lines.count = s->first_line;
    start_entry(s);
}

bool stack_entries_end(struct stack_entries *s, whet_bytes map, whet_bytes value, whet_error *err)
{
    struct stack_entry entry = {.first_line = s->first_line,
                                .line_count = s->lines.count - s->first_line,
                                .pid = s->pid,
                                .is_negative = scan_text(&value, "-")};
    if (!text_is_decimal(value, &entry.magnitude)) {
        stack_entries_drop(s);
        return true;
    }
    /* Nothing says what a number among the keys is, so it names the task only if no text does. */
    const byte_buffer *task = s->names.count ? &s->names : &s->numbers;
    bool ok = strings_intern(&s->maps, map, &entry.map, err) &&
              strings_intern(&s->texts, (whet_bytes){task->data, task->count}, &entry.task, err) &&
              vec_push(&s->entries, err, entry);
    start_entry(s);
    return ok;
}

/* For each part of a key: the frames known to be kernel code, minus those known to be user code. */
struct sides {
    int64_t of[STACK_ENTRY_MAX_PARTS];
};

struct map {
    struct sides sides;
    bool has_stacks;
    uint32_t event;
};

struct named_text {
    uint32_t mapping, first_frame, frame_count; /* The count is 0 until it is known. */
};

struct importer {
    const struct stack_entries *s;
    struct profile *profile;
    bool inline_frames;
    struct script_frame *frames; /* For each text. */
    int8_t *sides;               /* For each text: its stack_frame_side(). */
    struct named_text *named;    /* Two for each text: outside and inside the kernel. */
    struct map *maps;
    profile_frames names, gathered;
    VEC(uint32_t) locations; /* Innermost first. */
    stack_cache stacks;
};

static void count_sides(const struct importer *m, const struct stack_entry *entry,
                        struct sides *sides)
{
    for (size_t i = 0; i < entry->line_count; i++) {
        struct stack_line line = m->s->lines.data[entry->first_line + i];
        sides->of[line.part] += m->sides[line.text];
    }
}

/* Adds a line's frames to `gathered`, which become a location unless the line is inlined. */
static bool add_line(struct importer *m, uint32_t text, bool in_kernel, bool is_last,
                     whet_error *err)
{
    struct script_frame frame = m->frames[text];
    struct named_text *named = &m->named[2 * (size_t)text + in_kernel];
    if (!named->frame_count) {
        if (in_kernel && !frame.module.size)
            frame.module = bytes_of(STREAM_KERNEL_PATH);
        named->first_frame = (uint32_t)m->names.count;
        if (!script_name_frame(m->profile, &frame, &named->mapping, &m->names, err))
            return false;
        named->frame_count = (uint32_t)m->names.count - named->first_frame;
    }
    for (uint32_t i = 0; i < named->frame_count; i++)
        if (!vec_push(&m->gathered, err, m->names.data[named->first_frame + i]))
            return false;
    if (frame.inlined && !is_last)
        return true;
    size_t first = m->inline_frames ? 0 : m->gathered.count - 1, count = m->gathered.count - first;
    uint32_t location;
    m->gathered.count = 0;
    return profile_intern_frames(m->profile, named->mapping, m->gathered.data + first, count,
                                 &location, err) &&
           vec_push(&m->locations, err, location);
}

static bool intern_stack(struct importer *m, const struct stack_entry *entry, uint32_t *stack,
                         whet_error *err)
{
    struct sides own = {0};
    const struct sides *sides = m->s->has_fixed_parts ? &m->maps[entry->map].sides : &own;
    count_sides(m, entry, &own);
    const struct stack_line *lines = m->s->lines.data;
    size_t end = entry->first_line + entry->line_count;
    m->locations.count = 0;
    for (int side = 1; side >= -1; side--) {
        for (size_t i = entry->first_line; i < end; i++) {
            bool is_last = i + 1 == end || lines[i + 1].part != lines[i].part;
            if (COMPARE(sides->of[lines[i].part], 0) == side &&
                !add_line(m, lines[i].text, side > 0 && m->s->has_fixed_parts, is_last, err))
                return false;
        }
    }
    uint32_t unknown;
    if (m->locations.count == 0 &&
        !(profile_intern_name(m->profile, bytes_of(PROFILE_UNKNOWN), &unknown, err) &&
          vec_push(&m->locations, err, unknown)))
        return false;
    return stack_cache_intern(&m->stacks, m->profile, m->locations.data, m->locations.count, stack,
                              err);
}

static bool add_entry(struct importer *m, const struct stack_entry *entry, whet_error *err)
{
    const struct stack_entries *s = m->s;
    struct profile_sample sample = {.event = m->maps[entry->map].event,
                                    .signs = entry->is_negative ? PROFILE_NEGATIVE : 0,
                                    .weight = entry->magnitude,
                                    .count = s->is_off_cpu ? 1 : entry->magnitude};
    struct profile_task task = {.pid = entry->pid};
    if (!strings_intern(&m->profile->strings, strings_get(&s->texts, entry->task), &task.process,
                        err))
        return false;
    task.thread = task.process;
    return profile_intern_task(m->profile, task, &sample.labels, err) &&
           intern_stack(m, entry, &sample.stack, err) &&
           profile_add_sample(m->profile, sample, err);
}

static bool add_entries(struct importer *m, whet_error *err)
{
    const struct stack_entries *s = m->s;
    for (uint32_t i = 0; i < strings_count(&s->texts); i++) {
        m->frames[i] = stack_frame_parse(strings_get(&s->texts, i));
        m->sides[i] = (int8_t)stack_frame_side(&m->frames[i]);
    }
    for (size_t i = 0; i < s->entries.count; i++) {
        const struct stack_entry *entry = &s->entries.data[i];
        struct map *map = &m->maps[entry->map];
        count_sides(m, entry, &map->sides);
        if (map->has_stacks || entry->line_count == 0)
            continue;
        map->has_stacks = true;
        if (!profile_declare_event(m->profile, strings_get(&s->maps, entry->map),
                                   s->is_off_cpu ? PROFILE_EVENT_OFF_CPU : PROFILE_EVENT_UNKNOWN,
                                   weight_unit_of(s->is_off_cpu ? UNIT_MICROSECONDS : UNIT_SAMPLES),
                                   &map->event, err))
            return false;
        m->profile->events.data[map->event].lacks_counts |= !s->has_counts;
    }
    for (size_t i = 0; i < s->entries.count; i++)
        if (m->maps[s->entries.data[i].map].has_stacks && !add_entry(m, &s->entries.data[i], err))
            return false;
    return true;
}

bool stack_entries_move(struct stack_entries *s, struct profile *profile, const struct input *in,
                        const struct load_options *options, whet_error *err)
{
    const char *name = input_name(in);
    if (input_was_cut(in)) {
        warning(options->warnings, "%s: the gzip data is cut short; dropped the last stack", name);
        if (s->entries.count && !s->first_line_number) /* The cut may have shortened its value. */
            s->lines.count = s->first_line = s->entries.data[--s->entries.count].first_line;
    }
    stack_entries_drop(s);
    if (s->lines.count == 0)
        return error_set(err, WHET_MALFORMED,
                         "%s: no stack in it has a whole number for its value; ask for a count or "
                         "a sum, not a histogram",
                         name);
    if (s->dropped.count)
        warning(options->warnings,
                "%s: dropped %zu stack%s without a whole number for a value: line%s %s", name,
                s->dropped.count, s->dropped.count == 1 ? "" : "s",
                s->dropped.count == 1 ? "" : "s", s->dropped.text);
    CLEANUP(arena_free) struct arena arena = {0};
    size_t texts = strings_count(&s->texts);
    struct importer m = {.s = s, .profile = profile, .inline_frames = options->inline_frames};
    bool ok = (m.frames = arena_new(&arena, struct script_frame, texts, err)) &&
              (m.sides = arena_new(&arena, int8_t, texts, err)) &&
              (m.named = arena_new(&arena, struct named_text, 2 * texts, err)) &&
              (m.maps = arena_new(&arena, struct map, strings_count(&s->maps), err)) &&
              add_entries(&m, err);
    vec_free(&m.names);
    vec_free(&m.gathered);
    vec_free(&m.locations);
    vec_free(&m.stacks);
    return ok;
}

void stack_entries_free(struct stack_entries *s)
{
    strings_free(&s->maps);
    strings_free(&s->texts);
    vec_free(&s->lines);
    vec_free(&s->entries);
    vec_free(&s->names);
    vec_free(&s->numbers);
}
