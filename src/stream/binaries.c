/* SPDX-License-Identifier: MIT
 * Interns binaries by what their mappings tell of them. */
#include "stream/binaries.h"

#include "base/file.h"
#include "unwind/unwind.h"

bool stream_path_is_generated(whet_bytes path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
                                           "[heap]", "[stack",    "[anon"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (bytes_starts_with(path, prefixes[i]))
            return true;
    return path.size == 0;
}

struct stream_mapping stream_mapping_of_line(const struct maps_line *line)
{
    return (struct stream_mapping){.start = line->start,
                                   .size = line->end - line->start,
                                   .offset = line->offset,
                                   .path = bytes_of(*line->path ? line->path : "//anon"),
                                   .executable = line->executable};
}

static struct elf_evidence evidence_of(const struct stream_mapping *mapping)
{
    if (mapping->fingerprint.layout || mapping->build_id.size == 0)
        return (struct elf_evidence){.fingerprint = mapping->fingerprint};
    return (struct elf_evidence){.offset = mapping->offset,
                                 .size = mapping->size,
                                 .end = saturating_add(mapping->offset, mapping->size),
                                 .inode = mapping->inode,
                                 .generation = mapping->generation};
}

/* Mappings that perf took from /proc have no generation. */
static bool is_same_file(const struct elf_evidence *known, struct elf_evidence seen)
{
    seen.offset = known->offset;
    seen.size = known->size;
    seen.generation = seen.generation && known->generation ? seen.generation : known->generation;
    return elf_evidence_equal(known, &seen);
}

static uint32_t hash_binary(whet_bytes path, const struct build_id *id,
                            const struct elf_evidence *evidence)
{
    return hash_pair(hash_bytes(path),
                     hash_bytes(build_id_bytes(id)) ^ elf_evidence_hash(evidence));
}

struct stream_binary *stream_binaries_intern(struct stream_binaries *binaries,
                                             const struct stream_mapping *mapping, whet_error *err)
{
    whet_bytes path = bytes_until_nul(mapping->path), id = build_id_bytes(&mapping->build_id);
    struct elf_evidence seen = evidence_of(mapping);
    uint32_t hash = hash_binary(path, &mapping->build_id, &seen), index;
    for (struct table_probe p = table_find(&binaries->index, hash); table_next(&p, &index);) {
        struct stream_binary *other = binaries->list.data[index];
        if (bytes_is(path, other->path) && bytes_equal(build_id_bytes(&other->build_id), id) &&
            is_same_file(&other->evidence, seen)) {
            other->evidence.end = MAX(other->evidence.end, seen.end);
            other->was_seen = true;
            return other;
        }
    }
    struct stream_binary *binary = vec_reserve(&binaries->list, 1, err)
                                       ? heap_allocate(1, sizeof *binary + path.size + 1, err)
                                       : NULL;
    if (!binary)
        return NULL;
    /* Run-time compilers map a memfd twice, to write and to run. A program in a memfd has an id. */
    bool is_jit_memfd = bytes_starts_with(path, "/memfd:") && id.size == 0;
    *binary = (struct stream_binary){.number = binaries->added++,
                                     .build_id = mapping->build_id,
                                     .generated = is_jit_memfd || stream_path_is_generated(path),
                                     .device = mapping->device,
                                     .evidence = seen,
                                     .hold.fd = -1,
                                     .was_seen = true};
    if (path.size)
        memcpy(binary->path, path.data, path.size);
    binaries->list.data[binaries->list.count++] = binary;
    return table_add(&binaries->index, hash, binaries->list.count - 1, err) ? binary : NULL;
}

bool stream_binaries_succeed(struct stream_binaries *binaries, struct stream_binary *binary,
                             struct stream_binary **before, whet_error *err)
{
    uint32_t path;
    if (!strings_intern(&binaries->paths, bytes_of(binary->path), &path, err) ||
        !vec_extend(&binaries->newest_at_path, (size_t)path + 1, err))
        return false;
    *before = binaries->newest_at_path.data[path];
    binaries->newest_at_path.data[path] = binary;
    return true;
}

void stream_binary_close(struct stream_binary *binary)
{
    unwind_module_close(binary->module);
    elf_close(binary->elf);
    binary->module = NULL;
    binary->elf = NULL;
    binary->was_opened = binary->hold.maps_original = false;
}

static void binary_free(struct stream_binary *binary)
{
    stream_binary_close(binary);
    file_close(&binary->hold.fd);
    free(binary->runtime);
    free(binary);
}

bool stream_binaries_forget(struct stream_binaries *binaries, whet_error *err)
{
    size_t kept = 0;
    bool ok = true;
    table_clear(&binaries->index);
    for (size_t i = 0; i < binaries->list.count; i++) {
        struct stream_binary *binary = binaries->list.data[i];
        if (!binary->was_seen) {
            binary_free(binary);
            continue;
        }
        binary->was_seen = false;
        uint32_t hash = hash_binary(bytes_of(binary->path), &binary->build_id, &binary->evidence);
        ok = ok && table_add(&binaries->index, hash, kept, err);
        binaries->list.data[kept++] = binary;
    }
    binaries->list.count = kept;
    return ok;
}

void stream_binaries_free(struct stream_binaries *binaries)
{
    for (size_t i = 0; i < binaries->list.count; i++)
        binary_free(binaries->list.data[i]);
    vec_free(&binaries->list);
    table_free(&binaries->index);
    strings_free(&binaries->paths);
    vec_free(&binaries->newest_at_path);
}
