/* SPDX-License-Identifier: MIT
 * Interns OTLP's stacks. pprof's reader does the work for each location, once this file has found
 * the build ids and frame types among the attributes. */
#include "formats/otlp/dictionary.h"

#include "formats/otlp/conventions.h"

/* Sets `found` to the labels of a mapping's or a location's attributes. */
static bool read_attributes(struct otlp_dictionary *d, whet_bytes message, unsigned field,
                            whet_error *err)
{
    d->found.count = 0;
    if (!otlp_indexes(d->file, message, field, d->file->attributes.count, &d->indexes, err))
        return false;
    for (size_t i = 0; i < d->indexes.count; i++)
        if (!otlp_add_attribute(d, (size_t)d->indexes.data[i], &d->found, err))
            return false;
    return true;
}

/* 0 if `found` has no text under this key. */
static uint32_t found_text(const struct otlp_dictionary *d, const char *key)
{
    for (size_t i = 0; i < d->found.count; i++)
        if (bytes_is(profile_string(d->places.profile, d->found.data[i].key), key))
            return d->found.data[i].text;
    return 0;
}

bool otlp_dictionary_open(struct otlp_dictionary *d, struct profile *profile,
                          struct otlp_file *file, const struct load_options *options,
                          whet_error *err)
{
    const struct pprof_items *mappings = &file->common.mappings;
    d->file = file;
    if (!(d->facts = heap_new(struct pprof_mapping_facts, mappings->list.count, err)) ||
        !(d->stacks = heap_new(uint32_t, file->stacks.count, err)) ||
        !(d->attributes = heap_new(struct profile_label_set, file->attributes.count, err)) ||
        !(d->links = heap_new(struct profile_label_set, file->links.count, err)))
        return false;
    d->places = (struct pprof_places){.profile = profile,
                                      .file = &file->common,
                                      .inline_frames = options->inline_frames,
                                      .facts = d->facts};
    if (!pprof_places_open(&d->places, options->warnings, err))
        return false;
    for (size_t i = 0; i < mappings->list.count; i++) {
        if (!read_attributes(d, mappings->list.data[i].message, OTLP_MAPPING_ATTRIBUTES, err))
            return false;
        d->facts[i] = (struct pprof_mapping_facts){
            .build_id = found_text(d, OTLP_KEY_GNU_BUILD_ID) ?: found_text(d, OTLP_KEY_GO_BUILD_ID),
            .has_functions =
                bytes_is(profile_string(profile, found_text(d, OTLP_KEY_HAS_FUNCTIONS)), "true")};
    }
    return true;
}

void otlp_dictionary_free(struct otlp_dictionary *d)
{
    pprof_places_free(&d->places);
    free(d->facts);
    free(d->stacks);
    free(d->attributes);
    free(d->links);
    vec_free(&d->labels);
    vec_free(&d->found);
    vec_free(&d->cache);
    vec_free(&d->locations);
    vec_free(&d->indexes);
    vec_free(&d->values);
    vec_free(&d->digits);
}

static bool intern_location(struct otlp_dictionary *d, struct pprof_item *item, whet_error *err)
{
    struct profile *profile = d->places.profile;
    if (!read_attributes(d, item->message, OTLP_LOCATION_ATTRIBUTES, err))
        return false;
    whet_bytes type = profile_string(profile, found_text(d, OTLP_KEY_FRAME_TYPE));
    if (bytes_is(type, OTLP_FRAME_OF_CUT_STACK)) {
        bool ok = profile_intern_name(profile, bytes_of(PROFILE_TRUNCATED), &item->interned, err);
        item->interned++;
        return ok;
    }
    struct profile_mapping runtime = {0};
    const char *module = otlp_frame_module(type, &runtime.kind);
    return (!module || strings_intern(&profile->strings, bytes_of(module), &runtime.path, err)) &&
           pprof_places_location(&d->places, item, module ? &runtime : NULL, err);
}

bool otlp_intern_stack(struct otlp_dictionary *d, size_t index, uint32_t *stack, whet_error *err)
{
    if (d->stacks[index]) {
        *stack = d->stacks[index] - 1;
        return true;
    }
    const struct pprof_items *locations = &d->file->common.locations;
    if (!otlp_indexes(d->file, d->file->stacks.data[index], OTLP_STACK_LOCATIONS,
                      locations->list.count, &d->locations, err))
        return false;
    *stack = 0;
    for (size_t depth = 0; depth < d->locations.count; depth++) {
        struct stack_key key = {.value = d->locations.data[d->locations.count - 1 - depth]};
        struct pprof_item *item = &locations->list.data[key.value];
        if (stack_cache_find(&d->cache, depth, key, stack))
            continue;
        if ((!item->interned && !intern_location(d, item, err)) ||
            !stack_cache_add(&d->cache, d->places.profile, depth, key, item->interned - 1, stack,
                             err))
            return false;
    }
    d->stacks[index] = *stack + 1;
    return true;
}
