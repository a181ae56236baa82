/* SPDX-License-Identifier: MIT
 * Compares the kernel's lists with the code that the stream has told of.
 *
 * kallsyms takes the kernel tens of milliseconds to print, so it is read only for a sample outside
 * the kernel's image, in code that bpf(2) does not account for. */
#include "record/kernel_watch.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "elf/search/cache.h"
#include "record/kernel_bpf.h"
#include "record/kernel_lists.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/kernel/module.h"

enum {
    MAX_IMAGE_SIZE = 256 << 20,
    LISTING_PAUSE = 100, /* Between reads of a list, as a multiple of the time that one takes. */
};

/* On x86-64, KASLR may put the image right below this, where loaded code starts. */
#define X86_MODULES_START UINT64_C(0xffffffffc0000000)

static bool send(struct kernel_watch *watch, struct stream_record record, whet_error *err)
{
    record.mode = STREAM_MODE_KERNEL;
    record.pid = record.cpu = STREAM_NOBODY;
    record.time = watch->time;
    return stream_send(watch->sink, &record, err);
}

/* `piece` may be in the replay's kernel space, which is held so that the change leaves it alone. */
static bool send_code(struct kernel_watch *watch, enum stream_kind change,
                      const struct stream_code *piece, whet_error *err)
{
    struct stream_space *held = stream_space_hold(watch->tasks->kernel);
    bool ok = send(watch, (struct stream_record){.kind = change, .code = *piece}, err);
    stream_space_release(held);
    return ok;
}

/* The code that the stream has told of. It lasts until the next record is sent. */
static const struct loaded_code *told(const struct kernel_watch *watch)
{
    return &watch->tasks->kernel->code;
}

/* The piece of `code` that has the same start and name, or NULL. */
static const struct stream_code *find_same(const struct loaded_code *code,
                                           const struct stream_code *piece)
{
    const struct stream_code *found = loaded_code_find(code, piece->start);
    return found && found->start == piece->start && bytes_equal(found->name, piece->name) ? found
                                                                                          : NULL;
}

/* Unloads the modules, or else the other code, that the stream has and `present` lacks. */
static bool send_unloads(struct kernel_watch *watch, const struct loaded_code *present,
                         bool of_modules, whet_error *err)
{
    for (size_t i = told(watch)->pieces.count; i-- > 0;) {
        const struct stream_code *piece = &told(watch)->pieces.data[i];
        if ((piece->kind == STREAM_CODE_MODULE) == of_modules && !find_same(present, piece) &&
            !send_code(watch, STREAM_UNLOAD, piece, err))
            return false;
    }
    return true;
}

/* A module that is rebuilt and loaded again often gets the address that it had. */
static bool send_module_if_new(struct kernel_watch *watch, const struct stream_code *module,
                               whet_error *err)
{
    const struct stream_code *known = find_same(told(watch), module);
    if (known && !strings_find(&watch->touched, build_id_bytes(&known->build_id)))
        return true;
    struct stream_code loaded = *module;
    if (!kernel_module_loaded_id(kernel_module_name(module->name), &loaded.build_id, err))
        return false;
    if (known && bytes_equal(build_id_bytes(&known->build_id), build_id_bytes(&loaded.build_id)))
        return true;
    watch->symbols.count = 0;
    return (!known || send_code(watch, STREAM_UNLOAD, known, err)) &&
           send_code(watch, STREAM_LOAD, &loaded, err);
}

static bool send_modules(struct kernel_watch *watch, const struct loaded_code *modules,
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
    CLEANUP(loaded_code_free) struct loaded_code modules = {0};
    return !watch->image_start ||
           (kernel_lists_modules(&modules, err) && send_modules(watch, &modules, err));
}

/* The image's true end is at the end of kallsyms. This guess has only to leave loaded code out. */
static uint64_t guess_image_end(uint64_t start, const struct loaded_code *modules)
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
    CLEANUP(loaded_code_free) struct loaded_code modules = {0};
    uint64_t start = watch->image_start = kernel_lists_text_address();
    if (start && !kernel_lists_modules(&modules, err))
        return false;
    watch->image_end = start ? guess_image_end(start, &modules) : UINT64_MAX;
    struct stream_mapping image = {.start = start,
                                   .size = watch->image_end - start,
                                   .offset = start,
                                   .path = bytes_of(STREAM_KERNEL_PATH "_text"),
                                   .build_id = build_id_of_running_kernel(),
                                   .executable = true};
    return send(watch, (struct stream_record){.kind = STREAM_MAPPING, .mapping = image}, err) &&
           send_modules(watch, &modules, err);
}

static whet_bytes bytes_in(const byte_buffer *buffer)
{
    return (whet_bytes){.data = buffer->data, .size = buffer->count};
}

/* Saves the symbols at once, since the module may be gone by the end of the recording. */
static bool save_module(struct kernel_watch *watch, const struct stream_code *module,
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
    AUTO_FREE byte_buffer lines = {0};
    bool ok = (watch->symbols.count || file_read_if_present(KALLSYMS_PATH, &watch->symbols, err)) &&
              kernel_module_loaded_id(kernel_module_name(module->name), &loaded, err) &&
              kernel_lists_module_symbols(bytes_in(&watch->symbols), module, &lines, err);
    whet_error problem;
    if (ok && lines.count && bytes_equal(build_id_bytes(&loaded), id) &&
        !elf_cache_add_module_symbols(watch->cache_dir, id, (const char *)module->name.data,
                                      bytes_in(&lines), &problem))
        watch->unsaved = problem;
    return ok;
}

static uint64_t pause_after(const struct kernel_watch *watch, uint64_t duration)
{
    return duration * LISTING_PAUSE * MAX(watch->slowdown, 1U);
}

static bool list_generated(struct kernel_watch *watch, whet_error *err)
{
    uint64_t before = clock_now();
    loaded_code_free(&watch->listed);
    if (!file_read_if_present(KALLSYMS_PATH, &watch->symbols, err))
        return false;
    watch->listed_at = clock_now();
    watch->next_listing = watch->listed_at + pause_after(watch, watch->listed_at - before);
    watch->is_listing_ahead = true;
    bool ok = kernel_lists_generated(bytes_in(&watch->symbols), &watch->listed, err);
    if (watch->slowdown > 1)
        vec_free(&watch->symbols); /* It has megabytes. */
    return ok;
}

static bool list_programs(struct kernel_watch *watch, whet_error *err)
{
    uint64_t before = clock_now();
    loaded_code_free(&watch->programs);
    bool ok = kernel_bpf_list(&watch->programs, err);
    uint64_t now = clock_now();
    watch->next_asking = now + pause_after(watch, now - before);
    return ok;
}

static bool describe_address(struct kernel_watch *watch, uint64_t address, whet_error *err)
{
    if (address >= watch->image_start && address < watch->image_end)
        return true;
    const struct stream_code *piece = loaded_code_find(told(watch), address);
    if (piece && piece->kind == STREAM_CODE_MODULE)
        return save_module(watch, piece, err);
    if (watch->time >= watch->next_asking && !list_programs(watch, err))
        return false;
    const struct stream_code *function = loaded_code_find(&watch->programs, address);
    if (function && (!piece || find_same(told(watch), function)))
        return piece || send_code(watch, STREAM_LOAD, function, err);
    /* Known code is listed again too, as another process may have put its own code in its place. */
    if (watch->time >= watch->next_listing && !list_generated(watch, err))
        return false;
    const struct stream_code *listed = loaded_code_find(&watch->listed, address);
    return piece || !listed || send_code(watch, STREAM_LOAD, listed, err);
}

bool kernel_watch_see(struct kernel_watch *watch, const struct stream_record *record,
                      whet_error *err)
{
    watch->time = MAX(watch->time, record->time);
    if (watch->is_listing_ahead && watch->time >= watch->listed_at) {
        watch->is_listing_ahead = false;
        if (!send_unloads(watch, &watch->listed, false, err))
            return false;
    }
    if (record->kind == STREAM_UNLOAD)
        loaded_code_unload(&watch->programs, record->code.start);
    if (record->kind == STREAM_LOAD && !watch->is_listing_ahead)
        return loaded_code_add(&watch->listed, record->code, err);
    if (record->kind == STREAM_UNLOAD && !watch->is_listing_ahead)
        loaded_code_unload(&watch->listed, record->code.start);
    if (!watch->image_start || record->kind != STREAM_SAMPLE || record->mode != STREAM_MODE_KERNEL)
        return true;
    const struct stream_frame *frames = record->sample.frames;
    for (size_t i = 0; i < record->sample.depth && frames[i].kind == STREAM_FRAME_KERNEL; i++)
        if (!describe_address(watch, frames[i].address - !frames[i].exact, err))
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
    loaded_code_free(&watch->listed);
    loaded_code_free(&watch->programs);
    vec_free(&watch->symbols);
    strings_free(&watch->touched);
}
