/* SPDX-License-Identifier: MIT
 * Interns the items of a profile, and adds up its samples. */
#include "profile/profile.h"

#include "perf/data/event_names.h"

static uint64_t join(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static bool add_common_keys(struct profile *profile, whet_error *err)
{
    static const char *const keys[] = {[PROFILE_KEY_PROCESS] = "process",
                                       [PROFILE_KEY_THREAD] = "thread",
                                       [PROFILE_KEY_PID] = "pid",
                                       [PROFILE_KEY_TID] = "tid"};
    for (uint32_t key = 1, id; key < COUNT_OF(keys); key++)
        if (!strings_intern(&profile->strings, bytes_of(keys[key]), &id, err))
            return false;
    return true;
}

struct profile *profile_open(whet_error *err)
{
    struct profile *profile = heap_new(struct profile, 1, err);
    uint32_t zero;
    if (profile && add_common_keys(profile, err) &&
        profile_intern_mapping(profile, &(struct profile_mapping){0}, &zero, err) &&
        vec_extend(&profile->label_sets, 1, err) && vec_extend(&profile->stacks, 1, err))
        return profile;
    profile_close(profile);
    return NULL;
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->binaries.count; i++)
        whet_symbolizer_close(profile->binaries.data[i].symbolizer);
    vec_free(&profile->binaries);
    strings_free(&profile->strings);
    vec_free(&profile->events);
    vec_free(&profile->mappings);
    vec_free(&profile->functions);
    vec_free(&profile->unsampled);
    vec_free(&profile->frames);
    vec_free(&profile->locations);
    vec_free(&profile->stacks);
    vec_free(&profile->all_labels);
    vec_free(&profile->label_sets);
    vec_free(&profile->samples);
    vec_free(&profile->times);
    vec_free(&profile->inputs);
    vec_free(&profile->recordings);
    vec_free(&profile->comments);
    warning_log_free(&profile->warnings);
    vec_free(&profile->named_locations);
    table_free(&profile->event_index);
    table_free(&profile->mapping_index);
    table_free(&profile->function_index);
    table_free(&profile->address_index);
    table_free(&profile->frames_index);
    table_free(&profile->stack_index);
    table_free(&profile->label_set_index);
    table_free(&profile->sample_index);
    free(profile);
}

bool profile_declare_event(struct profile *profile, whet_bytes name, enum profile_event_kind kind,
                           struct weight_unit unit, uint32_t *id, whet_error *err)
{
    struct profile_event event = {.kind = kind, .unit = unit};
    uint32_t unit_name;
    if (!strings_intern(&profile->strings, name, &event.name, err) ||
        !strings_intern(&profile->strings, unit.name, &unit_name, err))
        return false;
    event.unit.name = profile_string(profile, unit_name);
    uint32_t hash = hash_pair(event.name, unit_name);
    for (struct table_probe p = table_find(&profile->event_index, hash); table_next(&p, id);) {
        struct profile_event *other = &profile->events.data[*id];
        if (other->name == event.name && weight_units_equal(other->unit, unit)) {
            other->kind = other->kind == kind ? kind : PROFILE_EVENT_UNKNOWN;
            return true;
        }
    }
    if (perf_event_pmu(name).size &&
        !strings_intern(&profile->strings, bytes_of(perf_event_measure(name).text), &event.measure,
                        err))
        return false;
    return table_append(&profile->event_index, hash, &profile->events, id, err, event);
}

bool profile_intern_mapping(struct profile *profile, const struct profile_mapping *mapping,
                            uint32_t *id, whet_error *err)
{
    whet_bytes build_id = build_id_bytes(&mapping->build_id);
    uint32_t hash =
        hash_pair(join(mapping->path, mapping->pid ^ mapping->other_id),
                  hash_bytes(build_id) ^ elf_evidence_hash(&mapping->evidence) ^ mapping->anchor);
    for (struct table_probe p = table_find(&profile->mapping_index, hash); table_next(&p, id);) {
        const struct profile_mapping *other = &profile->mappings.data[*id];
        if (other->kind == mapping->kind && other->path == mapping->path &&
            other->pid == mapping->pid && other->has_saved_names == mapping->has_saved_names &&
            other->anchor_name == mapping->anchor_name && other->anchor == mapping->anchor &&
            other->module_start == mapping->module_start &&
            other->is_image_only == mapping->is_image_only &&
            bytes_equal(build_id_bytes(&other->kernel_id), build_id_bytes(&mapping->kernel_id)) &&
            other->other_id == mapping->other_id && other->archive == mapping->archive &&
            bytes_equal(build_id_bytes(&other->build_id), build_id) &&
            elf_evidence_equal(&other->evidence, &mapping->evidence))
            return true;
    }
    return table_append(&profile->mapping_index, hash, &profile->mappings, id, err, *mapping);
}

bool profile_intern_function(struct profile *profile, struct profile_function function,
                             uint32_t *id, whet_error *err)
{
    uint32_t hash = hash_pair(join(function.name, function.system_name),
                              join(function.start_line + function.identity.serial,
                                   function.identity.file ^ function.identity.arguments));
    for (struct table_probe p = table_find(&profile->function_index, hash); table_next(&p, id);)
        if (memcmp(&profile->functions.data[*id], &function, sizeof function) == 0)
            return true;
    return table_append(&profile->function_index, hash, &profile->functions, id, err, function);
}

bool profile_intern_named_function(struct profile *profile, whet_bytes name, uint32_t *id,
                                   whet_error *err)
{
    uint32_t text;
    return strings_intern(&profile->strings, name, &text, err) &&
           profile_intern_function(
               profile, (struct profile_function){.name = text, .system_name = text}, id, err);
}

bool profile_adopt_function(struct profile *profile, struct profile_function function,
                            const uint32_t *ids, uint32_t *id, whet_error *err)
{
    function.name = ids[function.name];
    function.system_name = ids[function.system_name];
    function.short_name = ids[function.short_name];
    function.identity.arguments = ids[function.identity.arguments];
    function.identity.file = ids[function.identity.file];
    return profile_intern_function(profile, function, id, err);
}

bool profile_intern_address(struct profile *profile, uint32_t mapping, uint64_t address,
                            uint32_t *location, whet_error *err)
{
    uint32_t hash = hash_pair(address, mapping);
    for (struct table_probe p = table_find(&profile->address_index, hash);
         table_next(&p, location);) {
        const struct profile_location *other = &profile->locations.data[*location];
        if (other->address == address && other->mapping == mapping)
            return true;
    }
    return table_append(&profile->address_index, hash, &profile->locations, location, err,
                        (struct profile_location){.address = address, .mapping = mapping});
}

bool profile_intern_name(struct profile *profile, whet_bytes name, uint32_t *location,
                         whet_error *err)
{
    uint32_t text;
    if (!strings_intern(&profile->strings, name, &text, err) ||
        !vec_extend(&profile->named_locations, (size_t)text + 1, err))
        return false;
    uint32_t *known = &profile->named_locations.data[text];
    if (!*known) {
        struct profile_frame frame = {0};
        uint32_t added = (uint32_t)profile->locations.count;
        if (!profile_intern_named_function(profile, name, &frame.function, err) ||
            !vec_push(&profile->locations, err, (struct profile_location){0}) ||
            !profile_set_frames(profile, added, &frame, 1, err))
            return false;
        *known = added + 1;
    }
    *location = *known - 1;
    return true;
}

void profile_find_names(const struct profile *profile, const struct strings_query *names,
                        size_t count, uint32_t *locations)
{
    strings_find_all(&profile->strings, names, count, locations);
    for (size_t i = 0; i < count; i++) {
        uint32_t text = locations[i];
        locations[i] =
            text && text < profile->named_locations.count ? profile->named_locations.data[text] : 0;
    }
}

static uint32_t hash_location(uint32_t mapping, uint64_t address,
                              const struct profile_frame *frames, size_t count)
{
    whet_bytes bytes = {(const uint8_t *)frames, count * sizeof *frames};
    return hash_pair(join(hash_bytes(bytes), mapping), address);
}

void profile_prefetch_locations(const struct profile *profile,
                                const struct profile_location *locations, size_t count,
                                const struct profile_frame *frames)
{
    uint32_t found[64]; /* Each location's hash, and then its likely index. */
    count = profile->frames_index.count ? MIN(count, COUNT_OF(found)) : 0;
    for (size_t i = 0; i < count; i++) {
        const struct profile_location *at = &locations[i];
        found[i] =
            hash_location(at->mapping, at->address,
                          at->frame_count ? frames + at->first_frame : NULL, at->frame_count);
        table_prefetch(&profile->frames_index, found[i]);
    }
    for (size_t i = 0; i < count; i++) {
        found[i] = table_guess(&profile->frames_index, found[i]);
        prefetch(&profile->locations.data[found[i]].address);
        prefetch(&profile->locations.data[found[i]].frame_count);
    }
    for (size_t i = 0; i < count; i++) {
        const struct profile_location *at = &profile->locations.data[found[i]];
        prefetch(&profile->frames.data[at->first_frame]);
        prefetch(&profile->frames.data[at->first_frame + at->frame_count]);
    }
}

bool profile_intern_frames_at(struct profile *profile, uint32_t mapping, uint64_t address,
                              const struct profile_frame *frames, size_t count, uint32_t *location,
                              whet_error *err)
{
    uint32_t hash = hash_location(mapping, address, frames, count);
    for (struct table_probe p = table_find(&profile->frames_index, hash);
         table_next(&p, location);) {
        const struct profile_location *other = &profile->locations.data[*location];
        if (other->mapping == mapping && other->address == address && other->frame_count == count &&
            memcmp(&profile->frames.data[other->first_frame], frames, count * sizeof *frames) == 0)
            return true;
    }
    return table_append(&profile->frames_index, hash, &profile->locations, location, err,
                        (struct profile_location){.address = address, .mapping = mapping}) &&
           profile_set_frames(profile, *location, frames, count, err);
}

bool profile_reserve_samples(struct profile *profile, size_t more, whet_error *err)
{
    return vec_reserve(&profile->samples, more, err) &&
           table_reserve(&profile->sample_index, more, err);
}

bool profile_add_sample(struct profile *profile, struct profile_sample sample, whet_error *err)
{
    struct profile_event *event = &profile->events.data[sample.event];
    event->samples = saturating_add(event->samples, sample.count);
    uint32_t sum;
    return profile_add_to_sum(profile, sample, &sum, err);
}

static uint32_t hash_sum(const struct profile_sample *sample)
{
    return hash_pair(join(sample->stack, sample->labels), sample->event);
}

void profile_prefetch_sum(const struct profile *profile, const struct profile_sample *sample)
{
    table_prefetch(&profile->sample_index, hash_sum(sample));
}

bool profile_add_to_sum(struct profile *profile, struct profile_sample sample, uint32_t *sum,
                        whet_error *err)
{
    if (sample.event < profile->events.count) {
        uint64_t *weight = &profile->events.data[sample.event].weight;
        *weight = sample.signs ? UINT64_MAX : saturating_add(*weight, sample.weight);
    }
    uint32_t hash = hash_sum(&sample);
    for (struct table_probe p = table_find(&profile->sample_index, hash); table_next(&p, sum);) {
        struct profile_sample *other = &profile->samples.data[*sum];
        if (other->stack == sample.stack && other->labels == sample.labels &&
            other->event == sample.event && other->signs == sample.signs) {
            other->weight = saturating_add(other->weight, sample.weight);
            other->count = saturating_add(other->count, sample.count);
            return true;
        }
    }
    return table_append(&profile->sample_index, hash, &profile->samples, sum, err, sample);
}

bool profile_add_recording(struct profile *profile, struct profile_recording recording,
                           whet_error *err)
{
    recording.times_end = profile->times.count;
    return vec_push(&profile->recordings, err, recording);
}

bool profile_set_frames(struct profile *profile, uint32_t location,
                        const struct profile_frame *frames, size_t count, whet_error *err)
{
    size_t first = profile->frames.count;
    if (count > UINT32_MAX - first)
        return error_set(err, WHET_OVER_LIMIT, "more than %u frames in one profile", UINT32_MAX);
    if (!vec_reserve(&profile->frames, count, err))
        return false;
    for (size_t i = 0; i < count; i++)
        profile->frames.data[profile->frames.count++] = frames[i];
    profile->locations.data[location].first_frame = (uint32_t)first;
    profile->locations.data[location].frame_count = (uint32_t)count;
    return true;
}

bool profile_has_kernel_addresses(const struct profile *profile)
{
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *at = &profile->locations.data[i];
        if (at->address >> 63 ||
            (at->address && profile->mappings.data[at->mapping].kind == PROFILE_KERNEL))
            return true;
    }
    return false;
}

const char *profile_name_unnamed(enum profile_mapping_kind kind, whet_bytes path,
                                 struct arena *arena, whet_error *err)
{
    whet_bytes name = bytes_basename(path);
    if (kind == PROFILE_UNMAPPED || kind == PROFILE_JIT || name.size == 0)
        return PROFILE_UNKNOWN;
    if (name.data[0] == '[')
        return arena_string(arena, name, err);
    char *text = arena_new(arena, char, name.size + sizeof "[]", err);
    if (text) {
        text[0] = '[';
        *(char *)mempcpy(text + 1, name.data, name.size) = ']';
    }
    return text;
}
