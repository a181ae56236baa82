/* SPDX-License-Identifier: MIT
 * Build ids as recordings hold them. */
#include "elf/build_id.h"

#include "base/bytes.h"

struct build_id build_id_from(whet_bytes bytes)
{
    struct build_id id = {.size = (uint8_t)MIN(bytes.size, (size_t)BUILD_ID_MAX)};
    if (id.size)
        memcpy(id.bytes, bytes.data, id.size);
    return id;
}

bool build_id_matches(whet_bytes of_file, whet_bytes recorded)
{
    if (recorded.size != BUILD_ID_MAX || of_file.size == 0)
        return bytes_equal(of_file, recorded);
    return memcmp(build_id_from(of_file).bytes, recorded.data, BUILD_ID_MAX) == 0;
}
