/* SPDX-License-Identifier: MIT
 * A batch of requests becomes one lookup for each object; replies keep the requests' order. */
#include "symbolize/reply/session.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "symbolize/reply/serve.h"

struct session_object {
    const char *name;
    const struct elf *elf;
    whet_symbolizer *symbolizer; /* NULL if the object could not be opened. */
    /* The addresses that the current batch asks about, and their frames. */
    VEC(uint64_t) addresses;
    whet_frames *frames;
};

struct pending {
    struct reply reply;
    uint32_t object;     /* 0 for a request that was not understood. */
    size_t first, count; /* The request's range of the object's addresses. */
};

/* Why a file cannot be opened, in llvm-symbolizer's words where it has any. */
static const char *explain_refusal(const char *path, const whet_error *why)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return strerror(errno);
    if (S_ISDIR(status.st_mode))
        return strerror(EISDIR);
    whet_error err;
    char start[SELFMAG] = {0};
    size_t size;
    AUTO_CLOSE int fd = file_open(path, &err);
    if (fd >= 0 && file_read_at(fd, path, start, sizeof start, 0, &size, &err) &&
        memcmp(start, ELFMAG, SELFMAG) != 0)
        return "The file was not recognized as a valid object file";
    return why->message;
}

static bool find_by_build_id(const struct symbolize_session *s, const char *digits,
                             struct elf_found *found, whet_error *err)
{
    uint8_t bytes[64];
    whet_bytes id = {bytes, MIN(strlen(digits) / 2, sizeof bytes)};
    for (size_t i = 0; i < id.size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    for (size_t i = 0; i < s->debug_dir_count; i++)
        if (!elf_find_debug_file_by_id(&(struct elf_search){.debug_dir = s->debug_dirs[i]}, id,
                                       found, err))
            return false;
    return elf_find_debug_file_by_id(&s->setup.search, id, found, err);
}

/* A client may append ":ARCHITECTURE" to the path. An ELF file has only one, so it is ignored. */
static bool find_by_path(const char *path, struct elf_found *found, whet_error *err)
{
    if (!elf_open_if_usable(path, found, err))
        return false;
    const char *colon = strrchr(path, ':');
    if (found->elf || !colon || access(path, F_OK) == 0)
        return true;
    char plain[PATH_MAX];
    return snprintf(plain, sizeof plain, "%.*s", (int)(colon - path), path) >= PATH_MAX ||
           elf_open_if_usable(plain, found, err);
}

/* struct elf_search takes one folder, so this picks the first that has the debug file. */
static bool choose_debug_dir(const struct symbolize_session *s, struct elf *elf, const char **dir,
                             whet_error *err)
{
    struct elf_found found = {0};
    *dir = NULL;
    for (size_t i = 0; i < s->debug_dir_count && !found.elf; i++) {
        *dir = s->debug_dirs[i];
        if (i + 1 < s->debug_dir_count &&
            !elf_find_debug_file(&(struct elf_search){.debug_dir = *dir}, elf, elf->path, &found,
                                 err))
            return false;
    }
    elf_close(found.elf);
    return true;
}

/* If the object cannot be opened, sets `*problem` and returns true. */
static bool open_object(struct symbolize_session *s, struct session_object *object,
                        bool is_build_id, const char **problem, whet_error *err)
{
    struct elf_found found = {0};
    if (is_build_id && !find_by_build_id(s, object->name, &found, err))
        return false;
    if (!is_build_id && !find_by_path(object->name, &found, err))
        return false;
    struct elf *elf = found.elf;
    if (elf) {
        struct symbolizer_setup setup = s->setup;
        if (!choose_debug_dir(s, elf, &setup.search.debug_dir, err)) {
            elf_close(elf);
            return false;
        }
        object->elf = elf;
        object->symbolizer = symbolizer_open(elf, elf->path, &setup, err);
        return object->symbolizer != NULL;
    }
    const char *why =
        is_build_id ? "could not find build ID" : explain_refusal(object->name, &found.why);
    if (s->format.style != STYLE_JSON)
        s->complain(object->name, why);
    return (*problem = arena_string(&s->arena, bytes_of(why), err)) != NULL;
}

/* Sets `p->object` and the reply's module. Only the first request for an object reports a failure
 * to open it. */
static bool find_object(struct symbolize_session *s, whet_bytes name, bool is_build_id,
                        struct arena *scratch, struct pending *p, whet_error *err)
{
    if (is_build_id) {
        /* Including the NUL keeps a build id apart from a file of the same name. */
        char *upper = arena_string(scratch, name, err);
        if (!upper)
            return false;
        for (char *c = upper; *c; c++)
            *c = (char)toupper(*c);
        name = (whet_bytes){(const uint8_t *)upper, name.size + 1};
    }
    if (!strings_intern(&s->names, name, &p->object, err) ||
        !vec_extend(&s->objects, (size_t)p->object + 1, err))
        return false;
    struct session_object *object = &s->objects.data[p->object];
    p->reply.module = bytes_until_nul(strings_get(&s->names, p->object));
    if (object->name)
        return true;
    object->name = (const char *)p->reply.module.data;
    return open_object(s, object, is_build_id, &p->reply.error, err);
}

static bool add_addresses(struct symbolize_session *s, const struct request *request,
                          struct pending *p, whet_error *err)
{
    struct session_object *object = &s->objects.data[p->object];
    p->first = object->addresses.count;
    if (!object->symbolizer || request->kind == REPLY_LOCALS)
        return true;
    uint64_t address = elf_place_address(object->elf, request->number - s->adjust_vma);
    if (request->kind == REPLY_CODE) {
        p->count = 1;
        return vec_push(&object->addresses, err, address);
    }
    struct named_symbols named;
    if (!named_symbols_open(&named, symbolizer_symbols(object->symbolizer), request->symbol, err))
        return false;
    bool wants_data = request->symbol.size == 0;
    for (struct symbol symbol; !wants_data && named_symbols_next(&named, &symbol);) {
        bool is_inside = symbol.kind == SYMBOL_SIZED && request->number < symbol.end - symbol.start;
        address = symbol.start + (is_inside ? request->number : 0);
        if (request->kind == REPLY_DATA)
            wants_data = true;
        else if (!vec_push(&object->addresses, err, address))
            return false;
    }
    p->count = object->addresses.count - p->first;
    if (!wants_data)
        return true;
    if (!symbolizer_find_data(object->symbolizer, address, &p->reply.data, err))
        return false;
    p->reply.data.start = elf_unplace_address(object->elf, p->reply.data.start);
    return true;
}

static bool read_request(struct symbolize_session *s, const char *line, struct arena *scratch,
                         struct pending *p, whet_error *err)
{
    if (!*line)
        return true;
    struct request request = {0};
    if (s->object)
        request = (struct request){.object = bytes_of(s->object), .is_build_id = s->is_build_id};
    const char *problem = request_parse(line, s->is_hex, &request);
    if (problem) {
        s->complain(line, problem);
        p->reply.module = request.object;
        return true;
    }
    if (request.kind == REPLY_LOCALS)
        s->complain(line, "whet does not list local variables");
    p->reply = (struct reply){.kind = request.kind,
                              .symbol = request.symbol,
                              .has_address = request.symbol.size == 0,
                              .address = request.number};
    return find_object(s, request.object, request.is_build_id, scratch, p, err) &&
           add_addresses(s, &request, p, err);
}

static struct reply_frame frame_of(const struct symbolize_session *s,
                                   const struct session_object *object, whet_frames frames,
                                   size_t index)
{
    struct reply_frame out = {.frame = frames.items[index]};
    if (s->setup.wants_details) {
        out.details = frames_details(frames)[index];
        out.details.start_address = elf_unplace_address(object->elf, out.details.start_address);
    }
    return out;
}

/* Merges inline frames into one, with the innermost line and the outermost function's name. */
static struct reply_frame flatten(const struct symbolize_session *s,
                                  const struct session_object *object, whet_frames frames)
{
    struct reply_frame out = frame_of(s, object, frames, 0);
    struct reply_frame outermost = frame_of(s, object, frames, frames.count - 1);
    if (s->setup.names == NAMES_BY_MODEL) {
        out.frame.function = outermost.frame.function;
        out.details.start_address = outermost.details.start_address;
        out.details.has_start_address = outermost.details.has_start_address;
    }
    return out;
}

typedef VEC(struct reply_frame) reply_frames;

static bool gather_frames(const struct symbolize_session *s, const struct pending *p,
                          reply_frames *out, whet_error *err)
{
    const struct session_object *object = p->object ? &s->objects.data[p->object] : NULL;
    bool is_code = p->reply.kind == REPLY_CODE;
    out->count = 0;
    for (size_t i = 0; object && i < p->count; i++) {
        whet_frames frames = object->frames[p->first + i];
        if (frames.count == 0 || (!is_code && frames.items[0].file.size == 0))
            continue;
        bool is_flat = !is_code || (!s->inlines && s->format.style != STYLE_GNU);
        for (size_t k = 0; k < (is_code && s->inlines ? frames.count : 1); k++)
            if (!vec_push(out, err,
                          is_flat ? flatten(s, object, frames) : frame_of(s, object, frames, k)))
                return false;
    }
    bool lists_none = object && !object->symbolizer && s->inlines;
    return !is_code || out->count || lists_none || vec_push(out, err, (struct reply_frame){0});
}

static bool write_reply(struct symbolize_session *s, const struct reply *reply, size_t index,
                        whet_error *err)
{
    if (s->format.style != STYLE_JSON)
        return reply_write_text(s->out, &s->format, reply, err);
    if (!s->is_array)
        s->json.has_values = false; /* Each reply is a document of its own. */
    else if (index == 0)
        json_open(&s->json, NULL, '[');
    return reply_write_json(&s->json, &s->format, reply, err);
}

static bool answer(void *context, char *const *requests, size_t request_count, whet_error *err)
{
    struct symbolize_session *s = context;
    CLEANUP(arena_free) struct arena scratch = {0};
    struct pending *pending = arena_new(&scratch, struct pending, request_count, err);
    if (!pending)
        return false;
    for (size_t i = 0; i < request_count; i++)
        if (!read_request(s, requests[i], &scratch, &pending[i], err))
            return false;
    for (size_t i = 0; i < request_count; i++) {
        struct session_object *object = &s->objects.data[pending[i].object];
        size_t count = object->addresses.count;
        object->addresses.count = 0;
        if (count && !((object->frames = arena_new(&scratch, whet_frames, count, err)) &&
                       whet_symbolizer_lookup_batch(object->symbolizer, object->addresses.data,
                                                    count, object->frames, err)))
            return false;
    }
    AUTO_FREE reply_frames frames = {0};
    for (size_t i = 0; i < request_count; i++) {
        if (!gather_frames(s, &pending[i], &frames, err))
            return false;
        pending[i].reply.frames = frames.data;
        pending[i].reply.count = frames.count;
        if (!write_reply(s, &pending[i].reply, i, err))
            return false;
    }
    return true;
}

static bool run(struct symbolize_session *s, char *const *requests, size_t count, bool *is_usable,
                whet_error *err)
{
    enum json_layout layout = s->format.pretty ? JSON_LINES : JSON_PACKED;
    s->json = (struct json){.out = s->out, .style = {.objects = layout, .arrays = layout}};
    struct pending first = {.reply.has_address = true};
    if (!vec_extend(&s->objects, (size_t)1, err) ||
        (s->object && !s->is_build_id &&
         !find_object(s, bytes_of(s->object), false, &s->arena, &first, err)))
        return false;
    *is_usable = !first.reply.error;
    if (!*is_usable)
        return s->format.style != STYLE_JSON || write_reply(s, &first.reply, 0, err);
    s->is_array = s->format.style == STYLE_JSON && count;
    if (!serve(requests, count, answer, s, s->out, err))
        return false;
    if (s->is_array)
        json_close(&s->json, ']');
    return true;
}

bool symbolize_session_run(struct symbolize_session *s, char *const *requests, size_t count,
                           bool *is_usable, whet_error *err)
{
    bool ok = run(s, requests, count, is_usable, err);
    for (size_t i = 0; i < s->objects.count; i++) {
        whet_symbolizer_close(s->objects.data[i].symbolizer);
        vec_free(&s->objects.data[i].addresses);
    }
    vec_free(&s->objects);
    strings_free(&s->names);
    arena_free(&s->arena);
    return ok;
}
