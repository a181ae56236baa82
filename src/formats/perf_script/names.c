/* SPDX-License-Identifier: MIT
 * Turns a frame's text into functions and a mapping. Symbols come mangled or not, with or without
 * argument lists and versions, by perf's flags. */
#include "formats/perf_script/names.h"

#include "profile/names/name_text.h"
#include "stream/binaries.h"
#include "symbolize/kernel/module.h"
#include "symbolize/names/clones.h"
#include "symbolize/names/demangle.h"
#include "symbolize/names/language.h"

static bool contains(whet_bytes text, const char *part)
{
    return scan_past(&text, part);
}

static struct profile_mapping classify(const struct script_frame *frame, whet_bytes *path)
{
    whet_bytes name = bytes_basename(frame->module);
    *path = frame->module;
    /* An address that perf could place nowhere may be any number, even in the kernel's range. */
    if (frame->has_module && path->size == 0 && frame->symbol.size == 0)
        return (struct profile_mapping){.kind = PROFILE_UNMAPPED};
    if (script_frame_is_kernel(frame)) {
        /* perf makes each BPF function a module of its own, with the function's name. */
        if (bytes_starts_with(*path, "bpf_") && kernel_module_name(*path).size == 0)
            *path = bytes_of(PROFILE_BPF_PATH);
        else if (kernel_module_name(*path).size == 0)
            *path = bytes_of(STREAM_KERNEL_PATH);
        return (struct profile_mapping){.kind = PROFILE_KERNEL};
    }
    if (path->size == 0)
        return (struct profile_mapping){.kind = PROFILE_UNMAPPED};
    if ((bytes_starts_with(name, "perf-") && bytes_ends_with(name, ".map")) ||
        bytes_starts_with(*path, "[JIT") || stream_path_is_generated(*path)) {
        *path = bytes_of(PROFILE_JIT_PATH);
        return (struct profile_mapping){.kind = PROFILE_JIT};
    }
    enum language language = language_of_module(*path);
    if (language != LANGUAGE_NATIVE)
        return (struct profile_mapping){.kind = language == LANGUAGE_PYTHON ? PROFILE_INTERPRETED
                                                                            : PROFILE_JIT};
    return (struct profile_mapping){.kind = PROFILE_FILE};
}

/* Cuts the version off "memcpy@@GLIBC_2.14" and "memcpy@GLIBC_2.2.5", but leaves "memcpy@plt". */
static whet_bytes without_version(whet_bytes name)
{
    whet_bytes rest = name;
    if (!scan_past(&rest, "@") || rest.size == 0 || rest.size + 1 == name.size)
        return name;
    bool is_version = rest.data[0] == '@' || (rest.data[0] >= 'A' && rest.data[0] <= 'Z');
    return (whet_bytes){name.data, name.size - (is_version ? rest.size + 1 : 0)};
}

static bool add_frame(struct profile *profile, whet_bytes name, whet_bytes system_name,
                      whet_bytes arguments, const struct script_frame *line, profile_frames *out,
                      whet_error *err)
{
    struct profile_function function = {0};
    struct profile_frame frame = {.line = line->line};
    if (!strings_intern(&profile->strings, name, &function.name, err))
        return false;
    function.system_name = function.name;
    return (bytes_equal(name, system_name) ||
            strings_intern(&profile->strings, system_name, &function.system_name, err)) &&
           strings_intern(&profile->strings, arguments, &function.identity.arguments, err) &&
           strings_intern(&profile->strings, line->file, &frame.file, err) &&
           profile_intern_function(profile, function, &frame.function, err) &&
           vec_push(out, err, frame);
}

/* perf-map-agent writes "Lpackage/Class;::caller->Lpackage/Class;::inlined". */
static bool add_java_frames(struct profile *profile, const struct script_frame *line,
                            profile_frames *out, whet_error *err)
{
    size_t first = out->count;
    for (whet_bytes rest = line->symbol; rest.size;) {
        whet_bytes part = rest;
        part.size -= scan_past(&rest, "->") ? rest.size + 2 : (rest.size = 0);
        bool has_type_letter = bytes_starts_with(part, "L") && contains(part, "/");
        if (!add_frame(profile, bytes_from(part, has_type_letter), part, (whet_bytes){0}, line, out,
                       err))
            return false;
    }
    for (size_t low = first, high = out->count - 1; low < high; low++, high--) {
        struct profile_frame outer = out->data[low];
        out->data[low] = out->data[high];
        out->data[high] = outer;
    }
    return true;
}

static bool add_native_frame(struct profile *profile, const struct script_frame *line,
                             profile_frames *out, whet_error *err)
{
    AUTO_FREE byte_buffer scratch = {0};
    whet_bytes symbol = without_version(line->symbol);
    struct clone_name clone = clone_name_read(symbol);
    whet_bytes whole = clone.is_doubtful ? symbol : clone.stem,
               name = name_without_arguments(whole);
    whet_bytes arguments = bytes_from(whole, name.size);
    return (!is_mangled(symbol) || demangle(whole, &scratch, &name, err)) &&
           add_frame(profile, name, symbol, arguments, line, out, err);
}

bool script_name_frame(struct profile *profile, const struct script_frame *frame, uint32_t *mapping,
                       profile_frames *out, whet_error *err)
{
    whet_bytes path, symbol = frame->symbol;
    struct profile_mapping source = classify(frame, &path);
    if (!strings_intern(&profile->strings, path, &source.path, err) ||
        !profile_intern_mapping(profile, &source, mapping, err))
        return false;
    if (symbol.size == 0) {
        CLEANUP(arena_free) struct arena arena = {0};
        const char *name = profile_name_unnamed(source.kind, path, &arena, err);
        return name &&
               add_frame(profile, bytes_of(name), bytes_of(name), (whet_bytes){0}, frame, out, err);
    }
    if (source.kind != PROFILE_JIT && source.kind != PROFILE_INTERPRETED)
        return add_native_frame(profile, frame, out, err);
    return bytes_starts_with(symbol, "L") && contains(symbol, ";::")
               ? add_java_frames(profile, frame, out, err)
               : add_frame(profile, symbol, symbol, (whet_bytes){0}, frame, out, err);
}
