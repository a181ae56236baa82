/* SPDX-License-Identifier: MIT
 * Interns the code that a pprof file refers to. A location without lines keeps its offset in its
 * binary, so that profile_symbolize() can name it. */
#include "formats/pprof/file.h"

#include "base/scan.h"
#include "symbolize/kernel/module.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/language.h"

bool pprof_places_string(struct pprof_places *p, uint64_t index, uint32_t *id, whet_error *err)
{
    if (index >= p->file->strings.count)
        return error_set(err, WHET_MALFORMED, "%s: it refers to string %llu, but has %zu",
                         p->file->name, (unsigned long long)index, p->file->strings.count);
    if (index && !p->strings[index] &&
        !strings_intern(&p->profile->strings, p->file->strings.data[index], &p->strings[index],
                        err))
        return false;
    *id = p->strings[index];
    return true;
}

bool pprof_places_value_type(struct pprof_places *p, whet_bytes message, uint32_t *type,
                             uint32_t *unit, whet_error *err)
{
    struct pprof_numbers n;
    return pprof_read_numbers(p->file, message, &n, err) &&
           pprof_places_string(p, n.of[VALUE_TYPE], type, err) &&
           pprof_places_string(p, n.of[VALUE_UNIT], unit, err);
}

/* Reads a mapping or a function, by pprof's field numbers. */
static bool read_item(const struct pprof_places *p, const struct pprof_item *item,
                      struct pprof_numbers *n, whet_error *err)
{
    if (!pprof_read_numbers(p->file, item->message, n, err))
        return false;
    if (p->file->is_otlp)
        memmove(n->of + 1, n->of, sizeof n->of - sizeof *n->of);
    return true;
}

static bool add_pattern(struct pprof_places *p, unsigned field, struct patterns *to,
                        whet_error *err)
{
    uint32_t id;
    CLEANUP(arena_free) struct arena arena = {0};
    if (!pprof_places_string(p, p->file->numbers.of[field], &id, err))
        return false;
    whet_bytes text = profile_string(p->profile, id);
    /* The C library takes time and memory without bound to compile nested repetition counts. */
    if (text.size > 4096 || memchr(text.data, '{', text.size))
        return error_set(err, WHET_MALFORMED, "it is too long, or counts repetitions");
    const char *whole = arena_format(&arena, err, "^(%.*s)$", BYTES(text));
    return whole && (!id || patterns_add(to, whole, err));
}

/* Among files that are merged, most strings are the profile's already. */
static void find_known_strings(struct pprof_places *p)
{
    struct strings_query queries[128];
    for (size_t done = 0, count; done < p->file->strings.count; done += count) {
        count = MIN(p->file->strings.count - done, COUNT_OF(queries));
        for (size_t i = 0; i < count; i++) {
            whet_bytes text = p->file->strings.data[done + i];
            queries[i] = (struct strings_query){
                .text = text.data, .size = (uint32_t)text.size, .hash = hash_bytes(text)};
        }
        strings_find_all(&p->profile->strings, queries, count, p->strings + done);
    }
    p->strings[0] = 0;
}

bool pprof_places_open(struct pprof_places *p, const whet_warnings *warnings, whet_error *err)
{
    if (!(p->strings = heap_new(uint32_t, p->file->strings.count, err)) ||
        !(p->shifts = heap_new(uint64_t, p->file->mappings.list.count, err)) ||
        !(p->cuts = heap_new(uint8_t, p->file->locations.list.count, err)))
        return false;
    if (p->profile->recordings.count)
        find_known_strings(p);
    if (add_pattern(p, PPROF_KEEP_FRAMES, &p->keep, err) &&
        add_pattern(p, PPROF_DROP_FRAMES, &p->drop, err))
        return true;
    warning(warnings, "%s: its pattern of frames to drop was not used: %s", p->file->name,
            err->message);
    return err->status == WHET_MALFORMED;
}

void pprof_places_free(struct pprof_places *p)
{
    free(p->strings);
    free(p->shifts);
    free(p->cuts);
    patterns_free(&p->drop);
    patterns_free(&p->keep);
    vec_free(&p->frames);
    vec_free(&p->batch_frames);
    vec_free(&p->functions);
    vec_free(&p->scratch);
}

static enum profile_mapping_kind kind_of(whet_bytes path, uint64_t limit)
{
    if (bytes_starts_with(path, "[kernel"))
        return PROFILE_KERNEL;
    enum language language = language_of_module(path);
    if (language != LANGUAGE_NATIVE)
        return language == LANGUAGE_PYTHON ? PROFILE_INTERPRETED : PROFILE_JIT;
    /* Only the address tells a kernel module's "[NAME]" from "[vdso]". */
    if (kernel_module_name(path).size && limit >> 63 && !bytes_is(path, "[vsyscall]"))
        return PROFILE_KERNEL;
    return path.size ? PROFILE_FILE : PROFILE_UNMAPPED;
}

static bool parse_build_id(whet_bytes text, struct build_id *out)
{
    struct build_id id = {0};
    uint64_t byte;
    for (; text.size >= 2 && id.size < BUILD_ID_MAX; text = bytes_from(text, 2)) {
        if (!text_is_hex((whet_bytes){text.data, 2}, &byte))
            return false;
        id.bytes[id.size++] = (uint8_t)byte;
    }
    *out = text.size ? *out : id;
    return text.size == 0;
}

/* Only a mapping of whole pages can have come from a loader. Its end is no evidence, since pprof's
 * tools join a file's adjacent mappings. */
static struct elf_evidence evidence_of(const struct pprof_numbers *n)
{
    const uint64_t page = 4096;
    bool is_loaded =
        n->of[MAPPING_START] && n->of[MAPPING_LIMIT] > n->of[MAPPING_START] &&
        (n->of[MAPPING_START] | n->of[MAPPING_LIMIT] | n->of[MAPPING_OFFSET]) % page == 0;
    return is_loaded ? (struct elf_evidence){.offset = n->of[MAPPING_OFFSET], .size = page}
                     : (struct elf_evidence){0};
}

static bool intern_mapping(struct pprof_places *p, struct pprof_item *item, whet_error *err)
{
    if (item->interned)
        return true;
    size_t index = (size_t)(item - p->file->mappings.list.data);
    struct pprof_numbers n;
    struct profile_mapping mapping = {0};
    if (!read_item(p, item, &n, err) ||
        !pprof_places_string(p, n.of[MAPPING_PATH], &mapping.path, err))
        return false;
    struct pprof_mapping_facts facts = {.has_functions = n.of[MAPPING_HAS_FUNCTIONS]};
    if (p->facts)
        facts = p->facts[index];
    else if (!pprof_places_string(p, n.of[MAPPING_BUILD_ID], &facts.build_id, err))
        return false;
    mapping.kind = kind_of(profile_string(p->profile, mapping.path), n.of[MAPPING_LIMIT]);
    if (mapping.kind == PROFILE_FILE)
        p->shifts[index] = n.of[MAPPING_OFFSET] - n.of[MAPPING_START];
    if (!parse_build_id(profile_string(p->profile, facts.build_id), &mapping.build_id))
        mapping.other_id = facts.build_id;
    if (mapping.build_id.size && mapping.kind == PROFILE_FILE && !facts.has_functions)
        mapping.evidence = evidence_of(&n);
    bool ok = profile_intern_mapping(p->profile, &mapping, &item->interned, err);
    item->interned++;
    return ok;
}

bool pprof_places_main_mapping(struct pprof_places *p, uint32_t *id, whet_error *err)
{
    struct pprof_item *first = p->file->mappings.list.data;
    bool ok = !first || intern_mapping(p, first, err);
    *id = ok && first ? first->interned - 1 : 0;
    return ok;
}

/* Static functions in several C files may share a name, so a plain name needs its file. */
static bool find_defining_file(struct pprof_places *p, whet_bytes name, uint32_t file,
                               struct profile_function *function, whet_error *err)
{
    if (!file || name.size == 0 || is_mangled(name) || strpbrk((const char *)name.data, ".:[?"))
        return true;
    /* Folders are left out, since they differ between the builds of merged profiles. */
    return strings_intern(&p->profile->strings, bytes_basename(profile_string(p->profile, file)),
                          &function->identity.file, err);
}

static bool intern_function(struct pprof_places *p, struct pprof_item *item, whet_error *err)
{
    struct pprof_numbers n;
    struct profile_function function = {0};
    struct profile_frame frame = {0};
    if (!read_item(p, item, &n, err) ||
        !pprof_places_string(p, n.of[FUNCTION_NAME], &function.name, err) ||
        !pprof_places_string(p, n.of[FUNCTION_SYSTEM_NAME], &function.system_name, err) ||
        !pprof_places_string(p, n.of[FUNCTION_FILE], &frame.file, err))
        return false;
    function.start_line = (uint32_t)n.of[FUNCTION_START_LINE];
    whet_bytes name =
        profile_string(p->profile, function.name ? function.name : function.system_name);
    if (is_mangled(name) && !function.system_name)
        function.system_name = function.name;
    if (!find_defining_file(p, name, frame.file, &function, err))
        return false;
    if ((!function.name || is_mangled(name)) &&
        !(demangle(name.size ? name : bytes_of(PROFILE_UNKNOWN), &p->scratch, &name, err) &&
          strings_intern(&p->profile->strings, name, &function.name, err)))
        return false;
    item->interned = (uint32_t)p->functions.count + 1;
    return profile_intern_function(p->profile, function, &frame.function, err) &&
           vec_push(&p->functions, err, frame);
}

static bool add_frame(struct pprof_places *p, whet_bytes line, whet_error *err)
{
    uint64_t id = 0, number = 0, column = 0;
    struct cursor c = cursor_open(line, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);) {
        id = f.number == LINE_FUNCTION ? f.value : id;
        number = f.number == LINE_NUMBER ? f.value : number;
        column = f.number == LINE_COLUMN ? f.value : column;
    }
    if (c.failed)
        return pprof_malformed(p->file, line.data, "a message is damaged", err);
    struct pprof_item *function = pprof_find(&p->file->functions, id);
    if (!function)
        return !id || pprof_malformed(p->file, line.data, "a line's function is missing", err);
    if (!function->interned && !intern_function(p, function, err))
        return false;
    struct profile_frame frame = p->functions.data[function->interned - 1];
    frame.line = number <= UINT32_MAX ? (uint32_t)number : 0;
    frame.column = column <= UINT32_MAX ? (uint32_t)column : 0;
    return vec_push(&p->frames, err, frame);
}

static whet_bytes without_arguments(whet_bytes name)
{
    for (whet_bytes rest = name; rest.size;)
        if (rest.data[0] == '(' && !scan_text(&rest, "(anonymous namespace)"))
            return (whet_bytes){name.data, name.size - rest.size};
        else if (!scan_text(&rest, "operator()"))
            rest = bytes_from(rest, 1);
    return name;
}

/* Counts frames from the outermost, up to the first that the file asks to drop. */
static size_t count_kept(const struct pprof_places *p)
{
    for (size_t kept = 0; p->drop.items.count && kept < p->frames.count; kept++) {
        uint32_t function = p->frames.data[p->frames.count - 1 - kept].function;
        whet_bytes name = without_arguments(
            profile_string(p->profile, p->profile->functions.data[function].name));
        if (patterns_match(&p->drop, name) && !patterns_match(&p->keep, name))
            return kept;
    }
    return p->frames.count;
}

/* Only files are symbolized: this machine's kernel and perf maps say nothing about another's. */
static bool add_unnamed_frame(struct pprof_places *p, const struct profile_mapping *mapping,
                              whet_error *err)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *name =
        profile_name_unnamed(mapping->kind, profile_string(p->profile, mapping->path), &arena, err);
    struct profile_frame frame = {0};
    return name &&
           profile_intern_named_function(p->profile, bytes_of(name), &frame.function, err) &&
           vec_push(&p->frames, err, frame);
}

/* Fills `frames`, and the address and mapping of `place`. */
static bool read_location(struct pprof_places *p, const struct pprof_item *item,
                          struct profile_location *place, whet_error *err)
{
    uint64_t mapping_id = 0;
    p->frames.count = 0;
    struct cursor c = cursor_open(item->message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);) {
        uint64_t field = f.number + p->file->is_otlp;
        if (field == LOCATION_MAPPING)
            mapping_id = f.value;
        else if (field == LOCATION_ADDRESS)
            place->address = f.value;
        else if (field == LOCATION_LINE && !add_frame(p, f.bytes, err))
            return false;
    }
    struct pprof_item *mapping = pprof_find(&p->file->mappings, mapping_id);
    if (!mapping)
        return !mapping_id || !p->file->is_otlp ||
               pprof_malformed(p->file, item->message.data, "a location's mapping is missing", err);
    if (!intern_mapping(p, mapping, err))
        return false;
    place->mapping = mapping->interned - 1;
    if (place->address)
        place->address += p->shifts[mapping - p->file->mappings.list.data];
    return true;
}

/* Leaves the location's frames in `frames`, of which `place` then has the part to keep. */
static bool describe_location(struct pprof_places *p, struct pprof_item *item,
                              const struct profile_mapping *runtime, struct profile_location *out,
                              whet_error *err)
{
    struct profile_location place = {0};
    if (!read_location(p, item, &place, err))
        return false;
    enum profile_mapping_kind kind = p->profile->mappings.data[place.mapping].kind;
    if (runtime && (kind == PROFILE_UNMAPPED || kind == PROFILE_FILE) &&
        !profile_intern_mapping(p->profile, runtime, &place.mapping, err))
        return false;
    const struct profile_mapping *own = &p->profile->mappings.data[place.mapping];
    if (!p->frames.count && own->kind != PROFILE_FILE && !add_unnamed_frame(p, own, err))
        return false;
    size_t all = p->frames.count, count = count_kept(p);
    if (count < all)
        p->cuts[item - p->file->locations.list.data] = count ? PPROF_CUT_WITHIN : PPROF_CUT_BEFORE;
    if (!p->inline_frames)
        count = 1;
    else if (count == 0)
        count = all;
    place.frame_count = all ? (uint32_t)count : 0;
    place.first_frame = (uint32_t)all - place.frame_count;
    *out = place;
    return true;
}

static bool intern_location(struct pprof_places *p, struct pprof_item *item,
                            struct profile_location place, const struct profile_frame *frames,
                            whet_error *err)
{
    bool ok = place.frame_count ? profile_intern_frames_at(p->profile, place.mapping, place.address,
                                                           frames + place.first_frame,
                                                           place.frame_count, &item->interned, err)
                                : profile_intern_address(p->profile, place.mapping, place.address,
                                                         &item->interned, err);
    item->interned++;
    return ok;
}

bool pprof_places_location(struct pprof_places *p, struct pprof_item *item,
                           const struct profile_mapping *runtime, whet_error *err)
{
    struct profile_location place;
    return describe_location(p, item, runtime, &place, err) &&
           intern_location(p, item, place, p->frames.data, err);
}

bool pprof_places_locations(struct pprof_places *p, const uint32_t *indexes, size_t count,
                            whet_error *err)
{
    struct pprof_item *items = p->file->locations.list.data;
    struct profile_location places[PPROF_LOCATIONS_AT_ONCE];
    if (count == 0)
        return true;
    p->batch_frames.count = 0;
    for (size_t i = 0; i < count; i++)
        prefetch(&items[indexes[i]]);
    for (size_t i = 0; i < count; i++)
        prefetch(items[indexes[i]].message.data);
    for (size_t i = 0; i < count; i++) {
        if (!describe_location(p, &items[indexes[i]], NULL, &places[i], err))
            return false;
        uint32_t first = places[i].first_frame;
        places[i].first_frame = (uint32_t)p->batch_frames.count;
        for (uint32_t k = 0; k < places[i].frame_count; k++)
            if (!vec_push(&p->batch_frames, err, p->frames.data[first + k]))
                return false;
    }
    profile_prefetch_locations(p->profile, places, count, p->batch_frames.data);
    for (size_t i = 0; i < count; i++)
        if (!intern_location(p, &items[indexes[i]], places[i], p->batch_frames.data, err))
            return false;
    return true;
}
