/* SPDX-License-Identifier: MIT
 * A large compressed section that is inflated only as far as it is read, and that stays in memory
 * only where it is held. Every byte has a fixed address, but may be read only between a fill and
 * the end of its hold:
 *
 *     lazy_hold(lazy, offset, size);
 *     if (lazy_fill(lazy, offset, size, err))
 *         read(lazy_bytes(lazy).data + offset, size);
 *     lazy_release(lazy, offset, size);
 *
 * The unit of all this is a chunk. One that is wanted again after it was dropped then stays until
 * close, so no order of requests inflates a byte more than twice.
 *
 * Threads may share a handle. Ranges may reach past the section. For a NULL handle, which stands
 * for a section that is wholly in memory, holding, filling, releasing and checking do nothing. */
#pragma once

#include "elf/elf.h"

enum {
    LAZY_CHUNK_SIZE = 2 << 20, /* A huge page. */
    LAZY_MIN_CHUNKS = 8,
};

struct lazy_section;

/* `chunk_size` is a power of two. Sets `*out` to NULL if the section is better left to
 * elf_section_data(): it is plain, small or relocated, or its header is bad. */
bool lazy_open(const struct elf *elf, const struct elf_section *section, size_t chunk_size,
               struct lazy_section **out, whet_error *err);

whet_bytes lazy_bytes(const struct lazy_section *lazy);
size_t lazy_chunk_size(const struct lazy_section *lazy);

/* Inflates nothing. Holding a range early spares inflating it twice if a later one is filled first.
 * A hold need not be released. */
void lazy_hold(struct lazy_section *lazy, uint64_t offset, uint64_t size);
void lazy_release(struct lazy_section *lazy, uint64_t offset, uint64_t size);

/* The range must be held. */
bool lazy_fill(struct lazy_section *lazy, uint64_t offset, uint64_t size, whet_error *err);

/* Fills from `offset` to the next zero byte. The rest of the section must be held. */
bool lazy_fill_string(struct lazy_section *lazy, uint64_t offset, whet_error *err);

/* Inflates one more chunk, for a thread that would otherwise be idle. False once `offset` has been
 * passed, or cannot be reached. Damage counts only when a fill gets as far. */
bool lazy_read_ahead(struct lazy_section *lazy, uint64_t offset);

/* Does a little of the work of the thread that is inflating, for one that would otherwise wait.
 * False if there is none to take. */
bool lazy_help(struct lazy_section *lazy);

/* Fails if any fill has failed. The checksum is at the stream's end, so it is verified only if a
 * fill got there, or so near that this call goes the rest of the way. */
bool lazy_check(struct lazy_section *lazy, whet_error *err);

/* How many bytes have been inflated, counting repeats, and how many are in memory. */
struct lazy_counters {
    uint64_t inflated, resident;
};

struct lazy_counters lazy_counters(struct lazy_section *lazy);

void lazy_close(struct lazy_section *lazy);
