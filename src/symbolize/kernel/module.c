/* SPDX-License-Identifier: MIT
 * Finds .ko files as modprobe does, and lays their code out as the kernel's loader does
 * (layout_sections() in kernel/module/main.c). */
#include "symbolize/kernel/module.h"

#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/fields.h"
#include "base/file.h"

whet_bytes kernel_module_name(whet_bytes path)
{
    static const char *const endings[] = {".ko", ".ko.xz", ".ko.zst", ".ko.gz"};
    whet_bytes name = bytes_basename(path);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_cut_suffix(&name, endings[i]))
            return name;
    /* No module has a dot in its name, as "[kernel.kallsyms]" has. */
    bool is_bare = scan_text(&path, "[") && text_cut_suffix(&path, "]") &&
                   !memchr(path.data, '.', path.size) && !memchr(path.data, '/', path.size);
    return is_bare ? path : (whet_bytes){0};
}

bool kernel_module_names_equal(whet_bytes a, whet_bytes b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if ((a.data[i] == '-' ? '_' : a.data[i]) != (b.data[i] == '-' ? '_' : b.data[i]))
            return false;
    return true;
}

bool kernel_module_loaded_id(whet_bytes name, struct build_id *out, whet_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/module/%.*s/notes/.note.gnu.build-id", BYTES(name));
    for (char *dash; (dash = strchr(path, '-')) && strchr(dash, '/');)
        *dash = '_';
    AUTO_FREE byte_buffer notes = {0};
    bool ok = file_read_if_present(path, &notes, err);
    whet_bytes contents = {.data = notes.data, .size = notes.count};
    *out =
        notes.count ? build_id_from(build_id_in_notes(contents, 4, false)) : (struct build_id){0};
    return ok;
}

/* The lines of modules.dep start with a path that is relative to its folder, and a colon. */
static bool find_installed(const struct elf_search *search, whet_bytes name, whet_bytes build_id,
                           struct elf_found *found, whet_error *err)
{
    struct utsname system = {0};
    uname(&system);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/lib/modules/%s/modules.dep", search->symfs ? search->symfs : "",
             system.release);
    whet_bytes index;
    if (!file_map_if_present(path, &index, err))
        return false;
    *path = 0;
    for (whet_bytes rest = index; rest.size && !*path;) {
        whet_bytes file = fields_take_line(&rest), after = file;
        file.size -= scan_past(&after, ":") ? after.size + 1 : 0;
        if (kernel_module_names_equal(kernel_module_name(file), name))
            snprintf(path, sizeof path, "/lib/modules/%s/%.*s", system.release, BYTES(file));
    }
    file_unmap(index);
    return !*path || elf_find_binary(search, path, build_id, found, err);
}

bool kernel_module_find(const struct elf_search *search, whet_bytes path, whet_bytes build_id,
                        struct elf_found *found, whet_error *err)
{
    if (build_id.size == 0)
        return true;
    whet_bytes name = kernel_module_name(path);
    struct elf_search local = *search;
    local.download = false;
    const struct elf_search beside = {.symfs = search->debug_dir};
    char recorded[PATH_MAX], plain[PATH_MAX];
    snprintf(recorded, sizeof recorded, "%.*s", BYTES(path));
    snprintf(plain, sizeof plain, "%.*s.ko", BYTES(name));
    return elf_find_binary(&local, recorded, build_id, found, err) &&
           (!search->debug_dir || elf_find_binary(&beside, plain, build_id, found, err)) &&
           (found->elf || find_installed(&local, name, build_id, found, err)) &&
           elf_find_debug_file_by_id(search, build_id, found, err);
}

bool kernel_module_address(const struct elf *module, uint64_t offset, uint64_t *address)
{
    const uint64_t code = SHF_ALLOC | SHF_EXECINSTR;
    uint64_t end = 0;
    for (size_t i = 0; module->type == ET_REL && i < module->section_count; i++) {
        const struct elf_section *section = &module->sections[i];
        /* The loader sizes Arm's veneers itself, so the file cannot place what follows them. */
        if (bytes_is(section->name, ".plt") || bytes_is(section->name, ".text.ftrace_trampoline"))
            return false;
        if ((section->flags & code) != code || bytes_starts_with(section->name, ".init"))
            continue;
        uint64_t start = align_up(end, MAX(section->alignment, 1U));
        if (offset - start < section->size) {
            *address = section->address + (offset - start);
            return true;
        }
        end = saturating_add(start, section->size);
    }
    return false;
}
