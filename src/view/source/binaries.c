/* SPDX-License-Identifier: MIT
 * Damage was reported as the profile was loaded, and so is passed over here. */
#include "view/source/binaries.h"

static bool open_file(struct binary *b, const struct profile *profile, whet_error *err)
{
    const struct profile_mapping *mapping = &profile->mappings.data[b->mapping];
    const char *path = (const char *)profile_string(profile, mapping->path).data;
    struct elf_found found = {0};
    b->search.symfs = mapping->is_own_path ? NULL : b->search.symfs;
    error_set(&found.why, WHET_UNSUPPORTED, "its code is not that of a program or a library");
    if (mapping->kind == PROFILE_FILE) {
        found.why = (whet_error){0};
        if (!elf_find_mapped_binary(&b->search, path, build_id_bytes(&mapping->build_id),
                                    &mapping->evidence, &found, err))
            return false;
    }
    b->absent = found.why;
    b->elf = found.elf;
    struct symbolizer_setup setup = {.search = b->search};
    return !found.elf || (b->symbolizer = symbolizer_open(found.elf, path, &setup, err));
}

const struct binary *binaries_open(struct binaries *all, uint32_t mapping, whet_error *err)
{
    for (size_t i = 0; i < all->opened.count; i++)
        if (all->opened.data[i]->mapping == mapping)
            return all->opened.data[i];
    struct binary *b = vec_reserve(&all->opened, 1, err) ? heap_new(struct binary, 1, err) : NULL;
    if (!b)
        return NULL;
    *b = (struct binary){.mapping = mapping, .search = *all->search};
    all->opened.data[all->opened.count++] = b;
    return open_file(b, all->profile, err) ? b : NULL;
}

void binaries_close(struct binaries *all)
{
    for (size_t i = 0; i < all->opened.count; i++) {
        whet_symbolizer_close(all->opened.data[i]->symbolizer);
        free(all->opened.data[i]);
    }
    vec_free(&all->opened);
}
