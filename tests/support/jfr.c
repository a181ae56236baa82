/* SPDX-License-Identifier: MIT
 * support/jfr.h */
#include "support/jfr.h"

#include <endian.h>

char *jdk_command(const char *name)
{
    return text("'%s/%s'", needed_variable("WHET_JDK_25"), name);
}

size_t split_chunks(const char *path)
{
    sh("zcat -f '%s' >whole.jfr", path);
    size_t count = 0;
    for (whet_bytes rest = read_file("whole.jfr"); rest.size; count++) {
        uint64_t size;
        memcpy(&size, rest.data + 8, sizeof size);
        size = be64toh(size);
        CHECK(size > 0 && size <= rest.size);
        write_file(text("chunk%zu.jfr", count), (whet_bytes){rest.data, size});
        rest = bytes_from(rest, size);
    }
    return count;
}

void check_as_jdk(const char *arguments, const char *filter)
{
    sh("whet jfr %s | %s >ours && %s -J-Dstdout.encoding=UTF-8 -J-XX:TieredStopAtLevel=1 %s | %s "
       ">theirs && test -s theirs && diff ours theirs | cut -c 1-2000 | head -n 20 >&2",
       arguments, filter, jdk_command("jfr"), arguments, filter);
}
