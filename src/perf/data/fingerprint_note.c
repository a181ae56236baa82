/* SPDX-License-Identifier: MIT
 * A note's name is "[whet.fp1:LAYOUT:CODE:VARIANT:FUNCTIONS:STAMP]", in hexadecimal. It has no
 * spaces, because perf2bolt skips a name only if its last word starts with a bracket. */
#include "perf/data/fingerprint_note.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/scan.h"

#define PREFIX "[whet.fp1"

struct stream_record perf_fingerprint_note(const struct stream_record *record,
                                           struct perf_note_name *name)
{
    const struct elf_fingerprint *f = &record->mapping.fingerprint;
    snprintf(name->text, sizeof name->text,
             PREFIX ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 "]", f->layout,
             f->code, f->variant, f->functions, f->stamp);
    struct stream_record note = *record;
    note.mapping = (struct stream_mapping){
        .start = record->mapping.start, .size = record->mapping.size, .path = bytes_of(name->text)};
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

bool perf_fingerprint_note_take(struct perf_last_note *last, struct stream_record *record)
{
    struct perf_last_note note = {.pid = record->pid, .start = record->mapping.start};
    bool is_note =
        !record->mapping.executable && parse_name(record->mapping.path, &note.fingerprint);
    if (!is_note && last->pid == note.pid && last->start == note.start)
        record->mapping.fingerprint = last->fingerprint;
    *last = is_note ? note : (struct perf_last_note){0};
    return is_note;
}
