/* SPDX-License-Identifier: MIT
 * Compares a file's segments with a loader's mappings (System V gABI, "Program Loading"). */
#include "elf/evidence.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/table.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
};

bool elf_evidence_equal(const struct elf_evidence *a, const struct elf_evidence *b)
{
    return a->fingerprint.layout == b->fingerprint.layout &&
           a->fingerprint.code == b->fingerprint.code &&
           a->fingerprint.variant == b->fingerprint.variant && a->offset == b->offset &&
           a->size == b->size && a->inode == b->inode && a->generation == b->generation;
}

uint32_t elf_evidence_hash(const struct elf_evidence *evidence)
{
    const struct elf_fingerprint *f = &evidence->fingerprint;
    return hash_pair(hash_pair(f->layout, f->code), hash_pair(f->variant, evidence->inode));
}

/* Inputs do not tell the size of a page, so this takes the largest that the mapping's offset
 * allows. x86-64 has only one size. */
static uint64_t page_size_of(const struct elf *elf, const struct elf_evidence *evidence)
{
    uint64_t bits = evidence->offset | LARGEST_PAGE;
    return elf->machine == EM_X86_64 ? SMALLEST_PAGE : MAX(bits & -bits, (uint64_t)SMALLEST_PAGE);
}

/* A program may split or protect its mappings, so the first mapping need only lie within a code
 * segment. It may also start at the first segment: loaders map that with the size of the whole
 * file, and some make everything readable executable. */
static bool fits_mappings(const struct elf *elf, const struct elf_evidence *evidence)
{
    uint64_t page = page_size_of(elf, evidence);
    uint64_t mapped_end = saturating_add(evidence->offset, evidence->size);
    bool is_debug_file = elf_lacks_code(elf), is_first = true, holds_mapping = false;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        uint64_t offset = s->offset;
        if (s->type != PT_LOAD)
            continue;
        if (is_debug_file && (holds_mapping || !elf_infer_segment_offset(elf, s, &offset)))
            break;
        uint64_t start = offset & -page;
        uint64_t end = saturating_add(saturating_add(offset, s->memory_size), page - 1) & -page;
        holds_mapping |= is_first && evidence->offset == start;
        is_first = false;
        if (!elf_segment_is_code(s))
            continue;
        holds_mapping |= start <= evidence->offset && mapped_end <= end;
        if (evidence->end && s->file_size && start >= evidence->end)
            return false;
    }
    /* Zeroed data is mapped from the file too, until the loader replaces it. */
    return holds_mapping && (is_debug_file || evidence->end <= mapped_end ||
                             evidence->end <= align_up(elf->image.size, page));
}

bool elf_fits_evidence(const struct elf *elf, const struct elf_evidence *evidence)
{
    if (evidence->fingerprint.layout)
        return elf_matches_fingerprint(elf, &evidence->fingerprint);
    return (evidence->size == 0 || fits_mappings(elf, evidence)) &&
           (!evidence->was_replaced || elf_is_mapped_inode(elf, evidence));
}

/* File systems hand a deleted file's inode number to the next file, with another generation.
 * Mappings that perf took from /proc have no generation. */
bool elf_is_mapped_inode(const struct elf *elf, const struct elf_evidence *evidence)
{
    whet_error ignored;
    struct stat status;
    long generation = 0;
    AUTO_CLOSE int fd = evidence->inode ? file_open(elf->path, &ignored) : -1;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == evidence->inode &&
           (!evidence->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
            (uint32_t)generation == (uint32_t)evidence->generation);
}
