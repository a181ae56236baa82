/* SPDX-License-Identifier: MIT
 * Keeps a table of names to demangle, and gives the new ones to the pool in groups. */
#include "symbolize/names/demangle.h"

enum {
    NAMES_PER_JOB = 128,
};

struct demangled_name {
    whet_bytes mangled, readable;
};

struct demangled_use {
    whet_bytes *name;
    size_t id;
};

struct demangled_worker {
    struct arena arena;
    byte_buffer scratch;
};

static bool intern(struct demangled *d, whet_bytes name, uint32_t *id, whet_error *err)
{
    uint32_t hash = hash_bytes(name);
    for (struct table_probe probe = table_find(&d->index, hash); table_next(&probe, id);)
        if (bytes_equal(d->names.data[*id].mangled, name))
            return true;
    return table_append(&d->index, hash, &d->names, id, err,
                        (struct demangled_name){.mangled = name, .readable = name});
}

bool demangled_request(struct demangled *d, whet_bytes *name, whet_error *err)
{
    uint32_t id;
    return !demangle_applies(d->how.style, *name) ||
           (intern(d, *name, &id, err) &&
            vec_push(&d->waiting, err, (struct demangled_use){name, id}));
}

static bool demangle_run(void *context, size_t index, unsigned worker, whet_error *err)
{
    struct demangled *d = context;
    struct demangled_worker *own = &d->workers.data[worker];
    size_t first = d->finished + index * NAMES_PER_JOB;
    for (size_t i = first; i < MIN(first + NAMES_PER_JOB, d->names.count); i++) {
        struct demangled_name *name = &d->names.data[i];
        whet_bytes text;
        if (!demangle_as(d->how, name->mangled, &own->scratch, &text, err))
            return false;
        if (text.data != name->mangled.data &&
            !(text.data = (const uint8_t *)arena_string(&own->arena, text, err)))
            return false;
        name->readable = text;
    }
    return true;
}

bool demangled_finish(struct demangled *d, struct pool *pool, whet_error *err)
{
    size_t jobs = (d->names.count - d->finished + NAMES_PER_JOB - 1) / NAMES_PER_JOB;
    if (!vec_extend(&d->workers, (size_t)pool_workers(pool), err) ||
        !pool_run(jobs > 1 ? pool : NULL, jobs, demangle_run, d, err))
        return false;
    d->finished = d->names.count;
    for (size_t i = 0; i < d->waiting.count; i++)
        *d->waiting.data[i].name = d->names.data[d->waiting.data[i].id].readable;
    d->waiting.count = 0;
    return true;
}

void demangled_free(struct demangled *d)
{
    for (size_t i = 0; i < d->workers.count; i++) {
        arena_free(&d->workers.data[i].arena);
        vec_free(&d->workers.data[i].scratch);
    }
    vec_free(&d->workers);
    vec_free(&d->waiting);
    vec_free(&d->names);
    table_free(&d->index);
}
