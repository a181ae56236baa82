/* SPDX-License-Identifier: MIT
 * Detects the format of a profile file, and loads the parts that are asked for. */
#include "feedback/llvm/file.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/setting.h"
#include "feedback/gcc/format.h"
#include "feedback/gcov/gcov.h"
#include "feedback/instrumented/instrumented.h"
#include "feedback/llvm/text.h"
#include "feedback/names.h"

enum {
    PEEK_SIZE = 4096,
};

static bool is_unindexed_instrumentation(whet_bytes start)
{
    static const char *const marks[] = {"\201rforpl\377", "\201Rforpl\377", "\377lprofr\201",
                                        "\377lprofR\201"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (bytes_starts_with(start, marks[i]))
            return true;
    return start.size && memmem(start.data, start.size, "\n# Func Hash:", 13);
}

/* What the file is, if it is something that is often taken for a sample profile. */
static const char *other_format(whet_bytes start)
{
    if (!start.data)
        return NULL;
    if (instrumented_is_profile(start))
        return "an instrumentation profile, which can only be shown; llvm-profdata merges and "
               "compares those";
    if (is_unindexed_instrumentation(start))
        return "an instrumentation profile that is not indexed; 'llvm-profdata merge' indexes it";
    if (gcc_is_profile(start))
        return "a GCC profile, which can only be shown and compared; to merge, make one profile "
               "of all the recordings";
    if (gcov_has_counts_magic(start))
        return "an instrumentation profile of GCC's, which can only be shown; gcov-tool merges and "
               "compares those";
    if (bytes_starts_with(start, "oncg") && memchr(start.data, 0, MIN(start.size, 20U)))
        return "GCC's notes, which hold no counts; name the .gcda of the same name";
    if (bytes_starts_with(start, "PERFILE2"))
        return setting("a recording, not a sample profile");
    return NULL;
}

bool feedback_map_input(struct input *in, whet_bytes *out, whet_error *err)
{
    int fd = input_seekable(in, err);
    if (fd < 0)
        return false;
    if (input_was_cut(in))
        return error_set(err, WHET_MALFORMED, "%s: the gzip data is cut short", input_name(in));
    struct stat status;
    void *data = fstat(fd, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                     : MAP_FAILED;
    if (data == MAP_FAILED)
        return error_system(err, "%s", input_name(in));
    *out = (whet_bytes){data, (size_t)status.st_size};
    return true;
}

static bool read_start(struct feedback_file *file, struct input *in, bool takes_gcc,
                       whet_error *err)
{
    whet_bytes start;
    if (!input_peek(in, PEEK_SIZE, &start, err))
        return false;
    if (takes_gcc && gcc_is_profile(start)) {
        file->format = FEEDBACK_BINARY;
        file->is_gcc = file->loaded = file->symbols_loaded = true;
        return feedback_map_input(in, &file->decoder.bytes, err) &&
               gcc_read(file->decoder.bytes, file->name, &file->profile, err);
    }
    struct cursor c = cursor_open(start, false);
    uint64_t magic = cursor_uleb(&c);
    if ((magic & ~UINT64_C(0xff)) != BINARY_MAGIC) {
        const char *other = other_format(start);
        if (other)
            return error_set(err, WHET_UNSUPPORTED, "%s: is %s", file->name, other);
        file->format = FEEDBACK_TEXT;
        file->loaded = true;
        return feedback_read_text(&file->profile, in, err);
    }
    file->loaded = (uint8_t)magic == BINARY_KIND_PLAIN;
    file->format = file->loaded ? FEEDBACK_BINARY : FEEDBACK_EXTENSIBLE;
    return feedback_map_input(in, &file->decoder.bytes, err) && decoder_open(&file->decoder, err);
}

static struct feedback_file *new_file(const char *name, whet_error *err)
{
    size_t size = strlen(name) + 1;
    struct feedback_file *file = heap_allocate(1, sizeof *file + size, err);
    if (file) {
        memcpy(file->name, name, size);
        file->symbol_cutoff = UINT64_MAX;
        file->decoder.f = &file->profile;
        file->decoder.name = file->name;
    }
    return file;
}

static struct feedback_file *open_input(struct input *in, bool takes_gcc, whet_error *err)
{
    struct feedback_file *file = new_file(input_name(in), err);
    if (file && read_start(file, in, takes_gcc, err))
        return file;
    feedback_close(file);
    return NULL;
}

struct feedback_file *feedback_open(const char *path, whet_error *err)
{
    CLEANUP(input_close_scoped) struct input *in = input_open(path, err);
    return in ? open_input(in, false, err) : NULL;
}

struct feedback_file *feedback_open_to_print(struct input *in, whet_error *err)
{
    return open_input(in, true, err);
}

void feedback_close(struct feedback_file *file)
{
    if (!file)
        return;
    feedback_free(&file->profile);
    decoder_free(&file->decoder);
    file_unmap(file->decoder.bytes);
    free(file);
}

bool feedback_load(struct feedback_file *file, whet_error *err)
{
    return file->loaded || (file->loaded = decoder_load_all(&file->decoder, err));
}

bool feedback_load_symbols(struct feedback_file *file, whet_error *err)
{
    struct feedback *f = &file->profile;
    if (!file->symbols_loaded)
        file->symbols_loaded = decoder_load_symbols(&file->decoder, file->symbol_cutoff, err) &&
                               symbols_sort(f->symbols.data, &f->symbols.count, err);
    return file->symbols_loaded;
}

static bool load_function(struct feedback_file *file, whet_bytes name, whet_error *err)
{
    if (file->loaded || !decoder_has_offsets(&file->decoder))
        return feedback_load(file, err);
    return decoder_load_function(&file->decoder, name, err);
}

static bool find_context(struct feedback_file *file, whet_bytes context, feedback_list *out,
                         whet_error *err)
{
    whet_bytes name = {0};
    struct feedback_frame frame;
    struct text_frames it = {.rest = context};
    while (text_frames_next(&it, &name, &frame.site))
        continue;
    if (it.failed)
        return true;
    if (!load_function(file, name, err))
        return false;
    AUTO_FREE feedback_frames frames = {0};
    for (it.rest = context; text_frames_next(&it, &name, &frame.site);) {
        if (!feedback_find_name(&file->profile, name, &frame.name))
            return true;
        if (!vec_push(&frames, err, frame))
            return false;
    }
    struct feedback_function *function =
        frames.count ? feedback_find_context(&file->profile, frames.data, frames.count) : NULL;
    return !function || vec_push(out, err, function);
}

bool feedback_find(struct feedback_file *file, whet_bytes wanted, bool all_contexts,
                   feedback_list *out, whet_error *err)
{
    const struct feedback *f = &file->profile;
    out->count = 0;
    if (f->context_sensitive && wanted.size) {
        if (bytes_starts_with(wanted, "[") && bytes_ends_with(wanted, "]"))
            return find_context(file, (whet_bytes){wanted.data + 1, wanted.size - 2}, out, err);
        if (!all_contexts || memmem(wanted.data, wanted.size, " @ ", 3))
            return find_context(file, wanted, out, err);
    }
    uint32_t name;
    if (!load_function(file, wanted, err))
        return false;
    if (!feedback_find_name(f, wanted, &name))
        return true;
    if (!f->context_sensitive) {
        struct feedback_function *function = feedback_find_function(f, name);
        return !function || vec_push(out, err, function);
    }
    if (!feedback_sorted(f, FEEDBACK_BY_TOTAL, out, err))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < out->count; i++)
        if (out->data[i]->body.name == name)
            out->data[count++] = out->data[i];
    out->count = count;
    return true;
}

bool feedback_file_summary(const struct feedback_file *file, struct feedback_summary *out,
                           whet_error *err)
{
    if (file->format == FEEDBACK_TEXT || file->is_gcc)
        return feedback_summarize(&file->profile, out, err);
    *out = file->decoder.summary;
    return true;
}

bool feedback_add_file(struct feedback_file **sum, const char *path, uint64_t weight,
                       uint64_t symbol_cutoff, const whet_warnings *warnings, bool *unreadable,
                       whet_error *err)
{
    CLEANUP(feedback_close_scoped) struct feedback_file *file = feedback_open(path, err);
    if (file)
        file->symbol_cutoff = symbol_cutoff;
    bool is_read = file && feedback_load(file, err) && feedback_load_symbols(file, err);
    *unreadable = !is_read && error_is_survivable(err);
    if (!is_read)
        return false;
    if (!*sum && weight == 1) {
        *sum = file;
        file = NULL;
        return true;
    }
    return (*sum || (*sum = new_file("", err))) &&
           feedback_merge(&(*sum)->profile, &file->profile, weight, file->name, warnings, err);
}
