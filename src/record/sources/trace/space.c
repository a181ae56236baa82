/* SPDX-License-Identifier: MIT
 * Asks the kernel about each mapping that a sample meets. Before Linux 6.11 there is only the text
 * of the maps, so each sample reads the whole text. */
#include "record/sources/trace/space.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sort.h"
#include "os/thread_status.h"
#include "stream/binaries.h"

/* PROCMAP_QUERY of linux/fs.h, which is newer than the headers that we build with. */
struct map_query {
    uint64_t size, query_flags, address;
    uint64_t start, end, flags, page_size, offset, inode;
    uint32_t major, minor, name_size, build_id_size;
    uint64_t name, build_id;
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)

enum {
    MAP_QUERY_SHARED = 8,
    SAMPLES_IN_DOUBT = 16,    /* After one that was not confirmed. */
    TIME_BETWEEN_READS = 100, /* Of the maps, as a multiple of the time that a read takes. */
};

/* Reading a device may act on it, and the kernel changes its clocks and rings as we look. */
static bool is_plain_memory(const char *path)
{
    static const char *const plain[] = {"/dev/shm/", "/dev/zero", "/dev/hugepages/"};
    static const char *const special[] = {"/dev/", "/sys/",      "/proc/",      "/dmabuf",
                                          "[vvar", "[vsyscall]", "anon_inode:", "socket:"};
    for (size_t i = 0; i < COUNT_OF(plain); i++)
        if (bytes_starts_with(bytes_of(path), plain[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (bytes_starts_with(bytes_of(path), special[i]))
            return false;
    return true;
}

/* A new file may get the inode of the one that it replaces, and be loaded in the same place. */
static uint64_t change_time(const struct space *space, const struct maps_line *line)
{
    char path[PATH_MAX + 32];
    struct stat file;
    if (!line->executable || line->path[0] != '/')
        return 0;
    snprintf(path, sizeof path, "/proc/%d/root%s", space->tid, line->path);
    if (stat(path, &file) != 0 || file.st_ino != line->inode)
        return 0;
    return nanoseconds_of(file.st_ctim);
}

static struct region region_of(const struct space *space, const struct maps_line *line,
                               bool reads_time)
{
    unsigned access = (line->readable ? OVERLAY_READ : 0) | (line->writable ? OVERLAY_WRITE : 0) |
                      (line->executable ? OVERLAY_EXECUTE : 0);
    return (struct region){.start = line->start,
                           .end = line->end,
                           .offset = line->offset,
                           .inode = line->inode,
                           .changed = reads_time ? change_time(space, line) : 0,
                           .access = is_plain_memory(line->path) ? (uint8_t)access : 0};
}

static struct region listed_region(const struct space *space, uint64_t address)
{
    const struct region *regions = space->regions.data;
    size_t after = sort_count_up_to(regions, space->regions.count, sizeof *regions, address);
    return after && address < regions[after - 1].end ? regions[after - 1] : (struct region){0};
}

static bool is_announced(const struct space *space, struct region region)
{
    struct region known = listed_region(space, region.start);
    return known.announced && known.start == region.start && known.end == region.end &&
           known.offset == region.offset && known.inode == region.inode &&
           (known.changed == region.changed || region.changed == 0);
}

/* The build id is all that tells a program in a memfd from generated code. */
static bool announce(const struct space *space, const struct maps_line *line)
{
    struct stream_record record = {.kind = STREAM_MAPPING,
                                   .mode = STREAM_MODE_USER,
                                   .pid = (uint32_t)space->pid,
                                   .tid = (uint32_t)space->tid,
                                   .cpu = STREAM_NOBODY,
                                   .time = space->time,
                                   .mapping = stream_mapping_of_line(line)};
    uint8_t id[BUILD_ID_MAX] = {0};
    struct map_query query = {.size = sizeof query,
                              .address = line->start,
                              .build_id_size = sizeof id,
                              .build_id = (uintptr_t)id};
    if (line->inode && space->has_query && ioctl(space->maps, MAP_QUERY, &query) == 0 &&
        query.inode == line->inode)
        record.mapping.build_id = build_id_from((whet_bytes){id, query.build_id_size});
    return outbox_add(space->outbox, &record);
}

static void read_maps(struct space *space)
{
    uint64_t start = clock_now();
    AUTO_FREE byte_buffer text = {0};
    __typeof__(space->regions) regions = {0};
    space->files.count = 0;
    whet_error ignored;
    char *rest = system_thread_file(space->pid, space->tid, "maps", &text, &ignored);
    for (struct maps_line line; maps_next(&rest, &line);) {
        struct region region = region_of(space, &line, true);
        region.announced = line.executable && (!space->outbox || is_announced(space, region) ||
                                               announce(space, &line));
        if (!vec_push(&regions, &ignored, region) ||
            (line.executable && line.inode && !vec_push(&space->files, &ignored, region)))
            break;
    }
    vec_free(&space->regions);
    space->regions = regions;
    space->was_read = true;
    space->fresh_until = start + (clock_now() - start) * TIME_BETWEEN_READS;
}

/* Fails with errno ENOENT if nothing is mapped there. */
static bool query_region(const struct space *space, uint64_t address, struct region *out)
{
    char name[PATH_MAX];
    name[0] = '\0';
    struct map_query query = {.size = sizeof query,
                              .address = address,
                              .name_size = sizeof name,
                              .name = (uintptr_t)name};
    if (ioctl(space->maps, MAP_QUERY, &query) != 0)
        return false;
    struct maps_line line = {.start = query.start,
                             .end = query.end,
                             .offset = query.offset,
                             .inode = query.inode,
                             .readable = query.flags & 1,
                             .writable = query.flags & 2,
                             .executable = query.flags & 4,
                             .path = name};
    *out = region_of(space, &line, !space->kept);
    out->is_constant = line.inode && !line.writable && !(query.flags & MAP_QUERY_SHARED);
    return true;
}

static struct region find_region(struct space *space, uint64_t address)
{
    struct region region = {0};
    if (space->has_query && (query_region(space, address, &region) || errno == ENOENT))
        return region;
    space->has_query = false;
    if (!space->was_read)
        read_maps(space);
    return listed_region(space, address);
}

struct region space_region(struct space *space, uint64_t address)
{
    struct region *region = space->recent,
                  *end = region + MIN(space->recent_count, COUNT_OF(space->recent));
    while (region < end && address - region->start >= region->end - region->start)
        region++;
    if (region == end) {
        region = &space->recent[space->recent_count++ % COUNT_OF(space->recent)];
        /* space_confirm() could not check a region that is about to be forgotten. */
        if (space->kept && space->recent_count > COUNT_OF(space->recent))
            space->has_new_code |= region->access & OVERLAY_EXECUTE;
        uint64_t start = clock_now();
        *region = find_region(space, address);
        space->reading += clock_now() - start;
        space->has_new_code |= (region->access & OVERLAY_EXECUTE) && !is_announced(space, *region);
    }
    return *region;
}

void space_meet_callers(struct space *space, whet_bytes stack, unsigned word_size)
{
    struct region last = {0};
    for (struct cursor c = cursor_open(stack, false); cursor_left(&c) && !space->was_read;) {
        const struct region *files = space->files.data;
        size_t count = space->files.count;
        uint64_t word = cursor_uint(&c, word_size);
        if (count == 0 || word - files->start >= files[count - 1].end - files->start ||
            word - last.start < last.end - last.start)
            continue;
        const struct region *file = &files[sort_count_up_to(files, count, sizeof *files, word) - 1];
        if (word >= file->end)
            continue;
        last = *file;
        if (!(space_region(space, word).access & OVERLAY_EXECUTE))
            space->has_new_code = true;
    }
}

size_t space_read(struct space *space, uint64_t address, void *out, size_t size)
{
    struct region region = space_region(space, address);
    if (!region.access)
        return 0;
    uint64_t start = clock_now();
    ssize_t got = pread(space->memory, out, MIN(size, region.end - address), (off_t)address);
    space->reading += clock_now() - start;
    return got > 0 ? (size_t)got : 0;
}

size_t space_read_structs(void *space, uint64_t address, void *out, size_t size)
{
    const struct space *s = space;
    ssize_t got = s->is_open ? pread(s->memory, out, size, (off_t)address) : 0;
    return (size_t)MAX(got, 0);
}

size_t space_read_known(struct space *space, uint64_t address, void *out, size_t size)
{
    ssize_t got = pread(space->memory, out, size, (off_t)address);
    if (got == 0)
        space_close(space);
    return (size_t)MAX(got, 0);
}

static unsigned read_piece(void *context, uint64_t address, uint8_t *out)
{
    struct space *space = context;
    struct region region = space_region(space, address);
    struct kept_key key = {.address = address,
                           .inode = region.inode,
                           .offset = region.offset + (address - region.start)};
    bool is_lent =
        space->kept && region.is_constant && region.access && kept_lend(space->kept, key, out);
    return is_lent || space_read(space, address, out, OVERLAY_PIECE) == OVERLAY_PIECE
               ? region.access
               : 0;
}

/* Without address randomization, an exec of the same program shows only in that the old memory
 * reads as an empty file. Reading an unmapped address would lock all threads out of the mappings.
 */
static bool has_lost_memory(const struct space *space, uint64_t mapped_address)
{
    char byte;
    return pread(space->memory, &byte, 1, (off_t)mapped_address) == 0;
}

struct overlay_source space_enter(struct space *space, pid_t tid, uint64_t sp, uint64_t time)
{
    if (space->is_open && has_lost_memory(space, sp))
        space_close(space);
    if (!space->is_open) {
        space->memory = status_open_file(tid, "mem");
        space->maps = status_open_file(tid, "maps");
        space->pagemap = -1;
        space->is_open = space->has_query = true;
    }
    space->tid = tid;
    space->kept = NULL;
    space->time = time - 1; /* Records of mappings are sent after the sample, but sort before it. */
    space->recent_count = 0;
    space->was_read = false;
    space->has_new_code = space->regions.count == 0;
    return (struct overlay_source){read_piece, space};
}

void space_assume_no_change(struct space *space, struct kept *kept)
{
    space->kept = space->has_query && !space->doubts ? kept : NULL;
    kept_start(kept);
}

static unsigned visit_piece(void *context, uint64_t address, uint8_t *out)
{
    struct space *space = context;
    space_region(space, address);
    return space->has_query ? read_piece(space, address, out) : 0;
}

bool space_visit(struct space *space, struct kept *kept, struct overlay_source *out)
{
    space->was_read = true; /* Records of mappings would have no sample's time. */
    space->recent_count = 0;
    space_assume_no_change(space, kept);
    *out = (struct overlay_source){visit_piece, space};
    return space->is_open && space->has_query;
}

/* A new library may be only among a sample's callers, whose code the tracer does not read. */
static bool has_code_changed_size(struct space *space, uint64_t mapped)
{
    if (mapped == space->mapped)
        return false;
    uint64_t before = space->library_code;
    space->mapped = mapped;
    space->library_code = status_of(space->tid).library_code;
    return space->library_code != before;
}

/* Whether the files of the code that the sample has met are those that the stream knows. */
static bool has_same_files(const struct space *space)
{
    for (size_t i = 0; i < MIN(space->recent_count, COUNT_OF(space->recent)); i++) {
        const struct region *met = &space->recent[i];
        if (!(met->access & OVERLAY_EXECUTE) || !met->inode)
            continue;
        struct region now;
        if (!query_region(space, met->start, &now) || now.inode != met->inode ||
            !is_announced(space, now))
            return false;
    }
    return true;
}

bool space_confirm(struct space *space, uint64_t mapped)
{
    struct kept *kept = space->kept;
    if (!kept) {
        space->doubts -= space->doubts > 0;
        return true;
    }
    space->kept = NULL;
    if (space->pagemap < 0)
        space->pagemap = status_open_file(space->tid, "pagemap");
    /* A read of the maps has looked at every file during the pause. */
    bool has_same_size = !has_code_changed_size(space, mapped);
    if (kept_settle(kept, space->memory, space->pagemap) &&
        (space->was_read || (has_same_size && has_same_files(space))))
        return true;
    space->doubts = SAMPLES_IN_DOUBT;
    space->mapped = space->library_code = 0; /* So that the next sample reads the maps. */
    return false;
}

void space_announce(struct space *space, uint64_t mapped)
{
    bool has_grown = !space->kept && has_code_changed_size(space, mapped);
    if ((has_grown || space->has_new_code) && !space->was_read)
        read_maps(space);
}

void space_refresh(struct space *space)
{
    space->time = clock_now();
    if (!space->was_read && space->time >= space->fresh_until)
        read_maps(space);
}

void space_close(struct space *space)
{
    if (space->is_open) {
        file_close(&space->memory);
        file_close(&space->maps);
        file_close(&space->pagemap);
    }
    vec_free(&space->regions);
    vec_free(&space->files);
    space->is_open = false;
}
