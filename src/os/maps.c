/* SPDX-License-Identifier: MIT
 * Parses a line such as "55d0c4a00000-55d0c4a21000 r-xp 00002000 fe:00 1234     /usr/bin/a b". */
#include "os/maps.h"

#include <stdlib.h>

bool maps_next(char **rest, struct maps_line *out)
{
    char *line = strsep(rest, "\n"), *field[5], *dash;
    for (size_t i = 0; i < COUNT_OF(field); i++)
        if (!(field[i] = strsep(&line, " ")))
            return false;
    uint64_t start = strtoull(field[0], &dash, 16);
    *out = (struct maps_line){.start = start,
                              .end = *dash ? strtoull(dash + 1, NULL, 16) : start,
                              .offset = strtoull(field[2], NULL, 16),
                              .inode = strtoull(field[4], NULL, 10),
                              .readable = strchr(field[1], 'r') != NULL,
                              .writable = strchr(field[1], 'w') != NULL,
                              .executable = strchr(field[1], 'x') != NULL,
                              .path = line ? line + strspn(line, " ") : ""};
    return true;
}
