/* SPDX-License-Identifier: MIT
 * Tracks which chunks are held and which are in memory. Whichever thread needs a chunk inflates it,
 * while the others that need one help it or wait. */
#include "elf/compressed/lazy.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "elf/compressed/chunks.h"
#include "elf/compressed/deflate.h"

enum {
    NEAR_THE_END = 8, /* What is left is at most this fraction of what was inflated. */
};

struct chunk {
    size_t holds;
    atomic_bool is_resident;
};

struct lazy_section {
    const struct elf *elf;
    const struct elf_section *section;
    void *mapping;
    uint8_t *block;
    size_t size, chunk_size, count;
    size_t
        lag; /* The newest chunks stay for the decoder's window, and for readers that are late. */
    struct chunks *decoder;
    struct chunk *chunks;
    atomic_size_t asked; /* Fills have wanted chunks below this index. */

    pthread_mutex_t lock;
    pthread_cond_t idle;
    atomic_bool is_scouting;
    bool is_busy;    /* A thread is using the decoder. */
    size_t frontier; /* Chunks below this index have been inflated once. */
    uint64_t inflated;
    whet_error failure;
    bool has_failed_a_fill;
};

static size_t mapping_size(const struct lazy_section *lazy)
{
    return lazy->count * lazy->chunk_size + LAZY_CHUNK_SIZE;
}

static size_t size_of_chunk(const struct lazy_section *lazy, size_t index)
{
    return MIN(lazy->chunk_size, lazy->size - index * lazy->chunk_size);
}

static bool reserve_block(struct lazy_section *lazy, whet_error *err)
{
    void *mapping = mmap(NULL, mapping_size(lazy), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED)
        return error_no_memory(err);
    lazy->mapping = mapping;
    lazy->block = (uint8_t *)mapping + -(uintptr_t)mapping % LAZY_CHUNK_SIZE;
    if (lazy->chunk_size >= LAZY_CHUNK_SIZE)
        madvise(lazy->block, lazy->size - lazy->size % LAZY_CHUNK_SIZE, MADV_HUGEPAGE);
    return true;
}

bool lazy_open(const struct elf *elf, const struct elf_section *section, size_t chunk_size,
               struct lazy_section **out, whet_error *err)
{
    struct elf_compressed in;
    whet_bytes stored;
    whet_error ignored;
    *out = NULL;
    if (!elf_section_is_compressed(section) || section->amended_by ||
        !elf_section_stored(elf, section, &stored, &ignored) ||
        !elf_compressed_read(elf, section, stored, &in, &ignored) ||
        in.size / chunk_size < LAZY_MIN_CHUNKS || in.size > SIZE_MAX / 2)
        return true;
    struct lazy_section *lazy = heap_new(struct lazy_section, 1, err);
    if (!lazy)
        return false;
    lazy->elf = elf;
    lazy->section = section;
    lazy->size = (size_t)in.size;
    lazy->chunk_size = chunk_size;
    lazy->count = (lazy->size + chunk_size - 1) / chunk_size;
    lazy->lag = 2 + DEFLATE_WINDOW / chunk_size;
    pthread_mutex_init(&lazy->lock, NULL);
    pthread_cond_init(&lazy->idle, NULL);
    if (reserve_block(lazy, err) && (lazy->chunks = heap_new(struct chunk, lazy->count, err)) &&
        (lazy->decoder = chunks_open(elf, &in, lazy->block, chunk_size, err)))
        *out = lazy;
    else
        lazy_close(lazy);
    return *out != NULL;
}

whet_bytes lazy_bytes(const struct lazy_section *lazy)
{
    return (whet_bytes){lazy->block, lazy->size};
}

size_t lazy_chunk_size(const struct lazy_section *lazy)
{
    return lazy->chunk_size;
}

/* Indexes of chunks. */
struct span {
    size_t first, end;
};

static struct span span_of(const struct lazy_section *lazy, uint64_t offset, uint64_t size)
{
    if (!lazy || offset >= lazy->size || size == 0)
        return (struct span){0};
    size_t last = (size_t)(offset + MIN(size, lazy->size - offset) - 1);
    unsigned shift = (unsigned)__builtin_ctzll(lazy->chunk_size);
    return (struct span){.first = (size_t)offset >> shift, .end = (last >> shift) + 1};
}

/* Called with the lock held, as are the next three. */
static void drop_if_unused(struct lazy_section *lazy, size_t index)
{
    struct chunk *chunk = &lazy->chunks[index];
    uint8_t *start = lazy->block + index * lazy->chunk_size;
    if (chunk->holds || !chunk->is_resident || index + lazy->lag >= lazy->frontier)
        return;
    chunk->is_resident = false;
    if (lazy->chunk_size >= (size_t)getpagesize())
        madvise(start, lazy->chunk_size, MADV_DONTNEED);
    else
        memset(start, 0, lazy->chunk_size); /* So that small chunks behave as large ones do. */
}

static bool advance(struct lazy_section *lazy, whet_error *err)
{
    size_t index = lazy->frontier;
    pthread_mutex_unlock(&lazy->lock);
    /* Without huge pages, one call is cheaper than a fault for each page. */
    madvise(lazy->block + index * lazy->chunk_size, size_of_chunk(lazy, index),
            MADV_POPULATE_WRITE);
    bool ok = chunks_next(lazy->decoder, err);
    pthread_mutex_lock(&lazy->lock);
    if (!ok)
        return false;
    lazy->chunks[lazy->frontier++].is_resident = true;
    lazy->inflated += size_of_chunk(lazy, index);
    if (index >= lazy->lag)
        drop_if_unused(lazy, index - lazy->lag);
    return true;
}

static bool repeat(struct lazy_section *lazy, size_t index, whet_error *err)
{
    pthread_mutex_unlock(&lazy->lock);
    const uint8_t *bytes = chunks_repeat(lazy->decoder, &index, err);
    pthread_mutex_lock(&lazy->lock);
    if (!bytes)
        return false;
    struct chunk *chunk = &lazy->chunks[index];
    if (!chunk->is_resident)
        memcpy(lazy->block + index * lazy->chunk_size, bytes, size_of_chunk(lazy, index));
    chunk->holds++;
    chunk->is_resident = true;
    lazy->inflated += size_of_chunk(lazy, index);
    return true;
}

/* Takes or waits for one step towards having a chunk; false if there can be none. */
static bool step_towards(struct lazy_section *lazy, size_t index)
{
    if (lazy->is_busy) {
        size_t frontier = lazy->frontier;
        pthread_mutex_unlock(&lazy->lock);
        bool has_helped = index >= frontier && lazy_help(lazy);
        pthread_mutex_lock(&lazy->lock);
        if (!has_helped && lazy->is_busy && lazy->frontier == frontier)
            pthread_cond_wait(&lazy->idle, &lazy->lock);
        return true;
    }
    bool is_new = index >= lazy->frontier;
    if (lazy->failure.status != WHET_OK && (is_new || lazy->has_failed_a_fill))
        return false;
    whet_error err;
    lazy->is_busy = true;
    bool ok = is_new ? advance(lazy, &err) : repeat(lazy, index, &err);
    if (!ok)
        error_format(&lazy->failure, err.status, "%s: %.*s: %s", lazy->elf->path,
                     BYTES(lazy->section->name), err.message);
    lazy->has_failed_a_fill |= !ok && !is_new;
    lazy->is_busy = false;
    pthread_cond_broadcast(&lazy->idle);
    return ok;
}

void lazy_hold(struct lazy_section *lazy, uint64_t offset, uint64_t size)
{
    struct span span = span_of(lazy, offset, size);
    if (!span.end)
        return;
    pthread_mutex_lock(&lazy->lock);
    for (size_t i = span.first; i < span.end; i++)
        lazy->chunks[i].holds++;
    pthread_mutex_unlock(&lazy->lock);
}

void lazy_release(struct lazy_section *lazy, uint64_t offset, uint64_t size)
{
    struct span span = span_of(lazy, offset, size);
    if (!span.end)
        return;
    pthread_mutex_lock(&lazy->lock);
    for (size_t i = span.first; i < span.end; i++) {
        lazy->chunks[i].holds--;
        drop_if_unused(lazy, i);
    }
    pthread_mutex_unlock(&lazy->lock);
}

static bool fill_chunk(struct lazy_section *lazy, size_t index, whet_error *err)
{
    if (likely(lazy->chunks[index].is_resident && index < lazy->asked))
        return true;
    bool ok = true;
    pthread_mutex_lock(&lazy->lock);
    if (index >= lazy->asked)
        lazy->asked = index + 1;
    while (ok && !lazy->chunks[index].is_resident)
        ok = step_towards(lazy, index);
    if (!ok) {
        lazy->has_failed_a_fill = true;
        *err = lazy->failure;
    }
    pthread_mutex_unlock(&lazy->lock);
    return ok;
}

bool lazy_fill(struct lazy_section *lazy, uint64_t offset, uint64_t size, whet_error *err)
{
    struct span span = span_of(lazy, offset, size);
    for (size_t i = span.first; i < span.end; i++)
        if (!fill_chunk(lazy, i, err))
            return false;
    return true;
}

bool lazy_fill_string(struct lazy_section *lazy, uint64_t offset, whet_error *err)
{
    struct span span = span_of(lazy, offset, UINT64_MAX);
    for (size_t i = span.first; i < span.end; i++) {
        size_t end = i * lazy->chunk_size + size_of_chunk(lazy, i);
        if (!fill_chunk(lazy, i, err))
            return false;
        if (memchr(lazy->block + offset, 0, end - (size_t)offset))
            break;
        offset = end;
    }
    return true;
}

bool lazy_read_ahead(struct lazy_section *lazy, uint64_t offset)
{
    if (!lazy)
        return false;
    pthread_mutex_lock(&lazy->lock);
    bool went_on =
        lazy->frontier < span_of(lazy, 0, offset).end && step_towards(lazy, lazy->frontier);
    pthread_mutex_unlock(&lazy->lock);
    return went_on;
}

bool lazy_help(struct lazy_section *lazy)
{
    if (!lazy || atomic_exchange(&lazy->is_scouting, true))
        return false;
    bool has_helped = chunks_scout(lazy->decoder);
    lazy->is_scouting = false;
    return has_helped;
}

bool lazy_check(struct lazy_section *lazy, whet_error *err)
{
    if (!lazy)
        return true;
    /* The last chunk needs no hold, as it is always among the newest. */
    if (lazy->count - lazy->asked <= lazy->asked / NEAR_THE_END &&
        !fill_chunk(lazy, lazy->count - 1, err))
        return false;
    pthread_mutex_lock(&lazy->lock);
    bool ok = !lazy->has_failed_a_fill;
    if (!ok)
        *err = lazy->failure;
    pthread_mutex_unlock(&lazy->lock);
    return ok;
}

struct lazy_counters lazy_counters(struct lazy_section *lazy)
{
    if (!lazy)
        return (struct lazy_counters){0};
    pthread_mutex_lock(&lazy->lock);
    struct lazy_counters counters = {.inflated = lazy->inflated};
    for (size_t i = 0; i < lazy->count; i++)
        counters.resident += lazy->chunks[i].is_resident ? size_of_chunk(lazy, i) : 0;
    pthread_mutex_unlock(&lazy->lock);
    return counters;
}

void lazy_close(struct lazy_section *lazy)
{
    if (!lazy)
        return;
    chunks_close(lazy->decoder);
    free(lazy->chunks);
    if (lazy->mapping)
        munmap(lazy->mapping, mapping_size(lazy));
    pthread_cond_destroy(&lazy->idle);
    pthread_mutex_destroy(&lazy->lock);
    free(lazy);
}
