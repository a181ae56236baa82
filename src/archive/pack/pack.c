/* SPDX-License-Identifier: MIT
 * Finds the files of what a recording touches, and writes each as it is found. A recording may name
 * any path, so only ELF files, symbol lists and the entries of perf maps are ever packed. */
#include "archive/pack/pack.h"

#include <stdio.h>

#include "archive/pack/companions.h"
#include "archive/pack/touched.h"
#include "archive/unpack.h"
#include "base/file.h"
#include "elf/search/cache.h"
#include "elf/search/store.h"
#include "symbolize/kernel/module.h"
#include "symbolize/perf_map.h"

enum {
    MOST_WARNINGS = 10,
};

struct packer {
    struct archive_options options;
    struct archive_writer writer;
    struct archive_result *result;
    size_t missing;
};

static void packer_free(struct packer *p)
{
    archive_writer_free(&p->writer);
}

static bool leave_out(struct packer *p, const char *what, const whet_error *why)
{
    if (++p->missing <= MOST_WARNINGS)
        warning(p->options.warnings, "the archive lacks %s: %s", what, why->message);
    return true;
}

static whet_bytes contents_of(const byte_buffer *buffer)
{
    return (whet_bytes){.data = buffer->data, .size = buffer->count};
}

/* `binary` is NULL if the debug file stands alone. */
static bool pack_debug_file(struct packer *p, struct elf *debug, struct elf *binary,
                            const char *path, whet_bytes id, whet_error *err)
{
    if (p->options.omits_debug_files)
        return true;
    struct elf_cache_member exact =
        binary ? elf_cache_debug_member(binary) : (struct elf_cache_member){0};
    struct archive_file file = {.path = path,
                                .id = id,
                                .contents = debug->image,
                                .members = {"debug", binary ? exact.name : NULL}};
    p->result->debug_files++;
    return archive_writer_add_cached(&p->writer, file, err) &&
           companions_pack(&p->writer, debug, path, &p->options, &p->result->debug_files, err);
}

/* `fingerprint` is zeroed if the recording has none. */
static bool pack_elf(struct packer *p, struct elf *elf, const char *path, whet_bytes recorded_id,
                     const struct elf_fingerprint *fingerprint, whet_error *err)
{
    struct elf_cache_member exact = elf_cache_binary_member(fingerprint);
    struct archive_file file = {
        .path = path, .id = recorded_id, .contents = elf->image, .members = {"elf", exact.name}};
    if (strcmp(path, "[vdso]") == 0) {
        file.members[0] = "vdso";
        file.members[1] = NULL;
    }
    p->result->binaries++;
    if (!archive_writer_add_cached(&p->writer, file, err))
        return false;
    if (p->options.omits_debug_files)
        return true;
    if (elf_has_dwarf(elf))
        return companions_pack(&p->writer, elf, path, &p->options, &p->result->debug_files, err);
    CLEANUP(elf_close_scoped) struct elf *debug = NULL;
    struct build_id id = elf_identity(elf);
    return elf_open_debug_file_if_needed(&p->options.search, elf, path, &debug, err) &&
           (!debug || pack_debug_file(p, debug, elf, path, build_id_bytes(&id), err));
}

static bool pack_binary(struct packer *p, const struct stream_binary *binary, whet_error *err)
{
    const struct elf_search *search = &p->options.search;
    const struct elf_evidence *evidence = &binary->evidence;
    whet_bytes id = build_id_bytes(&binary->build_id);
    struct elf_found found = {0};
    if (evidence->was_replaced && !evidence->fingerprint.layout) {
        error_set(&found.why, WHET_NOT_FOUND,
                  "%s: another file took its path during the recording, and only this machine "
                  "can tell them apart",
                  binary->path);
        return leave_out(p, "a binary", &found.why);
    }
    if (!elf_find_mapped_binary(search, binary->path, id, evidence, &found, err))
        return false;
    bool is_binary = found.elf != NULL;
    if (!is_binary)
        leave_out(p, "a binary", &found.why);
    if (!elf_find_lone_debug_file(search, binary->path, id, evidence, &found, err))
        return false;
    CLEANUP(elf_close_scoped) struct elf *elf = found.elf;
    if (is_binary)
        return pack_elf(p, elf, binary->path, id, &evidence->fingerprint, err);
    return !elf || pack_debug_file(p, elf, NULL, binary->path, id, err);
}

static bool pack_symbols(struct packer *p, const char *path, whet_bytes id,
                         const byte_buffer *symbols, whet_error *err)
{
    struct archive_file file = {
        .path = path, .id = id, .contents = contents_of(symbols), .members = {"kallsyms"}};
    return !symbols->count || archive_writer_add_cached(&p->writer, file, err);
}

static bool pack_kernel(struct packer *p, const struct recorded_kernel *kernel, whet_error *err)
{
    whet_error why;
    if (!kernel->build_id.size || !kernel->anchor) {
        error_set(&why, WHET_NOT_FOUND, "the recording lacks the kernel's build id or address");
        return leave_out(p, "the kernel's symbols", &why);
    }
    AUTO_FREE byte_buffer symbols = {0};
    struct elf_found found = {0};
    if (!kernel_copy_symbols(&p->options.search, kernel, &symbols, &why, err) ||
        !pack_symbols(p, STREAM_KERNEL_PATH, kernel->build_id, &symbols, err) ||
        (!p->options.omits_debug_files &&
         !kernel_find_image(&p->options.search, kernel->build_id, &found, err)))
        return false;
    CLEANUP(elf_close_scoped) struct elf *image = found.elf;
    p->result->has_kernel_symbols = symbols.count || image;
    if (image)
        return pack_debug_file(p, image, NULL, STREAM_KERNEL_PATH, kernel->build_id, err);
    return symbols.count || leave_out(p, "the kernel's symbols", &why);
}

/* A module with neither a list nor a file of its own is named by the kernel's list. */
static bool pack_module(struct packer *p, const struct recorded_module *module, whet_error *err)
{
    const struct elf_search *search = &p->options.search;
    const char *path = (const char *)module->path.data;
    AUTO_FREE byte_buffer symbols = {0};
    struct elf_found found = {0};
    if (!kernel_copy_module_symbols(search, module->build_id, &symbols, err) ||
        !pack_symbols(p, path, module->build_id, &symbols, err) ||
        !kernel_module_find(search, module->path, module->build_id, &found, err))
        return false;
    CLEANUP(elf_close_scoped) struct elf *elf = found.elf;
    if (elf && elf_lacks_code(elf))
        return pack_debug_file(p, elf, NULL, path, module->build_id, err);
    return !elf || pack_elf(p, elf, path, module->build_id, &(struct elf_fingerprint){0}, err);
}

static bool read_perf_map(const struct elf_search *search, const struct elf_store_name *name,
                          byte_buffer *out, whet_error *err)
{
    if (!search->archive || search->symfs) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", search->symfs ?: "", name->text);
        return jit_read_map(path, out, err);
    }
    struct elf_stored_list maps = elf_store_find_in(search->store, search->archive, name);
    if (!maps.count)
        return error_set(err, WHET_NOT_FOUND, "/%s: it is not in the first archive", name->text);
    whet_bytes text;
    bool ok = elf_store_map(search->store, maps.items, &text, err) &&
              buffer_append(out, text.data, text.size, err);
    file_unmap(text);
    return ok;
}

static bool pack_perf_map(struct packer *p, uint32_t pid, whet_error *err)
{
    struct elf_store_name name = elf_store_name_perf_map(pid);
    AUTO_FREE byte_buffer text = {0};
    AUTO_FREE byte_buffer entries = {0};
    if (!read_perf_map(&p->options.search, &name, &text, err))
        return error_is_survivable(err) && leave_out(p, "the names of some generated code", err);
    for (whet_bytes rest = contents_of(&text); rest.size;) {
        uint64_t start, end;
        whet_bytes line = fields_take_line(&rest), function;
        if (perf_map_parse_line(line, &start, &end, &function) == PERF_MAP_ENTRY &&
            !(buffer_append(&entries, line.data, line.size, err) && vec_push(&entries, err, '\n')))
            return false;
    }
    p->result->perf_maps += entries.count != 0;
    return !entries.count || archive_writer_add(&p->writer, name.text, contents_of(&entries), err);
}

static bool pack_touched(struct packer *p, const struct touched *touched, whet_error *err)
{
    bool ok = !touched->has_kernel || pack_kernel(p, &touched->kernel, err);
    for (size_t i = 0; ok && i < touched->modules.count; i++)
        ok = pack_module(p, &touched->modules.data[i], err);
    for (size_t i = 0; ok && i < touched->binaries.count; i++)
        ok = pack_binary(p, touched->binaries.data[i], err);
    for (size_t i = 0; ok && i < touched->unnamed_pids.count; i++)
        ok = pack_perf_map(p, touched->unnamed_pids.data[i], err);
    if (ok && p->missing > MOST_WARNINGS)
        warning(p->options.warnings, "the archive lacks %zu more files",
                p->missing - MOST_WARNINGS);
    return ok;
}

bool archive_pack(const struct archive_options *options, struct output *out,
                  struct archive_result *result, whet_error *err)
{
    *result = (struct archive_result){0};
    CLEANUP(packer_free)
    struct packer p = {.options = *options, .result = result};
    CLEANUP(input_close_scoped) struct input *in = input_open(options->recording, err);
    if (!in || !archive_enter(in, &p.options.search, err) || !input_rewind(in, err))
        return false;
    /* A recording may still grow. Measuring it first keeps out samples whose files are not known.
     */
    struct stat status;
    int fd = input_seekable(in, err);
    if (fd < 0 || (fstat(fd, &status) != 0 && !error_system(err, "%s", input_name(in))))
        return false;
    CLEANUP(touched_free) struct touched touched = {0};
    if (!touched_find(&touched, in, &p.options.search, options->warnings, err))
        return false;
    if (!touched.samples)
        warning(options->warnings, "%s has no samples", input_name(in));
    p.writer.time = status.st_mtime;
    bool ok = (p.writer.out = compressor_open(options->compression, out, err)) &&
              archive_writer_copy(&p.writer, ARCHIVE_RECORDING, fd, input_name(in),
                                  (uint64_t)status.st_size, err) &&
              pack_touched(&p, &touched, err) && archive_writer_finish(&p.writer, err);
    result->content_bytes = p.writer.content_bytes;
    result->written_bytes = ok ? compressor_written(p.writer.out) : 0;
    return ok;
}
