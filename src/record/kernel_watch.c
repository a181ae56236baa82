/* SPDX-License-Identifier: MIT
 * kallsyms takes the kernel tens of milliseconds to print, so it is read only for a sample outside
 * the kernel's image. */
#include "record/kernel_watch.h"

#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "elf/search/cache.h"
#include "perf/data/chain.h"
#include "record/kernel_lists.h"
#include "symbolize/kernel/module.h"

enum {
    MAX_IMAGE_SIZE = 256 << 20,
    LISTING_PAUSE = 100, /* Times as long as the last listing took. */
};

/* On x86-64, KASLR may put the image right below this, where loaded code starts. */
#define X86_MODULES_START UINT64_C(0xffffffffc0000000)

static bool send(struct kernel_watch *watch, struct perf_record record, whet_error *err)
{
    record.misc = PERF_RECORD_MISC_KERNEL;
    record.pid = record.cpu = PERF_NOBODY;
    record.time = watch->time;
    return perf_sink_take(watch->sink, &record, err) &&
           perf_kernel_code_apply(&watch->sent, &record, err);
}

static bool send_symbol(struct kernel_watch *watch, const struct perf_kernel_piece *piece,
                        bool is_unloaded, whet_error *err)
{
    struct perf_ksymbol symbol = {.start = piece->start,
                                  .size = (uint32_t)(piece->end - piece->start),
                                  .is_bpf = piece->kind == PERF_PIECE_BPF,
                                  .is_unloaded = is_unloaded,
                                  .name = piece->name};
    return send(watch, (struct perf_record){.type = PERF_RECORD_KSYMBOL, .ksymbol = symbol}, err);
}

/* The piece of `code` that has the same start and name, or NULL. */
static const struct perf_kernel_piece *find_same(const struct perf_kernel_code *code,
                                                 const struct perf_kernel_piece *piece)
{
    const struct perf_kernel_piece *found = perf_kernel_code_find(code, piece->start);
    return found && found->start == piece->start && bytes_equal(found->name, piece->name) ? found
                                                                                          : NULL;
}

/* Ends the modules, or else the generated functions, that the stream has and `present` lacks. */
static bool send_unloads(struct kernel_watch *watch, const struct perf_kernel_code *present,
                         bool of_modules, whet_error *err)
{
    for (size_t i = watch->sent.pieces.count; i-- > 0;) {
        const struct perf_kernel_piece *piece = &watch->sent.pieces.data[i];
        if ((piece->kind == PERF_PIECE_MODULE) == of_modules && !find_same(present, piece) &&
            !send_symbol(watch, piece, true, err))
            return false;
    }
    return true;
}

static bool add_listed(void *code, const struct perf_record *record, whet_error *err)
{
    return perf_kernel_code_apply(code, record, err);
}

/* A module that is rebuilt and loaded again often gets the address that it had. */
static bool send_module_if_new(struct kernel_watch *watch, const struct perf_kernel_piece *module,
                               whet_error *err)
{
    const struct perf_kernel_piece *known = find_same(&watch->sent, module);
    if (known && !strings_find(&watch->touched, build_id_bytes(&known->build_id)))
        return true;
    struct perf_mmap map = {.start = module->start,
                            .size = module->end - module->start,
                            .path = module->name,
                            .executable = true};
    if (!kernel_module_loaded_id(kernel_module_name(module->name), &map.build_id, err))
        return false;
    if (known && bytes_equal(build_id_bytes(&known->build_id), build_id_bytes(&map.build_id)))
        return true;
    watch->symbols.count = 0;
    return (!known || send_symbol(watch, known, true, err)) &&
           send(watch, (struct perf_record){.type = PERF_RECORD_MMAP2, .mmap = map}, err);
}

/* The size in /proc/modules counts data that may be elsewhere, and perf wants no overlaps. */
static bool list_modules(struct perf_kernel_code *out, whet_error *err)
{
    if (!kernel_lists_modules((struct perf_sink){.take = add_listed, .context = out}, err))
        return false;
    for (size_t i = 1; i < out->pieces.count; i++)
        out->pieces.data[i - 1].end = MIN(out->pieces.data[i - 1].end, out->pieces.data[i].start);
    return true;
}

static bool send_modules(struct kernel_watch *watch, const struct perf_kernel_code *modules,
                         whet_error *err)
{
    if (!send_unloads(watch, modules, true, err))
        return false;
    for (size_t i = 0; i < modules->pieces.count; i++)
        if (!send_module_if_new(watch, &modules->pieces.data[i], err))
            return false;
    return true;
}

bool kernel_watch_poll(struct kernel_watch *watch, whet_error *err)
{
    CLEANUP(perf_kernel_code_free) struct perf_kernel_code modules = {0};
    return !watch->image_start ||
           (list_modules(&modules, err) && send_modules(watch, &modules, err));
}

/* The image's true end is at the end of kallsyms. This one has only to leave loaded code out. */
static uint64_t guess_image_end(uint64_t start, const struct perf_kernel_code *modules)
{
    uint64_t end = saturating_add(start, MAX_IMAGE_SIZE);
    end = start < X86_MODULES_START ? MIN(end, X86_MODULES_START) : end;
    for (size_t i = 0; i < modules->pieces.count; i++)
        if (modules->pieces.data[i].start > start)
            return MIN(end, modules->pieces.data[i].start);
    return end;
}

bool kernel_watch_start(struct kernel_watch *watch, whet_error *err)
{
    CLEANUP(perf_kernel_code_free) struct perf_kernel_code modules = {0};
    uint64_t start = watch->image_start = kernel_lists_text_address();
    if (start && !list_modules(&modules, err))
        return false;
    watch->image_end = start ? guess_image_end(start, &modules) : UINT64_MAX;
    struct perf_mmap image = {.start = start,
                              .size = watch->image_end - start,
                              .offset = start,
                              .path = bytes_of(PERF_KERNEL_PATH "_text"),
                              .build_id = build_id_of_running_kernel(),
                              .executable = true};
    return send(watch, (struct perf_record){.type = PERF_RECORD_MMAP2, .mmap = image}, err) &&
           send_modules(watch, &modules, err);
}

static whet_bytes bytes_in(const byte_buffer *buffer)
{
    return (whet_bytes){.data = buffer->data, .size = buffer->count};
}

/* At once, since the module may be gone by the end of the recording. */
static bool save_module(struct kernel_watch *watch, const struct perf_kernel_piece *module,
                        whet_error *err)
{
    whet_bytes id = build_id_bytes(&module->build_id);
    if (id.size == 0 || strings_find(&watch->touched, id))
        return true;
    uint32_t number;
    if (!strings_intern(&watch->touched, id, &number, err))
        return false;
    char path[PATH_MAX];
    if (!watch->cache_dir ||
        (elf_cache_path(watch->cache_dir, id, "kallsyms", path) && access(path, R_OK) == 0))
        return true;
    struct build_id loaded;
    byte_buffer lines = {0};
    bool ok = (watch->symbols.count || kernel_lists_read_symbols(&watch->symbols, err)) &&
              kernel_module_loaded_id(kernel_module_name(module->name), &loaded, err) &&
              kernel_lists_module_symbols(bytes_in(&watch->symbols), module, &lines, err);
    whet_error problem;
    if (ok && lines.count && bytes_equal(build_id_bytes(&loaded), id) &&
        !elf_cache_add_module_symbols(watch->cache_dir, id, (const char *)module->name.data,
                                      bytes_in(&lines), &problem))
        watch->unsaved = problem;
    vec_free(&lines);
    return ok;
}

static bool list_generated(struct kernel_watch *watch, whet_error *err)
{
    uint64_t before = clock_now();
    perf_kernel_code_free(&watch->listed);
    watch->listed = (struct perf_kernel_code){0};
    if (!kernel_lists_read_symbols(&watch->symbols, err))
        return false;
    watch->listed_at = clock_now();
    watch->next_listing = watch->listed_at + LISTING_PAUSE * (watch->listed_at - before);
    watch->is_listing_ahead = true;
    return kernel_lists_generated(bytes_in(&watch->symbols), &watch->listed, err);
}

static bool describe_address(struct kernel_watch *watch, uint64_t address, whet_error *err)
{
    if (address >= watch->image_start && address < watch->image_end)
        return true;
    const struct perf_kernel_piece *piece = perf_kernel_code_find(&watch->sent, address);
    if (piece && piece->kind == PERF_PIECE_MODULE)
        return save_module(watch, piece, err);
    /* Known code is checked too, as another process may have put its own there. */
    if (watch->time >= watch->next_listing && !list_generated(watch, err))
        return false;
    const struct perf_kernel_piece *listed = perf_kernel_code_find(&watch->listed, address);
    return piece || !listed || send_symbol(watch, listed, false, err);
}

bool kernel_watch_see(struct kernel_watch *watch, const struct perf_record *record, whet_error *err)
{
    watch->time = MAX(watch->time, record->time);
    if (watch->is_listing_ahead && watch->time >= watch->listed_at) {
        watch->is_listing_ahead = false;
        if (!send_unloads(watch, &watch->listed, false, err))
            return false;
    }
    if (record->type == PERF_RECORD_KSYMBOL)
        return perf_kernel_code_apply(&watch->sent, record, err) &&
               (watch->is_listing_ahead || perf_kernel_code_apply(&watch->listed, record, err));
    if (!watch->image_start || record->type != PERF_RECORD_SAMPLE ||
        perf_record_mode(record) != PERF_RECORD_MISC_KERNEL)
        return true;
    struct perf_chain chain = perf_chain_open(record);
    for (struct perf_chain_frame frame;
         perf_chain_next(&chain, &frame) && frame.mode == PERF_RECORD_MISC_KERNEL;)
        if (!describe_address(watch, frame.pc - !frame.exact, err))
            return false;
    return describe_address(watch, record->sample.ip, err);
}

void kernel_watch_warn(const struct kernel_watch *watch, const whet_warnings *warnings)
{
    if (watch->unsaved.status != WHET_OK)
        warning(warnings, "%s; the profile needs its kernel modules to stay loaded or installed",
                watch->unsaved.message);
}

void kernel_watch_free(struct kernel_watch *watch)
{
    perf_kernel_code_free(&watch->sent);
    perf_kernel_code_free(&watch->listed);
    vec_free(&watch->symbols);
    strings_free(&watch->touched);
}
