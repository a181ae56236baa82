/* SPDX-License-Identifier: MIT
 * Selects each chunk's events, sorts them by time, and prints them. An event's first field is its
 * start time, and the second is its duration, if it has one. */
#include "base/sort.h"
#include "jfr/print/printer.h"

/* The traits of a type. */
enum {
    ACCEPTED = 1 << 0,
    HAS_DURATION = 1 << 1,
    GIVES_CONTEXT = 1 << 2, /* Its events are each a jfr_context. */
};

static enum jfr_known_type find_known_type(const whet_jfr_type *type)
{
    static const char *const names[] = {
        [JFR_THREAD] = "java.lang.Thread",        [JFR_CLASS] = "java.lang.Class",
        [JFR_CLASS_LOADER] = "types.ClassLoader", [JFR_METHOD] = "types.Method",
        [JFR_FRAME] = "types.StackFrame",         [JFR_STACK_TRACE] = "types.StackTrace",
        [JFR_OLD_OBJECT] = "types.OldObject",
    };
    for (enum jfr_known_type known = JFR_THREAD; known <= JFR_OLD_OBJECT; known++)
        if (known <= JFR_CLASS ? bytes_is(type->name, names[known])
                               : jfr_type_is(type, names[known]))
            return known;
    return JFR_PLAIN_OBJECT;
}

static bool describe_types(struct jfr_printer *p, whet_error *err)
{
    const struct jfr_types *types = &p->chunk->types;
    if (!(p->known_types = arena_new(&p->chunk->arena, uint8_t, types->count, err)) ||
        !(p->traits = arena_new(&p->chunk->arena, uint8_t, types->count, err)))
        return false;
    for (size_t i = 0; i < types->count; i++) {
        const whet_jfr_type *type = &types->items[i];
        p->known_types[i] = (uint8_t)find_known_type(type);
        p->traits[i] = jfr_filter_accepts(&p->options->filter, type) ? ACCEPTED : 0;
        p->totals->has_matching_type |= p->traits[i];
        p->traits[i] |= jfr_find_field(type, bytes_of("duration")) ? HAS_DURATION : 0;
        for (size_t j = 0; j < type->field_count && !p->options->json; j++)
            p->traits[i] |= type->fields[j].traits & JFR_CONTEXTUAL ? GIVES_CONTEXT : 0;
    }
    return true;
}

/* The sort is stable, so moments with equal times stay in the order in which they were added. */
static bool add_moments(struct jfr_printer *p, enum jfr_step step, whet_error *err)
{
    struct jfr_chunk *chunk = p->chunk;
    unsigned wanted = step == JFR_PRINT ? ACCEPTED : GIVES_CONTEXT, present = 0;
    for (size_t i = 0; i < chunk->types.count; i++)
        present |= p->traits[i];
    struct cursor events = jfr_chunk_from(chunk, JFR_HEADER_SIZE);
    for (struct jfr_event event; (present & wanted) && jfr_next_event(chunk, &events, &event);) {
        const whet_jfr_type *type = jfr_event_type(chunk, &event);
        unsigned traits = type ? p->traits[type - chunk->types.items] : 0;
        if (!(traits & wanted))
            continue;
        struct cursor c = jfr_cursor(event.body);
        uint64_t ticks = jfr_integer(&c) + (UINT64_C(1) << 63);
        ticks += (traits & HAS_DURATION) && step != JFR_ENTER_CONTEXT ? jfr_integer(&c) : 0;
        uint64_t offset = (uint64_t)(events.pos - chunk->bytes.data) - event.size;
        if (!vec_push(&p->moments, err,
                      (struct jfr_moment){
                          .ticks = ticks, .offset = offset & (UINT64_MAX >> 2), .step = step & 3u}))
            return false;
    }
    return true;
}

static uint32_t thread_of(struct jfr_printer *p)
{
    return jfr_get(p->chunk, p->event, "eventThread").id;
}

static void leave_context(struct jfr_printer *p)
{
    size_t kept = 0;
    for (size_t i = 0; i < p->contexts.count; i++)
        if (p->contexts.data[i].event.string.data != p->event.string.data)
            p->contexts.data[kept++] = p->contexts.data[i];
    p->contexts.count = kept;
}

static bool print_event(struct jfr_printer *p, whet_error *err)
{
    bool takes_context =
        p->contexts.count && !(p->traits[p->event.type - p->chunk->types.items] & GIVES_CONTEXT);
    p->has_cut_stack = false;
    if (p->options->json)
        jfr_print_json(p);
    else
        jfr_print_text(p, takes_context ? thread_of(p) : 0);
    p->totals->events++;
    p->totals->cut_stacks += p->has_cut_stack;
    return !p->out->failure || output_finish(p->out, err);
}

static bool print_chunk(struct jfr_printer *p, whet_error *err)
{
    struct jfr_chunk *chunk = p->chunk;
    p->texts.count = p->renderings.count = p->moments.count = p->contexts.count = 0;
    table_clear(&p->rendering_index);
    bool ok = describe_types(p, err) && add_moments(p, JFR_ENTER_CONTEXT, err) &&
              add_moments(p, JFR_PRINT, err) && add_moments(p, JFR_LEAVE_CONTEXT, err) &&
              sort_by_key(p->moments.data, p->moments.count, sizeof(struct jfr_moment), err);
    for (size_t i = 0; ok && i < p->moments.count && !chunk->failure.status; i++) {
        struct jfr_moment moment = p->moments.data[i];
        struct cursor c = jfr_chunk_from(chunk, moment.offset);
        struct jfr_event event = {0};
        jfr_take_event(&c, &event);
        const whet_jfr_type *type = jfr_event_type(chunk, &event);
        if (!type)
            continue;
        p->event = jfr_object(type, event.body);
        if (moment.step == JFR_ENTER_CONTEXT)
            ok = vec_push(&p->contexts, err,
                          (struct jfr_context){.event = p->event, .thread = thread_of(p)});
        else if (moment.step == JFR_LEAVE_CONTEXT)
            leave_context(p);
        else
            ok = print_event(p, err);
    }
    return ok;
}

bool jfr_print(struct jfr_reader *reader, const struct jfr_print_options *options,
               struct output *out, struct jfr_print_totals *totals, whet_error *err)
{
    struct jfr_printer p = {.options = options, .totals = totals, .out = out};
    struct json *j = &p.document;
    if (options->json) {
        *j = (struct json){
            .out = out,
            .style = {.objects = JSON_JDK_LINES, .arrays = JSON_SPACED, .no_final_newline = true}};
        json_open(j, NULL, '{');
        json_open(j, "recording", '{');
        json_open(j, "events", '[');
    }
    bool ok = (p.scratch = heap_new(struct output, 1, err)) != NULL;
    while (ok && jfr_reader_next(reader, &p.chunk))
        ok = print_chunk(&p, err);
    ok = ok && jfr_reader_check(reader, err);
    if (ok && options->json) {
        json_close(j, ']');
        json_close(j, '}');
        json_close(j, '}');
    }
    free(p.scratch);
    vec_free(&p.texts);
    vec_free(&p.renderings);
    table_free(&p.rendering_index);
    vec_free(&p.path);
    vec_free(&p.contexts);
    vec_free(&p.moments);
    return ok;
}
