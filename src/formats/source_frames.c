/* SPDX-License-Identifier: MIT
 * Each function is interned as it is defined. A file has few numbers of a long recording's many. */
#include "formats/source_frames.h"

#include "symbolize/names/demangle.h"

struct imported_function {
    uint32_t number, mapping;
    struct profile_frame frame;
    bool is_compiled, is_of_runtime;
};

static struct imported_function *find(const struct source_import *im, uint32_t number)
{
    struct table_probe probe = table_find(&im->by_number, hash_pair(number, 0));
    for (uint32_t id; table_next(&probe, &id);)
        if (im->functions.data[id].number == number)
            return &im->functions.data[id];
    return NULL;
}

/* A name such as "<module>" or "(anonymous)" says nothing without its file. A Java method is known
 * by its class and its parameters alone. */
static bool describe(struct source_import *im, const struct stream_function *f,
                     struct profile_frame *out, whet_error *err)
{
    struct strings *strings = &im->profile->strings;
    struct profile_function function = {.start_line = f->start_line, .identity.serial = f->serial};
    whet_bytes name;
    if (!demangle(f->name, &im->scratch, &name, err) ||
        !strings_intern(strings, name, &function.name, err) ||
        !strings_intern(strings, f->name, &function.system_name, err) ||
        !strings_intern(strings, f->arguments, &function.identity.arguments, err) ||
        !strings_intern(strings, f->file, &out->file, err))
        return false;
    if (f->language == LANGUAGE_PYTHON || f->language == LANGUAGE_JAVASCRIPT) {
        bool is_nameless = name.data[0] == '<' || name.data[0] == '(';
        function.identity.file = out->file;
        function.identity.flags =
            FUNCTION_IS_FROM_BINARY | (is_nameless ? FUNCTION_LACKS_SCOPE : 0);
    }
    return profile_intern_function(im->profile, function, &out->function, err);
}

bool source_import_define(struct source_import *im, const struct stream_function *f,
                          whet_error *err)
{
    struct imported_function made = {.number = f->number,
                                     .is_compiled = f->is_compiled,
                                     .is_of_runtime = f->language == LANGUAGE_PYTHON ||
                                                      f->language == LANGUAGE_JAVA};
    struct profile_mapping mapping = {.kind = f->is_compiled ? PROFILE_JIT : PROFILE_INTERPRETED};
    if (!describe(im, f, &made.frame, err) ||
        !strings_intern(&im->profile->strings, bytes_of(language_module(f->language)),
                        &mapping.path, err) ||
        !profile_intern_mapping(im->profile, &mapping, &made.mapping, err))
        return false;
    struct imported_function *known = find(im, f->number);
    uint32_t id;
    if (known)
        *known = made;
    return known ||
           table_append(&im->by_number, hash_pair(f->number, 0), &im->functions, &id, err, made);
}

bool source_import_is_of_runtime(const struct source_import *im, struct stream_frame frame)
{
    const struct imported_function *f = find(im, stream_source_function(frame.address));
    return f && f->is_of_runtime;
}

bool source_import_take(struct source_import *im, const struct stream_frame *run, size_t *count,
                        uint32_t *location, whet_error *err)
{
    size_t end = (*count)--;
    const struct imported_function *outer = find(im, stream_source_function(run[end - 1].address));
    if (!outer)
        return profile_intern_name(im->profile, bytes_of(PROFILE_UNKNOWN), location, err);
    *count = outer->is_compiled ? 0 : *count;
    im->frames.count = 0;
    for (size_t i = im->inline_frames ? *count : end - 1; i < end; i++) {
        const struct imported_function *f = find(im, stream_source_function(run[i].address));
        struct profile_frame frame = f ? f->frame : (struct profile_frame){0};
        frame.line = stream_source_line(run[i].address);
        if ((!f && !profile_intern_named_function(im->profile, bytes_of(PROFILE_UNKNOWN),
                                                  &frame.function, err)) ||
            !vec_push(&im->frames, err, frame))
            return false;
    }
    return profile_intern_frames(im->profile, outer->mapping, im->frames.data, im->frames.count,
                                 location, err);
}

void source_import_free(struct source_import *im)
{
    vec_free(&im->functions);
    table_free(&im->by_number);
    vec_free(&im->frames);
    vec_free(&im->scratch);
}
