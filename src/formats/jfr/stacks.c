/* SPDX-License-Identifier: MIT
 * Methods become functions, sites become locations, and paths become stacks. */
#include "formats/jfr/stacks.h"

#include "profile/stack_batch.h"

enum {
    AT_ONCE = 64,
};

struct known_method {
    uint32_t function, file, mapping;
};

struct interner {
    struct profile *profile;
    const struct jfr_traces *traces;
    struct known_method *methods;
    uint32_t *locations; /* For each site that is one. */
    VEC(struct profile_frame) frames;
};

static bool intern_method(struct profile *profile, const struct jfr_method *method,
                          struct known_method *known, whet_error *err)
{
    struct strings *strings = &profile->strings;
    struct profile_function function = {.identity.serial = method->serial};
    struct profile_mapping mapping = {.kind = method->mapping};
    if (!strings_intern(strings, method->name, &function.name, err))
        return false;
    function.system_name = function.name;
    return strings_intern(strings, method->arguments, &function.identity.arguments, err) &&
           strings_intern(strings, method->file, &known->file, err) &&
           strings_intern(strings, method->module, &mapping.path, err) &&
           profile_intern_function(profile, function, &known->function, err) &&
           profile_intern_mapping(profile, &mapping, &known->mapping, err);
}

/* Appends the site's frames, innermost first. */
static bool gather_frames(struct interner *in, size_t index, struct profile_location *out,
                          whet_error *err)
{
    const struct jfr_site *sites = in->traces->sites.data;
    *out = (struct profile_location){.first_frame = (uint32_t)in->frames.count};
    for (size_t at = index + 1; at; at = sites[at - 1].outer) {
        struct known_method known = in->methods[sites[at - 1].method];
        struct profile_frame frame = {
            .function = known.function, .file = known.file, .line = sites[at - 1].line};
        if (!vec_push(&in->frames, err, frame))
            return false;
        out->frame_count++;
        out->mapping = known.mapping;
    }
    return true;
}

static bool intern_sites(struct interner *in, whet_error *err)
{
    const struct jfr_traces *t = in->traces;
    for (size_t next = 0; next < t->sites.count;) {
        struct profile_location places[AT_ONCE];
        size_t indexes[AT_ONCE], count = in->frames.count = 0;
        for (; next < t->sites.count && count < AT_ONCE && in->frames.count < STACK_BATCH_FRAMES;
             next++) {
            indexes[count] = next;
            if (t->sites.data[next].is_location && !gather_frames(in, next, &places[count++], err))
                return false;
        }
        profile_prefetch_locations(in->profile, places, count, in->frames.data);
        for (size_t i = 0; i < count; i++)
            if (!profile_intern_frames(in->profile, places[i].mapping,
                                       in->frames.data + places[i].first_frame,
                                       places[i].frame_count, &in->locations[indexes[i]], err))
                return false;
    }
    return true;
}

static bool intern_paths(const struct interner *in, uint32_t *stacks, whet_error *err)
{
    const struct jfr_traces *t = in->traces;
    const uint32_t *step = t->steps.data;
    CLEANUP(stack_batch_free) struct stack_batch batch = {0};
    for (size_t i = 0; i < t->paths.count; i++) {
        struct jfr_path path = t->paths.data[i];
        uint32_t *locations = stack_batch_add(&batch, path.shared, path.depth, err);
        if (!locations)
            return false;
        for (size_t depth = path.shared; depth < path.depth; depth++)
            locations[depth] = in->locations[*step++];
        if (i + 1 < t->paths.count && !stack_batch_is_full(&batch))
            continue;
        if (!stack_batch_intern(&batch, in->profile, err))
            return false;
        for (size_t k = 0; k < batch.count; k++)
            *stacks++ = stack_batch_get(&batch, k);
        stack_batch_clear(&batch);
    }
    return true;
}

bool jfr_stacks_intern(struct profile *profile, const struct jfr_traces *traces, uint32_t *stacks,
                       whet_error *err)
{
    size_t count = traces->methods.count;
    AUTO_FREE struct known_method *methods = heap_new(struct known_method, count, err);
    AUTO_FREE uint32_t *locations = heap_new(uint32_t, traces->sites.count, err);
    struct interner in = {
        .profile = profile, .traces = traces, .methods = methods, .locations = locations};
    bool ok = methods && locations;
    for (size_t i = 0; ok && i < count; i++)
        ok = intern_method(profile, &traces->methods.data[i], &methods[i], err);
    ok = ok && intern_sites(&in, err) && intern_paths(&in, stacks, err);
    vec_free(&in.frames);
    return ok;
}
