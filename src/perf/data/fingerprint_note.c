/* SPDX-License-Identifier: MIT
 * The name is "[whet.fp1:LAYOUT:CODE:VARIANT:FUNCTIONS:STAMP]", in hexadecimal. perf2bolt skips a
 * name only if its last word starts with a bracket, so it has no spaces. */
#include "perf/data/fingerprint_note.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/scan.h"

#define PREFIX "[whet.fp1"

struct perf_record perf_fingerprint_note(const struct perf_record *mapping,
                                         struct perf_note_name *name)
{
    const struct elf_fingerprint *f = &mapping->mmap.fingerprint;
    snprintf(name->text, sizeof name->text,
             PREFIX ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 "]", f->layout,
             f->code, f->variant, f->functions, f->stamp);
    struct perf_record note = *mapping;
    note.mmap = (struct perf_mmap){
        .start = mapping->mmap.start, .size = mapping->mmap.size, .path = bytes_of(name->text)};
    return note;
}

static bool parse_name(whet_bytes name, struct elf_fingerprint *f)
{
    uint64_t *const words[] = {&f->layout, &f->code, &f->variant, &f->functions, &f->stamp};
    bool ok = scan_text(&name, PREFIX);
    for (size_t i = 0; ok && i < COUNT_OF(words); i++)
        ok = scan_text(&name, ":") && scan_hex(&name, words[i]);
    return ok && bytes_is(name, "]");
}

bool perf_fingerprint_note_take(struct perf_last_note *last, struct perf_record *mapping)
{
    struct perf_last_note note = {.pid = mapping->pid, .start = mapping->mmap.start};
    bool is_note = !mapping->mmap.executable && parse_name(mapping->mmap.path, &note.fingerprint);
    if (!is_note && last->pid == note.pid && last->start == note.start)
        mapping->mmap.fingerprint = last->fingerprint;
    *last = is_note ? note : (struct perf_last_note){0};
    return is_note;
}
