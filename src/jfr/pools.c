/* SPDX-License-Identifier: MIT
 * Finds and indexes the constant pools.
 *
 * A checkpoint holds a time, a duration, the distance to the previous checkpoint, a byte of flags,
 * and then pools. Each pool is a type's id, a count and the entries. */
#include "jfr/pools.h"

#include <inttypes.h>

#include "jfr/values.h"

enum {
    /* The checkpoint holds only a copy of the chunk's header, whose type may be undeclared. */
    HOLDS_HEADER = 2,
};

/* The last pool ends where the checkpoint does, so its entries need not be skipped. The JVM gives
 * stack traces their own checkpoints, so they cost nothing unless they are used. */
static bool add_pieces(struct jfr_chunk *chunk, struct cursor c, whet_error *err)
{
    for (size_t left = jfr_count(&c); left > 0 && !c.failed; left--) {
        uint64_t id = jfr_integer(&c);
        whet_jfr_type *type = jfr_type_by_id(&chunk->types, id);
        size_t count = jfr_count(&c);
        if (count == 0)
            continue;
        if (!type || !type->is_readable) {
            jfr_note_damage(chunk, c.pos,
                            "%zu constant pool%s dropped, since the metadata does not describe "
                            "type %" PRIu64,
                            left, left == 1 ? " was" : "s were", id);
            return true;
        }
        struct jfr_piece *piece = arena_new(&chunk->arena, struct jfr_piece, 1, err);
        if (!piece)
            return false;
        *piece = (struct jfr_piece){
            .next = type->pool.pieces, .count = count, .entries = {c.pos, cursor_left(&c)}};
        type->pool.pieces = piece;
        for (size_t i = 0; left > 1 && i < count && !c.failed; i++) {
            jfr_skip_integers(&c, 1);
            jfr_skip_value(&c, type);
        }
    }
    if (c.failed)
        jfr_note_damage(chunk, c.pos, "a checkpoint is damaged; the rest of it was dropped");
    return true;
}

/* Sets `*step` to the distance to the previous checkpoint, or to 0 if there is none. */
static bool add_checkpoint(struct jfr_chunk *chunk, whet_bytes body, uint64_t *step,
                           whet_error *err)
{
    struct cursor c = jfr_cursor(body);
    jfr_skip_integers(&c, 2);
    *step = jfr_integer(&c);
    return (cursor_u8(&c) & HOLDS_HEADER) || add_pieces(chunk, c, err);
}

/* Finds the checkpoints without their chain, by visiting every event. */
static bool search_events(struct jfr_chunk *chunk, whet_error *err)
{
    for (size_t i = 0; i < chunk->types.count; i++)
        chunk->types.items[i].pool.pieces = NULL;
    struct cursor events = jfr_chunk_from(chunk, JFR_HEADER_SIZE);
    uint64_t step;
    for (struct jfr_event event; jfr_next_event(chunk, &events, &event);)
        if (event.type_id == JFR_CHECKPOINT_ID && !add_checkpoint(chunk, event.body, &step, err))
            return false;
    return true;
}

bool jfr_pools_find(struct jfr_chunk *chunk, whet_error *err)
{
    size_t room = chunk->bytes.count; /* A chain that covers more than the chunk is a loop. */
    for (uint64_t offset = chunk->header.last_checkpoint, step = 1, from = 0; offset && step;
         from = offset, offset += step) {
        struct cursor c = jfr_chunk_from(chunk, offset);
        struct jfr_event event;
        if (offset < JFR_HEADER_SIZE || !jfr_take_event(&c, &event) ||
            event.type_id != JFR_CHECKPOINT_ID || event.size > room) {
            chunk->damage.status = WHET_OK;
            jfr_note_damage(chunk, chunk->bytes.data + from,
                            "the chain of checkpoints is broken, so constants such as threads and "
                            "stacks may be missing");
            return search_events(chunk, err);
        }
        room -= event.size;
        if (!add_checkpoint(chunk, event.body, &step, err))
            return false;
    }
    return true;
}

static void list_entries(struct jfr_chunk *chunk, whet_jfr_type *type,
                         const struct jfr_piece *piece, size_t room)
{
    struct jfr_pool *pool = &type->pool;
    struct cursor c = jfr_cursor(piece->entries);
    for (size_t i = 0; i < piece->count && pool->count < room; i++) {
        uint64_t key = jfr_integer(&c);
        const uint8_t *start = c.pos;
        jfr_skip_value(&c, type);
        if (c.failed) {
            jfr_note_damage(chunk, start, "a pool of %.*s is damaged; %zu entries were dropped",
                            BYTES(type->name), piece->count - i);
            break;
        }
        pool->entries[pool->count++] =
            (struct jfr_entry){.key = key, .bytes = {start, (size_t)(c.pos - start)}};
    }
}

void jfr_pool_index(struct jfr_chunk *chunk, whet_jfr_type *type)
{
    struct jfr_pool *pool = &type->pool;
    const struct jfr_piece *first = pool->pieces;
    pool->pieces = NULL;
    size_t count = 0;
    for (const struct jfr_piece *piece = first; piece; piece = piece->next)
        count += piece->count;
    count = MIN(count, chunk->bytes.count);
    pool->entries = arena_new(&chunk->arena, struct jfr_entry, count, &chunk->failure);
    for (const struct jfr_piece *piece = first; piece && pool->entries; piece = piece->next)
        list_entries(chunk, type, piece, count);
    count = pool->count;
    pool->count = 0;
    if (!count || !table_reserve(&pool->index, count, &chunk->failure))
        return;
    /* If several entries have one key, the oldest wins, as in the JDK. */
    for (size_t i = 0; i < count; i++) {
        uint64_t key = pool->entries[i].key;
        table_prefetch(&pool->index,
                       hash_pair(pool->entries[MIN(i + PREFETCH_DISTANCE, count - 1)].key, 0));
        if (jfr_pool_find(chunk, type, key))
            continue;
        pool->entries[pool->count] = pool->entries[i];
        if (!table_add(&pool->index, hash_pair(key, 0), pool->count++, &chunk->failure))
            return;
    }
}

void jfr_pool_find_all(struct jfr_chunk *chunk, whet_jfr_type *const *types, const uint64_t *keys,
                       size_t count, struct jfr_entry **entries)
{
    for (size_t i = 0; i < count; i++)
        if (types[i])
            table_prefetch(&types[i]->pool.index, hash_pair(keys[i], 0));
    for (size_t i = 0; i < count; i++) {
        uint32_t index;
        if (!types[i])
            continue;
        struct table_probe probe = table_find(&types[i]->pool.index, hash_pair(keys[i], 0));
        if (table_next(&probe, &index)) {
            prefetch(&types[i]->pool.entries[index].key);
            prefetch(&types[i]->pool.entries[index].note);
        }
    }
    for (size_t i = 0; i < count; i++)
        entries[i] = types[i] ? jfr_pool_find(chunk, types[i], keys[i]) : NULL;
}
