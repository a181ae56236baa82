/* SPDX-License-Identifier: MIT
 * Address spaces that are copied on write. */
#include "stream/space.h"

#include "base/sort.h"

static bool copy_contents(struct stream_space *to, const struct stream_space *from, whet_error *err)
{
    if (!vec_reserve(&to->maps, from->maps.count + 2, err))
        return false;
    for (size_t i = 0; i < from->maps.count; i++)
        to->maps.data[to->maps.count++] = from->maps.data[i];
    for (size_t i = 0; i < from->code.pieces.count; i++)
        if (!loaded_code_add(&to->code, from->code.pieces.data[i], err))
            return false;
    to->code.was_ever_used = from->code.was_ever_used;
    return true;
}

struct stream_space *stream_space_edit(struct stream_spaces *spaces, struct stream_space **space,
                                       whet_error *err)
{
    struct stream_space *old = *space;
    if (!old || old->references > 1) {
        struct stream_space *own = heap_new(struct stream_space, 1, err);
        if (!own)
            return NULL;
        LIST_INSERT_HEAD(&spaces->all, own, link);
        *space = stream_space_hold(own);
        bool ok = !old || copy_contents(own, old, err);
        spaces->copied += own->maps.count + own->code.pieces.count;
        stream_space_release(old);
        if (!ok)
            return NULL;
    }
    (*space)->version = ++spaces->last_version;
    return *space;
}

struct stream_space *stream_space_hold(struct stream_space *space)
{
    if (space)
        space->references++;
    return space;
}

void stream_space_release(struct stream_space *space)
{
    if (!space || --space->references)
        return;
    LIST_REMOVE(space, link);
    vec_free(&space->maps);
    loaded_code_free(&space->code);
    free(space);
}

static size_t starting_up_to(const struct stream_space *space, uint64_t address)
{
    return sort_count_up_to(space->maps.data, space->maps.count, sizeof *space->maps.data, address);
}

const struct stream_map *stream_space_find(const struct stream_space *space, uint64_t address)
{
    size_t count = starting_up_to(space, address);
    return count && address < space->maps.data[count - 1].end ? &space->maps.data[count - 1] : NULL;
}

bool stream_space_insert(struct stream_space *space, struct stream_map map, whet_error *err)
{
    if (!vec_reserve(&space->maps, 2, err))
        return false;
    struct stream_map *maps = space->maps.data, pieces[3];
    size_t first = starting_up_to(space, map.start), count = 0;
    size_t past = starting_up_to(space, map.end - 1);
    first -= first > 0 && maps[first - 1].end > map.start;
    if (first < past && maps[first].start < map.start) {
        pieces[count] = maps[first];
        pieces[count++].end = map.start;
    }
    if (map.binary)
        pieces[count++] = map;
    if (first < past && maps[past - 1].end > map.end) {
        pieces[count] = maps[past - 1];
        pieces[count].offset += map.end - pieces[count].start;
        pieces[count++].start = map.end;
    }
    memmove(maps + first + count, maps + past, (space->maps.count - past) * sizeof *maps);
    memcpy(maps + first, pieces, count * sizeof *maps);
    space->maps.count += first + count - past;
    return true;
}
