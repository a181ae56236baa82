/* SPDX-License-Identifier: MIT
 * Two direct-mapped caches. */
#include "record/path_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/table.h"

/* A mount belongs to one namespace. Linux tells a file's mount from 5.8 on. */
static bool has_our_root(struct path_cache *cache, const char *root)
{
    struct statx status;
    if (!cache->own_inode && statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &status) == 0) {
        cache->own_mount = status.stx_mnt_id;
        cache->own_inode = status.stx_ino;
    }
    if (statx(AT_FDCWD, root, 0, STATX_INO | STATX_MNT_ID, &status) != 0)
        return true;
    return (status.stx_mask & STATX_MNT_ID) && status.stx_mnt_id == cache->own_mount &&
           status.stx_ino == cache->own_inode;
}

bool path_cache_stat(struct path_cache *cache, uint32_t pid, whet_bytes path, uint64_t time,
                     struct stat *out)
{
    char name[PATH_MAX + 32];
    struct cached_root *root = &cache->roots[pid % COUNT_OF(cache->roots)];
    if (root->pid != pid || root->checked <= time) {
        snprintf(name, sizeof name, "/proc/%u/root", pid);
        *root = (struct cached_root){.checked = clock_now(), .pid = pid};
        /* Most of a build's processes have gone, and /proc is slow to say so. */
        root->is_ours = (getpgid((pid_t)pid) < 0 && errno == ESRCH) || has_our_root(cache, name);
    }
    if (!root->is_ours) {
        snprintf(name, sizeof name, "/proc/%u/root%.*s", pid, BYTES(path));
        return stat(name, out) == 0;
    }
    struct cached_path *known = &cache->paths[hash_bytes(path) % COUNT_OF(cache->paths)];
    if (known->checked > time && bytes_is(path, known->path)) {
        *out = known->status;
        return true;
    }
    uint64_t now = clock_now();
    snprintf(name, sizeof name, "%.*s", BYTES(path));
    if (stat(name, out) != 0)
        return false;
    if (path.size < sizeof known->path) {
        known->checked = now;
        known->status = *out;
        memcpy(known->path, name, path.size + 1);
    }
    return true;
}
