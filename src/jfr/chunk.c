/* SPDX-License-Identifier: MIT
 * Opens, finishes and frees a chunk, and formats messages about damage. */
#include "jfr/chunk.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "jfr/pools.h"

void jfr_describe(const struct jfr_chunk *chunk, whet_error *err, const uint8_t *at,
                  const char *format, ...)
{
    char cause[sizeof err->message / 2];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    error_format(err, WHET_MALFORMED, "%s: chunk %" PRIu64 ", byte %#" PRIx64 ": %s", chunk->file,
                 chunk->number, chunk->offset + (uint64_t)(at - chunk->bytes.data), cause);
}

static void free_decoded(struct jfr_chunk *chunk)
{
    for (size_t i = 0; i < chunk->types.count; i++)
        table_free(&chunk->types.items[i].pool.index);
    table_free(&chunk->types.by_id);
    chunk->types = (struct jfr_types){0};
    arena_free(&chunk->arena);
    chunk->damage.status = chunk->failure.status = WHET_OK;
}

bool jfr_chunk_open(struct jfr_chunk *chunk, bool skips_pools, whet_error *err)
{
    whet_error *why = &chunk->rejection;
    why->status = WHET_OK;
    if (jfr_metadata_read(chunk, why) && (skips_pools || jfr_pools_find(chunk, why)))
        return true;
    free_decoded(chunk);
    if (why->status == WHET_MALFORMED)
        return true;
    *err = *why;
    return false;
}

bool jfr_chunk_finish(struct jfr_chunk *chunk, const whet_warnings *warnings, whet_error *err)
{
    bool ok = chunk->failure.status == WHET_OK;
    if (!ok)
        *err = chunk->failure;
    else if (chunk->damage.status)
        warning(warnings, "%s", chunk->damage.message);
    free_decoded(chunk);
    return ok;
}

void jfr_chunk_free(struct jfr_chunk *chunk)
{
    free_decoded(chunk);
    vec_free(&chunk->bytes);
    vec_free(&chunk->converted);
}
