/* SPDX-License-Identifier: MIT
 * The floor of a job that reads debug info: libdeflate inflates the sections that a lookup needs,
 * all at once on every processor, and nothing is done with them. A file that is not ELF, such as a
 * recording, is only read, beside the others.
 *
 * Usage: whet-inflate-floor FILE... */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "dwarf/files/load.h"

struct floor {
    char **paths;
    struct pool *pool;
};

static bool read_through(const char *path, whet_error *err)
{
    uint8_t buffer[256 << 10];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, "%s", path);
    ssize_t size;
    while ((size = read(fd, buffer, sizeof buffer)) > 0)
        continue;
    bool ok = size == 0 || error_system(err, "%s", path);
    close(fd);
    return ok;
}

static bool take_file(void *context, size_t index, unsigned worker, whet_error *err)
{
    (void)worker;
    const struct floor *floor = context;
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(floor->paths[index], err);
    if (!elf)
        return read_through(floor->paths[index], err);
    struct dwarf_sections sections;
    struct dwarf_damage damage = {0};
    return dwarf_load_sections(&sections, elf, DWARF_ROLE_MAIN, floor->pool, &damage, err) &&
           (damage.count == 0 || error_set(err, WHET_MALFORMED, "%s", damage.first.message));
}

int main(int argc, char **argv)
{
    whet_error err;
    struct floor floor = {.paths = argv + 1, .pool = pool_open(0, &err)};
    bool ok = floor.pool && pool_run(floor.pool, (size_t)argc - 1, take_file, &floor, &err);
    pool_close(floor.pool);
    if (!ok)
        fprintf(stderr, "whet-inflate-floor: %s\n", err.message);
    return !ok;
}
