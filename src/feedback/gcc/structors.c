/* SPDX-License-Identifier: MIT
 * The demangler tells which "C4" in a name is the variant (Itanium C++ ABI, section 5.1.4.3). */
#include "feedback/gcc/structors.h"

#include <libiberty/demangle.h>

#include "symbolize/names/demangle.h"

/* Of one base variant. */
struct outline {
    uint32_t base; /* Its name plus one; 0 until that is known. */
    struct feedback_body *sum;
};

struct outliner {
    struct feedback *f;
    struct outline *by_name;
    whet_error *err;
};

static bool is_variant(const char *name, int constructor, int destructor)
{
    return (int)is_gnu_v3_mangled_ctor(name) == constructor ||
           (int)is_gnu_v3_mangled_dtor(name) == destructor;
}

bool gcc_base_variant(struct feedback *f, uint32_t name, uint32_t *base, whet_error *err)
{
    whet_bytes text = feedback_name(f, name);
    char copy[DEMANGLE_MAX_INPUT + 1];
    *base = name;
    if (!bytes_starts_with(text, "_Z") || text.size > DEMANGLE_MAX_INPUT)
        return true;
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    bool is_unified = false;
    for (size_t i = 1; i < text.size; i++) {
        if (copy[i] != '4' || !strchr("CDI", copy[i - 1]))
            continue;
        if (!is_unified && !is_variant(copy, gnu_v3_unified_ctor, gnu_v3_unified_dtor))
            break;
        is_unified = true;
        copy[i] = '2';
        if (is_variant(copy, gnu_v3_base_object_ctor, gnu_v3_base_object_dtor))
            return feedback_intern(f, bytes_of(copy), base, err);
        copy[i] = '4';
    }
    return true;
}

static bool add_to_sum(struct outliner *o, const struct feedback_body *body)
{
    struct outline *outline = &o->by_name[body->name];
    uint32_t base;
    if (!outline->base) {
        if (!gcc_base_variant(o->f, body->name, &base, o->err) ||
            (base != body->name &&
             !(outline->sum = arena_new(&o->f->arena, struct feedback_body, 1, o->err))))
            return false;
        outline->base = base + 1;
    }
    if (!outline->sum)
        return true;
    feedback_add_head(outline->sum, feedback_head_estimate(o->f, body));
    return feedback_merge_body(o->f, outline->sum, body, 1, o->err);
}

static bool sum_inlined(struct outliner *o, const struct feedback_body *body)
{
    for (size_t i = 0; i < body->callees.count; i++) {
        const struct feedback_body *callee = body->callees.data[i].body;
        if (!add_to_sum(o, callee) || !sum_inlined(o, callee))
            return false;
    }
    return true;
}

/* The sums stay apart until all are made, since a function's own body may hold more of them. */
bool gcc_outline_structors(struct feedback *f, whet_error *err)
{
    size_t names = f->names.count;
    AUTO_FREE struct outline *by_name = heap_new(struct outline, names, err);
    struct outliner o = {f, by_name, err};
    bool ok = by_name != NULL;
    for (size_t i = 0; ok && i < f->functions.count; i++)
        ok = sum_inlined(&o, &f->functions.data[i]->body);
    for (size_t i = 0; ok && i < names; i++) {
        if (!by_name[i].sum)
            continue;
        struct feedback_function *function = feedback_function(f, by_name[i].base - 1, err);
        ok = function && feedback_merge_body(f, &function->body, by_name[i].sum, 1, err);
    }
    return ok;
}
