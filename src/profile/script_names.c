/* SPDX-License-Identifier: MIT
 * Symbols come mangled or not, with or without argument lists and versions, by perf's flags. */
#include "profile/script_names.h"

#include "perf/tasks.h"
#include "symbolize/demangle.h"
#include "symbolize/kernel_module.h"

static bool contains(whet_bytes text, const char *part)
{
    return scan_past(&text, part);
}

static struct profile_mapping classify(const struct script_frame *frame, whet_bytes *path)
{
    whet_bytes name = bytes_basename(frame->module);
    *path = frame->module;
    /* What perf could place nowhere may be any number. */
    if (frame->has_module && path->size == 0 && frame->symbol.size == 0)
        return (struct profile_mapping){.kind = PROFILE_UNMAPPED};
    if (script_frame_is_kernel(frame)) {
        /* perf makes each BPF function a module of its own, with the function's name. */
        if (bytes_starts_with(*path, "bpf_") && kernel_module_name(*path).size == 0)
            *path = bytes_of(PROFILE_BPF_PATH);
        else if (kernel_module_name(*path).size == 0)
            *path = bytes_of(PERF_KERNEL_PATH);
        return (struct profile_mapping){.kind = PROFILE_KERNEL};
    }
    if (path->size == 0)
        return (struct profile_mapping){.kind = PROFILE_UNMAPPED};
    if ((bytes_starts_with(name, "perf-") && bytes_ends_with(name, ".map")) ||
        bytes_starts_with(*path, "[JIT") || perf_path_is_generated(*path)) {
        *path = bytes_of(PROFILE_JIT_PATH);
        return (struct profile_mapping){.kind = PROFILE_JIT};
    }
    return (struct profile_mapping){.kind = PROFILE_FILE};
}

/* "memcpy@@GLIBC_2.14" and "memcpy@GLIBC_2.2.5", but not "memcpy@plt". */
static whet_bytes without_version(whet_bytes name)
{
    whet_bytes rest = name;
    if (!scan_past(&rest, "@") || rest.size == 0 || rest.size + 1 == name.size)
        return name;
    bool is_version = rest.data[0] == '@' || (rest.data[0] >= 'A' && rest.data[0] <= 'Z');
    return (whet_bytes){name.data, name.size - (is_version ? rest.size + 1 : 0)};
}

/* Only a final, balanced list goes: names have parentheses in many other places. */
static whet_bytes without_arguments(whet_bytes name)
{
    static const char *const qualifiers[] = {" &&", " &", " volatile", " const"};
    whet_bytes rest = name;
    /* The suffix of a clone, as GNU's and as LLVM's demangler write it. */
    if (scan_past(&rest, " [clone .") || scan_past(&rest, " (."))
        rest = (whet_bytes){name.data, (size_t)(rest.data - name.data)};
    if (text_cut_suffix(&rest, " [clone .") || text_cut_suffix(&rest, " (."))
        name = rest;
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        text_cut_suffix(&rest, qualifiers[i]);
    if (!text_cut_suffix(&rest, ")"))
        return name;
    for (size_t depth = 1; rest.size && depth;) {
        uint8_t byte = rest.data[--rest.size];
        depth = depth + (byte == ')') - (byte == '(');
    }
    bool is_list = rest.size && !bytes_ends_with(rest, " ") && !bytes_ends_with(rest, "::") &&
                   !bytes_ends_with(rest, "::operator") && !bytes_is(rest, "operator");
    return is_list ? rest : name;
}

static bool add_frame(struct profile *profile, whet_bytes name, whet_bytes system_name,
                      const struct script_frame *line, profile_frames *out, whet_error *err)
{
    struct profile_function function = {0};
    struct profile_frame frame = {.line = line->line};
    return strings_intern(&profile->strings, name, &function.name, err) &&
           strings_intern(&profile->strings, system_name, &function.system_name, err) &&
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
        if (!add_frame(profile, bytes_from(part, has_type_letter), part, line, out, err))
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
    byte_buffer scratch = {0};
    whet_bytes symbol = without_version(line->symbol), name = without_arguments(symbol);
    bool ok = (!is_mangled(symbol) || demangle(symbol, &scratch, &name, err)) &&
              add_frame(profile, name, symbol, line, out, err);
    vec_free(&scratch);
    return ok;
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
        return name && add_frame(profile, bytes_of(name), bytes_of(name), frame, out, err);
    }
    if (source.kind != PROFILE_JIT)
        return add_native_frame(profile, frame, out, err);
    return bytes_starts_with(symbol, "L") && contains(symbol, ";::")
               ? add_java_frames(profile, frame, out, err)
               : add_frame(profile, symbol, symbol, frame, out, err);
}
