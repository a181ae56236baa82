/* SPDX-License-Identifier: MIT
 * Turns the frames of a chunk's stack traces into a profile's functions and locations.
 *
 * async-profiler stores a native frame as a method whose class is named after the library, with
 * the descriptor "()L;". */
#include "formats/jfr/stacks.h"

#include "symbolize/names/java.h"

enum {
    METHOD = 1,
    LINE,
    KIND,
    ROLES,
    RECENT_BITS = 14,
    USUAL_FIELDS = 4, /* Of a frame, in the JDK and in async-profiler. */
};

/* A distinct frame, together with the frames that are inlined into it. */
struct jfr_site {
    uint64_t method, kind; /* Pool keys. */
    uint32_t line;
    uint32_t inner; /* One more than the index of the site inlined into this site, or 0. */
    struct profile_frame frame;
    uint32_t mapping;
    uint32_t location; /* One more than the profile's location; 0 until it is needed. */
    bool is_inlined;
};

/* Caches the site of a frame, by the frame's encoded fields and the site inlined into it. */
struct jfr_recent_frame {
    struct jfr_encoded encoded;
    uint32_t inner, site; /* Each is one more than the index of a site, or 0. */
    uint32_t location;    /* Plus one; 0 for a frame that is inlined into the next. */
    uint32_t next_inner : 31, is_inlined : 1;
};

static bool intern_text(struct jfr_stacks *s, whet_bytes text, uint32_t *id, whet_error *err)
{
    return strings_intern(&s->profile->strings, text, id, err);
}

static bool intern_name(struct jfr_stacks *s, uint32_t *id, whet_error *err)
{
    return intern_text(s, (whet_bytes){s->name.data, s->name.count}, id, err);
}

/* Flight Recorder gives no source file, so the class stands in for the file. */
static bool name_java_frame(struct jfr_stacks *s, whet_bytes class, whet_bytes method,
                            struct profile_frame *frame, uint32_t *name, whet_error *err)
{
    s->name.count = 0;
    return java_append_method(&s->name, class, method, err) && intern_name(s, name, err) &&
           intern_text(s, java_stable_name(class), &frame->file, err);
}

static bool identify_method(struct jfr_stacks *s, whet_bytes descriptor,
                            struct function_identity *out, whet_error *err)
{
    s->name.count = 0;
    return java_append_parameters(&s->name, descriptor, &out->serial, err) &&
           intern_name(s, &out->arguments, err);
}

static bool describe_site(struct jfr_stacks *s, struct jfr_site *site, whet_error *err)
{
    struct jfr_chunk *chunk = s->chunk;
    whet_jfr_value method =
        s->method ? *jfr_pooled(chunk, s->method->type, site->method) : jfr_null;
    whet_jfr_value how = s->kind ? *jfr_pooled(chunk, s->kind->type, site->kind) : jfr_null;
    whet_bytes kind =
        how.kind == WHET_JFR_STRING ? how.string : jfr_get_string(chunk, how, "description");
    whet_bytes name = jfr_get_string(chunk, method, "name");
    whet_bytes class = jfr_get_string(chunk, jfr_get(chunk, method, "type"), "name");
    whet_bytes descriptor = jfr_get_string(chunk, method, "descriptor");
    name = name.size ? name : bytes_of(PROFILE_UNKNOWN);
    bool is_kernel = bytes_is(kind, "Kernel");
    bool is_java =
        class.size && !is_kernel && !bytes_is(kind, "C++") && !bytes_is(descriptor, "()L;");

    struct profile_mapping mapping = {.kind = PROFILE_FILE};
    if (is_kernel) {
        mapping.kind = PROFILE_KERNEL;
        class = bytes_of("[kernel.kallsyms]");
    } else if (is_java && !bytes_is(kind, "Native")) {
        mapping.kind = bytes_is(kind, "Interpreted") ? PROFILE_INTERPRETED : PROFILE_JIT;
    } else if (!class.size) {
        mapping.kind = PROFILE_UNMAPPED;
    }
    site->is_inlined = bytes_is(kind, "Inlined");
    struct profile_function function = {0};
    if (is_java && !(name_java_frame(s, class, name, &site->frame, &function.name, err) &&
                     identify_method(s, descriptor, &function.identity, err)))
        return false;
    if (!is_java && !intern_text(s, name, &function.name, err))
        return false;
    function.system_name = function.name;
    return profile_intern_function(s->profile, function, &site->frame.function, err) &&
           intern_text(s, is_java ? bytes_of(PROFILE_JAVA_PATH) : class, &mapping.path, err) &&
           profile_intern_mapping(s->profile, &mapping, &site->mapping, err);
}

/* Sites of one method and kind differ only in their lines, so only the first is described. */
static bool describe_like_earlier(struct jfr_stacks *s, struct jfr_site *site, whet_error *err)
{
    uint32_t hash = hash_pair(site->method, site->kind), id;
    for (struct table_probe p = table_find(&s->method_index, hash); table_next(&p, &id);) {
        const struct jfr_site *other = &s->sites.data[id];
        if (other->method == site->method && other->kind == site->kind) {
            site->frame = other->frame;
            site->mapping = other->mapping;
            site->is_inlined = other->is_inlined;
            return true;
        }
    }
    return describe_site(s, site, err) && table_add(&s->method_index, hash, s->sites.count, err);
}

static struct jfr_site *find_site(struct jfr_stacks *s, const uint64_t *by_role, uint32_t inner,
                                  whet_error *err)
{
    uint64_t method = by_role[METHOD], kind = by_role[KIND];
    uint32_t line = (uint32_t)by_role[LINE], id;
    uint32_t hash = hash_pair(method + (kind << 56), (uint64_t)inner << 32 | line);
    for (struct table_probe p = table_find(&s->site_index, hash); table_next(&p, &id);) {
        struct jfr_site *site = &s->sites.data[id];
        if (site->method == method && site->kind == kind && site->line == line &&
            site->inner == inner)
            return site;
    }
    struct jfr_site site = {.method = method, .kind = kind, .line = line, .inner = inner};
    if (!describe_like_earlier(s, &site, err))
        return NULL;
    site.frame.line = (int32_t)line > 0 ? line : 0;
    if (!table_append(&s->site_index, hash, &s->sites, &id, err, site))
        return NULL;
    return &s->sites.data[id];
}

static bool intern_location(struct jfr_stacks *s, struct jfr_site *site, whet_error *err)
{
    size_t count = 1;
    for (uint32_t inner = site->inner; inner; inner = s->sites.data[inner - 1].inner)
        count++;
    s->frames.count = 0;
    if (!vec_extend(&s->frames, count, err))
        return false;
    size_t depth = count - 1;
    s->frames.data[depth] = site->frame;
    for (uint32_t inner = site->inner; inner; inner = s->sites.data[inner - 1].inner)
        s->frames.data[--depth] = s->sites.data[inner - 1].frame;
    if (!profile_intern_frames(s->profile, site->mapping, s->frames.data, count, &site->location,
                               err))
        return false;
    site->location++;
    return true;
}

static bool plan_frames(struct jfr_stacks *s, const whet_jfr_type *type, whet_error *err)
{
    if (!jfr_picks_open(&s->picks, s->chunk, type, err))
        return false;
    s->method = jfr_picks_add(&s->picks, "method", true, METHOD);
    s->kind = jfr_picks_add(&s->picks, "type", true, KIND);
    jfr_picks_add(&s->picks, "lineNumber", false, LINE);
    s->picks.count = type->field_count;
    s->sites.count = 0;
    table_clear(&s->site_index);
    table_clear(&s->method_index);
    free(s->recent);
    s->recent = NULL;
    return !jfr_picks_are_integers(&s->picks, 0) ||
           (s->recent = heap_new(struct jfr_recent_frame, 1 << RECENT_BITS, err));
}

/* Reads a frame that is not in the cache, or whose location is not, into `known`. */
static __attribute__((noinline)) bool read_frame(struct jfr_stacks *s, struct cursor *c,
                                                 uint32_t inner, bool is_last,
                                                 struct jfr_recent_frame *known, whet_error *err)
{
    uint64_t by_role[ROLES] = {0};
    jfr_pick(&s->picks, c, by_role);
    struct jfr_site *site = find_site(s, by_role, inner, err);
    if (!site ||
        ((!site->is_inlined || is_last) && !site->location && !intern_location(s, site, err)))
        return false;
    known->inner = inner;
    known->site = (uint32_t)(site - s->sites.data) + 1;
    known->location = site->is_inlined && !is_last ? 0 : site->location;
    known->next_inner =
        site->is_inlined && !is_last && s->inline_frames ? known->site & INT32_MAX : 0;
    known->is_inlined = site->is_inlined;
    return true;
}

/* `fields` is how many integers a frame is, or 0 if it has anything else. */
static ALWAYS_INLINE bool read_frames(struct jfr_stacks *s, struct cursor c, size_t count,
                                      size_t fields, whet_error *err)
{
    struct jfr_recent_frame *recent = s->recent, other = {0};
    uint32_t *locations = s->locations.data, inner = 0;
    size_t depth = 0;
    for (size_t left = count; left-- > 0;) {
        struct jfr_encoded encoded = {{0}};
        size_t size = fields ? jfr_encoded_peek(&c, fields, &encoded) : 0;
        /* The slot does not depend on `inner`, which would chain each frame's load to the last. */
        struct jfr_recent_frame *known =
            size ? &recent[jfr_encoded_slot(encoded, 0, RECENT_BITS)] : &other;
        if (unlikely(inner) && size)
            known = &recent[jfr_encoded_slot(encoded, inner, RECENT_BITS)];
        if (likely(size && known->site && known->inner == inner &&
                   jfr_encoded_equal(known->encoded, encoded) && (left || !known->is_inlined))) {
            c.pos += size;
        } else {
            struct cursor copy = cursor_clone(&c);
            if (!read_frame(s, &copy, inner, left == 0, &other, err))
                return false;
            other.encoded = encoded;
            /* The last frame is a location even if it is inlined, which holds only here. */
            if (size && (left || !other.is_inlined))
                *known = other;
            known = &other;
            cursor_assign(&c, copy);
        }
        locations[depth] = known->location - 1;
        depth += known->location != 0;
        inner = known->next_inner;
    }
    s->locations.count = depth;
    return true;
}

/* The entry's bytes were checked when its pool was indexed. */
static bool collect_locations(struct jfr_stacks *s, const whet_jfr_type *type,
                              const struct jfr_entry *trace, whet_error *err)
{
    if (type != s->trace_type) {
        s->trace_type = type;
        s->trace_frames = jfr_find_field(type, bytes_of("frames"));
    }
    const struct jfr_field *field = s->trace_frames;
    if (!field || !field->is_array || field->is_pooled || field->type->storage != JFR_FIELDS)
        return true;
    struct cursor c = jfr_cursor(trace->bytes);
    jfr_skip_to(&c, type, field);
    size_t count = jfr_count(&c);
    if ((s->picks.type != field->type && !plan_frames(s, field->type, err)) ||
        !vec_reserve(&s->locations, count, err))
        return false;
    if (s->recent && s->picks.count == USUAL_FIELDS)
        return read_frames(s, c, count, USUAL_FIELDS, err);
    return read_frames(s, c, count, s->recent ? s->picks.count : 0, err);
}

/* A location that is only a name, such as "[truncated]" or a class. */
static bool intern_marker(struct jfr_stacks *s, whet_bytes name, uint32_t *location,
                          whet_error *err)
{
    struct profile_frame frame = {0};
    return profile_intern_named_function(s->profile, name, &frame.function, err) &&
           profile_intern_frames(s->profile, 0, &frame, 1, location, err);
}

bool jfr_stacks_add_path(struct jfr_stacks *s, const whet_jfr_type *type,
                         const struct jfr_entry *trace, struct stack_batch *batch, whet_error *err)
{
    uint32_t root;
    s->locations.count = 0;
    if (trace && type->storage == JFR_FIELDS && !collect_locations(s, type, trace, err))
        return false;
    bool is_cut = s->locations.count &&
                  jfr_get_integer(s->chunk, jfr_object(type, trace->bytes), "truncated", false);
    whet_bytes marker = bytes_of(is_cut ? PROFILE_TRUNCATED : PROFILE_UNKNOWN);
    if ((is_cut || s->locations.count == 0) &&
        (!intern_marker(s, marker, &root, err) || !vec_push(&s->locations, err, root)))
        return false;
    return stack_batch_add_inverted(batch, s->locations.data, s->locations.count, err);
}

bool jfr_stacks_add_class(struct jfr_stacks *s, whet_jfr_value class, uint32_t *stack,
                          whet_error *err)
{
    struct java_type type = java_class_type(jfr_get_string(s->chunk, class, "name"));
    type.name = java_stable_name(type.name);
    uint32_t location;
    s->name.count = 0;
    return type.name.size == 0 ||
           (java_append_type(&s->name, type, err) &&
            intern_marker(s, (whet_bytes){s->name.data, s->name.count}, &location, err) &&
            profile_intern_stack(s->profile, *stack, location, stack, err));
}

bool jfr_stacks_labels(struct jfr_stacks *s, whet_jfr_value thread, uint32_t *id, whet_error *err)
{
    whet_bytes name = jfr_get_string(s->chunk, thread, "javaName");
    name = name.size ? name : jfr_get_string(s->chunk, thread, "osName");
    if (!name.size && jfr_get_integer(s->chunk, thread, "virtual", false))
        name = bytes_of("[virtual]");
    int64_t tid = jfr_get_integer(s->chunk, thread, "osThreadId", 0);
    struct profile_task task = {.tid = tid > 0 ? (uint32_t)tid : 0, .has_whole_names = true};
    return intern_text(s, bytes_of("java"), &task.process, err) &&
           intern_text(s, name, &task.thread, err) &&
           profile_intern_task(s->profile, task, id, err);
}

void jfr_stacks_free(struct jfr_stacks *s)
{
    vec_free(&s->sites);
    table_free(&s->site_index);
    table_free(&s->method_index);
    free(s->recent);
    vec_free(&s->frames);
    vec_free(&s->locations);
    vec_free(&s->name);
}
