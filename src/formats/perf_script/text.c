/* SPDX-License-Identifier: MIT
 * Prints samples in the layouts of perf 6.1. */
#include "formats/perf_script/text.h"

#include <inttypes.h>

#include "base/escape.h"
#include "profile/frame.h"

enum {
    ADDRESS_WIDTH = 16,
};

/* Text is built from its end, as numbers give their last digit first. Each function returns
 * the new start.
 */
static uint8_t *prepend_number(uint8_t *start, uint64_t value, unsigned base)
{
    do
        *--start = (uint8_t)"0123456789abcdef"[value % base];
    while ((value /= base) > 0);
    return start;
}

static uint8_t *prepend_text(uint8_t *start, const char *text)
{
    whet_bytes bytes = bytes_of(text);
    return memcpy(start - bytes.size, bytes.data, bytes.size);
}

static void write_address(struct output *out, const char *before, uint64_t address)
{
    uint8_t text[ADDRESS_WIDTH];
    memset(text, ' ', sizeof text);
    prepend_number(text + sizeof text, address, 16);
    output_text(out, before);
    output_bytes(out, (whet_bytes){text, sizeof text});
}

/* Readers take a line that starts with '#' for a comment, and one with a space for a frame. */
static void write_thread_name(struct output *out, whet_bytes name, uint32_t tid)
{
    if (name.size == 0) {
        output_format(out, ":%" PRIu32, tid);
    } else if (name.data[0] == '#' || name.data[0] == ' ') {
        output_format(out, "\\x%02x", name.data[0]);
        name = bytes_from(name, 1);
    }
    escape_terminal(out, name);
}

static void write_location(struct output *out, const struct profile *profile,
                           const struct profile_location *location)
{
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        struct frame frame = frame_at(profile, location, depth);
        whet_bytes module = frame.module.size ? frame.module : bytes_of("[unknown]");
        write_address(out, "\t", location->address);
        output_text(out, " ");
        escape_terminal(out, frame.name);
        output_text(out, " (");
        escape_terminal(out, frame.inlined ? bytes_of("inlined") : module);
        output_text(out, ")\n");
    }
}

void perf_text_sample(struct output *out, const struct profile *profile,
                      const struct profile_event *event, const struct timed_sample *sample)
{
    struct profile_task task = profile_task_of(profile, sample->labels);
    uint64_t microseconds = sample->time / 1000;
    write_thread_name(out, profile_string(profile, task.thread), task.tid);
    output_format(out, " %5" PRIu32 "/%-5" PRIu32 " ", task.pid, task.tid);
    if (sample->cpu != STREAM_NOBODY)
        output_format(out, "[%03" PRIu32 "] ", sample->cpu);
    output_format(out, "%5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", microseconds / 1000000,
                  microseconds % 1000000, sample->period);
    escape_terminal(out, profile_string(profile, event->name));
    output_text(out, ": \n");
    for (uint32_t id = sample->stack; id; id = profile->stacks.data[id].caller)
        write_location(out, profile, &profile->locations.data[profile->stacks.data[id].location]);
    output_text(out, "\n");
}

static bool is_shown(const struct branch_printer *printer, const struct stream_record *record)
{
    const struct stream_space *process = record->scene.process;
    if (printer->pid != record->pid || printer->shown.count != process->maps.count)
        return false;
    for (size_t i = 0; i < process->maps.count; i++) {
        const struct stream_map *a = &printer->shown.data[i], *b = &process->maps.data[i];
        if (a->start != b->start || a->end != b->end || a->offset != b->offset ||
            a->binary != b->binary)
            return false;
    }
    return true;
}

/* The fingerprint goes where perf prints a build id, or else a device and an inode. llvm-profgen
 * skips that field. */
static void write_identity(struct output *out, const struct stream_binary *binary)
{
    const struct elf_fingerprint *f = &binary->evidence.fingerprint;
    if (f->layout)
        output_format(out, " <%s> whet.fp1 %" PRIx64 " %" PRIx64 " %" PRIx64,
                      build_id_format(build_id_bytes(&binary->build_id)).digits, f->layout, f->code,
                      f->variant);
    else
        output_text(out, " 00:00 0 0");
}

static bool write_mappings(struct branch_printer *printer, const struct stream_record *record,
                           whet_error *err)
{
    const struct stream_space *process = record->scene.process;
    printer->pid = record->pid;
    printer->shown.count = 0;
    for (size_t i = 0; i < process->maps.count; i++) {
        struct stream_map map = process->maps.data[i];
        output_format(
            printer->out, "PERF_RECORD_MMAP2 %d/%d: [0x%" PRIx64 "(0x%" PRIx64 ") @ %#" PRIx64,
            (int)record->pid, (int)record->pid, map.start, map.end - map.start, map.offset);
        write_identity(printer->out, map.binary);
        output_text(printer->out, "]: r-xp ");
        escape_terminal(printer->out, bytes_of(map.binary->path));
        output_text(printer->out, "\n");
        if (!vec_push(&printer->shown, err, map))
            return false;
    }
    return true;
}

static void write_chain(struct output *out, const struct stream_sample *sample)
{
    if (sample->depth == 0)
        write_address(out, "\n\t", sample->ip);
    for (size_t i = 0; i < sample->depth; i++)
        write_address(out, "\n\t", sample->frames[i].address);
    output_text(out, "\n");
}

static void write_branch(struct output *out, const struct stream_branch *branch)
{
    uint8_t text[64], *end = text + sizeof text;
    uint8_t *start = prepend_number(prepend_text(end, "/ "), branch->cycles, 10);
    start = prepend_text(start, "/-/-/-/");
    if (branch->mispredicted)
        start[1] = 'M';
    if (branch->predicted)
        start[1] = 'P';
    if (branch->in_transaction)
        start[3] = 'X';
    if (branch->aborted)
        start[5] = 'A';
    start = prepend_text(prepend_number(start, branch->to, 16), "/0x");
    start = prepend_text(prepend_number(start, branch->from, 16), " 0x");
    output_bytes(out, (whet_bytes){start, (size_t)(end - start)});
}

bool perf_text_branches(struct branch_printer *printer, const struct import_sample *sample,
                        uint64_t copies, whet_error *err)
{
    const struct stream_record *record = sample->record;
    if (!is_shown(printer, record) && !write_mappings(printer, record, err))
        return false;
    bool has_chain = sample->event->has_stacks;
    if (copies > 1) /* No blank line may come between the number and its sample. */
        output_format(printer->out, has_chain ? "\n%" PRIu64 : "%" PRIu64 "\n", copies);
    if (has_chain)
        write_chain(printer->out, &record->sample);
    else
        write_address(printer->out, " ", record->sample.ip);
    for (size_t i = 0; i < record->sample.branch_count; i++)
        if (record->sample.branches[i].speculation != STREAM_BRANCH_WRONG_PATH)
            write_branch(printer->out, &record->sample.branches[i]);
    output_text(printer->out, "\n");
    return true;
}
