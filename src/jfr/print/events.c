/* SPDX-License-Identifier: MIT
 * Chooses a chunk's events and orders them. An event starts with its time, and then has its
 * duration if it has one. */
#include "base/sort.h"
#include "jfr/print/printer.h"

enum {
    ACCEPTED = 1 << 0,
    HAS_DURATION = 1 << 1,
    GIVES_CONTEXT = 1 << 2, /* To the other events of its thread, while it lasts. */
};

enum step {
    PRINT,
    ENTER_CONTEXT,
    LEAVE_CONTEXT,
};

struct moment {
    uint64_t ticks; /* Biased, so that they sort as unsigned. */
    uint64_t offset : 62, step : 2;
};

struct context {
    whet_jfr_value event;
    uint32_t thread;
};

struct printing {
    struct jfr_printer printer;
    uint8_t *traits; /* For each type. */
    VEC(struct moment) moments;
    VEC(struct context) contexts;
    VEC(whet_jfr_value) own_contexts;
};

static enum jfr_role find_role(const whet_jfr_type *type)
{
    static const char *const names[] = {
        [JFR_THREAD] = "java.lang.Thread",        [JFR_CLASS] = "java.lang.Class",
        [JFR_CLASS_LOADER] = "types.ClassLoader", [JFR_METHOD] = "types.Method",
        [JFR_FRAME] = "types.StackFrame",         [JFR_STACK_TRACE] = "types.StackTrace",
        [JFR_OLD_OBJECT] = "types.OldObject",
    };
    for (enum jfr_role role = JFR_THREAD; role <= JFR_OLD_OBJECT; role++)
        if (role <= JFR_CLASS ? bytes_is(type->name, names[role]) : jfr_type_is(type, names[role]))
            return role;
    return JFR_PLAIN_OBJECT;
}

static bool describe_types(struct printing *job, whet_error *err)
{
    struct jfr_printer *p = &job->printer;
    const struct jfr_types *types = &p->chunk->types;
    if (!(p->roles = arena_new(&p->chunk->arena, uint8_t, types->count, err)) ||
        !(job->traits = arena_new(&p->chunk->arena, uint8_t, types->count, err)))
        return false;
    for (size_t i = 0; i < types->count; i++) {
        const whet_jfr_type *type = &types->items[i];
        p->roles[i] = (uint8_t)find_role(type);
        job->traits[i] = jfr_filter_accepts(&p->options->filter, type) ? ACCEPTED : 0;
        p->totals->has_matching_type |= job->traits[i];
        job->traits[i] |= jfr_find_field(type, bytes_of("duration")) ? HAS_DURATION : 0;
        for (size_t j = 0; j < type->field_count && !p->options->json; j++)
            job->traits[i] |= type->fields[j].traits & JFR_CONTEXTUAL ? GIVES_CONTEXT : 0;
    }
    return true;
}

/* Of two moments at one time, the start of a context comes first, and the end of one last. */
static bool add_moments(struct printing *job, enum step step, whet_error *err)
{
    struct jfr_chunk *chunk = job->printer.chunk;
    unsigned wanted = step == PRINT ? ACCEPTED : GIVES_CONTEXT, present = 0;
    for (size_t i = 0; i < chunk->types.count; i++)
        present |= job->traits[i];
    struct cursor events = jfr_chunk_from(chunk, JFR_HEADER_SIZE);
    for (struct jfr_event event; (present & wanted) && jfr_next_event(chunk, &events, &event);) {
        const whet_jfr_type *type = jfr_event_type(chunk, &event);
        unsigned traits = type ? job->traits[type - chunk->types.items] : 0;
        if (!(traits & wanted))
            continue;
        struct cursor c = jfr_cursor(event.body);
        uint64_t ticks = jfr_integer(&c) + (UINT64_C(1) << 63);
        ticks += (traits & HAS_DURATION) && step != ENTER_CONTEXT ? jfr_integer(&c) : 0;
        uint64_t offset = (uint64_t)(events.pos - chunk->bytes.data) - event.size;
        if (!vec_push(&job->moments, err,
                      (struct moment){ticks, offset & (UINT64_MAX >> 2), step & 3u}))
            return false;
    }
    return true;
}

static uint32_t thread_of(struct jfr_printer *p)
{
    return jfr_get(p->chunk, p->event, "eventThread").id;
}

static void leave_context(struct printing *job)
{
    size_t kept = 0;
    for (size_t i = 0; i < job->contexts.count; i++)
        if (job->contexts.data[i].event.string.data != job->printer.event.string.data)
            job->contexts.data[kept++] = job->contexts.data[i];
    job->contexts.count = kept;
}

static bool print_event(struct printing *job, whet_error *err)
{
    struct jfr_printer *p = &job->printer;
    bool takes_context = job->contexts.count &&
                         !(job->traits[p->event.type - p->chunk->types.items] & GIVES_CONTEXT);
    uint32_t thread = takes_context ? thread_of(p) : 0;
    job->own_contexts.count = 0;
    for (size_t i = 0; thread && i < job->contexts.count; i++)
        if (job->contexts.data[i].thread == thread &&
            !vec_push(&job->own_contexts, err, job->contexts.data[i].event))
            return false;
    p->is_cut = false;
    if (p->options->json)
        jfr_print_json(p);
    else
        jfr_print_text(p, job->own_contexts.data, job->own_contexts.count);
    p->totals->events++;
    p->totals->cut_stacks += p->is_cut;
    return true;
}

static bool print_chunk(void *context, struct jfr_chunk *chunk, size_t slot, whet_error *err)
{
    (void)slot;
    struct printing *job = context;
    struct jfr_printer *p = &job->printer;
    p->chunk = chunk;
    p->texts.count = p->renderings.count = job->moments.count = job->contexts.count = 0;
    table_clear(&p->rendering_index);
    bool ok = describe_types(job, err) && add_moments(job, ENTER_CONTEXT, err) &&
              add_moments(job, PRINT, err) && add_moments(job, LEAVE_CONTEXT, err) &&
              sort_by_key(job->moments.data, job->moments.count, sizeof(struct moment), err);
    for (size_t i = 0; ok && i < job->moments.count && !chunk->failure.status; i++) {
        struct moment moment = job->moments.data[i];
        struct cursor c = jfr_chunk_from(chunk, moment.offset);
        struct jfr_event event = {0};
        jfr_take_event(&c, &event);
        const whet_jfr_type *type = jfr_event_type(chunk, &event);
        if (!type)
            continue;
        p->event = jfr_object(type, event.body);
        if (moment.step == ENTER_CONTEXT)
            ok = vec_push(&job->contexts, err, (struct context){p->event, thread_of(p)});
        else if (moment.step == LEAVE_CONTEXT)
            leave_context(job);
        else
            ok = print_event(job, err) && (!p->out->failure || output_finish(p->out, err));
    }
    return ok;
}

#define JSON_START "{\n  \"recording\": {\n    \"events\": ["

bool jfr_print(struct jfr_reader *reader, const struct jfr_print_options *options,
               struct output *out, struct jfr_print_totals *totals, whet_error *err)
{
    AUTO_FREE struct output *scratch = heap_new(struct output, 1, err);
    struct printing job = {.printer = {options, totals, .out = out, .scratch = scratch}};
    output_text(out, options->json ? JSON_START : "");
    bool ok =
        scratch && jfr_reader_run(reader, NULL, &(struct jfr_job){NULL, print_chunk, &job}, err);
    output_text(out, ok && options->json ? "]\n  }\n}" : "");
    vec_free(&job.printer.texts);
    vec_free(&job.printer.renderings);
    table_free(&job.printer.rendering_index);
    vec_free(&job.printer.path);
    vec_free(&job.moments);
    vec_free(&job.contexts);
    vec_free(&job.own_contexts);
    return ok;
}
