/* SPDX-License-Identifier: MIT
 * async-profiler stores a native frame as a method whose class is named after the library, with
 * the descriptor "()L;". */
#include "formats/jfr/traces.h"

#include "symbolize/names/java.h"

enum {
    METHOD = 1,
    LINE,
    KIND,
    ROLES,
    RECENT_BITS = 14,
    USUAL_FIELDS = 4, /* Of a frame, in the JDK and in async-profiler. */
};

/* A frame's site, and the depth of the location that it is inlined into. */
struct jfr_inlining {
    uint32_t site, depth;
};

/* A frame on its own, without those that it is inlined into. */
struct jfr_frame {
    uint32_t site : 31, is_inlined : 1;
    uint32_t tail; /* The bytes from its start to the end of its trace. */
};

struct jfr_recent_frame {
    struct jfr_encoded encoded;
    uint32_t site; /* Plus one; 0 in a free slot. */
    bool is_inlined;
};

static bool keep_name(struct jfr_traces *t, whet_bytes *kept, whet_error *err)
{
    const char *copy =
        arena_string(&t->chunk->arena, (whet_bytes){t->name.data, t->name.count}, err);
    *kept = (whet_bytes){(const uint8_t *)copy, t->name.count};
    t->name.count = 0;
    return copy != NULL;
}

static bool describe_method(struct jfr_traces *t, struct jfr_method *out, whet_error *err)
{
    struct jfr_chunk *chunk = t->chunk;
    whet_jfr_value method = t->method ? *jfr_pooled(chunk, t->method->type, out->key) : jfr_null;
    whet_jfr_value how = t->kind ? *jfr_pooled(chunk, t->kind->type, out->kind) : jfr_null;
    whet_bytes kind =
        how.kind == WHET_JFR_STRING ? how.string : jfr_get_string(chunk, how, "description");
    whet_bytes name = jfr_get_string(chunk, method, "name");
    whet_bytes class = jfr_get_string(chunk, jfr_get(chunk, method, "type"), "name");
    whet_bytes descriptor = jfr_get_string(chunk, method, "descriptor");
    bool is_kernel = bytes_is(kind, "Kernel");
    bool is_java =
        class.size && !is_kernel && !bytes_is(kind, "C++") && !bytes_is(descriptor, "()L;");

    out->name = name.size ? name : bytes_of(PROFILE_UNKNOWN);
    out->module = class;
    out->mapping = class.size ? PROFILE_FILE : PROFILE_UNMAPPED;
    out->is_inlined = bytes_is(kind, "Inlined");
    if (is_kernel) {
        out->mapping = PROFILE_KERNEL;
        out->module = bytes_of("[kernel.kallsyms]");
    }
    if (!is_java)
        return true;
    if (!bytes_is(kind, "Native"))
        out->mapping = bytes_is(kind, "Interpreted") ? PROFILE_INTERPRETED : PROFILE_JIT;
    out->module = bytes_of(PROFILE_JAVA_PATH);
    /* Flight Recorder gives no source file, so the class stands in for the file. */
    out->file = java_stable_name(class);
    return java_append_method(&t->name, class, out->name, err) && keep_name(t, &out->name, err) &&
           java_append_parameters(&t->name, descriptor, &out->serial, err) &&
           keep_name(t, &out->arguments, err);
}

static bool find_method(struct jfr_traces *t, uint64_t key, uint64_t kind, uint32_t *id,
                        whet_error *err)
{
    uint32_t hash = hash_pair(key, kind);
    for (struct table_probe p = table_find(&t->method_index, hash); table_next(&p, id);)
        if (t->methods.data[*id].key == key && t->methods.data[*id].kind == kind)
            return true;
    struct jfr_method method = {.key = key, .kind = kind};
    return describe_method(t, &method, err) &&
           table_append(&t->method_index, hash, &t->methods, id, err, method);
}

static bool find_site(struct jfr_traces *t, struct jfr_site site, uint32_t *id, whet_error *err)
{
    uint32_t hash = hash_pair(site.method, (uint64_t)site.outer << 32 | site.line);
    for (struct table_probe p = table_find(&t->site_index, hash); table_next(&p, id);) {
        const struct jfr_site *other = &t->sites.data[*id];
        if (other->method == site.method && other->line == site.line && other->outer == site.outer)
            return true;
    }
    return table_append(&t->site_index, hash, &t->sites, id, err, site);
}

static bool plan_frames(struct jfr_traces *t, const whet_jfr_type *type, whet_error *err)
{
    if (!jfr_picks_open(&t->picks, t->chunk, type, err))
        return false;
    t->method = jfr_picks_add(&t->picks, "method", true, METHOD);
    t->kind = jfr_picks_add(&t->picks, "type", true, KIND);
    jfr_picks_add(&t->picks, "lineNumber", false, LINE);
    t->picks.count = type->field_count;
    table_clear(&t->method_index);
    free(t->recent);
    t->recent = NULL;
    t->frames.count = 0;
    return !jfr_picks_are_integers(&t->picks) ||
           (t->recent = heap_new(struct jfr_recent_frame, 1 << RECENT_BITS, err));
}

/* Reads a frame that is not in the cache into `known`. */
static __attribute__((noinline)) bool read_frame(struct jfr_traces *t, struct cursor *c,
                                                 struct jfr_recent_frame *known, whet_error *err)
{
    uint64_t by_role[ROLES] = {0};
    jfr_pick(&t->picks, c, by_role);
    uint32_t line = (uint32_t)by_role[LINE], id;
    struct jfr_site site = {.line = (int32_t)line > 0 ? line : 0};
    if (!find_method(t, by_role[METHOD], by_role[KIND], &site.method, err) ||
        !find_site(t, site, &id, err))
        return false;
    known->site = id + 1;
    known->is_inlined = t->methods.data[site.method].is_inlined;
    return true;
}

/* How many of the previous trace's outer frames have the bytes with which this one ends. */
static size_t count_same_frames(const struct jfr_traces *t, whet_bytes bytes, size_t most)
{
    size_t size = vector_common_suffix(bytes, t->last_bytes), count = 0;
    for (most = MIN(most, t->frames.count); count < most && t->frames.data[count].tail <= size;)
        count++;
    return count;
}

/* Fills `frames`. `fields` is how many integers a frame is, or 0 if it has anything else. */
static ALWAYS_INLINE bool read_frames(struct jfr_traces *t, struct cursor c, size_t count,
                                      size_t fields, whet_error *err)
{
    struct jfr_recent_frame *recent = t->recent, other;
    struct jfr_frame *frames = t->frames.data;
    whet_bytes bytes = {c.pos, cursor_left(&c)};
    size_t same = count_same_frames(t, bytes, count);
    t->frames.count = count;
    t->last_bytes = bytes.size <= UINT32_MAX ? bytes : (whet_bytes){0};
    for (size_t left = count; left > 0; left--) {
        size_t tail = cursor_left(&c);
        /* Equal bytes are equal frames only if both traces have a frame start there. */
        if (left == same && frames[left - 1].tail == tail)
            break;
        struct jfr_encoded encoded = {{0}};
        size_t size = fields ? jfr_encoded_peek(&c, fields, &encoded) : 0;
        struct jfr_recent_frame *known =
            size ? &recent[jfr_encoded_slot(encoded, RECENT_BITS)] : &other;
        if (likely(size && known->site && jfr_encoded_equal(known->encoded, encoded))) {
            c.pos += size;
        } else {
            struct cursor copy = cursor_clone(&c);
            if (!read_frame(t, &copy, known, err))
                return false;
            known->encoded = encoded;
            cursor_assign(&c, copy);
        }
        frames[left - 1] = (struct jfr_frame){.site = (known->site - 1) & INT32_MAX,
                                              .is_inlined = known->is_inlined,
                                              .tail = (uint32_t)tail};
    }
    return true;
}

/* Fills `current` from `frames`. Whether a frame is inlined is hard to predict, so the first pass
 * only notes where those are. The outermost frame is a location even if it is inlined. */
static bool join_inlined(struct jfr_traces *t, whet_error *err)
{
    const struct jfr_frame *frames = t->frames.data;
    uint32_t *sites = t->current.data;
    struct jfr_inlining *inlinings = t->inlinings.data;
    uint32_t depth = 1, count = 0;
    sites[0] = frames[0].site;
    for (size_t i = 1; i < t->frames.count; i++) {
        sites[depth] = frames[i].site;
        inlinings[count] = (struct jfr_inlining){.site = frames[i].site, .depth = depth - 1};
        count += frames[i].is_inlined;
        depth += !frames[i].is_inlined;
    }
    t->current.count = depth;
    for (uint32_t i = 0; t->inline_frames && i < count; i++) {
        uint32_t *outer = &sites[inlinings[i].depth];
        struct jfr_site site = t->sites.data[inlinings[i].site];
        if (!find_site(
                t, (struct jfr_site){.method = site.method, .line = site.line, .outer = *outer + 1},
                outer, err))
            return false;
    }
    return true;
}

/* The entry's bytes were checked when its pool was indexed. */
static bool collect_sites(struct jfr_traces *t, const whet_jfr_type *type,
                          const struct jfr_entry *trace, whet_error *err)
{
    if (type != t->trace_type) {
        t->trace_type = type;
        t->frames_field = jfr_find_field(type, bytes_of("frames"));
        t->truncated = jfr_find_field(type, bytes_of("truncated"));
    }
    const struct jfr_field *field = t->frames_field;
    if (!field || !field->is_array || field->is_pooled || field->type->storage != JFR_FIELDS)
        return true;
    struct cursor c = jfr_cursor(trace->bytes);
    jfr_skip_to(&c, type, field);
    size_t count = jfr_count(&c);
    if (count >= UINT32_MAX)
        return error_set(err, WHET_OVER_LIMIT, "more than %u frames in one stack", UINT32_MAX);
    if (count == 0)
        return true;
    if ((t->picks.type != field->type && !plan_frames(t, field->type, err)) ||
        !vec_reserve(&t->frames, count, err) || !vec_reserve(&t->inlinings, count, err) ||
        !vec_reserve(&t->current, count + 1, err))
        return false;
    bool ok = t->recent && t->picks.count == USUAL_FIELDS
                  ? read_frames(t, c, count, USUAL_FIELDS, err)
                  : read_frames(t, c, count, t->recent ? t->picks.count : 0, err);
    return ok && join_inlined(t, err);
}

static bool is_truncated(struct jfr_traces *t, const struct jfr_entry *trace)
{
    whet_jfr_value room, object = jfr_object(t->trace_type, trace->bytes);
    const whet_jfr_value *value =
        t->truncated ? jfr_field_value(t->chunk, &object, t->truncated, &room) : &jfr_null;
    return (value->kind == WHET_JFR_INTEGER || value->kind == WHET_JFR_BOOLEAN) && value->integer;
}

/* Gives the current trace an outermost site that is only a name. `*site` keeps that, plus one. */
static bool add_root(struct jfr_traces *t, const char *name, uint32_t *site, whet_error *err)
{
    if (!*site) {
        struct jfr_site root = {.method = (uint32_t)t->methods.count};
        if (!vec_push(&t->methods, err, (struct jfr_method){.name = bytes_of(name)}) ||
            !vec_push(&t->sites, err, root))
            return false;
        *site = (uint32_t)t->sites.count;
    }
    if (!vec_reserve(&t->current, 1, err))
        return false;
    memmove(t->current.data + 1, t->current.data, t->current.count++ * sizeof *t->current.data);
    t->current.data[0] = *site - 1;
    return true;
}

static bool add_path(struct jfr_traces *t, whet_error *err)
{
    struct jfr_site_list now = t->current, before = t->previous;
    size_t shared = 0;
    for (size_t most = MIN(now.count, before.count); shared < most; shared++)
        if (now.data[shared] != before.data[shared])
            break;
    struct jfr_path path = {.depth = (uint32_t)now.count, .shared = (uint32_t)shared};
    if (!vec_push(&t->paths, err, path) || !vec_reserve(&t->steps, now.count - shared, err))
        return false;
    uint32_t *step = t->steps.data + t->steps.count;
    struct jfr_site *sites = t->sites.data;
    for (size_t i = shared; i < now.count; i++) {
        *step++ = now.data[i];
        sites[now.data[i]].is_location = true;
    }
    t->steps.count += now.count - shared;
    t->previous = now;
    t->current = before;
    return true;
}

bool jfr_traces_add(struct jfr_traces *t, const whet_jfr_type *type, struct jfr_entry *trace,
                    uint32_t *path, whet_error *err)
{
    if (trace && trace->note) {
        *path = trace->note - 1;
        return true;
    }
    *path = (uint32_t)t->paths.count;
    t->current.count = 0;
    if (trace) {
        trace->note = *path + 1;
        if (type->storage == JFR_FIELDS && !collect_sites(t, type, trace, err))
            return false;
    }
    if (!trace || t->current.count == 0)
        return add_root(t, PROFILE_UNKNOWN, &t->unknown_site, err) && add_path(t, err);
    return (!is_truncated(t, trace) || add_root(t, PROFILE_TRUNCATED, &t->truncated_site, err)) &&
           add_path(t, err);
}

void jfr_traces_finish(struct jfr_traces *t)
{
    table_free(&t->method_index);
    table_free(&t->site_index);
    free(t->recent);
    t->recent = NULL;
    vec_free(&t->frames);
    vec_free(&t->inlinings);
    vec_free(&t->current);
    vec_free(&t->previous);
    vec_free(&t->name);
}

void jfr_traces_free(struct jfr_traces *t)
{
    jfr_traces_finish(t);
    vec_free(&t->methods);
    vec_free(&t->sites);
    vec_free(&t->paths);
    vec_free(&t->steps);
}
