/* SPDX-License-Identifier: MIT
 * A step that installs may edit a file as well as strip it, as CMake does to its RUNPATH. So all
 * that is loaded into memory comes from the stripped file, and only the rest from the linker's. */
#include "pgo/unstrip.h"

#include <fcntl.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/file_list.h"

static bool is_loaded(const struct elf_section *section)
{
    return section->flags & SHF_ALLOC && section->type != SHT_NOBITS && section->size;
}

static bool has_same_layout(const struct elf *stripped, const struct elf *linked)
{
    const struct elf_segment *ours = elf_find_segment(stripped, PT_DYNAMIC);
    const struct elf_segment *theirs = elf_find_segment(linked, PT_DYNAMIC);
    const struct elf_section *names = elf_find_section(stripped, ".dynstr");
    const struct elf_section *linked_names = elf_find_section(linked, ".dynstr");
    for (size_t i = 0; i < linked->section_count; i++)
        if (is_loaded(&linked->sections[i]) &&
            elf_bytes_at(stripped, linked->sections[i].address).size < linked->sections[i].size)
            return false;
    return stripped->entry == linked->entry && bytes_equal(stripped->build_id, linked->build_id) &&
           (ours ? ours->address : 0) == (theirs ? theirs->address : 0) &&
           (!names || (linked_names && names->address == linked_names->address));
}

static bool has_more(const struct elf *linked, const struct elf *stripped, const char *section)
{
    return elf_find_section(linked, section) && !elf_find_section(stripped, section);
}

static bool is_origin_of(const struct elf *linked, const struct elf *stripped)
{
    const struct elf_section *code = elf_find_section(linked, ".text");
    return (has_more(linked, stripped, ".symtab") || has_more(linked, stripped, ".debug_info") ||
            has_more(linked, stripped, ".comment")) &&
           code && is_loaded(code) && has_same_layout(stripped, linked) &&
           elf_bytes_at(linked, code->address).size >= code->size &&
           memcmp(elf_bytes_at(stripped, code->address).data,
                  elf_bytes_at(linked, code->address).data, code->size) == 0;
}

static bool write_joined(const struct elf *linked, const struct elf *stripped, const char *path,
                         whet_error *err)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    bool ok = fd >= 0 ? file_write_at(fd, path, linked->image, 0, err)
                      : error_system(err, "cannot write %s", path);
    for (size_t i = 0; ok && i < linked->section_count; i++) {
        const struct elf_section *section = &linked->sections[i];
        whet_bytes contents = {.data = elf_bytes_at(stripped, section->address).data,
                               .size = (size_t)section->size};
        ok = !is_loaded(section) || file_write_at(fd, path, contents, section->offset, err);
    }
    return ok;
}

bool unstrip_copy(struct loop *loop, const char *path, const char **out, whet_error *err)
{
    CLEANUP(file_list_free) struct file_list copies = {0};
    struct elf_found found = {0};
    *out = NULL;
    if (!elf_open_if_usable(path, &found, err))
        return false;
    CLEANUP(elf_close_scoped) struct elf *stripped = found.elf;
    if (!stripped || !file_list_under(steps_path(&loop->steps, TOOLCHAIN_LINKED), "", &copies, err))
        return !stripped;
    for (size_t i = 0; i < copies.paths.count; i++) {
        found = (struct elf_found){0};
        if (!elf_open_if_usable(copies.paths.data[i], &found, err))
            return false;
        CLEANUP(elf_close_scoped) struct elf *linked = found.elf;
        if (linked && is_origin_of(linked, stripped))
            return write_joined(linked, stripped, *out = loop_new_path(loop, "unstripped"), err);
    }
    return true;
}

bool unstrip_products(struct loop *loop, whet_error *err)
{
    const struct products *products = loop->products;
    for (size_t i = 0; i < products->count; i++) {
        const struct product *product = &products->items[i];
        const char *copy;
        struct stat as;
        if (!product->is_saved || !product->is_flagged || product->kind < TREE_LIBRARY ||
            lstat(product->path, &as) != 0)
            continue;
        if (!unstrip_copy(loop, product->path, &copy, err) ||
            (copy && !tree_copy(copy, product->path, &as, err)))
            return false;
        if (copy)
            tree_remove(copy);
    }
    return true;
}
