/* SPDX-License-Identifier: MIT
 * Walks a folder with fts(3). */
#include "base/file_list.h"

#include <errno.h>
#include <fts.h>

#include "base/bytes.h"

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool file_list_under(const char *folder, const char *suffix, struct file_list *list,
                     whet_error *err)
{
    FTS *walk = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL, by_name);
    if (!walk)
        return error_system(err, "%s", folder);
    bool ok = true;
    for (const FTSENT *entry; ok && (entry = fts_read(walk));) {
        whet_bytes name = bytes_of(entry->fts_path);
        errno = entry->fts_errno;
        if (entry->fts_info == FTS_F && bytes_ends_with(name, suffix)) {
            const char *path = arena_string(&list->arena, name, err);
            ok = path && vec_push(&list->paths, err, path);
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                   entry->fts_info == FTS_NS) {
            ok = error_system(err, "%s", entry->fts_path);
        }
    }
    fts_close(walk);
    return ok;
}

void file_list_free(struct file_list *list)
{
    vec_free(&list->paths);
    arena_free(&list->arena);
}
